"""A prepared experiment, ready to hand out batches."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import load_file
from torch import Tensor

from rankgan.core.devices import cpu_path, to_device
from rankgan.core.files import read_json
from rankgan.core.kinds import KINDS
from rankgan.core.randomness import Key
from rankgan.data.condition import NO_CONDITION, Condition
from rankgan.data.feature_store import FeatureStore
from rankgan.data.prompts import Prompt
from rankgan.data.responses_file import load_responses
from rankgan.data.sequences import Batch, Space
from rankgan.data.vocabulary import NO_TOKEN, Vocabulary
from rankgan.data.vocabulary_file import load_vocabulary

Rows = NDArray[np.int64]
_NARROWEST_ON_A_GPU = 128  # tokens of a batch's prompts


def space_of(vocabulary: Vocabulary) -> Space:
    return Space(len(vocabulary), vocabulary.settings.max_length, vocabulary.has_end)


@dataclass(frozen=True)
class Split:
    """Sentences grouped into items: an image's captions, a prompt's responses, or one of text."""

    tokens: NDArray[np.int32]  # (N, T)
    offsets: Rows  # (items + 1,): item i has the sentences offsets[i] to offsets[i + 1]
    text_file: Path
    device: torch.device
    names: list[str]  # of the images
    store: FeatureStore | None
    store_rows: Rows
    size: Rows | None = None  # its bytes, and the bits to spell what its ids leave out
    prompts: list[Prompt] = field(default_factory=list)  # by item
    prompt_tokens: list[NDArray[np.int32]] = field(default_factory=list)  # each at its own length
    responses: list[list[str]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def items(self) -> int:
        return len(self.offsets) - 1

    def sentences(self) -> Iterator[list[str]]:
        """The words as they were, with none cut off or made unknown."""
        with self.text_file.open(encoding="utf-8", newline="\n") as lines:
            yield from (line.split() for line in islice(lines, len(self)))

    def references(self) -> list[list[str]]:
        """Each prompt's responses, or each held-out image's captions, as they were typed."""
        if self.store is None:
            return self.responses
        images = read_json(self.text_file.with_name("references.json"))[self.text_file.stem]
        return [image["captions"] for image in images[: self.items]]

    def features(self, items: Rows | None = None) -> Tensor:
        """(len(items), (1 + cells) * F), pooled first; by default those of every image."""
        if self.store is None:
            raise ValueError("text has no image features")
        rows = self.store_rows if items is None else self.store_rows[items]
        return to_device(self.store.read(rows), self.device)

    @property
    def is_conditioned(self) -> bool:
        """Whether each item has a condition, which its sentences share."""
        return self.store is not None or bool(self.prompts)

    def condition(self, items: Rows) -> Condition:
        if not self.is_conditioned:
            return NO_CONDITION
        groups = to_device(items, self.device)
        if not self.prompts:
            return Condition(self.features(items), groups=groups)
        rows = [self.prompt_tokens[item] for item in items]
        width = max(map(len, rows))
        if not cpu_path(groups):  # few widths, since a GPU records a step for each
            width = max(_NARROWEST_ON_A_GPU, 1 << (width - 1).bit_length())
        padded = [np.pad(row, (0, width - len(row)), constant_values=NO_TOKEN) for row in rows]
        return Condition(groups=groups, prompt=to_device(np.stack(padded), self.device).long())

    def batch(self, rows: Rows) -> Batch:
        tokens = to_device(self.tokens[rows], self.device).long()
        return Batch(tokens, self.condition(np.searchsorted(self.offsets, rows, side="right") - 1))

    def batches(self, size: int) -> Iterator[Batch]:
        for start in range(0, len(self), size):
            yield self.batch(np.arange(start, min(start + size, len(self))))

    def draw(self, size: int, key: Key) -> Batch:
        return self.batch(self.draw_rows(size, key)[1])

    def draw_rows(self, size: int, key: Key) -> tuple[Rows, Rows]:
        """Random items, and a sentence of each. No image comes twice, as its own false negative."""
        rng = key.rng()
        items = rng.choice(self.items, min(size, self.items), replace=False)
        if self.store is None:  # a tiny text or a few labels repeat, so that every set is full
            items = np.resize(items, size)
        return items, self.sentence_of(items, rng)

    def sentence_of(self, items: Rows, rng: np.random.Generator) -> Rows:
        """A random one of each item's."""
        return rng.integers(self.offsets[items], self.offsets[items + 1])

    def head(self, items: int | None) -> "Split":
        """Its first items, for a score that costs too much on all."""
        if items is None or items >= self.items:
            return self
        parts: dict[str, Any] = {
            "tokens": self.tokens[: self.offsets[items]],
            "offsets": self.offsets[: items + 1],
        }
        for name in ("names", "store_rows", "prompts", "prompt_tokens", "responses"):
            parts[name] = getattr(self, name)[:items]
        return replace(self, size=None, **parts)


class Corpus:
    def __init__(self, folder: Path, features: Path | None, device: torch.device) -> None:
        self.folder, self.features_file = folder, features
        self.vocabulary = load_vocabulary(folder / "vocabulary.json")
        self.space = space_of(self.vocabulary)
        self.kind = KINDS["captions" if features else "text" if self.space.has_end else "oracle"]
        listing = load_responses(folder) if self.vocabulary.has_prompts else {}
        if listing:
            self.kind = KINDS["responses"]
        self.labels: list[str] = listing.get("labels", [])  # each split's prompts, if not empty
        # For each label, real texts that are in no split, since `data.max_train` left them out.
        self.unused: list[list[str]] = listing.get("unused", [])
        self.store = FeatureStore(features) if features else None
        self.feature_size: int = self.store.width if self.store else 0
        self.cells: int = self.store.cells if self.store else 0  # of each image's grid
        self.extractor = self.store.extractor if self.store else None  # what made the features
        arrays = load_file(folder / "tokens.safetensors")
        images = read_json(folder / "images.json")["names"] if self.store else {}

        def split(name: str) -> Split:
            names, items = images.get(name, []), listing.get(name, [])
            starts: Any = arrays[f"{name}.prompt_ends"][:-1] if items else []
            return Split(
                tokens=arrays[f"{name}.tokens"],
                offsets=arrays[f"{name}.offsets"].astype(np.int64),
                text_file=folder / f"{name}.txt",
                device=device,
                names=names,
                store=self.store,
                store_rows=self.store.rows(names) if self.store else np.zeros(0, np.int64),
                size=arrays.get(f"{name}.size"),
                prompts=[item["prompt"] for item in items],
                prompt_tokens=np.split(arrays[f"{name}.prompts"], starts) if items else [],
                responses=[item["responses"] for item in items],
            )

        self.train, self.validation, self.test = map(split, ("train", "validation", "test"))
        self.is_conditioned = self.train.is_conditioned

    @property
    def held_out_is_new(self) -> bool:
        """Whether it is known that the model which training starts from saw none of it."""
        provenance = read_json(self.folder / "vocabulary.json")["provenance"]
        return not self.vocabulary.settings.start_from or bool(provenance.get("held_out_is_new"))

    @property
    def held_out(self) -> dict[str, Split]:
        return {"validation": self.validation, "test": self.test}
