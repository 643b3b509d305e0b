"""What a user's file is, and the rows of JSON, JSON Lines, workbooks and Parquet.

A file is known by its first bytes, since a name says little once the file has been copied.
"""

import gzip
import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from rankgan.core.errors import UserError, some
from rankgan.core.files import MEGABYTE, as_text, parse_json, require_file
from rankgan.preparation.readers import cells
from rankgan.preparation.readers.conversations import has_roles, own_turns, turns_in
from rankgan.preparation.readers.delimited import Row, require_columns

Form = Literal["text", "json", "workbook", "parquet", "records"]
_RECORDS = rb'(\xef\xbb\xbf)?\s*\{\s*"format":\s*"records"'
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON = rb'(?s)(\xef\xbb\xbf)?\s*((\[\s*)?\{\s*"[^"]*"\s*:|\[[\s\[]*".*"[\s\]]*\]\s*$)'
_UNREAD = {
    rb"\{\\rtf": "an RTF document; save it as plain text in UTF-8",
    rb"%PDF-": "a PDF document; save it as plain text in UTF-8",
    rb"(?s)PK\x03\x04.*word/document|\xd0\xcf.*W\0o\0r\0d\0D\0o\0c": "a Word document; "
    "save it as plain text in UTF-8",
    rb"(?s)PK\x03\x04(?!.*(xl/workbook|opendocument\.spreadsheet))": "a zip archive or a "
    "document; unpack it, or save it as plain text in UTF-8",
    rb"(?s)BZh91AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|.{256}\0ustar": "an archive; unpack it",
}


class Content(NamedTuple):
    path: Path
    data: bytes  # out of its gzip
    form: Form
    suffix: str
    limit_mb: float

    def text(self) -> str:
        return as_text(self.path, self.data)

    @property
    def named_as_table(self) -> bool:
        suffixes = (".csv", ".tsv", *_JSON_SUFFIXES)
        return self.suffix in suffixes or self.form in ("workbook", "parquet", "records")


def open_content(path: Path, limit_mb: float) -> Content:
    """The limit holds for the unpacked size too."""
    if not os.path.exists(path):  # noqa: PTH110 (a name that is too long is no error)
        hint = "" if path.suffix[1:].isalnum() else "; give a path, or in Python a list of texts"
        raise UserError(f"{path!s:.200}: no such file{hint}")
    require_file(path, limit_mb)
    data, suffix = path.read_bytes(), Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(int(limit_mb * MEGABYTE) + 1)
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist() if data[:4] == b"PK\3\4" else []
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        raise UserError(f"{path}: a truncated or damaged archive ({error})") from None
    _require_unpacked(path, max(len(data), sum(part.file_size for part in parts)), limit_mb)
    for pattern, what in _UNREAD.items():
        if re.match(pattern, data):
            raise UserError(f"{path}: is {what}")
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0", b"PAR1\x15")):
        form: Form = "parquet" if data[:4] == b"PAR1" else "workbook"
    elif re.match(_RECORDS, data):
        form = "records"
    else:
        form = "json" if suffix in _JSON_SUFFIXES or re.match(_JSON, data) else "text"
    return Content(path, data, form, suffix, limit_mb)


def _require_unpacked(path: Path, size: int, limit_mb: float) -> None:
    if size > limit_mb * MEGABYTE:
        raise UserError(f"{path}: unpacked, the file is over the limit of {limit_mb:g} MB")


def parse_document(content: Content) -> Any:
    """JSON. JSON Lines and Parquet give a list."""
    if content.form == "parquet":
        return _from_parquet(content)
    text = content.text()
    lines = [(n, line) for n, line in enumerate(re.split("\r\n?|\n", text), 1) if line.strip()]
    if len(lines) > 1 and re.fullmatch(r'".*"|\{.*\}|\[.*\]', lines[0][1].strip()):
        return [parse_json(Path(f"{content.path}: line {n}"), line) for n, line in lines]
    return parse_json(content.path, text)


