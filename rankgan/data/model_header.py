"""A safetensors file with our header and a checksum, as models and judges are. No torch here."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from rankgan.core.errors import UserError
from rankgan.core.files import check_format, require_file
from rankgan.core.layout import MODEL_FILE

# By format: the version that is written, and the first that had a checksum.
_VERSIONS = {"model": (8, 4), "judge": (2, 2)}
_BLANK = "0" * 64  # stands in the checksum's place while the file is hashed
Arrays = dict[str, NDArray[Any]]


def model_path(path: Path) -> Path:
    """A model file, or the one in a run's folder."""
    return path / MODEL_FILE if path.is_dir() else path


def write_file(path: Path, name: str, header: dict[str, Any], arrays: Arrays) -> None:
    header = {"format": name, "version": _VERSIONS[name][0], "sha256": _BLANK} | header
    # One metadata key: safetensors writes several in no fixed order.
    data = save(arrays, {"rankgan": json.dumps(header)})
    path.write_bytes(data.replace(_BLANK.encode(), hashlib.sha256(data).hexdigest().encode(), 1))


@contextmanager
def opened(path: Path, name: str = "model") -> Iterator[tuple[Arrays, dict[str, Any]]]:
    """The tensors and the header, both checked. What goes wrong inside is blamed on the file."""
    path, (latest, first_summed) = model_path(path), _VERSIONS[name]
    require_file(path)
    with blamed_on(path, name):
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {}).get("rankgan", "null"))
            check_format(path, header, name, latest)
            if header["version"] >= first_summed or "sha256" in header:
                _require_checksum(path, str(header["sha256"]))
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        for key, array in arrays.items():
            if not np.isfinite(array).all():
                raise ValueError(f"{key} holds numbers that are not finite")
        yield arrays, header


@contextmanager
def blamed_on(path: Path, name: str = "model") -> Iterator[None]:
    try:
        yield
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise UserError(f"{path}: truncated, damaged or not a rankgan {name} ({cause})") from None


def _require_checksum(path: Path, stated: str) -> None:
    with path.open("rb") as file:
        size = file.read(8)
        head = file.read(int.from_bytes(size, "little"))
        begun = hashlib.sha256(size + head.replace(stated.encode(), _BLANK.encode(), 1))
        if hashlib.file_digest(file, lambda: begun).hexdigest() != stated:
            raise ValueError("its checksum does not hold")


def read_header(path: Path) -> dict[str, Any]:
    with opened(path) as (_, header):
        return header
