"""The figure at the top of a report: quality against what is traded for it."""

from collections.abc import Callable
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from scipy.sparse.csgraph import connected_components

from rankgan.core.config.runs import HUMAN
from rankgan.report.figures.drawing import add_legend, drawing, heading, new_figure, shape
from rankgan.report.statistics.decodings import plain_decodings
from rankgan.report.statistics.differences import Floats
from rankgan.report.statistics.results import Results
from rankgan.report.verdicts.choice import Choice

_TOUCHING = 0.05  # of an axis: about the width of a mark
_INK = "#1c1c1c"


@drawing
def quality_diversity(results: Results, choice: Choice, y: str) -> Figure:
    """Each model at temperature 1, over the mean temperature curves of the MLE models."""
    x, sweep, lines = results.key_scores[1], results.rows("sweep"), {}
    points = results.test[[x, y]].copy()
    advised = points.loc[[choice.method]]
    for method in results.kind.pretrained if len(sweep) else ():
        rows = sweep[(sweep.method == method) & (sweep.split == "test")]
        lines[method] = line = rows[[x, y]].astype(float).groupby(rows.temperature).mean().dropna()
        if method == choice.method and choice.decoding != "1":
            advised = line[[f"{temperature:g}" == choice.decoding for temperature in line.index]]
    if results.kind.is_language:
        points.loc[HUMAN, x] = results.human_sameness

    def behind(axes: Axes) -> None:
        for (method, line), style in zip(lines.items(), (".--", ".-"), strict=False):
            label = f"{results.name(method)}, cooled"
            axes.plot(line[x], line[y], style, color=results.colours[method], label=label)
        if lines:
            _label_temperatures(axes, lines["mle_best"])

    return _figure(results, points, advised, behind)


@drawing
def by_decoding(results: Results, choice: Choice) -> Figure:
    """Each model under the decoding that the verdict gives it, and its mean under every other."""
    scores = [*reversed(results.key_scores)]
    points, rows = results.alike.test[scores], results.rows("decodings").query("split == 'test'")
    rows = rows.reindex(columns=["method", "decoding", *scores])
    lines = {m: plain_decodings(results, m) for m in results.models if results.kind.has_prompts}
    drawn = {results.common_decoding, *(name for line in lines.values() for name in line)}
    others = [name for name in rows.decoding.unique() if name not in drawn]

    def behind(axes: Axes) -> None:
        for method, plain in lines.items():
            own = rows[rows.method == method]
            curve = own[scores].astype(float).groupby(own.decoding).mean().loc[plain]
            label = f"{results.name(method)}, cooled" if method == "mle" else ""
            colour, layer = results.colours[method], 2.5 if method == "mle" else 2
            axes.plot(*curve.to_numpy().T, ".-", color=colour, lw=1, label=label, zorder=layer)
        if weights := cal_weights(results):
            line = points.groupby("method").mean().loc[list(weights)].to_numpy()
            axes.plot(*line.T, "--", color="#666666", lw=1, label="By CAL's weight, as marked")
            for weight, point in zip(weights.values(), line, strict=True):
                axes.annotate(f"{weight:g}", tuple(point), (5, 7), textcoords="offset points")
        for name, fill in zip(others, cycle(("none", "bottom", "right", "top", "left"))):
            for method, own in rows[rows.decoding == name].groupby("method", sort=False):
                mark = _mark(results, str(method))
                mark |= {"fillstyle": fill, "markersize": 6}
                axes.plot(*own[scores].astype(float).mean(), **mark)
            label = f"({results.decoding_label(name)})"
            axes.plot([], [], "o", fillstyle=fill, color="#666666", label=label)

    advised = results if results.kind.has_prompts else results.under(choice.decoding)
    return _figure(results, points, advised.test.loc[[choice.method], scores], behind)


def cal_weights(results: Results) -> dict[str, float]:
    """CAL's weight over CIDEr's, rising, of the models that differ in no other loop setting.

    Self-critical training is weight 0.
    """
    weights: dict[str, float] = {}
    loops = {}
    for method in results.contenders:
        settings = results.first(method).settings
        mixed = settings.get("methods.cal_cider", {})
        if mixed.get("cider_weight"):
            weights[method] = mixed["cal_weight"] / mixed["cider_weight"]
        elif "methods.scst" in settings:
            weights[method] = 0.0
        loops[method] = settings.get("adversarial")
    alike = [m for m in weights if "cal_cider" in loops and loops[m] == loops["cal_cider"]]
    return {m: weights[m] for m in sorted(alike, key=weights.__getitem__) if len(alike) > 1}


