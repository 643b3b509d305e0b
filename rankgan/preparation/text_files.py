"""Text: one sentence a line, a column of a table, or the spoken lines of a play."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.data.tokenizer import tidy
from rankgan.preparation.columns import Wanted, choose_columns
from rankgan.preparation.containers import Content, open_content
from rankgan.preparation.tables import (
    JSON_SUFFIXES,
    has_text_header,
    is_json,
    read_table,
    split_lines,
)

MAX_TEXT_MB = 256
_TABLE_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES)
BySplit = dict[str | None, list[str]]  # under None where the split is not given


def read_lines(path: Path) -> list[str]:
    """Every line, blank ones too."""
    return _lines(open_content(path, MAX_TEXT_MB))


def _lines(content: Content) -> list[str]:
    text = content.text().replace("\r\n", "\n").replace("\r", "\n")
    if not text:
        raise UserError(f"{content.path}: the file is empty")
    return split_lines(content.path, text)


def is_table(content: Content, wanted: Wanted) -> bool:
    """A project's `.txt` is always lines. A new file may prove to be a misnamed table."""
    if content.form != "text" or content.suffix in _TABLE_SUFFIXES:
        return True
    return wanted.ask and (
        bool(wanted.text) or is_json(content) or has_text_header(_lines(content))
    )


def read_corpus(path: Path, wanted: Wanted) -> BySplit:
    """The sentences of a plain file, or of a table's text column."""
    content = open_content(path, MAX_TEXT_MB)
    if not is_table(content, wanted):
        return {None: _sentences(content)}
    table, lines = read_table(content, MAX_TEXT_MB, [wanted.text]), defaultdict(list)
    if not table.rows:
        raise UserError(f"{path}: the file is empty, but for any header")
    columns = choose_columns(table, wanted, pictures=False)
    say(columns.describe())
    for entry in columns.entries():
        lines[entry.split].append(tidy(entry.text))
    return dict(lines)


def without_markers(lines: list[str]) -> tuple[list[str], int]:
    """Lines with no `<|marker|>`, and how many went. Those that begin or end a text part lines."""
    count, parts = 0, list[str]()
    for line in lines:
        line, ends = re.subn(r"<\|(?:start|end|begin)_?of_?text\|>", "\n", line)
        line, others = re.subn(r"<\|[\w-]+\|>", " ", line)
        count += ends + others
        parts += filter(str.strip, line.split("\n")) if ends + others else [line]
    return parts, count


def lines_of(source: str | os.PathLike[str] | Iterable[str]) -> list[str]:
    """A file's lines, or the lines given."""
    return read_lines(Path(source)) if isinstance(source, str | os.PathLike) else list(source)


def read_sentences(path: Path) -> list[str]:
    return _sentences(open_content(path, MAX_TEXT_MB))


def _sentences(content: Content) -> list[str]:
    sentences = [line.strip() for line in _lines(content) if line.strip()]
    if not sentences:
        raise UserError(f"{content.path}: the file is empty")
    return sentences


_SPEAKER = re.compile(r"^[A-Z][A-Z\N{RIGHT SINGLE QUOTATION MARK}' ]{2,}\.(?: |$)")
_HEADING = re.compile(r"ACT [IVX]+$|SCENE\b|THE PROLOGUE$")


def read_play(path: Path) -> list[str]:
    """The spoken lines of a Project Gutenberg play, without speakers or stage directions."""
    text = "\n".join(line.rstrip() for line in read_lines(path))
    text = text.split("*** END OF")[0].split("Dramatis Person")[-1]
    text = re.sub(r"\[_[^\[\]]*\]", "", text).replace("_", "")
    spoken: list[str] = []
    started = False
    for paragraph in re.split(r"\n{2,}", text):
        lines = paragraph.strip("\n").split("\n")
        # Stage directions are indented by one space, songs by more.
        if re.match(r" \S", lines[0]) or _HEADING.match(lines[0]):
            continue
        started = started or (_SPEAKER.fullmatch(lines[0]) is not None and len(lines) > 1)
        if started:
            spoken += filter(None, (_SPEAKER.sub("", line).strip() for line in lines))
    if not spoken:
        raise UserError(f"{path}: no speeches found; data.format 'play' reads Gutenberg's plays")
    return spoken
