"""A report as a list of blocks, written once as Markdown and once as a self-contained page."""

import base64
import re
from dataclasses import dataclass
from pathlib import Path

import jinja2

from rankgan.core.files import write_text


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Picture:
    name: str  # its file beside the Markdown
    description: str
    content: bytes

    @property
    def uri(self) -> str:
        kind = "svg+xml" if self.name.endswith(".svg") else "jpeg"
        return f"data:image/{kind};base64,{base64.b64encode(self.content).decode()}"


Block = Heading | Paragraph | Table | Picture


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is. An underscore inside a word means nothing there."""
    text = re.sub(r"([\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace("\n", "<br>")


def _markdown(block: Block) -> str:
    match block:
        case Heading(text):
            return f"## {markdown_text(text)}"
        case Paragraph(text):
            return markdown_text(text)
        case Picture(name, description):
            return f"![{markdown_text(description)}]({name})"
        case Table(header, rows):
            lines = [" | ".join(map(markdown_text, row)) for row in (header, *rows)]
            lines.insert(1, " | ".join(["---"] * len(header)))
            return "\n".join(f"| {line} |" for line in lines)


def write_document(folder: Path, title: str, blocks: list[Block]) -> None:
    parts = [f"# {markdown_text(title)}", *map(_markdown, blocks)]
    write_text(folder / "README.md", "\n\n".join(parts) + "\n")
    for block in blocks:
        if isinstance(block, Picture):
            (folder / block.name).write_bytes(block.content)
    source = Path(__file__).with_name("page.html.j2").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True, trim_blocks=True, keep_trailing_newline=True)
    named = [(type(block).__name__, block) for block in blocks]
    write_text(folder / "report.html", page.render(title=title, blocks=named))
