"""CSV files that are safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula else cell


def write_sheet(path: Path, table: pd.DataFrame, encoding: str = "utf-8") -> None:
    table.map(_as_text).to_csv(
        path, index=False, float_format="%.6g", lineterminator="\n", encoding=encoding
    )
