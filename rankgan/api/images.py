"""A user's images as a captioner's features, and their captions as they come."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from rankgan.core.console import progress, tracked, without_progress
from rankgan.core.devices import cpu_path
from rankgan.core.errors import UserError
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime
from rankgan.data.condition import Condition
from rankgan.data.tokenizer import letters_of
from rankgan.features.settings import Extractor
from rankgan.models.decoding.decoders import neutral_rows
from rankgan.models.decoding.settings import Decoding
from rankgan.models.decoding.writing import confidences, for_a_reader, several_texts
from rankgan.models.model_file import ModelParts

if TYPE_CHECKING:
    from rankgan.features.backbones import Backbone

# Images. The first block is small, so that something shows soon, and an interruption loses one.
_FIRST_BLOCK, _BLOCK, _ACCELERATOR_BLOCK = 4, 16, 64


class Captions(dict[str, list[str]]):
    """By the picture's path. `confidences` has a number from 0 to 1 in each caption's place.

    After `distinct`, `alike` has the groups of pictures that still share a caption.
    """

    def __init__(self) -> None:
        self.confidences: dict[str, list[float]] = {}
        self.alike: list[list[str]] = []


class UnreadableImages(UserError):
    """Names them, and holds the other pictures' `captions`."""

    def __init__(self, message: str, captions: Captions) -> None:
        super().__init__(message)
        self.captions = captions


class Captioned(NamedTuple):
    image: str
    texts: list[str]
    confidences: list[float]


def backbone_for(extractor: Extractor, copy: Path | None, runtime: Runtime) -> "Backbone":
    from rankgan.features.backbones import open_backbone  # torchvision is slow to import

    if extractor.backbone == "other":
        raise UserError("this model was trained on features that rankgan cannot make from pictures")
    backbone = open_backbone(extractor, Path(), "Pass it as --weights", runtime, copy)
    if extractor.weights_sha256 not in (None, backbone.extractor.weights_sha256):
        raise UserError(
            f"the model was trained on {extractor.weights}, and "
            f"{copy or 'the copy here'} holds other weights"
        )
    return backbone


class Encoded:
    """Images' features, a block at a time. `errors` says why some have none."""

    def __init__(self, backbone: "Backbone") -> None:
        self.backbone = backbone
        self.errors: dict[Path, str] = {}
        self._ahead: dict[Path, Tensor] = {}  # encoded for `neutral`, and kept for their turn

    def of(self, paths: Iterable[Path]) -> dict[Path, Tensor]:
        paths = [path for path in paths if path not in self.errors]
        if new := [path for path in paths if path not in self._ahead]:
            ((features, errors),) = self.backbone(new, [list(range(len(new)))])
            self._ahead |= zip(new, features.half().float(), strict=True)  # as in the feature file
            self.errors |= {path: why for path, why in zip(new, errors, strict=True) if why}
        found = {path: self._ahead.pop(path) for path in paths}
        return {path: own for path, own in found.items() if path not in self.errors}

    def neutral(self, paths: list[Path]) -> Condition:
        """As `with_neutral` has it. A lone image is compared with a blank one."""
        for row in tracked("pictures to compare with", neutral_rows(len(paths))):
            self._ahead |= self.of([paths[row]])
        others = [*self._ahead.values()] if len(self._ahead) > 1 else [self.backbone.of_blank()]
        return Condition(torch.stack(others).mean(0, keepdim=True))


def captioned(
    model: ModelParts,
    images: Encoded,
    paths: list[Path],
    done: Mapping[str, list[str]],
    count: int,
    how: Decoding,
    key: Key,
) -> Iterator[Captioned]:
    """Each readable image that is not `done`, in order."""
    wanted = [path for path in paths if str(path) not in done]
    if how.guidance and wanted:
        model = replace(model, neutral=images.neutral(paths))
    size = _BLOCK if cpu_path(model.require_generator().output.weight) else _ACCELERATOR_BLOCK
    blocks = [wanted[:_FIRST_BLOCK]]
    blocks += [wanted[at : at + size] for at in range(_FIRST_BLOCK, len(wanted), size)]
    taken = {letters_of(text) for texts in done.values() for text in texts}
    with progress("pictures", len(paths), len(paths) - len(wanted)) as advance:
        for number, block in enumerate(blocks):
            if readable := images.of(block):
                features = torch.stack([*readable.values()])
                with without_progress():
                    own = key / number
                    drawn = several_texts(model, Condition(features), count, how, own, taken)
                    sure = confidences(model, features, drawn)
                for path, texts, numbers in zip(readable, drawn, sure, strict=True):
                    texts = for_a_reader(texts, how.prompt, model.vocabulary)
                    yield Captioned(str(path), texts, numbers)
            advance(len(block))
