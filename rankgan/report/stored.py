"""Opening a report's small files, with none of the slow imports that writing them needs."""

from pathlib import Path
from typing import Any

from rankgan.core.files import check_format, read_json

VERDICT_FILE, VERDICT_VERSION = "verdict.json", 1
RECORD_FILE, RECORD_VERSION = "record.json", 4
ABOUT_FILE, ABOUT_VERSION = "about.json", 1
METRICS_FILE = "metrics.json"
README_FILE = "README.md"


def read_verdict(folder: Path) -> dict[str, Any]:
    return _read(folder / VERDICT_FILE, "verdict", VERDICT_VERSION)


def read_record(folder: Path) -> dict[str, Any]:
    return _read(folder / RECORD_FILE, "publication", RECORD_VERSION)


def read_about(folder: Path) -> dict[str, Any]:
    return _read(folder / ABOUT_FILE, "report", ABOUT_VERSION)


def _read(path: Path, name: str, version: int) -> dict[str, Any]:
    stored: dict[str, Any] = read_json(path)
    check_format(path, stored, name, version)
    return stored
