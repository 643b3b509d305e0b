"""One page over every report in reports/, the published ones included."""

from collections.abc import Iterator
from pathlib import Path

from rankgan.core.errors import UserError
from rankgan.core.files import alone, atomic, write_text
from rankgan.core.layout import INDEX, WORK, Layout
from rankgan.report.document import (
    MARKDOWN_FILE,
    Block,
    Group,
    Heading,
    Link,
    Paragraph,
    as_markdown,
    as_page,
)
from rankgan.report.stored import read_verdict

_KINDS = {"oracle": "Synthetic sequences", "text": "Text", "captions": "Captions"}


def write_index() -> None:
    """It is no stage's output, since it also lists experiments that DVC is not running."""
    with alone(WORK / "index.lock", f"another run is writing {INDEX}", seconds=60):
        blocks = list(_blocks())
        for path, render in ((INDEX, as_page), (INDEX.with_suffix(".md"), as_markdown)):
            with atomic(path) as partial:
                write_text(partial, render("Experiments", blocks))


def _blocks() -> Iterator[Block]:
    every = Layout("*")
    for title, pattern in (("Last runs", every.report), ("Published", every.published)):
        folders = sorted(page.parent for page in Path().glob((pattern / MARKDOWN_FILE).as_posix()))
        if cards := [_card(folder) for folder in folders if not folder.name.startswith(".")]:
            yield Heading(title)
            yield Group("cards", cards)


def _card(folder: Path) -> Block:
    link = Link(folder.name, folder.relative_to(INDEX.parent).as_posix())
    try:
        stored = read_verdict(folder)
    except UserError:  # one old or damaged report must not stop another's
        text = "It has no verdict that this release can read. Writing its report again adds one."
        return Group("card", [link, Paragraph(text, style="aside")])
    (advice, *answers), warnings = stored["answers"], stored["warnings"]
    blocks: list[Block] = [
        link,
        Paragraph(scope(stored["kind"], len(stored["seeds"])), style="aside"),
    ]
    blocks.append(Paragraph(" ".join(answers), advice))
    if warnings:
        blocks.append(Paragraph("; ".join(warnings) + ".", "Warnings.", "aside"))
    return Group("card", blocks)


def scope(kind: str, seeds: int) -> str:
    return f"{_KINDS[kind]}, {seeds} seed{'s' * (seeds > 1)}."
