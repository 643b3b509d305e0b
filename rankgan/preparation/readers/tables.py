"""The one reader of tables, for text and for captions: any format, to named columns of text.

The header is the first row that has the name which the user gave, only names that we know, or a
word above a column of values. The first row of full width needs just one name that we know.
"""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from statistics import median, mode
from typing import Any

from rankgan.core.errors import UserError, some
from rankgan.preparation.readers import cells, delimited, formats
from rankgan.preparation.readers.conversations import read_turns
from rankgan.preparation.readers.delimited import SAMPLE, Row
from rankgan.preparation.readers.formats import Content
from rankgan.preparation.readers.split_names import named_splits

_HEADER_WITHIN = 20  # rows
_END = re.compile(r"""[.!。]["')]*$""")  # of a sentence; a form's header may be a question
_ABOUT = re.compile(r"about|read ?me|notes?|info|instructions?|legend|licen[cs]e", re.IGNORECASE)
_MISSING = ("", "na", "nan", "none", "null", "unknown")


@dataclass(frozen=True)
class Table:
    path: Path
    names: list[str]  # without a header, all are empty
    rows: list[Row]
    delimiter: str = ""
    unread: tuple[str, ...] = ()
    doubt: bool = False  # whether the first row may be a header after all

    @property
    def headed(self) -> bool:
        return any(self.names)

    def where(self, row: Row) -> str:
        return f"{self.path}: {'line' if self.delimiter else 'row'} {row.number}"

    def fitted(self, row: Row, text: int, needed: int) -> list[str]:
        """One cell for each name. Only a text in the last column may hold bare delimiters."""
        width, mark = len(self.names), self.delimiter
        if mark and any(row.cells[width:]):
            rest = row.line.split(mark, width - 1)[-1]
            quoted = mark in "".join(row.cells[: width - 1]) or re.search(r'"[,;][^ ,;]', rest)
            if text != width - 1 or quoted or not rest:
                raise UserError(f"{self.where(row)} has more cells than the others; quote its text")
            return [*row.cells[:text], rest.rstrip(f" {mark}").strip()]
        if mark and len(row.cells) <= needed:
            raise UserError(
                f"{self.where(row)} has {len(row.cells)} of {width} cells; "
                "a text with a line break in it needs quotation marks"
            )
        return row.cells + [""] * (width - len(row.cells))


def read_table(content: Content, given: set[str], keyed: bool) -> Table:
    """`given` has the columns' names that the user gave. If `keyed`, each row names an image."""
    path, names = content.path, cells.NAMES | given
    if content.form == "text":
        return _table(path, given, *delimited.from_text(path, content.text(), names, keyed))
    if content.form != "workbook":
        return from_document(path, formats.parse_document(content), given, keyed)
    sheets = {name: rows for name, rows in formats.from_workbook(content).items() if rows}
    return _from_sheets(path, given, sheets) if sheets else Table(path, [], [])


def _from_sheets(path: Path, given: set[str], sheets: dict[str, list[Row]]) -> Table:
    """The sheets that are named for splits; or else the longest, and those with its columns."""
    tables = {name: _table(path, given, rows) for name, rows in sheets.items()}
    splits = named_splits(sheets) if len(sheets) > 1 else {}
    training = [name for name, split in splits.items() if split == "train"]
    main = max((tables[name] for name in training or sheets), key=lambda table: len(table.rows))
    given = given | set(map(cells.plain, main.names)) - {""}  # one sheet's header tells another's
    fitted = {
        name: main.rows if tables[name] is main else _under(main, _table(path, given, rows))
        for name, rows in sheets.items()
    }
    alike = {
        name: rows
        for name, rows in fitted.items()
        if rows is not None and (tables[name] is main or not _ABOUT.fullmatch(name.strip()))
    }
    if odd := [name for name in splits if name not in alike]:
        raise UserError(
            f"{path}: the sheet '{odd[0]}' has other columns than the rest; rename them"
        )
    unread = {"of notes or with other columns": [name for name in sheets if name not in alike]}
    others = [name for name in alike if name not in splits]
    if training:
        unread["not named for a split"] = others
        alike = {name: alike[name] for name in splits}
    elif splits and len(others) > 1:
        raise UserError(
            f"{path}: which of the sheets {some(others)} are for training? "
            "Name them 'train', 'train 2' and so on"
        )
    notes = (f"sheets {why} ({some(names)})" for why, names in unread.items() if names)
    main = replace(main, unread=(*main.unread, *notes))
    if len(alike) == 1 or not (splits and (training or others)):
        return replace(main, rows=[row for rows in alike.values() for row in rows])
    width = len(main.names)  # the splits come last, so that no column's position moves
    rows = [
        Row(row.number, [*(row.cells + [""] * width)[:width], splits.get(name, "train")])
        for name, own in alike.items()
        for row in own
    ]
    return replace(main, names=[*main.names, "split" if main.headed else ""], rows=rows)


