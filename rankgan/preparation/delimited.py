"""Rows from text with tabs, pipes, semicolons or commas, by the standard `csv` reader."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rankgan.core.errors import UserError
from rankgan.preparation import cells

DELIMITERS = "\t|;,"
SAMPLE = 200  # rows that decide a table's layout
_PROSE = ";,"  # these occur inside sentences too
_SPACED_KEY = re.compile(
    rf'^([^\t|;,"]+?(?:(?:{cells.SUFFIX})(?:#[\w-]+)*|\S{cells.KEY_TAG})) +(?=[^ \t|;,])', re.I
)


class Row(NamedTuple):
    number: int
    cells: list[str]
    line: str = ""  # as written, if it is one line of text


def with_tabs(lines: list[str]) -> list[str]:
    """Flickr's form where a space stands for the tab, which may be on only some lines."""
    sample = [line for line in lines[:SAMPLE] if line.strip()]
    keyed = (_SPACED_KEY.match(line.replace("\t", " ", 1)) for line in sample)
    if 2 * sum(map(bool, keyed)) <= len(sample):
        return lines
    return [line if "\t" in line else _SPACED_KEY.sub("\\1\t", line) for line in lines]


def evenness(rows: list[list[str]]) -> float:
    """The share of rows that have the commonest width, if that is more than one cell."""
    width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    return count / len(rows) if width > 1 else 0.0


def trial(lines: list[str], delimiter: str) -> list[list[str]]:
    """The first rows, with no complaint about their quotation marks."""
    rows = read_rows(Path(), lines[:SAMPLE], delimiter, strict=False)
    return [row.cells for row in rows]


def read_rows(path: Path, lines: list[str], delimiter: str, strict: bool = True) -> Iterator[Row]:
    """Those that are not blank. A quotation mark that opens no quoted cell is text."""
    at = 0
    while at < len(lines):
        line, taken = lines[at].rstrip(" "), 1
        if delimiter == "|":  # one row of Flickr30k lacks its second pipe
            line = re.sub(r"^([^|]+\| ?\d+) {2,}(?=[^|]+$)", r"\1|", line)
        found = line.split(delimiter)
        if any(cell.lstrip(" ").startswith('"') for cell in found):
            try:
                found, taken = _quoted(lines, at, delimiter)
            except csv.Error as error:
                if strict and delimiter in _PROSE and not _begins_with_speech(line, delimiter):
                    raise UserError(
                        f"{path}: line {at + 1}: a quotation mark is not closed or not doubled "
                        f"({error})"
                    ) from None
                found = list(map(_unquote, found))
        if "".join(found).strip():
            yield Row(at + 1, found, line if taken == 1 else "")
        at += taken


def _quoted(lines: list[str], at: int, delimiter: str) -> tuple[list[str], int]:
    """The row that starts at this line, and how many lines it has."""
    rest = (lines[index].rstrip(" ") + "\n" for index in range(at, len(lines)))
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
    found = next(reader)
    # An unclosed quotation mark swallows the rows after it, up to the next one.
    swallowed = [line.split(delimiter) for cell in found for line in cell.split("\n")[1:]]
    whole = delimiter not in _PROSE and len(found) > 1 and len(swallowed) > 1
    if any(cells.is_picture(cell) for row in swallowed for cell in row[:-1]) or (
        whole and all(len(row) == len(found) for row in swallowed[:-1])
    ):
        raise csv.Error("a quoted cell runs into the next row")
    return found, reader.line_num


def _begins_with_speech(line: str, delimiter: str) -> bool:
    """As in `a.jpg,"Stop" says the sign`: the marks pair up, and they wrap no whole cell."""
    return line.count('"') % 2 == 0 and not re.search(rf'" *({delimiter}(?! )|$)', line)


def _unquote(cell: str) -> str:
    """Undo a spreadsheet's quoting of a whole cell, and leave other quotation marks."""
    quoted = re.fullmatch(r'"((?:[^"]|"")*)"', cell)
    return quoted[1].replace('""', '"') if quoted else cell


def as_prose(row: Row, delimiter: str) -> Row:
    """With no header to count cells by, a comma and a space between words continue a sentence."""
    if delimiter not in _PROSE or not row.cells:
        return row
    merged = row.cells[:1]
    for cell in row.cells[1:]:
        goes_on = f"{delimiter} {cell.lstrip(' ')}" in row.line and cell.strip()
        bare = goes_on and f'"{cell}"' not in row.line and f'"{merged[-1]}"' not in row.line
        if bare and not (cells.is_label(cell) or (len(merged) < 3 and cells.is_label(merged[-1]))):
            merged[-1] += f"{delimiter} {cell.lstrip(' ')}"
        else:
            merged.append(cell)
    return row._replace(cells=merged)


def last_cell(row: Row, delimiter: str, width: int) -> str:
    """All that follows the first `width - 1` cells, where a text's own delimiters are bare."""
    *first, rest = row.line.split(delimiter, width - 1)
    if row.line and not any('"' in cell for cell in first) and not rest.lstrip().startswith('"'):
        return rest.rstrip(f" {delimiter}") if row.line.endswith(delimiter) else rest
    return delimiter.join(row.cells[width - 1 :])
