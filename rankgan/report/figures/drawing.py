"""What every figure shares. Each becomes SVG and PDF that are the same to the byte on every run."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rankgan.core.console import printable
from rankgan.metrics.registry import HIGHER, LOWER, Metric

P = ParamSpec("P")
_STYLE = {
    "svg.hashsalt": "rankgan",
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # many publishers refuse the default, Type 3
    "text.parse_math": False,
    "font.size": 10,
    "axes.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_MARKERS = "os^DvP<X>pd"
_FILLS = ("full", "left", "top", "right", "bottom")


class Drawn(NamedTuple):
    svg: str
    pdf: bytes


def drawing(draw: Callable[P, Figure]) -> Callable[P, Drawn]:
    @wraps(draw)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> Drawn:
        svg, pdf = io.StringIO(), io.BytesIO()
        with mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
            warnings.filterwarnings("ignore", "Glyph")  # the reader's browser has the fonts
            figure = draw(*args, **kwargs)
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
            figure.set_layout_engine(None)  # laying it out takes half of the time
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        # XML has no control characters, and a word may.
        return Drawn(printable(svg.getvalue()), pdf.getvalue())

    return wrapper


def new_figure(
    rows: int, columns: int, height: float, width: float = 9
) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def add_legend(figure: Figure, place: Any = "outside right center", columns: int = 1) -> None:
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    handles: dict[str, Any] = {label: handle for panel in pairs for handle, label in panel}
    if handles:
        legend = figure.legend(handles.values(), handles, loc=place, ncols=columns)
        needed = np.divide(legend.get_window_extent().size, figure.dpi) + 0.2  # a grid is long
        figure.set_size_inches(*np.maximum(figure.get_size_inches(), needed.round(1)))


def heading(metric: Metric) -> str:
    better = {HIGHER: " (higher is better)", LOWER: " (lower is better)"}
    return metric.label + better.get(metric.direction, "")


def shape(place: int) -> dict[str, Any]:
    """A mark that can be told from the others without its colour."""
    lap, marker = divmod(place, len(_MARKERS))
    fill = _FILLS[lap % len(_FILLS)]
    return {"marker": _MARKERS[marker], "fillstyle": fill, "markerfacecoloralt": "white"}
