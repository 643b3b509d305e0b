"""The one reader of tables, for text and for captions: any format, to named columns of text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from rankgan.core.console import say
from rankgan.core.errors import UserError, some
from rankgan.preparation import cells, delimited, records
from rankgan.preparation.containers import Content
from rankgan.preparation.delimited import SAMPLE, Row

MAX_LINE_CHARACTERS = 100_000
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_HEADER_WITHIN = 20  # rows


@dataclass(frozen=True)
class Table:
    path: Path
    names: list[str]  # without a header: "1", "2", ...
    rows: list[Row]
    has_header: bool = True
    delimiter: str = ""

    def sample(self, column: int) -> list[str]:
        """Cells that are not empty, from all through the table."""
        filled = [cell for row in self.rows if (cell := "".join(row.cells[column : column + 1]))]
        return [cell.strip() for cell in filled[:: 1 + len(filled) // 2000] if cell.strip()]

    def where(self, row: Row) -> str:
        return f"{self.path}: {'line' if self.delimiter else 'row'} {row.number}"

    def fitted(self, texts: Sequence[int], needed: int) -> Iterator[Row]:
        """Rows as wide as the table. Each must reach the column `needed`."""
        width = len(self.names)
        for row in self.rows:
            found = row.cells
            if self.delimiter and "".join(found[width:]).strip():
                if tuple(texts) != (width - 1,):
                    raise UserError(
                        f"{self.where(row)} has more cells than the others; quote its text"
                    )
                found = [*found[: width - 1], delimited.last_cell(row, self.delimiter, width)]
            if self.delimiter and len(found) <= needed:
                raise UserError(
                    f"{self.where(row)} has {len(found)} of {width} cells; "
                    "a text with a line break in it needs quotation marks"
                )
            yield row._replace(cells=found[:width] + [""] * (width - len(found)))


def split_lines(path: Path, text: str) -> list[str]:
    """Split at '\\n' alone: `str.splitlines` also splits at characters found inside captions."""
    lines = text.removesuffix("\n").split("\n")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise UserError(
                f"{path}: line {number} has {len(line):,} characters, over the limit of "
                f"{MAX_LINE_CHARACTERS:,}; put one sentence on each line"
            )
    return lines


def is_json(content: Content) -> bool:
    start = content.data[:200].removeprefix(b"\xef\xbb\xbf")
    looks = re.match(rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:', start)
    return content.form == "text" and (content.suffix in JSON_SUFFIXES or bool(looks))


def read_table(content: Content, limit_mb: float, wanted: Sequence[str | None] = ()) -> Table:
    """`wanted` are column names that the user gave, which help to find the header."""
    path, known = (
        content.path,
        {cells.plain(name) for name in wanted if name and not name.isdecimal()},
    )
    if content.form == "parquet":
        return _named(path, *records.from_parquet(content, limit_mb), known)
    if content.form == "workbook":
        return _from_sheets(path, records.from_workbook(content), known)
    if is_json(content):
        return from_document(path, records.parse_document(path, content.text()), known)
    # A lone carriage return ends a line only in a file that has no other line ends.
    text = content.text().replace("\r\n", "\n")
    lines = split_lines(path, text.replace("\r", " " if "\n" in text.rstrip() else "\n"))
    if hint := re.fullmatch(r'"?sep=(.)"?', lines[0]):  # Excel's
        lines[0] = ""
    lines = delimited.with_tabs(lines)
    delimiter = hint[1] if hint else _delimiter(lines, known)
    return _named(path, None, list(delimited.read_rows(path, lines, delimiter)), known, delimiter)


def from_document(path: Path, document: object, known: set[str]) -> Table:
    return _named(path, *records.from_document(path, document), known)


def has_text_header(lines: list[str]) -> bool:
    """Whether plain lines are a table after all: an even one, with a text column's name on top."""
    trials = (delimited.trial(lines, delimiter) for delimiter in delimited.DELIMITERS)
    return any(
        delimited.evenness(rows) == 1
        and any(cells.stem(name) in cells.TEXT_NAMES for name in rows[0])
        and not any(" " in name for name in rows[0])
        for rows in trials
    )


