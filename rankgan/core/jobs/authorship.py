"""`code.json`: which code made a model or its scores. It lies beside them, and goes where they go.

DVC's own record cannot say, since `--keep` and `dvc commit` file old outputs under new code.
"""

from pathlib import Path
from typing import NamedTuple

from rankgan.core.files import check_format, read_json, write_json

CODE_FILE, _VERSION = "code.json", 1


class Code(NamedTuple):
    package: str  # as `rankgan version` prints it
    own: dict[str, str]  # the SHA-256 of each of the user's files that took part, by its path

    def save(self, folder: Path) -> None:
        write_json(folder / CODE_FILE, {"format": "code", "version": _VERSION} | self._asdict())


def code_of(folder: Path) -> Code | None:
    """None for the outputs of releases that did not say."""
    if not (file := folder / CODE_FILE).exists():
        return None
    check_format(file, stored := read_json(file), "code", _VERSION)
    return Code(stored["package"], stored["own"])
