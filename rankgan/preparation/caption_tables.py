"""Captions in rows: CSV, TSV, Flickr8k's `name#0<TAB>text` and Flickr30k's pipes."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rankgan.core.errors import UserError
from rankgan.preparation.text_files import split_lines
from rankgan.vision.pictures import EXTENSIONS

# Headers with case, spaces and punctuation taken out, in order of preference.
IMAGE_HEADERS = (
    *("filename", "imagename", "imagefile", "imagefilename", "image", "file", "imagepath"),
    *("filepath", "path", "img", "photo", "picture", "imageid", "name"),
)
CAPTION_HEADERS = ("caption", "comment", "sentence", "description", "text")
SPLIT_HEADERS = ("split", "subset", "partition")
_DELIMITERS = "\t|;,"
_HEADER_WITHIN = 20  # lines
_FILE_NAME = re.compile(rf"[^\n]+({'|'.join(map(re.escape, EXTENSIONS))})(#\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class _Columns:
    delimiter: str
    first_line: int
    width: int
    image: int
    captions: tuple[int, ...]
    split: int | None = None
    quoted: bool = True


def read_table(path: Path, text: str) -> Iterator[tuple[str, str, str]]:
    """(image, caption, split) for each caption; the split may be empty."""
    # A lone carriage return ends a line only in a file that has no other line ends.
    text = text.replace("\r\n", "\n")
    lines = split_lines(path, text.replace("\r", " " if "\n" in text.rstrip() else "\n"))
    columns = _find_columns(path, lines)
    header = lines[columns.first_line - 1] if columns.first_line else None
    for number, cells in _rows(path, lines, columns):
        if not "".join(cells).strip() or lines[number - 1] == header:
            continue
        cells = _fit(f"{path}: line {number}", cells, columns)
        image = re.sub(r"#\d+$", "", cells[columns.image].strip())
        if not image:
            raise UserError(f"{path}: line {number} names no image")
        split = "" if columns.split is None else cells[columns.split]
        captions = [cells[column] for column in columns.captions]
        # In a sheet with several caption columns, an empty cell is no caption at all.
        for caption in [caption for caption in captions if caption.strip()] or [""]:
            yield image, caption, split


def _find_columns(path: Path, lines: list[str]) -> _Columns:
    for index, line in enumerate(lines[:_HEADER_WITHIN]):
        if re.fullmatch(r"[^\t]+#\d+\t[^\t]*\s*", line):
            return _Columns("\t", index, 2, 0, (1,), quoted=False)
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            while cells and not cells[-1].strip():
                cells.pop()
            if columns := _from_header(cells, delimiter, index + 1):
                return columns
        # Without a header, the rows must be `image, caption`.
        first = re.match(rf'"?([^{_DELIMITERS}"]+?)"? *([{_DELIMITERS}])(.*)', line)
        if first and _FILE_NAME.fullmatch(first[1]):
            if _has_more_columns(lines[:index], first[2], first[3]):
                break
            return _Columns(first[2], index, 2, 0, (1,), quoted=first[2] != "|")
    raise UserError(
        f"{path}: cannot tell which columns hold images and captions; "
        "start the file with the header `image,caption`"
    )


def _has_more_columns(above: list[str], delimiter: str, rest: str) -> bool:
    """Whether a delimiter in `rest`, after the picture's name, is more than a caption's comma."""
    if any(len(list(filter(str.strip, line.split(delimiter)))) > 2 for line in above):
        return True  # a header that we do not know
    cells = next(csv.reader([rest.rstrip(f" {delimiter}")], delimiter=delimiter), [])
    label = len(cells) > 1 and re.fullmatch(r"\d+|train|val\w*|test", cells[0].strip())
    return bool(label) or (delimiter == "\t" and len(cells) > 1)


def _from_header(cells: list[str], delimiter: str, first_line: int) -> _Columns | None:
    names = [re.sub(r"[\W_]", "", cell).lower() for cell in cells]
    images = [names.index(name) for name in IMAGE_HEADERS if name in names]
    for header in CAPTION_HEADERS:
        captions = [i for i, name in enumerate(names) if re.fullmatch(rf"{header}s?\d*", name)]
        if images and captions:
            split = next((names.index(name) for name in SPLIT_HEADERS if name in names), None)
            quoted = delimiter != "|"  # Flickr30k's captions hold bare quotation marks
            return _Columns(
                delimiter, first_line, len(names), images[0], tuple(captions), split, quoted
            )
    return None


def _rows(path: Path, lines: list[str], columns: _Columns) -> Iterator[tuple[int, list[str]]]:
    body = lines[columns.first_line :]
    if not columns.quoted:
        for number, line in enumerate(body, columns.first_line + 1):
            if columns.width == 3:  # one row of Flickr30k lacks its second pipe
                line = re.sub(r"^([^|]+\| ?\d+) {2,}(?=[^|]+$)", r"\1|", line)
            yield number, list(map(_unquote, line.split(columns.delimiter)))
        return
    reader = csv.reader(
        (line.rstrip(" ") + "\n" for line in body),
        delimiter=columns.delimiter,
        skipinitialspace=True,
        strict=True,
    )
    number = columns.first_line + 1
    try:
        for cells in reader:
            # An unclosed quotation mark swallows the rows after it, up to the next one.
            for line in (line for cell in cells for line in cell.split("\n")[1:]):
                *leading, _ = line.split(columns.delimiter)
                if any(_FILE_NAME.fullmatch(cell.strip()) for cell in leading):
                    raise csv.Error("a quoted cell runs into the next row")
            yield number, cells
            number = columns.first_line + reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path}: line {number}: a quotation mark is not closed or not doubled ({error})"
        ) from None


def _unquote(cell: str) -> str:
    """Undo a spreadsheet's quoting of a whole cell, and leave other quotation marks."""
    quoted = re.fullmatch(r'"((?:[^"]|"")*)"', cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _fit(where: str, cells: list[str], columns: _Columns) -> list[str]:
    """Exactly as many cells as the header has."""
    while len(cells) > columns.width and not cells[-1].strip():
        cells = cells[:-1]
    last = columns.width - 1
    if len(cells) > columns.width:
        if columns.captions != (last,):
            raise UserError(f"{where} has more cells than the header; quote its caption")
        # The csv reader drops the space after a delimiter; a plain split keeps it.
        joint = columns.delimiter + " " * columns.quoted
        return [*cells[:last], joint.join(cells[last:])]
    if len(cells) <= max(columns.image, columns.captions[0]):
        raise UserError(
            f"{where} has {len(cells)} of {columns.width} cells; "
            "a caption with a line break in it needs quotation marks"
        )
    return cells + [""] * (columns.width - len(cells))
