"""The figures in a report's folded sections."""

import math
from functools import cache

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rankgan.core.config.grid import as_written
from rankgan.report.figures.drawing import add_legend, drawing, heading, new_figure, shape
from rankgan.report.statistics.results import Results
from rankgan.report.verdicts.sweeps import Sweep


def curve_metrics(results: Results) -> list[str]:
    measured = set(results.curves().metric)
    leads = sorted(metric for metric in measured if metric.endswith("_lead"))
    general = (results.kind.headline[0], "heldout_nll", "entropy", "adversary_auc")
    wanted = dict.fromkeys((results.objective, *leads, *general))
    return [metric for metric in wanted if metric in measured]


@drawing
def learning_curves(results: Results) -> Figure:
    curves, metrics = results.curves(), curve_metrics(results)
    rows = max(2, math.ceil(len(metrics) / 2))
    figure, panels = new_figure(rows, 2, 2.7 * rows)
    for axes, metric in zip(panels, metrics, strict=False):
        for key, points in curves[curves.metric == metric].groupby("method", sort=False):
            method, line = str(key), points.groupby("step", sort=False).value.mean()
            style = "--" if method in results.controls else "-" if len(line) > 1 else "o"
            colour, name = results.colours[method], results.name(method)
            axes.plot(line.index, line, style, color=colour, label=name)
        if metric == "adversary_auc":
            axes.axhline(0.5, color="#444444", linestyle=":", label="Chance")
        axes.set(title=heading(results.metric(metric)), xlabel="Epochs, then rounds")
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    for axes in panels[len(metrics) :]:
        axes.remove()
    add_legend(figure)
    return figure


@drawing
def by_setting(sweep: Sweep, key: str) -> Figure:
    """Validation scores: the mean with its standard deviation, and each seed as a dot."""
    lines, count = sweep.lines(key), len(sweep.scores.columns)
    rows = math.ceil(count / 3)
    columns = math.ceil(count / rows)
    figure, panels = new_figure(rows, columns, 2.7 * rows + 0.12 * len(lines), 3 * columns)
    values = {run: sweep.settings[run][key] for runs in lines.values() for run in runs}
    for axes, metric in zip(panels, sweep.scores.columns, strict=False):
        places = _setting_axis(axes, values)
        for n, (others, runs) in enumerate(lines.items()):
            runs.sort(key=places.__getitem__)
            x, colour = [places[run] for run in runs], f"C{n}"
            seeds = np.array([sweep.scores[metric][run] for run in runs])
            error = seeds.std(1, ddof=1) if seeds.shape[1] > 1 else None
            axes.plot(x, seeds, ".", color=colour, alpha=0.45)
            means = seeds.mean(1)
            axes.errorbar(x, means, error, color=colour, capsize=3, label=others, **shape(n))
        axes.set(title=heading(sweep.results.metric(metric)), xlabel=key)
    for axes in panels[count:]:
        axes.remove()
    panels[0].set_ylabel("On validation data")
    add_legend(figure, "outside lower center", columns=2)
    return figure


def _setting_axis(axes: Axes, values: dict[str, object]) -> dict[str, float]:
    """Each run's place. Numbers lie on a scale, and other values side by side."""
    labels = {run: as_written(value) for run, value in values.items()}
    places = {run: float(v) for run, v in values.items() if isinstance(v, int | float)}
    if len(places) < len(values):
        order = list(dict.fromkeys(labels.values()))
        places = {run: order.index(label) for run, label in labels.items()}
    elif 0 < 10 * min(places.values()) <= max(places.values()):
        axes.set_xscale("log")
        axes.minorticks_off()
    ticks = dict(sorted((places[run], labels[run]) for run in values))
    crowded = len(ticks) * max(map(len, ticks.values())) > 24
    axes.set_xticks([*ticks], ticks.values(), rotation=45 if crowded else 0)
    return places


@drawing
def word_use(results: Results) -> Figure:
    """CAL Figure 7, for the first seed."""
    use = results.rows("word_use").query(f"seed == {results.seeds[0]}")
    figure, panels = new_figure(len(results.methods), 1, 1.35 * len(results.methods))
    palette = mpl.colormaps["Pastel1"]
    for axes, method in zip(panels, results.methods, strict=True):
        for position, row in use[use.method == method].groupby("position"):
            left = row.share.cumsum() - row.share
            colours = [palette(n % 8) if word else "#dddddd" for n, word in enumerate(row.word)]
            places = np.full(len(row), position)
            bars = axes.barh(places, row.share, left=left, color=colours, height=0.9)
            axes.bar_label(bars, [*map(_label, row.word, row.share)], label_type="center", size=7)
        axes.set(title=results.name(method), xlim=(0, 1), xticks=[])
        axes.set(ylabel="Position", ylim=(5.5, 0.5), yticks=range(1, 6))
    return figure


def _label(word: str, share: float) -> str:
    """Nothing, if its bar is too narrow for it."""
    text = word or f"* {share:.2f}"
    return text if share > 0.009 * len(text) + 0.005 else ""


@drawing
def cluster_diversity(results: Results) -> Figure:
    figure, (axes,) = new_figure(1, 1, 3.2)
    width = 0.8 / len(results.methods)
    for index, method in enumerate(results.methods):
        mean = np.array([results.runs[method, s].clusters for s in results.seeds], float).mean(0)
        clusters = np.arange(1, len(mean) + 1)
        places = clusters - 0.4 + (index + 0.5) * width
        axes.bar(places, mean, width, color=results.colours[method], label=results.name(method))
    diversity = heading(results.metric("diversity"))
    axes.set(xticks=clusters, xlabel="k-means cluster of the test images", ylabel=diversity)
    add_legend(figure)
    return figure


@cache
@drawing
def notice(text: str) -> Figure:
    (figure := Figure(figsize=(5, 1))).text(0.5, 0.5, text, ha="center", va="center")
    return figure