def _under(main: Table, sheet: Table) -> list[Row] | None:
    """A sheet's rows in the order of the main one's columns. None if it has other columns."""
    if not (main.headed and sheet.headed):
        return _by_position(main, sheet)
    ours, theirs = ([cells.plain(name) for name in table.names] for table in (main, sheet))
    if ours == theirs:
        return sheet.rows
    prose = {name for name, held in zip(ours, _profile(main), strict=True) if held == "prose"}
    texts = set(cells.known(ours, set(cells.TEXT_NAMES))) or prose or set(ours)
    if not texts <= set(theirs):
        return None
    named = (dict(zip(theirs, row.cells, strict=False)) for row in sheet.rows)
    pairs = zip(sheet.rows, named, strict=True)
    return [Row(row.number, [own.get(name, "") for name in ours]) for row, own in pairs]


def _by_position(main: Table, sheet: Table) -> list[Row] | None:
    """Where one has no header, their filled columns must hold the same kinds of value."""
    texts = cells.known(sheet.names, set(cells.TEXT_NAMES))
    if (sheet.headed and not texts) or (main.headed and sheet.doubt):  # a header of its own
        return None
    ours, theirs = ({c: held for c, held in enumerate(_profile(t)) if held} for t in (main, sheet))
    if list(ours.values()) != list(theirs.values()):
        return None
    source, columns = dict(zip(ours, theirs, strict=True)), range(len(main.names))
    placed = ((row.number, dict(enumerate(row.cells))) for row in sheet.rows)
    return [Row(n, [own.get(source.get(c, -1), "") for c in columns]) for n, own in placed]


def _profile(table: Table) -> list[str]:
    """What each column mostly holds."""

    def held(cell: str) -> str:
        return cells.kind(cell) or ("prose" if " " in cell or not cell.isascii() else "words")

    rows, columns = [row.cells for row in table.rows[:SAMPLE]], range(len(table.names))
    return [mode([held(row[c]) for row in rows if any(row[c : c + 1])] or [""]) for c in columns]


def from_document(path: Path, document: Any, given: set[str], keyed: bool) -> Table:
    rows = formats.from_document(path, document, cells.NAMES | given, keyed)
    keys = rows and rows[0].number == 0
    return Table(path, rows[0].cells, rows[1:]) if keys else _table(path, given, rows)


