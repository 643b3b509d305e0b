"""How long each output took, and on what. The outputs themselves must not say, or no two match."""

import platform
import re
from pathlib import Path
from typing import Any, TypedDict

from rankgan.core.files import atomic, digest, read_json, sha256, tracked_files, write_json
from rankgan.core.layout import WORK


class Timing(TypedDict):
    seconds: float
    resumed: bool  # if so, `seconds` lacks the earlier attempts
    hardware: dict[str, Any]


def keep_timing(output: Path, timing: Timing) -> None:
    with atomic(_file(output)) as partial:
        write_json(partial, timing)


def timing_of(output: Path) -> Timing | None:
    """None if the bytes now at `output` were made elsewhere."""
    return read_json(file) if (file := _file(output)).exists() else None


def _file(output: Path) -> Path:
    """Named by the bytes, since DVC may bring earlier ones back from its cache."""
    files = [(file.relative_to(output).as_posix(), sha256(file)) for file in tracked_files(output)]
    return WORK / output / f"{digest(files)[:20]}.timing"


def processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.processor() or platform.machine()
