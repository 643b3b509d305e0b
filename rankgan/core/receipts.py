"""What each output was made from, on what and in how long. Outputs themselves must not say."""

import platform
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypedDict

from rankgan.core.files import atomic, digest, read_json, sha256, tracked_files, write_json
from rankgan.core.layout import WORK


class Receipt(TypedDict):
    plan: str  # the digest of the stage's settings and code
    inputs: dict[str, str]  # SHA-256 by path
    folders: dict[str, str]  # `listing` by path, for what is too large to hash
    output: str
    seconds: float | None  # None if it was made elsewhere
    resumed: bool  # if so, `seconds` lacks the earlier attempts
    hardware: dict[str, Any]


def contents(path: Path) -> str:
    return digest([(f.relative_to(path).as_posix(), sha256(f)) for f in tracked_files(path)])


def listing(path: Path) -> str:
    return digest([(file.as_posix(), file.stat().st_size) for file in tracked_files(path)])


def keep(target: Path, receipt: Receipt) -> None:
    """Beside those of earlier outputs, which DVC may bring back from its cache."""
    name = digest([receipt["plan"], receipt["inputs"], receipt["folders"], receipt["output"]])
    with atomic(WORK / target / f"{name[:20]}.receipt") as partial:
        write_json(partial, receipt)


def receipts_of(target: Path) -> list[Receipt]:
    """Of the runs on this machine that wrote the bytes now at `target`."""
    if not target.exists():
        return []
    output = contents(target)
    found = map(read_json, sorted((WORK / target).glob("*.receipt")))
    ours = (receipt for receipt in found if receipt["output"] == output)
    return sorted(ours, key=lambda receipt: receipt["seconds"] is None)


def still_valid(receipts: Iterable[Receipt], plan: str) -> Receipt | None:
    """The one whose settings, code and inputs are those of now."""
    for receipt in receipts:
        checks = ((sha256, receipt["inputs"]), (listing, receipt["folders"]))
        if receipt["plan"] == plan and all(
            Path(path).exists() and measure(Path(path)) == then
            for measure, paths in checks
            for path, then in paths.items()
        ):
            return receipt
    return None


def processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.processor() or platform.machine()