def _table(path: Path, given: set[str], rows: list[Row], delimiter: str = "") -> Table:
    if not rows:
        return Table(path, [], [])
    sample = rows[:SAMPLE]
    delimited.require_columns(path, len(sample[-1].cells))
    widths = [row.width(delimiter) for row in sample]
    width = mode(reversed(widths))
    full = next(at for at, own in enumerate(widths) if own >= width)  # titles are narrower
    for at, row in enumerate(sample[:_HEADER_WITHIN]):
        # In one column, titles are as wide as the table, and only an empty row sets them off.
        titled = width == 1 and _follows_titles(sample, at) and cells.known(row.cells)
        if titled or (row.width("") >= min(2, width) and _is_header(sample[at:], at - full, given)):
            body = [other for other in rows[at + 1 :] if other.cells != row.cells]  # joined files
            return Table(path, row.cells[: row.width("")], body, delimiter, _titles(rows, at))
    # A title that is padded to full width may be a text, unless rows need an image.
    has_images = any(map(cells.is_image, sample[-1].cells))
    sizes = [row.width("") if has_images else len(row.cells) for row in sample]
    at = next(
        i for i, size in enumerate(sizes) if size >= min(2, width) or cells.kind(rows[i].cells[0])
    )
    # A few wider rows have a bare delimiter in their text, unless the last cell was quoted.
    width = max([width, *(row.width(delimiter) for row in rows if row.line[-1:] in ("", '"'))])
    delimited.require_columns(path, width)
    body = rows[at:]
    return Table(path, [""] * width, body, delimiter, _titles(rows, at), _stands_out(body))


def _follows_titles(rows: list[Row], at: int) -> bool:
    """Whether the first empty row is just above this one, and none is just below."""
    gaps = [b.number - a.number > 1 for a, b in pairwise(rows[: at + 2])]
    return 0 < at <= 5 and gaps == [*[False] * (at - 1), True, False]


def _titles(rows: list[Row], count: int) -> tuple[str, ...]:
    return (f"titles above row {rows[count].number}",) if count else ()


def _is_header(rows: list[Row], depth: int, given: set[str]) -> bool:
    """Of the first of these rows, which is `depth` below the table's first row of full width."""
    columns = _columns(rows)
    top = [name for name, _ in columns]
    repeated = any(name in own for name, own in columns)
    if any(map(cells.is_image, top)) or (depth > 0 and (repeated or len(rows) <= depth)):
        return False
    if cells.known(top, given) and (depth >= 0 or not cells.known(rows[-depth].cells, given)):
        return True
    over_chats = (
        not read_turns(name) and cells.mostly(read_turns, own[:5]) for name, own in columns
    )
    if depth == 0 and any(over_chats):
        return True
    known = [own for name, own in columns if cells.stem(name) in cells.NAMES]
    if len(known) == len(top) and (depth == 0 or len(top) > 1):
        return True
    words = not any(map(cells.kind, top))
    if any(_over_values(name, own, 1) for name, own in columns) and len(top) > 1:
        return (words or bool(known)) if depth <= 0 else (words and bool(known))
    named = words and not all(map(_are_labels, known)) and all(len(n.split()) <= 5 for n in top)
    counted = top == list(map(str, range(len(top))))  # as pandas names columns
    return depth == 0 and (counted or (named and not repeated))


def _stands_out(rows: list[Row]) -> bool:
    """Whether the first row is unlike the others in some column, and like them in none."""
    columns = _columns(rows[:SAMPLE])
    if any(cells.kind(name) or name in own for name, own in columns):
        return False
    for name, own in columns:
        shorter = len(name.split()) <= min(3, median([len(c.split()) for c in own] or [0]) - 2)
        unended = not _END.search(name) and (shorter or cells.mostly(_END.search, own, 0.7))
        if unended or (len(columns) > 1 and (_are_labels(own) or _over_values(name, own, 0.8))):
            return True
    return False


def _columns(rows: list[Row]) -> list[tuple[str, list[str]]]:
    """Each cell of the first row that is filled, with the filled cells below it."""
    below = [row.cells for row in rows[1:] if row.cells != rows[0].cells]
    tops = ((column, name) for column, name in enumerate(rows[0].cells) if name)
    return [(name, [row[c] for row in below if c < len(row) and row[c]]) for c, name in tops]


def _over_values(name: str, column: list[str], share: float) -> bool:
    """Whether a word stands above numbers, dates, images' names or the like."""
    if cells.kind(name) or cells.plain(name) in _MISSING or not any(map(cells.kind, column[:3])):
        return False
    return cells.mostly(cells.kind, [c for c in column if cells.plain(c) not in _MISSING], share)


def _are_labels(column: list[str]) -> bool:
    return len(column) >= 10 and 4 * len(set(column)) <= len(column)
