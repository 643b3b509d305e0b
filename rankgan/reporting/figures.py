"""The report's figures, as SVG that is the same to the byte on every run."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from itertools import cycle
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rankgan.reporting.results import CONTROLS, Results

_STYLE = {
    "svg.hashsalt": "rankgan",
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_FIXED_COLOURS = {
    "human": "#000000",
    "mle": "#0072b2",
    "mle_best": "#56b4e9",
    "constant_reward": "#777777",
    "shuffled_reward": "#aaaaaa",
    **dict.fromkeys(("rankgan", "cal"), "#d55e00"),
    **dict.fromkeys(("seqgan", "ggan"), "#009e73"),
    **dict.fromkeys(("rankgan_authors", "cal_cider"), "#e69f00"),
    **dict.fromkeys(("pg_bleu", "scst"), "#cc79a7"),
}


_SPARE_COLOURS = ("#5e3c99", "#8c510a", "#b2182b", "#7f9a00", "#01665e", "#f4a582")


def _colours(results: Results) -> dict[str, str]:
    others = [method for method in results.methods if method not in _FIXED_COLOURS]
    return _FIXED_COLOURS | dict(zip(others, cycle(_SPARE_COLOURS)))


def _svg(draw: Callable[[Results], Figure]) -> Callable[[Results], str]:
    @wraps(draw)
    def wrapper(results: Results) -> str:
        text = io.StringIO()
        with mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
            warnings.filterwarnings("ignore", "Glyph")  # the reader's browser has the fonts
            draw(results).savefig(text, format="svg", metadata={"Date": None, "Creator": None})
        return text.getvalue()

    return wrapper


def _panels(rows: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(9, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def _legend(figure: Figure) -> None:
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    handles: dict[str, Any] = {label: handle for panel in pairs for handle, label in panel}
    figure.legend(handles.values(), handles, loc="outside right center")


@_svg
def learning_curves(results: Results) -> Figure:
    quality = {"oracle": "oracle_nll", "text": "bleu_2", "captions": "cider"}[results.kind]
    curves = results.curves()
    metrics = [
        m for m in (quality, "heldout_nll", "entropy", "adversary_auc") if m in set(curves.metric)
    ]
    figure, panels = _panels(2, 2, 5.4)
    for axes, metric in zip(panels, metrics, strict=False):
        for method, line in curves[curves.metric == metric].groupby("method", sort=False):
            style = "--" if method in CONTROLS else "-"
            axes.plot(
                line.step, line.value, style, color=_colours(results)[str(method)], label=method
            )
        axes.axvline(
            results.pretraining_epochs, color="#444444", linestyle=":", label="end of pretraining"
        )
        axes.set(title=metric, xlabel="epochs, then rounds")
    for axes in panels[len(metrics) :]:
        axes.remove()
    _legend(figure)
    return figure


@_svg
def quality_diversity(results: Results) -> Figure:
    """Each seed at temperature 1, over the mean temperature curves of the MLE models."""
    oracle = results.kind == "oracle"
    x, y = ("heldout_nll", "oracle_nll") if oracle else ("self_bleu_2", "bleu_2")
    figure, (axes,) = _panels(1, 1, 4.6)
    sweep = results.rows("sweep")
    for method in ("mle", "mle_best") if len(sweep) else ():
        rows = sweep[(sweep.method == method) & (sweep.split == "test")]
        line = rows[[x, y]].astype(float).groupby(rows.temperature).mean()
        axes.plot(
            line[x],
            line[y],
            ".-",
            color=_colours(results)[method],
            label=f"{method}, by temperature",
        )
        for temperature, point in line.dropna().iterrows():
            axes.annotate(
                f"{temperature}",
                (point[x], point[y]),
                (4, 4),
                textcoords="offset points",
                fontsize=7,
            )
    for method in results.methods:
        points = results.test.xs(method)[[x, y]].dropna()
        if len(points):
            marker = "x" if method in CONTROLS else "o"
            axes.scatter(
                points[x],
                points[y],
                color=_colours(results)[method],
                marker=marker,
                label=method,
                zorder=3,
            )
    axes.set_xlabel(f"{x} (lower is more varied)")
    axes.set_ylabel(f"{y} ({'lower' if oracle else 'higher'} is better quality)")
    _legend(figure)
    return figure


@_svg
def word_use(results: Results) -> Figure:
    """CAL Figure 7, for the first seed."""
    use = results.rows("word_use").query(f"seed == {results.seeds[0]}")
    figure, panels = _panels(len(results.methods), 1, 1.35 * len(results.methods))
    palette = mpl.colormaps["Pastel1"]
    for axes, method in zip(panels, results.methods, strict=True):
        for position, row in use[use.method == method].groupby("position"):
            left = row.share.cumsum() - row.share
            colours = [palette(n % 8) if word else "#dddddd" for n, word in enumerate(row.word)]
            bars = axes.barh(
                np.full(len(row), position), row.share, left=left, color=colours, height=0.9
            )
            labels = [
                word or f"* {share:.2f}" for word, share in zip(row.word, row.share, strict=True)
            ]
            fitting = [
                t if s > 0.009 * len(t) + 0.005 else ""
                for t, s in zip(labels, row.share, strict=True)
            ]
            axes.bar_label(bars, fitting, label_type="center", fontsize=7)
        axes.set(
            title=method,
            xlim=(0, 1),
            ylim=(5.5, 0.5),
            yticks=range(1, 6),
            xticks=[],
            ylabel="position",
        )
    return figure


@_svg
def cluster_diversity(results: Results) -> Figure:
    figure, (axes,) = _panels(1, 1, 3.2)
    width = 0.8 / len(results.methods)
    for index, method in enumerate(results.methods):
        mean = np.array([results.runs[method, s]["clusters"] for s in results.seeds], float).mean(0)
        clusters = np.arange(1, len(mean) + 1)
        axes.bar(
            clusters - 0.4 + (index + 0.5) * width,
            mean,
            width,
            color=_colours(results)[method],
            label=method,
        )
        axes.set(xticks=clusters, xlabel="k-means cluster of the test images", ylabel="diversity")
    _legend(figure)
    return figure
