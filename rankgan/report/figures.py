"""The report's figures, as SVG that is the same to the byte on every run."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from itertools import cycle
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rankgan.core.console import printable
from rankgan.core.kinds import KINDS
from rankgan.core.runs import HUMAN
from rankgan.metrics import registry
from rankgan.report.choice import Choice
from rankgan.report.results import Results

P = ParamSpec("P")
_STYLE = {
    "svg.hashsalt": "rankgan",
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def _svg(draw: Callable[P, Figure]) -> Callable[P, str]:
    @wraps(draw)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> str:
        text = io.StringIO()
        with mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
            warnings.filterwarnings("ignore", "Glyph")  # the reader's browser has the fonts
            figure = draw(*args, **kwargs)
            figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
        return printable(text.getvalue())  # XML has no control characters, and a word may

    return wrapper


def _panels(rows: int, columns: int, height: float, width: float = 9) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def _legend(figure: Figure, place: Any = "outside right center", columns: int = 1) -> None:
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    handles: dict[str, Any] = {label: handle for panel in pairs for handle, label in panel}
    if handles:
        figure.legend(handles.values(), handles, loc=place, ncols=columns)


def _heading(key: str) -> str:
    metric = registry.metric(key)
    return (
        metric.label + {1: " (higher is better)", -1: " (lower is better)", 0: ""}[metric.direction]
    )


def key_figure(results: Results) -> str:
    return "accuracy_recall.svg" if results.kind == "captions" else "quality_diversity.svg"


def draw_all(results: Results, choice: Choice, words: bool) -> dict[str, str]:
    """By file. `words` allows the one that shows the user's words."""
    if results.kind == "captions":
        drawn = {key_figure(results): accuracy_recall(results, choice)}
        drawn["cluster_diversity.svg"] = cluster_diversity(results)
        if words:
            drawn["word_use.svg"] = word_use(results)
    else:
        drawn = {key_figure(results): quality_diversity(results, choice, results.key_scores[0])}
        for key in other_qualities(results):
            drawn[f"quality_diversity_{key}.svg"] = quality_diversity(results, choice, key)
    return drawn | {"learning_curves.svg": learning_curves(results)}


def other_qualities(results: Results) -> list[str]:
    """The measures that a language model displaced from the key figure, or added."""
    displaced = results.key_scores[0] == "lm_nll"
    return [key for key in ("bleu_2", "mauve") if displaced and results.measured(key)]


def curve_metrics(results: Results) -> list[str]:
    measured = set(results.curves().metric)
    wanted = (registry.HEADLINE[results.kind][0], "heldout_nll", "entropy", "adversary_auc")
    return [metric for metric in wanted if metric in measured]


@_svg
def learning_curves(results: Results) -> Figure:
    curves, metrics = results.curves(), curve_metrics(results)
    figure, panels = _panels(2, 2, 5.4)
    for axes, metric in zip(panels, metrics, strict=False):
        for key, line in curves[curves.metric == metric].groupby("method", sort=False):
            method = str(key)
            style = "--" if method in results.controls else "-" if len(line) > 1 else "o"
            colour, name = results.colours[method], results.name(method)
            axes.plot(line.step, line.value, style, color=colour, label=name)
        if metric == "adversary_auc":
            axes.axhline(0.5, color="#444444", linestyle=":", label="Chance")
        axes.set(title=_heading(metric), xlabel="Epochs, then rounds")
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    for axes in panels[len(metrics) :]:
        axes.remove()
    _legend(figure)
    return figure


def _key_axes(results: Results, x: str, y: str) -> tuple[Figure, Axes]:
    """Narrow enough to read on a phone, with room below for the legend."""
    figure, (axes,) = _panels(1, 1, 3.7 + 0.1 * len(results.methods), width=5.2)
    axes.set(xlabel=_heading(x), ylabel=_heading(y))
    return figure, axes


def _marks(axes: Axes, results: Results, points: pd.DataFrame) -> None:
    """`points` has x and y, by method and seed."""
    for key, own in points.dropna().groupby("method", sort=False):
        method = str(key)
        marker = "*" if method == HUMAN else "X" if method in results.controls else "o"
        axes.plot(
            *own.to_numpy().T,
            marker,
            color=results.colours[method],
            label=results.name(method),
            markersize=11 if method == HUMAN else 7,
            zorder=3,
        )


