"""A table as cells, which a template or LaTeX lays out."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from rankgan.report.statistics.results import Results


class Cell(NamedTuple):
    text: str
    note: str = ""  # smaller, after the text
    colour: str = ""  # of a method
    style: str = ""  # a class of page.html.j2, as for a Table


class Table(NamedTuple):
    header: list[Cell]
    rows: list[list[Cell]]
    style: str
    metrics: Sequence[str] = ()  # those to explain below it


Row = Sequence[Cell | str]


def table(header: Row, rows: Iterable[Row], style: str = "words") -> Table:
    first, *rest = ([Cell(c) if isinstance(c, str) else c for c in row] for row in (header, *rows))
    return Table(first, rest, style)


def mean_text(values: "pd.Series[Any]", digits: int = 3) -> str:
    """The mean over seeds, with the standard deviation if there are several."""
    values = values.astype(float)
    if values.isna().any():
        return "n/a"
    deviation = f" \N{PLUS-MINUS SIGN} {values.std():.{digits}f}" if len(values) > 1 else ""
    return f"{values.mean():.{digits}f}{deviation}"


def method_cell(results: Results, method: str, note: str = "") -> Cell:
    return Cell(results.name(method), note, results.colours[method])