def _from_sheets(path: Path, sheets: dict[str, list[Row]], known: set[str]) -> Table:
    """The longest sheet, and any others that have its header."""
    tables = {name: _named(path, None, rows, known) for name, rows in sheets.items()}
    if not tables:
        return Table(path, [], [])
    main = max(tables.values(), key=lambda table: len(table.rows))
    alike = {
        name: table
        for name, table in tables.items()
        if table is main or (main.has_header and table.names == main.names)
    }
    if others := [name for name in tables if name not in alike]:
        say(f"note: {path}: sheets that are not read, having other columns: {some(others)}")
    if len(alike) > 1 and all(map(cells.is_split, alike)):
        rows = [r._replace(cells=[name, *r.cells]) for name, t in alike.items() for r in t.rows]
        return Table(path, ["split", *main.names], rows)
    return Table(path, main.names, [r for t in alike.values() for r in t.rows], main.has_header)


def _delimiter(lines: list[str], known: set[str]) -> str:
    """The one that gives a header that we know, else pictures' names, else even rows."""

    def evidence(delimiter: str) -> tuple[bool, int, float]:
        rows = delimited.trial(lines, delimiter)
        header = _known_header(rows, known)
        pictures = sum(len(row) > 1 and any(map(cells.is_picture, row)) for row in rows)
        even = delimited.evenness(rows)
        return header is not None and len(rows[header]) > 1, pictures, even * (even > 0.6)

    best = max(delimited.DELIMITERS, key=evidence)
    return best if any(evidence(best)) else ","


def _known_header(rows: list[list[str]], known: set[str]) -> int | None:
    """The row with the most names that we know, above any picture's."""
    names = {*cells.IMAGE_NAMES, *cells.TEXT_NAMES, *cells.SPLIT_NAMES, *known}
    counts = []
    for row in rows[:_HEADER_WITHIN]:
        if any(map(cells.is_picture, row)):
            break
        short = all(len(cell.split()) <= 5 and not cells.is_number(cell) for cell in row)
        count = sum(cells.stem(cell) in names or cells.plain(cell) in names for cell in row)
        counts.append((count * short, len(_trimmed(row))))
        if short and len(_trimmed(row)) > 1 and count:
            break
    best = max(range(len(counts)), key=lambda i: (counts[i][0] > 0, counts[i][1]), default=None)
    if best is None or not counts[best][0]:
        return None
    # Below the first row, one word alone is more likely a line of the text.
    return best if best == 0 or counts[best][1] > 1 else None


def _unknown_header(rows: list[list[str]]) -> tuple[int | None, int]:
    """A header by how it differs from the rows below, and where the data starts."""
    first = next((i for i, row in enumerate(rows) if any(map(cells.is_picture, row))), None)
    if first is not None and first <= _HEADER_WITHIN:
        above = _trimmed(rows[first - 1]) if first else []
        return (
            first - 1 if len(above) > 1 and not any(map(cells.is_label, above)) else None
        ), first
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    start = 0
    if median(filled) > 1:  # a title fills one cell
        start = next(i for i, count in enumerate(filled) if count > 1)
        start *= start <= _HEADER_WITHIN
    top, *body = rows[start:]
    if not body or any(cells.is_label(cell) or len(cell.split()) > 3 for cell in top):
        return None, start
    for column, name in enumerate(top):
        below = [row[column] for row in body if len(row) > column and row[column].strip()]
        if name.strip() and below and name not in below:
            words = sorted(len(cell.split()) for cell in below)[len(below) // 10]
            repeats = len(top) > 1 and len(below) >= 10 and 4 * len(set(below)) <= len(below)
            if repeats or all(map(cells.is_label, below)) or words >= len(name.split()) + 2:
                return start, start + 1
    return None, start


def _named(
    path: Path, names: list[str] | None, rows: list[Row], known: set[str], delimiter: str = ""
) -> Table:
    if names is not None or not rows:
        return Table(path, names or [], rows)
    header = _known_header([row.cells for row in rows[:SAMPLE]], known)
    prose = [delimited.as_prose(row, delimiter) if delimiter else row for row in rows[:SAMPLE]]
    start = 0
    if header is None:
        header, start = _unknown_header([row.cells for row in prose])
    if header is not None:
        top = _trimmed(rows[header].cells)
        body = [row for row in rows[header + 1 :] if _trimmed(row.cells) != top]  # joined files
        return Table(path, [name.strip() for name in top], body, True, delimiter)
    body = [delimited.as_prose(row, delimiter) if delimiter else row for row in rows[start:]]
    widths = [len(_trimmed(row.cells)) for row in body]
    # A few wider rows have a bare delimiter in their text, unless the last cell was quoted.
    sure = [w for w, row in zip(widths, body, strict=True) if not delimiter or row.line[-1:] == '"']
    width = max([Counter(widths).most_common(1)[0][0], *sure])
    return Table(path, [str(column + 1) for column in range(width)], body, False, delimiter)


def _trimmed(row: list[str]) -> list[str]:
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return row[:end]
