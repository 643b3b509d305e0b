"""Image features in HDF5, read and written a few rows at a time."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import h5py
import numpy as np
from numpy.typing import NDArray

from rankgan.core.errors import UserError, some
from rankgan.core.files import check_format, require_file

FORMAT_VERSION = 2
_BLOCK = 1024  # rows


class FeatureFile:
    """Any HDF5 file with `names` (N,) and `features` (N, F), and perhaps `grid` (N, cells, F)."""

    def __init__(self, path: Path) -> None:
        require_file(path)
        self.path = path
        try:
            self._file = h5py.File(path, "r", locking=False)
            self.names: list[str] = self._file["names"].asstr("utf-8")[:].tolist()
            self._features = self._file["features"]
            rows, self.width = self._features.shape
            self._grid = self._file.get("grid")
            self.cells: int = 0 if self._grid is None else self._grid.shape[1]
        except (OSError, KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
            raise UserError(
                f"{path}: not a whole HDF5 file with `names` (N) and `features` (N x F): {error}"
            ) from None
        if rows != len(self.names):
            raise UserError(f"{path}: {len(self.names)} names, but {rows} rows of features")
        if self.cells and self._grid.shape != (rows, math.isqrt(self.cells) ** 2, self.width):
            raise UserError(f"{path}: `grid` must be {rows} x a square number x {self.width}")
        self._rows = {name: row for row, name in enumerate(self.names)}
        if len(self._rows) < rows:
            twice = [name for row, name in enumerate(self.names) if self._rows[name] != row]
            raise UserError(f"{path}: names listed twice: {some(twice)}")

    def header(self) -> Any:
        return json.loads(self._file.attrs.get("rankgan", "null"))

    def weights(self) -> str | None:
        """The name of the weights that made the features, if the file says."""
        header = self.header()
        return cast(
            str | None, (header["extractor"] if header else self._file.attrs).get("weights")
        )

    def rows(self, names: Sequence[str]) -> NDArray[np.int64]:
        if missing := [name for name in names if name not in self._rows]:
            raise UserError(f"{self.path} lacks {some(missing)}; it has {some(self.names, 3)}")
        return np.array([self._rows[name] for name in names], dtype=np.int64)

    def read(self, rows: NDArray[np.int64]) -> NDArray[np.float32]:
        """(len(rows), (1 + cells) * F), pooled first. HDF5 wants its rows sorted and distinct."""
        distinct, inverse = np.unique(rows, return_inverse=True)
        parts = [self._features[distinct], *([self._grid[distinct]] if self.cells else [])]
        features = np.concatenate([part.reshape(len(distinct), -1) for part in parts], 1)
        return features.astype(np.float32)[inverse]

    def pooled(self, names: Sequence[str]) -> NDArray[np.float32]:
        """(len(names), F)."""
        return np.concatenate([block[:, : self.width].copy() for block in self.blocks(names)])

    def blocks(self, names: Sequence[str]) -> Iterator[NDArray[np.float32]]:
        rows = self.rows(names)
        for start in range(0, len(rows), _BLOCK):
            yield self.read(rows[start : start + _BLOCK])


class FeatureStore(FeatureFile):
    """A feature file that the `features` stage wrote: it says how it was made."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        header = self.header()
        check_format(path, header, "features", FORMAT_VERSION)
        self.extractor: dict[str, Any] = upgraded(header["extractor"])


def upgraded(extractor: dict[str, Any]) -> dict[str, Any]:
    """The one upgrade of this format, whose extractor models carry too: version 1 had no grid."""
    return extractor | {"grid": extractor.get("grid", 0)}


def write_features(
    path: Path,
    names: Sequence[str],
    blocks: Iterable[NDArray[np.floating]],
    extractor: dict[str, Any],
    provenance: dict[str, Any],
) -> None:
    """Contiguous float16: random rows read 25 times as fast as from a chunked data set."""
    header = {"format": "features", "version": FORMAT_VERSION}
    header |= {"extractor": extractor, "provenance": provenance}
    # Through a Python file, a full disk is an OSError and not a crash inside HDF5.
    with path.open("w+b") as raw, h5py.File(raw, "w") as file:
        file.attrs["rankgan"] = json.dumps(header)
        file.create_dataset("names", data=list(names), dtype=h5py.string_dtype())
        width, cells = extractor["width"], extractor.get("grid", 0) ** 2
        features = file.create_dataset("features", (len(names), width), "float16")
        grid = cells and file.create_dataset("grid", (len(names), cells, width), "float16")
        done = 0
        for block in blocks:
            bad = ~(np.abs(block) <= np.finfo(np.float16).max).all(1) | ~block.any(1)
            if bad.any():
                culprits = some([names[done + row] for row in np.flatnonzero(bad).tolist()])
                raise UserError(f"the features of {culprits} are NaN, all zero or beyond float16")
            rows, parts = slice(done, done + len(block)), block.reshape(len(block), -1, width)
            features[rows] = parts[:, 0].astype(np.float16)
            if cells:
                grid[rows] = parts[:, 1:].astype(np.float16)
            done += len(block)
        if done != len(names):
            raise ValueError(f"{done} rows of features for {len(names)} names")