def _finish(figure: Figure, axes: Axes, advised: pd.DataFrame) -> Figure:
    if len(advised := advised.astype(float).dropna()):
        ring: dict[str, Any] = {
            "markersize": 15,
            "fillstyle": "none",
            "color": "#1c1c1c",
            "zorder": 4,
        }
        axes.plot(*advised.mean(), "s", label="The one to use", **ring)
    _legend(figure, "outside lower center", columns=2)
    return figure


def _label_temperatures(axes: Axes, line: pd.DataFrame) -> None:
    """From the coldest on, but for those that would be written over the last."""
    style: dict[str, Any] = {"textcoords": "offset points", "fontsize": 8, "color": "#1f6f9f"}
    span, last = (line.max() - line.min()).to_numpy(), np.full(2, np.inf)
    for temperature, point in zip(line.index, line.to_numpy(), strict=True):
        if (abs(point - last) > span / 6).any():
            axes.annotate(f"{temperature:g}", tuple(point), (-16, 4), **style)
            last = point


@_svg
def quality_diversity(results: Results, choice: Choice, y: str) -> Figure:
    """Each seed at temperature 1, over the mean temperature curves of the MLE models."""
    x = results.key_scores[1]
    figure, axes = _key_axes(results, x, y)
    points, sweep = results.test[[x, y]].copy(), results.rows("sweep")
    advised = points.loc[[choice.method]]
    for method in KINDS[results.kind].pretrained if len(sweep) else ():
        rows = sweep[(sweep.method == method) & (sweep.split == "test")]
        line = rows[[x, y]].astype(float).groupby(rows.temperature).mean().dropna()
        axes.plot(line[x], line[y], ".-", color=results.colours[method])
        if method == "mle_best":
            _label_temperatures(axes, line)
        if method == choice.method and choice.decoding != "1":
            advised = line[[f"{temperature:g}" == choice.decoding for temperature in line.index]]
    if results.kind == "text":
        points.loc[HUMAN, x] = results.human_sameness
    _marks(axes, results, points.astype(float))
    if len(sweep):
        axes.plot([], [], ".-", color=results.colours["mle_best"], label="Cooled, by temperature")
    return _finish(figure, axes, advised)


@_svg
def accuracy_recall(results: Results, choice: Choice) -> Figure:
    """Each seed under the common decoding, and each model's mean under every other."""
    scores = [*reversed(results.key_scores)]
    figure, axes = _key_axes(results, *scores)
    _marks(axes, results, results.alike.test[scores])
    if weights := results.cal_weights:
        line = results.alike.test[scores].groupby("method").mean().loc[list(weights)].to_numpy()
        axes.plot(*line.T, color="#666666", linewidth=1, label="By CAL's weight, as marked")
        for weight, point in zip(weights.values(), line, strict=True):
            axes.annotate(f"{weight:g}", tuple(point), (3, 6), textcoords="offset points")
    rows = results.rows("decodings").query("split == 'test'")
    others = [name for name in rows.decoding.unique() if name != results.common_decoding]
    for name, marker in zip(others, cycle("^vD<>p")):
        for method, own in rows[rows.decoding == name].groupby("method", sort=False):
            colour = results.colours[str(method)]
            axes.plot(*own[scores].astype(float).mean(), marker, fillstyle="none", color=colour)
        label = results.decoding_label(name)
        axes.plot([], [], marker, fillstyle="none", color="#666666", label=f"({label})")
    return _finish(figure, axes, results.under(choice.decoding).test.loc[[choice.method], scores])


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
            title=results.name(method),
            xlim=(0, 1),
            ylim=(5.5, 0.5),
            yticks=range(1, 6),
            xticks=[],
            ylabel="Position",
        )
    return figure


@_svg
def cluster_diversity(results: Results) -> Figure:
    figure, (axes,) = _panels(1, 1, 3.2)
    width = 0.8 / len(results.methods)
    for index, method in enumerate(results.methods):
        mean = np.array([results.runs[method, s].clusters for s in results.seeds], float).mean(0)
        clusters = np.arange(1, len(mean) + 1)
        axes.bar(
            clusters - 0.4 + (index + 0.5) * width,
            mean,
            width,
            color=results.colours[method],
            label=results.name(method),
        )
        axes.set(
            xticks=clusters,
            xlabel="k-means cluster of the test images",
            ylabel=_heading("diversity"),
        )
    _legend(figure)
    return figure
