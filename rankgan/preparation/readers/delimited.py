"""Rows from text with tabs, pipes, semicolons or commas, by the standard `csv` reader."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from rankgan.core.errors import UserError
from rankgan.preparation.readers import cells

MAX_LINE_CHARACTERS, MAX_COLUMNS = 100_000, 1000
DELIMITERS = "\t|;,"
SAMPLE = 200  # rows that decide a table's layout
_IMAGE_KEY = rf'[^\t|;,"]{{1,300}}?(?:(?:{cells.SUFFIX})(?:#[\w-]+)*|\S{cells.TAG})'
_BARE_KEY = r"[\w./-]{0,200}[\d_][\w-]{0,200}"


class Row(NamedTuple):
    number: int
    cells: list[str]  # with no space around them
    line: str = ""  # as written, if it is one line of text

    def width(self, delimiter: str) -> int:
        """To its last filled cell. Between words, a delimiter and a space continue a sentence."""
        found = self.cells[: max((c + 1 for c, cell in enumerate(self.cells) if cell), default=0)]
        if delimiter in ("", "\t") or f"{delimiter} " not in self.line:
            return len(found)
        line = self.line.replace(f" {delimiter}", delimiter)
        prose = (pair for pair in pairwise(found) if f"{pair[0]}{delimiter} " in line)
        return len(found) - sum(not any(map(cells.kind, pair)) for pair in prose)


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


def require_columns(path: Path, count: int) -> None:
    if count > MAX_COLUMNS:
        raise UserError(f"{path}: has {count:,} columns, over the limit of {MAX_COLUMNS:,}")


def from_text(path: Path, text: str, names: set[str], keyed: bool) -> tuple[list[Row], str]:
    """The rows and their delimiter. If `keyed`, each row is known to name an image."""
    # A lone carriage return ends a line only in a file that has no other, but in quoted cells.
    text = text.replace("\r\n", "\n").replace("\ufeff", "")
    has_others = "\r" not in text or "\n" in re.sub(r'"[^"]*"', "", text).rstrip()
    lines = split_lines(path, text.replace("\r", " " if has_others else "\n"))
    if hint := re.fullmatch(r'"?sep=([^"\w ])"?', lines[0]):  # Excel's
        return list(_rows(path, ["", *lines[1:]], hint[1])), hint[1]
    lines = _with_tabs(lines, _IMAGE_KEY)
    evidence = {each: _evidence(trial(lines, each), each, names) for each in DELIMITERS}
    best = max(evidence, key=evidence.__getitem__)
    if not any(evidence[best]):
        tabbed = _with_tabs(lines, _BARE_KEY) if keyed else lines
        lines, best = tabbed, "," if tabbed is lines else "\t"
    return list(_rows(path, lines, best)), best


def _with_tabs(lines: list[str], key: str) -> list[str]:
    """In Flickr's form, a space may stand for the tab after an image's name."""
    spaced = re.compile(rf"^({key}) +(?=[^ \t|;,])", re.IGNORECASE)
    sample = [line.replace("\t", " ", 1) for line in lines[:SAMPLE] if line.strip()]
    if not cells.mostly(spaced.match, sample, 0.51):
        return lines
    return [line if "\t" in line else spaced.sub("\\1\t", line) for line in lines]


def trial(lines: list[str], delimiter: str) -> list[Row]:
    """The first rows, with no complaint about their quotation marks."""
    return list(_rows(None, lines[:SAMPLE], delimiter))


def _evidence(rows: list[Row], delimiter: str, names: set[str]) -> tuple[bool, bool, float]:
    """Whether a delimiter gives a header that we know, cells that are not text, and even rows."""
    body = rows[len(rows) // 2 :][:20]  # below any title
    if not cells.mostly(lambda row: len(row.cells) > 1, body, 0.5):
        return False, False, 0
    tops = [row.cells for row in rows[:20] if len(row.cells) > 1]
    named = any(cells.known(top, names) == top for top in tops)
    named |= len(rows[0].cells) > 1 and bool(cells.known(rows[0].cells, names))
    typed = cells.mostly(lambda row: any(map(cells.kind, row.cells[:20])), body, 0.6)
    # Under another delimiter than its own, a quoted cell falls into pieces with one mark each.
    pieces = ((row, set(row.line.split(delimiter)).intersection(row.cells)) for row in body)
    whole = [row for row, bare in pieces if not any(cell.count('"') % 2 for cell in bare)]
    widths = Counter(len(row.cells) for row in whole if row.width(delimiter) > 1)
    even = max(widths.values(), default=0) / len(body)
    one_column = delimiter != "," and len(rows[0].cells) == 1 and cells.known(rows[0].cells)
    return named, typed, even if even > 0.6 and not one_column else 0


def _rows(path: Path | None, lines: list[str], delimiter: str) -> Iterator[Row]:
    """Those that are not blank. A quotation mark that opens no quoted cell is text."""
    at = 0
    while at < len(lines):
        line, taken = lines[at].rstrip(" "), 1
        if delimiter == "|":  # one row of Flickr30k lacks its second pipe
            line = re.sub(r"^([^|]+\| ?\d+) {2,}(?=[^|]+$)", r"\1|", line)
        found = line.split(delimiter)
        try:
            found, taken = ('"' in line and _quoted(lines, at, delimiter)) or (found, 1)
        except csv.Error as error:
            if path:
                cause = f"a quotation mark is not closed or not doubled ({error})"
                raise UserError(f"{path}: line {at + 1}: {cause}") from None
        if any(found := [cell.strip() for cell in found]):
            yield Row(at + 1, found, line if taken == 1 else "")
        at += taken


def _quoted(lines: list[str], at: int, delimiter: str) -> tuple[list[str], int] | None:
    """The row that starts at this line, and how many lines it has. None if its marks are text."""
    rest = (lines[index].rstrip(" ") + "\n" for index in range(at, len(lines)))
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
    line, quotes = lines[at], delimiter in ",;"  # files with tabs or pipes are often not quoted
    try:
        found, taken = next(reader), reader.line_num
    except csv.Error:
        # In `a.jpg,"Stop" says the sign`, the marks pair up and wrap no whole cell.
        if quotes and (line.count('"') % 2 or re.search(r'" *([,;](?! )|$)', line)):
            raise
        return None
    if taken == 1:
        return found, 1
    # An unclosed quotation mark swallows the rows after it, up to the next one.
    inside = [part.split(delimiter) for cell in found for part in cell.split("\n")[1:]]
    has_images = any(cells.is_image(cell) for row in inside for cell in row[:-1])
    written = lines[at : at + taken]
    shapes = {tuple(map(cells.kind, own.split(delimiter))) for own in written}
    by_writer = quotes or any('""' in own or f'"{delimiter}"' in own for own in written)
    alike = not by_writer and list(map(len, shapes)) == [len(found)] and len(found) > 1
    if not (has_images or alike):
        return found, taken
    if quotes or not (has_images or taken > 2):
        raise csv.Error("a quoted cell may run into the next row")
    return None
