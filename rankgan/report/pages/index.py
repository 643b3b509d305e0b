"""One page over every report in reports/, the published ones included."""

from pathlib import Path
from typing import Any, NamedTuple

from rankgan.core.errors import UserError
from rankgan.core.files import exclusive_lock, replace_text
from rankgan.core.layout import INDEX, PAGE_FILE, WORK, Layout
from rankgan.report.pages.templates import as_markdown, as_page
from rankgan.report.stored import README_FILE, RECORD_FILE, read_record, read_verdict


class _Entry(NamedTuple):
    name: str
    readme: str
    page: str
    verdict: dict[str, Any] | None


def write_index() -> None:
    """It is no stage's output, since it also lists experiments that DVC is not running.

    Git keeps it, so it says nothing that differs between clones.
    """
    every = Layout("*")
    with exclusive_lock(WORK / "index.lock", f"another run is writing {INDEX}", seconds=60):
        sections = {"Last runs": _entries(every.report), "Published": _entries(every.published)}
        for path, fill in ((INDEX, as_page), (INDEX.with_suffix(".md"), as_markdown)):
            replace_text(path, fill("index.j2", title="Experiments", sections=sections))


def _entries(pattern: Path) -> list[_Entry]:
    folders = sorted(file.parent for file in Path().glob((pattern / README_FILE).as_posix()))
    return [_entry(folder) for folder in folders if not folder.name.startswith(".")]


def _entry(folder: Path) -> _Entry:
    try:
        record = read_record(folder) if (folder / RECORD_FILE).exists() else {}
        verdict = record | record["verdict"] if "verdict" in record else read_verdict(folder)
    except UserError:  # one old or damaged report must not stop another's
        verdict = None
    link = folder.relative_to(INDEX.parent).as_posix()
    return _Entry(folder.name, f"{link}/{README_FILE}", f"{link}/{PAGE_FILE}", verdict)
