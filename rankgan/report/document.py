"""A report as a tree of blocks, written once as Markdown and once as a self-contained page."""

import base64
import html
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import jinja2

from rankgan.core.console import printable
from rankgan.core.files import write_text
from rankgan.core.layout import PAGE_FILE

MARKDOWN_FILE = "README.md"


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""  # in bold, before the text
    style: str = ""  # a class of page.html.j2, as for a Cell and a Group


@dataclass(frozen=True)
class Command:
    text: str


@dataclass(frozen=True)
class Link:
    """To the report in a folder."""

    text: str
    folder: str


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""  # smaller, after the text
    colour: str = ""  # of a method
    style: str = ""


@dataclass(frozen=True)
class Table:
    header: Sequence[Cell | str]
    rows: Sequence[Sequence[Cell | str]]
    style: str = "numbers"


@dataclass(frozen=True)
class Picture:
    name: str  # its file beside the Markdown
    description: str
    content: bytes

    @property
    def uri(self) -> str:
        kind = "svg+xml" if self.name.endswith(".svg") else "jpeg"
        return f"data:image/{kind};base64,{base64.b64encode(self.content).decode()}"


@dataclass(frozen=True)
class Group:
    """Blocks that the page lays out together."""

    style: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Fold:
    title: str
    blocks: Sequence["Block"]
    style: str = "section"
    open: bool = False


Block = Heading | Paragraph | Command | Link | Table | Picture | Group | Fold


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is. An underscore inside a word means nothing there."""
    text = re.sub(r"([\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", text)
    return re.sub(r"\r\n?|\n", "<br>", text.replace("&", "&amp;").replace("<", "&lt;"))


def _cell(cell: Cell | str) -> Cell:
    return Cell(cell) if isinstance(cell, str) else cell


def _markdown_cell(cell: Cell) -> str:
    text = markdown_text(cell.text)
    text = f"**{text}**" if cell.style == "best" else text
    return f"{text} ({markdown_text(cell.note)})" if cell.note else text


def _markdown(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Heading(text):
                yield f"## {markdown_text(text)}"
            case Paragraph(text, lead):
                line = f"**{markdown_text(lead)}** " * bool(lead) + markdown_text(text)
                # Or a user's note could begin a list, a quotation or a rule.
                yield re.sub(r"^(\d*)([-+>]|[.)](?= ))", r"\1\\\2", line.strip())
            case Command(text):
                yield f"```sh\n{text}\n```"
            case Link(text, folder):
                yield f"### [{markdown_text(text)}]({quote(folder)}/{MARKDOWN_FILE})"
            case Picture(name, description):
                yield f"![{markdown_text(description)}]({name})"
            case Table(header, rows):
                lines = [" | ".join(_markdown_cell(_cell(c)) for c in r) for r in (header, *rows)]
                lines.insert(1, " | ".join(["---"] * len(header)))
                yield "\n".join(f"| {line} |" for line in lines)
            case Group(_, inside):
                yield from _markdown(inside)
            case Fold(title, inside, style, is_open):
                title = "\N{WARNING SIGN} " * (style == "warning") + " ".join(title.split())
                summary = f"<summary><b>{html.escape(title, False)}</b></summary>"
                yield f"<details{' open' * is_open}>{summary}"
                yield from _markdown(inside)
                yield "</details>"


def _pictures(blocks: Iterable[Block]) -> Iterator[Picture]:
    for block in blocks:
        if isinstance(block, Picture):
            yield block
        elif isinstance(block, Group | Fold):
            yield from _pictures(block.blocks)


def as_markdown(title: str, blocks: list[Block]) -> str:
    return printable("\n\n".join([f"# {markdown_text(title)}", *_markdown(blocks)]) + "\n")


def as_page(title: str, blocks: list[Block]) -> str:
    source = Path(__file__).with_name("page.html.j2").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True, trim_blocks=True, keep_trailing_newline=True)
    helpers = {"kind_of": lambda block: type(block).__name__, "as_cell": _cell}
    return printable(page.render(title=title, blocks=blocks, page_file=PAGE_FILE, **helpers))


def write_document(folder: Path, title: str, page: list[Block], readme: list[Block]) -> None:
    """The page comes last, so that it is out of date if any file beside it is newer."""
    write_text(folder / MARKDOWN_FILE, as_markdown(title, readme))
    for picture in _pictures(page):
        (folder / picture.name).write_bytes(picture.content)
    write_text(folder / PAGE_FILE, as_page(title, page))
