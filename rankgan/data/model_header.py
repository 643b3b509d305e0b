"""Opening a model file, and what it says of itself. This needs no torch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from rankgan.core.errors import UserError
from rankgan.core.files import check_format, require_file
from rankgan.core.layout import MODEL_FILE

FORMAT_VERSION = 3


def model_path(path: Path) -> Path:
    """A model file, or the one in a run's folder."""
    return path / MODEL_FILE if path.is_dir() else path


@contextmanager
def opened(
    path: Path, framework: str, name: str = "model", version: int = FORMAT_VERSION
) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The safetensors file and its header. What goes wrong inside is blamed on the file."""
    path = model_path(path)
    require_file(path)
    try:
        with safe_open(path, framework) as file:
            header = json.loads((file.metadata() or {}).get("rankgan", "null"))
            check_format(path, header, name, version)
            yield file, header
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise UserError(f"{path}: truncated, damaged or not a rankgan {name} ({cause})") from None


def read_header(path: Path) -> dict[str, Any]:
    with opened(path, "numpy") as (_, header):
        return header