def from_document(path: Path, document: Any, names: set[str], keyed: bool) -> list[Row]:
    """The keys, if the records have any, are row 0. If `keyed`, each is known to name an image."""
    records = _as_list(path, document, names, keyed) if isinstance(document, dict) else document
    if not isinstance(records, list):
        raise UserError(f"{path}: holds one JSON value, and not a list of records")
    if records and all(isinstance(record, list) for record in records):
        if not any(turn for record in records[:20] for turn in turns_in(record)):
            return _filled(records)
        records = [{"messages": record} for record in records]
    if len(forms := {isinstance(record, dict) for record in records}) > 1:
        raise UserError(f"{path}: some of its records have keys, and others have none")
    flat = [_flat(record if True in forms else {"text": record}) for record in records]
    keys = list(dict.fromkeys(key for record in flat for key in record))
    require_columns(path, len(keys))
    rows = (Row(n, [_cell(record.get(key)) for key in keys]) for n, record in enumerate(flat, 1))
    return [Row(0, keys), *rows]


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"a": {"b": 1}} -> {"a.b": 1}. A turn of a conversation, or a tree of turns, stays whole."""
    found: dict[str, Any] = {}
    for name, value in record.items():
        if not isinstance(value, dict):
            found[f"{prefix}{name}"] = value
        elif has_roles(own_turns(value)) or (
            all(isinstance(inner, dict) for inner in value.values()) and has_roles(turns_in(value))
        ):
            found[f"{prefix}{name}"] = [value]
        else:
            found |= _flat(value, f"{prefix}{name}.")
    return found


def _as_list(path: Path, document: dict[str, Any], names: set[str], keyed: bool) -> list[Any]:
    values = list(document.values())
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    tables = [value for value in lists.values() if isinstance(value[0], dict)]
    if lists and all(key.strip().lower() in cells.SPLITS for key in lists):
        return [_record(item, "text") | {"split": key} for key in lists for item in lists[key]]
    if {"columns", "data"} <= lists.keys() and isinstance(lists["data"][0], list):
        rows = (row if isinstance(row, list) else [row] for row in lists["data"])
        return [dict(zip(map(str, lists["columns"]), row, strict=False)) for row in rows]
    if len(tables) == 1 and len(document) > 1 and _is_one_chat(document, tables[0]):
        return [document]
    if any(map(cells.is_image, document)) or (len(tables) != 1 and _by_id(document, names, keyed)):
        return [{"image": key} | _record(value, "caption") for key, value in document.items()]
    if len(tables) == 1:  # {"data": [records]}
        return tables[0]
    if not tables and not all(isinstance(value, list | dict) for value in values):
        return [document]  # JSON Lines with one line
    if not tables and isinstance(values[0], dict) and not all(map(str.isdecimal, values[0])):
        return values  # {id: its record}
    columns = [list(value.values()) if isinstance(value, dict) else value for value in values]
    if tables or len(set(map(len, columns))) > 1:
        raise UserError(f"{path}: cannot tell where the records are, under {some(list(document))}")
    return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]


def _is_one_chat(document: dict[str, Any], records: list[Any]) -> bool:
    """JSON Lines with one line, whose other keys may name an image or a split."""
    return has_roles(own_turns(records[0])) and any(isinstance(v, str) for v in document.values())


def _by_id(document: dict[str, Any], names: set[str], keyed: bool) -> bool:
    """Whether the keys are those of records, as `img0` is, and not the names of columns."""
    values, texts = list(document.values()), set(cells.TEXT_NAMES)
    columns = [key for key in document if cells.plain(key) in names or cells.stem(key) in texts]
    if columns and (len(document) < 8 or 4 * len(columns) > len(document) or names - cells.NAMES):
        return False
    if keyed and not re.search(cells.SUFFIX, str(values[:20]), re.IGNORECASE):
        return True
    if all(re.search(r"\d", key) for key in document):
        return True
    # Columns are few and long.
    lists = [value if isinstance(value, list) else [value] for value in values]
    plain = all(isinstance(text, str) and not cells.kind(text) for own in lists for text in own)
    return plain and not columns and len(document) > max(2, *map(len, lists))


def _record(value: Any, key: str) -> dict[str, Any]:
    return value if isinstance(value, dict) else {key: value}


def _from_parquet(content: Content) -> Any:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content.data))
        size = sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups))
        _require_unpacked(content.path, size, content.limit_mb)
        require_columns(content.path, file.metadata.num_columns)
        return file.read().to_pylist()
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise UserError(f"{content.path}: a truncated or damaged Parquet file ({error})") from None


def from_workbook(content: Content) -> dict[str, list[Row]]:
    """Each sheet's rows that are not blank."""
    import pandas as pd

    options: dict[str, Any] = {"header": None, "dtype": object, "na_filter": False}
    try:
        sheets = pd.read_excel(io.BytesIO(content.data), None, engine="calamine", **options)
    except Exception as error:  # the reader's classes share no narrower one
        raise UserError(f"{content.path}: a damaged or locked workbook ({error})") from None
    require_columns(content.path, max((sheet.shape[1] for sheet in sheets.values()), default=0))
    return {name: _filled(sheet.to_numpy()) for name, sheet in sheets.items()}


def _filled(values: Iterable[Iterable[Any]]) -> list[Row]:
    rows = (Row(number, list(map(_cell, row))) for number, row in enumerate(values, 1))
    return [row for row in rows if any(row.cells)]


def _cell(value: Any) -> str:
    """As a sheet would show it. A list stays a list, in JSON."""
    if isinstance(value, list):
        return json.dumps([item for item in value if item is not None], default=str)
    if value is None or isinstance(value, bytes) or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
