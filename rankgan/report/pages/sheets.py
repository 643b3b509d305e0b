"""CSV files that are safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula else cell


def sheet_text(table: pd.DataFrame, header: bool = True) -> str:
    cells = table.map(_as_text)
    return cells.to_csv(index=False, header=header, float_format="%.6g", lineterminator="\n")


def write_sheet(path: Path, table: pd.DataFrame, encoding: str = "utf-8") -> None:
    path.write_bytes(sheet_text(table).encode(encoding))
