"""What a model was trained on, as hashes. Whoever has them can test guesses at the text, so
they are worked out from the model's project, and no new model file holds them."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file

from rankgan.core.console import tracked
from rankgan.core.files import check_format, read_json, sha256, write_json
from rankgan.core.layout import Layout
from rankgan.data.model_header import model_path, opened
from rankgan.data.prompts import shown
from rankgan.data.responses_file import RESPONSES_FILE, load_responses
from rankgan.data.vocabulary_file import load_vocabulary

FORMAT_VERSION = 1
_WORDS = "vocabulary.json"


@dataclass(frozen=True)
class Seen:
    hashes: frozenset[int] = frozenset()
    whole: bool = False  # false if it may have been trained on more

    def __or__(self, other: "Seen") -> "Seen":
        return Seen(self.hashes | other.hashes, self.whole and other.whole)

    def keep_beside(self, model: Path) -> None:
        """For the copy of a model that a project starts from, away from its own."""
        header = {"format": "seen", "version": FORMAT_VERSION, "model_sha256": sha256(model)}
        write_json(_beside(model), header | {"whole": self.whole, "hashes": sorted(self.hashes)})


def sentence_hash(words: Sequence[str]) -> int:
    """Case and spacing are ignored."""
    return _hash("".join(words).casefold().encode())


def image_hashes(folder: Path, names: Iterable[str]) -> dict[str, int]:
    """Of each file's bytes, by its name."""
    return {name: _hash((folder / name).read_bytes()) for name in tracked("pictures", [*names])}


def _hash(data: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), "little", signed=True)


def seen_by(model: Path) -> Seen:
    model = model_path(model)
    carried, provenance = _carried(model)
    return carried or seen_in_project(model, provenance)


def seen_in_project(model: Path, provenance: dict[str, Any]) -> Seen:
    """From a project around the file, if its prepared data is still what the model had."""
    paths = Layout(provenance.get("experiment", ""))
    inputs = {Path(name): stated for name, stated in provenance.get("inputs", {}).items()}
    used = {path: stated for path, stated in inputs.items() if path.parent == paths.prepared}
    # Only its folder is resolved, since DVC may have linked the file to its cache.
    for root in (model.parent.resolve() / model.name).parents if used else ():
        if all((root / p).is_file() and sha256(root / p) == stated for p, stated in used.items()):
            own = seen_in_prepared(root / paths.prepared, root / paths.raw)
            if not (start := load_vocabulary(root / paths.prepared / _WORDS).settings.start_from):
                return own
            earlier = root / paths.raw / start
            return own | ((earlier.is_file() and _carried(earlier)[0]) or Seen())
    return Seen()


def seen_in_prepared(folder: Path, raw: Path) -> Seen:
    """Its training images, prompts or labelled texts; or each sentence, as written and as seen."""
    if (folder / "images.json").exists():
        listing = read_json(folder / "images.json")
        images, names = raw / listing["source"].get("images", ""), listing["names"]["train"]
        there = [name for name in names if (images / name).is_file()]
        return Seen(frozenset(image_hashes(images, there).values()), there == names)
    if (folder / RESPONSES_FILE).exists():
        listing = load_responses(folder)
        own = (i["responses"] if listing["labels"] else [i["prompt"]] for i in listing["train"])
        return Seen(frozenset(sentence_hash(shown(text).split()) for text in chain(*own)), True)
    rows = load_file(folder / "tokens.safetensors")["train.tokens"]
    as_seen = load_vocabulary(folder / _WORDS).decode(row.tolist() for row in rows)
    with (folder / "train.txt").open(encoding="utf-8", newline="\n") as lines:
        return Seen(frozenset(map(sentence_hash, chain(map(str.split, lines), as_seen))), True)


def _carried(model: Path) -> tuple[Seen | None, dict[str, Any]]:
    """What a file of version 2 or 3 holds, or what was kept beside it; and its provenance."""
    with opened(model) as (arrays, header):
        provenance = header["provenance"]
    if "seen" in arrays:
        return Seen(frozenset(arrays["seen"].tolist()), True), provenance
    if (path := _beside(model)).exists():
        check_format(path, stored := read_json(path), "seen", FORMAT_VERSION)
        if stored["model_sha256"] == sha256(model):
            return Seen(frozenset(stored["hashes"]), stored["whole"]), provenance
    return None, provenance


def _beside(model: Path) -> Path:
    return model.with_suffix(".seen.json")
