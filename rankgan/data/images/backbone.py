"""What every backbone does: from picture files to pooled features, and a grid if asked."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from rankgan.core.errors import UserError
from rankgan.core.runtime import CPU, Runtime
from rankgan.data.images.extractor import CROP, Extractor
from rankgan.data.images.pictures import open_picture

Prepare = Callable[[Image.Image], Tensor]
BLANK = Image.new("RGB", (CROP, CROP))


class _Pictures(Dataset[tuple[Tensor, str]]):
    """A picture's pixels and '', or blank ones and what is wrong with the file."""

    def __init__(self, paths: Sequence[Path], prepare: Prepare, crop: bool) -> None:
        self.paths, self.prepare, self.crop = paths, prepare, crop

    def __getitem__(self, index: int) -> tuple[Tensor, str]:
        try:
            picture = open_picture(self.paths[index])
        except UserError as error:
            return self.prepare(BLANK), str(error)
        if self.crop and max(picture.size) > 20 * (side := min(picture.size)):
            # Resizing all of a thin strip could take gigabytes, and only its middle is kept.
            left, top = (round((length - side) / 2) for length in picture.size)
            picture = picture.crop((left, top, left + side, top + side))
        return self.prepare(picture), ""


class Backbone(ABC):
    def __init__(
        self, extractor: Extractor, network: nn.Module, prepare: Prepare, runtime: Runtime
    ) -> None:
        # Of the numbers and not the file, so that the same weights match in either file format.
        numbers = b"".join(p.detach().numpy().tobytes() for p in network.parameters())
        fingerprint = hashlib.sha256(numbers).hexdigest()
        self.extractor = extractor.model_copy(update={"weights_sha256": fingerprint})
        self.prepare, self.runtime = prepare, runtime

    @abstractmethod
    def see(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 3, height, width) -> pooled features (B, F), and their map (B, F, rows, columns)."""

    @torch.no_grad()
    def __call__(
        self, paths: Sequence[Path], batches: Sequence[list[int]], workers: int = 0
    ) -> Iterator[tuple[Tensor, Sequence[str]]]:
        """For each batch of positions in `paths`: (B, (1 + cells) * F), and each file's error."""
        device = self.runtime.device
        with CPU:
            loader = iter(
                DataLoader(
                    _Pictures(paths, self.prepare, self.extractor.crop),
                    batch_sampler=batches,
                    num_workers=workers,
                    pin_memory=device.type == "cuda",
                    generator=torch.Generator(),
                )
            )
        for pixels, errors in loader:
            with self.runtime.autocast():
                features, maps = self.see(pixels.to(device, non_blocking=True))
            if self.extractor.grid:
                features = torch.cat([features, *_cells(maps.float(), self.extractor.grid)], 1)
            yield features.float(), errors


def _cells(maps: Tensor, grid: int) -> list[Tensor]:
    """(B, F, rows, columns) -> each cell's mean (B, F), row by row.

    This is `adaptive_avg_pool2d`, which on MPS takes only sides that the grid divides.
    """
    rows, columns = (
        [slice(cell * side // grid, math.ceil((cell + 1) * side / grid)) for cell in range(grid)]
        for side in maps.shape[2:]
    )
    return [maps[:, :, row, column].mean((2, 3)) for row in rows for column in columns]
