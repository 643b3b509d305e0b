"""A user's images as a captioner's features, and the captions that come back."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from rankgan.api import PathLike
from rankgan.core.console import progress
from rankgan.core.errors import UserError
from rankgan.core.runtime import Runtime
from rankgan.data.image_files import find_images
from rankgan.features.settings import Extractor

if TYPE_CHECKING:
    from rankgan.features.backbones import Backbone

_IMAGES_AT_ONCE = 16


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


def image_paths(sources: Iterable[PathLike]) -> list[Path]:
    paths = []
    for source in map(Path, sources):
        if not source.exists():
            raise UserError(f"{source}: no such file or folder")
        paths += [source / name for name in find_images(source)] if source.is_dir() else [source]
    if not paths:
        raise UserError("no pictures were found")
    return paths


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


def features_of(paths: list[Path], backbone: "Backbone") -> tuple[torch.Tensor, list[str]]:
    """And what is wrong with each file, or ''."""
    starts = range(0, len(paths), _IMAGES_AT_ONCE)
    batches = [list(range(len(paths))[at : at + _IMAGES_AT_ONCE]) for at in starts]
    results = []
    with progress("pictures", len(paths)) as advance:
        for block, its_errors in backbone(paths, batches):
            results.append((block, its_errors))
            advance(len(block))
    features, errors = zip(*results, strict=True)
    rounded = torch.cat(features).half().float()  # as in the feature file
    return rounded, [error for batch in errors for error in batch]
