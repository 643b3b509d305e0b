"""What a stage has read, so that it can be known afterwards whether any of that has changed."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from rankgan.core.config.params import Params
from rankgan.core.files import read_json, replace_text, sha256, tracked_files
from rankgan.core.layout import WORK


@dataclass
class Receipt:
    """DVC hashes inputs only before and after a stage, and so misses an edit that is undone."""

    settings: dict[str, Any] = field(default_factory=dict)  # as written, by dotted key
    code: dict[str, str] = field(default_factory=dict)  # the SHA-256 of each file
    data: dict[str, list[list[Any]]] = field(default_factory=dict)  # names, sizes and times

    def add_setting(self, params: Params, key: str) -> None:
        self.settings[key] = _as_json(params.get(key))

    def add_code(self, file: Path) -> None:
        self.code.setdefault(str(file), sha256(file))

    def add_data(self, path: Path) -> None:
        self.data.setdefault(str(path), _listing(path))

    def changed(self) -> list[str]:
        now = Params()
        return [
            *(key for key, old in self.settings.items() if _as_json(now.get(key)) != old),
            *(path for path, old in self.data.items() if _listing(Path(path)) != old),
            *(f for f, old in self.code.items() if not Path(f).is_file() or sha256(Path(f)) != old),
        ]

    def save(self, output: Path) -> None:
        replace_text(receipt_file(output), json.dumps(asdict(self)))

    @classmethod
    def of(cls, output: Path) -> Self:
        """That of the last run which wrote `output`; empty if there is none."""
        return cls(**read_json(file)) if (file := receipt_file(output)).exists() else cls()


def receipt_file(output: Path) -> Path:
    return WORK / output / "receipt.json"


def _as_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=str))


def _listing(path: Path) -> list[list[Any]]:
    stats = ((file, file.stat()) for file in tracked_files(path) if file.exists())
    return [[ascii(str(file)), stat.st_size, stat.st_mtime_ns] for file, stat in stats]
