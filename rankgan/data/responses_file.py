"""A prepared experiment's prompts and responses, as they were typed (docs/formats.md)."""

from pathlib import Path
from typing import Any

from rankgan.core.files import check_format, read_json, write_json

RESPONSES_FILE = "responses.json"
FORMAT_VERSION = 1


def save_responses(folder: Path, listing: dict[str, Any]) -> None:
    """`listing` has each split's `{"prompt", "responses"}`, `labels`, and their `unused` texts."""
    header = {"format": "responses", "version": FORMAT_VERSION}
    write_json(folder / RESPONSES_FILE, header | listing)


def load_responses(folder: Path) -> dict[str, Any]:
    stored: dict[str, Any] = read_json(folder / RESPONSES_FILE)
    check_format(folder / RESPONSES_FILE, stored, "responses", FORMAT_VERSION)
    return stored
