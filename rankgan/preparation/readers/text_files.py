"""Text: one sentence a line, a column of a table, or the spoken lines of a play."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.data.tokenizer import tidy
from rankgan.preparation.readers import cells
from rankgan.preparation.readers.columns import NO_COLUMN, Wanted, choose_columns
from rankgan.preparation.readers.conversations import read_turns, replies
from rankgan.preparation.readers.delimited import DELIMITERS, SAMPLE, Row, split_lines, trial
from rankgan.preparation.readers.formats import Content, open_content
from rankgan.preparation.readers.markers import unmarked_parts
from rankgan.preparation.readers.scaffolding import bare_lines
from rankgan.preparation.readers.stored_records import read_records
from rankgan.preparation.readers.tables import read_table

MAX_TEXT_MB = 256
BySplit = dict[str | None, list[str]]  # under None where the split is not given


def _lines(content: Content) -> list[str]:
    """Every line, blank ones too."""
    if content.form not in ("text", "json"):
        raise UserError(f"{content.path}: is a {content.form} file, and this needs plain text")
    text = content.text().replace("\r\n", "\n").replace("\r", "\n")
    if not text:
        raise UserError(f"{content.path}: the file is empty")
    return split_lines(content.path, text)


def is_table(content: Content) -> bool:
    """By its name or form, or else by a header or by keys that no prose has."""
    if content.named_as_table or content.form == "json":
        return True
    lines = [line for line in _lines(content)[:SAMPLE] if line.strip()]
    firsts = [line.split()[0] for line in lines if len(line.split()) > 1]
    spaced = 2 * sum(map(cells.is_image, firsts)) > len(lines)
    return spaced or any(_has_columns(trial(lines, each), each) for each in DELIMITERS)


def _has_columns(rows: list[Row], delimiter: str) -> bool:
    split = [row.cells for row in rows if len(row.cells) > 1]
    if 2 * len(split) < max(1, len(rows)):
        return False
    top, even = split[0], len({len(row.cells) for row in rows}) == 1
    if any(cells.stem(name) in cells.TEXT_NAMES for name in top) and (
        cells.known(top) == top or (even and " " not in "".join(top))
    ):
        return True
    key = cells.kind if delimiter == "\t" and even else cells.is_image
    return cells.mostly(lambda row: any(map(key, row)), split, 0.5)


class Text(NamedTuple):
    """A file's texts in its order, empty ones too."""

    lines: list[str]
    splits: list[str | None] | None = None  # each one's; None for a plain file
    columns: Wanted = Wanted()  # names that find the text again


def open_text(path: Path, wanted: Wanted) -> Text:
    content = open_content(path, MAX_TEXT_MB)
    if content.form == "records":
        entries, chosen = read_records(content), Wanted()
    elif wanted.whole_lines:
        return Text(_lines(content))
    elif wanted.text or is_table(content):
        columns = choose_columns(read_table(content, wanted.names(), False), wanted, False)
        say(columns.describe())
        entries, chosen = columns.entries(), columns.chosen()
    else:
        return Text(_plain_texts(path, _lines(content)))
    return Text([tidy(entry.text) for entry in entries], [entry.split for entry in entries], chosen)


def _plain_texts(path: Path, lines: list[str]) -> list[str]:
    if said := replies(read_turns("\n".join(lines))):
        say(f"{path.name}: a conversation; the text is the assistant's {len(said):,} replies")
        return list(map(tidy, said))
    return bare_lines(path, lines)


def by_split(path: Path, text: Text) -> BySplit:
    if text.splits is None:
        if not (sentences := [line.strip() for line in text.lines if line.strip()]):
            raise UserError(f"{path}: the file is empty")
        return {None: sentences}
    lines = defaultdict(list)
    for split, line in zip(text.splits, text.lines, strict=True):
        lines[split].append(line)
    return dict(lines)


def read_corpus(path: Path, wanted: Wanted) -> BySplit:
    """The sentences of a plain file, or of a table's text column."""
    return by_split(path, open_text(path, wanted))


def read_stored(path: Path, column: str | None) -> BySplit:
    """A project's file. Its `.txt` becomes a table only when params.yaml says so."""
    content = open_content(path, MAX_TEXT_MB)
    if not is_table(content):
        column = NO_COLUMN if column == NO_COLUMN else None
    elif not (column or content.named_as_table):
        raise UserError(
            f"{path} looks like a table. Set data.column to the column of its text, "
            f"or to '{NO_COLUMN}' for its whole lines"
        )
    return read_corpus(path, Wanted(column))


def read_added(path: Path) -> BySplit:
    """What `rankgan add` wrote: lines, or records where there are splits."""
    return read_corpus(path, Wanted(NO_COLUMN if path.suffix == ".txt" else None))


def read_lines(path: Path, column: str | Sequence[str] | None = None) -> list[str]:
    """Every text in the file's order, empty ones too."""
    return open_text(path, Wanted(column)).lines


def lines_of(source: str | os.PathLike[str] | Iterable[str]) -> list[str]:
    """A file's texts, or the texts given."""
    if isinstance(source, str | os.PathLike):
        return read_lines(Path(source))
    advice = "give a file's path, or one flat list of sentences"
    keyed = isinstance(source, Mapping) or hasattr(source, "columns")  # these would give their keys
    if keyed or not isinstance(source, Iterable):
        raise UserError(f"{advice}, and not a {type(source).__name__}")
    lines = list(source)
    for number, line in enumerate(lines, 1):
        if not isinstance(line, str):
            raise UserError(f"{advice}; item {number} is {line!r:.60}")
    return lines


def without_markers(lines: list[str]) -> tuple[list[str], int]:
    """And how many went. A line with `<|endoftext|>` inside it becomes two."""
    parts, count = unmarked_parts(lines)
    return [part for own in parts for part in own], count


def read_sentences(path: Path) -> list[str]:
    return read_corpus(path, Wanted(NO_COLUMN))[None]


_SPEAKER = re.compile(r"^[A-Z][A-Z\N{RIGHT SINGLE QUOTATION MARK}' ]{2,}\.(?: |$)")
_HEADING = re.compile(r"ACT [IVX]+$|SCENE\b|THE PROLOGUE$")


def read_play(path: Path) -> list[str]:
    """The spoken lines of a Project Gutenberg play, without speakers or stage directions."""
    text = "\n".join(line.rstrip() for line in read_lines(path, NO_COLUMN))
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
