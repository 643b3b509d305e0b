"""Rows from the formats that need no delimiter: JSON, JSON Lines, workbooks and Parquet."""

import io
import json
import re
from pathlib import Path
from typing import Any

from rankgan.core.errors import UserError, some
from rankgan.core.files import parse_json
from rankgan.preparation import cells
from rankgan.preparation.containers import Content, require_unpacked
from rankgan.preparation.delimited import Row


def parse_document(path: Path, text: str) -> Any:
    """JSON, or JSON Lines as a list."""
    lines = [(n, line) for n, line in enumerate(re.split("\r\n?|\n", text), 1) if line.strip()]
    ends = {'"': '"', "{": "}", "[": "]"}
    first = lines[0][1].strip() if len(lines) > 1 else " "
    if len(first) > 1 and ends.get(first[0]) == first[-1]:
        return [parse_json(Path(f"{path}: line {n}"), line) for n, line in lines]
    return parse_json(path, text)


def from_document(path: Path, document: Any) -> tuple[list[str] | None, list[Row]]:
    """The column names, where the document has them, and the rows."""
    if isinstance(document, dict):
        document = _as_list(path, document)
    if not isinstance(document, list):
        raise UserError(f"{path}: holds one JSON value, and not a list of records")
    if not any(isinstance(entry, dict) for entry in document):
        rows = [entry if isinstance(entry, list) else [entry] for entry in document]
        names = None if any(isinstance(entry, list) for entry in document) else ["text"]
        return names, [Row(n, list(map(_cell, row))) for n, row in enumerate(rows, 1)]
    for number, entry in enumerate(document, 1):
        if not isinstance(entry, dict):
            raise UserError(f"{path}: record {number} is {entry!r:.60}, and the others have keys")
    flat = [_flat(entry) for entry in document]
    names = list(dict.fromkeys(name for entry in flat for name in entry))
    if len(names) > 1000:
        raise UserError(f"{path}: the records have over the limit of 1,000 different keys")
    return names, [Row(n, [_cell(e.get(name)) for name in names]) for n, e in enumerate(flat, 1)]


def _as_list(path: Path, document: dict[str, Any]) -> list[Any]:
    values = list(document.values())
    if any(map(cells.is_picture, document)):  # {picture: its captions}
        return [
            {"image": name} | (value if isinstance(value, dict) else {"caption": value})
            for name, value in document.items()
        ]
    lists = {name: v for name, v in document.items() if isinstance(v, list) and v}
    if lists and all(map(cells.is_split, lists)):
        return [
            (entry if isinstance(entry, dict) else {"text": entry}) | {"split": name}
            for name, entries in lists.items()
            for entry in entries
        ]
    tables = [v for v in lists.values() if isinstance(v[0], dict)]
    if len(tables) == 1:  # {"data": [records]}
        return tables[0]
    if {"columns", "data"} <= lists.keys():
        return [document["columns"], *document["data"]]
    if not tables and values and all(isinstance(v, list | dict) for v in values):
        import pandas as pd

        by_record = isinstance(values[0], dict) and not all(map(str.isdecimal, values[0]))
        try:  # {column: its values}, or {id: its record}
            return values if by_record else pd.DataFrame(document).to_dict("records")
        except (ValueError, TypeError):
            pass
    elif not tables and values:
        return [document]  # JSON Lines with one line
    raise UserError(f"{path}: cannot tell where the records are, under {some(list(document))}")


def from_parquet(content: Content, limit_mb: float) -> tuple[list[str] | None, list[Row]]:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content.data))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        require_unpacked(content.path, sum(group.total_byte_size for group in groups), limit_mb)
        return from_document(content.path, file.read().to_pylist())
    except (pyarrow.ArrowException, OSError) as error:
        raise UserError(f"{content.path}: a truncated or damaged Parquet file ({error})") from None


def from_workbook(content: Content) -> dict[str, list[Row]]:
    """Each sheet that holds anything."""
    import pandas as pd

    options: dict[str, Any] = {"header": None, "dtype": object, "na_filter": False}
    try:
        sheets = pd.read_excel(io.BytesIO(content.data), None, engine="calamine", **options)
    except Exception as error:  # the reader's classes share no narrower one
        raise UserError(f"{content.path}: a damaged or locked workbook ({error})") from None
    rows = {
        name: [Row(n, list(map(_cell, row))) for n, row in enumerate(sheet.to_numpy(), 1)]
        for name, sheet in sheets.items()
    }
    filled = {
        name: [row for row in own if "".join(row.cells).strip()] for name, own in rows.items()
    }
    return {name: own for name, own in filled.items() if own}


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in record.items():
        nested = isinstance(value, dict)
        flat |= _flat(value, f"{prefix}{name}.") if nested else {f"{prefix}{name}": value}
    return flat


def _cell(value: Any) -> str:
    """As a sheet would show it. A list stays a list, in JSON."""
    match value:
        case str():
            return value
        case None | bytes():
            return ""
        case float():
            return "" if value != value else str(int(value) if value.is_integer() else value)
        case list():
            items = [_text_of(item) if isinstance(item, dict) else item for item in value]
            return json.dumps([item for item in items if item is not None], default=str)
    return str(value)


def _text_of(record: dict[str, Any]) -> Any:
    return next((record[name] for name in cells.TEXT_NAMES if name in record), None)