def _figure(
    results: Results, points: pd.DataFrame, advised: pd.DataFrame, behind: Callable[[Axes], None]
) -> Figure:
    """`points` has x and y, by method and seed. Where marks pile up, a close-up lies beside."""
    seeds = points.astype(float).dropna().groupby("method", sort=False)
    means, advised = seeds.mean(), advised.astype(float).dropna()

    def draw(axes: Axes) -> None:
        for key, own in seeds:
            method, mean = str(key), own.mean().to_numpy()
            mark = _mark(results, method)
            if len(own) > 1:
                spokes = np.concatenate([[mean, seed] for seed in own.to_numpy()])
                style: dict[str, Any] = {"color": mark["color"], "lw": 0.6, "markersize": 3}
                axes.plot(*spokes.T, ".-", **style)
            edge: dict[str, Any] = {"markeredgecolor": _INK, "markeredgewidth": 0.5}
            axes.plot(*mean, label=results.name(method), zorder=3, **mark, **edge)
        behind(axes)
        if len(advised):
            ring: dict[str, Any] = {"markersize": 15, "fillstyle": "none", "color": _INK}
            axes.plot(*advised.mean(), "s", label="Selected on validation", zorder=4, **ring)

    # Narrow enough to read on a phone, with room below for the legend.
    figure, (axes,) = new_figure(1, 1, 3.8 + 0.1 * len(results.methods), width=5.2)
    x, y = (heading(results.metric(key)) for key in points.columns)
    axes.set(xlabel=x, ylabel=y)
    draw(axes)
    spans = np.ptp([axes.get_xlim(), axes.get_ylim()], axis=1)
    if piles := _piles(means.to_numpy(), spans)[:2]:
        figure.set_figwidth(7)
        grid = figure.add_gridspec(len(piles), 2, width_ratios=(3, 2))
        axes.set_subplotspec(grid[:, 0])
        for row, (letter, (low, high)) in enumerate(zip("AB", piles, strict=False)):
            draw(near := figure.add_subplot(grid[row, 1]))
            near.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
            near.set_title(f"Close-up of {letter}", fontsize=9)
            near.tick_params(labelsize=8)
            near.locator_params(nbins=3)
            size = high - low
            axes.add_artist(Rectangle(tuple(low), size[0], size[1], fill=False, ls=":", zorder=5))
            axes.annotate(letter, (high[0], high[1]), (6, 4), textcoords="offset points")
    add_legend(figure, "outside lower center", columns=2)
    return figure


def _mark(results: Results, method: str) -> dict[str, Any]:
    own = {"marker": "*", "markersize": 11}
    own = own if method == HUMAN else shape(results.models.index(method)) | {"markersize": 7}
    return own | {"color": results.colours[method], "linestyle": ""}


def _piles(points: Floats, spans: Floats) -> list[tuple[Floats, Floats]]:
    """The corners of a box around each group of three or more marks that touch, largest first."""
    points = np.unique(points, axis=0)  # no close-up parts equal ones
    if len(points) < 3:
        return []
    _, groups = connected_components((abs(points[:, None] - points) < _TOUCHING * spans).all(2))
    piles = sorted((points[groups == group] for group in set(groups)), key=len, reverse=True)
    margins = ((pile, np.ptp(pile, axis=0) / 4 + spans / 500) for pile in piles if len(pile) > 2)
    return [(pile.min(0) - margin, pile.max(0) + margin) for pile, margin in margins]


def _label_temperatures(axes: Axes, line: pd.DataFrame) -> None:
    """From the coldest on, but for those that would be written over the last."""
    style: dict[str, Any] = {"textcoords": "offset points", "fontsize": 8, "color": "#1f6f9f"}
    span, last = (line.max() - line.min()).to_numpy(), np.full(2, np.inf)
    for temperature, point in zip(line.index, line.to_numpy(), strict=True):
        if (abs(point - last) > span / 6).any():
            axes.annotate(f"{temperature:g}", tuple(point), (-16, 4), **style)
            last = point
