"""What a report's folder holds, read with none of the slow imports that writing it needs."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rankgan.core.files import check_format, json_text, read_json, replace_text
from rankgan.core.layout import WORK

VERDICT_FILE, VERDICT_VERSION = "verdict.json", 1
RECORD_FILE, RECORD_VERSION = "record.json", 4
ABOUT_FILE, ABOUT_VERSION = "about.json", 1
METRICS_FILE = "metrics.json"
README_FILE = "README.md"
# What releases wrote that kept no list of their files.
_EARLIER = re.compile(
    r"picture-\d+\.jpg|sweep_[\w-]+\.(svg|pdf|tex)"
    r"|(word_use|learning_curves|cluster_diversity|quality_diversity_\w+)\.(svg|pdf)"
)


def read_verdict(folder: Path) -> dict[str, Any]:
    return _read(folder / VERDICT_FILE, "verdict", VERDICT_VERSION)


def read_record(folder: Path) -> dict[str, Any]:
    return _read(folder / RECORD_FILE, "publication", RECORD_VERSION)


def read_about(folder: Path) -> dict[str, Any]:
    return _read(folder / ABOUT_FILE, "report", ABOUT_VERSION)


def written_in(folder: Path) -> set[str]:
    """The names that rankgan has written there. Any other file is the user's, and stays."""
    about = read_about(folder) if (folder / ABOUT_FILE).exists() else {"files": []}
    earlier = (file.name for file in folder.glob("*") if _EARLIER.fullmatch(file.name))
    # After `git checkout`, about.json is another commit's and the ignored files are not.
    here = read_json(_log(folder)) if _log(folder).exists() else []
    return {Path(name).name for name in (*about.get("files", earlier), *here)} - {"", ".."}


def note_written(folder: Path, names: Iterable[str]) -> None:
    replace_text(_log(folder), json_text([*names]))


def _log(folder: Path) -> Path:
    return WORK / folder / "written.json"


def _read(path: Path, name: str, version: int) -> dict[str, Any]:
    stored: dict[str, Any] = read_json(path)
    check_format(path, stored, name, version)
    return stored
