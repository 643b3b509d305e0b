"""How far a text model lies beyond MLE's temperature curves: its lead at equal variety."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rankgan.metrics import registry
from rankgan.report.statistics.differences import (
    Difference,
    Floats,
    from_resamples,
    resampled,
    t_interval,
)
from rankgan.report.statistics.results import Results
from rankgan.report.statistics.scores import Scores

Scored = tuple[dict[str, Any], dict[str, list[float]]]  # the scores, and their parts
_UNKNOWN = np.array([[-np.inf], [np.inf]])


@dataclass(frozen=True)
class Axes:
    quality: str
    sameness: str  # cooling raises it
    matched: bool = False  # with the samples weighted to the human sentences' lengths

    def __str__(self) -> str:
        quality, sameness = (registry.metric(key).label for key in (self.quality, self.sameness))
        return f"{quality} at equal {sameness}" + (" and length" if self.matched else "")


def axes_of(results: Results, method: str = "mle", quality: str = "") -> list[Axes]:
    """A gain must show on all of these; or if a `quality` is named, on those of that one."""
    if quality:
        own = [axes for axes in axes_of(results, method) if axes.quality == quality]
        return own or [Axes(quality, "self_bleu_2")]
    if not results.kind.is_language:
        # Held-out NLL hardly notices a model that repeats a few likely phrases. Self-BLEU does.
        axes = [Axes("oracle_nll", "heldout_nll"), Axes("oracle_nll", "self_bleu_2")]
        return axes[1:] if results.candidates(method) else axes  # chosen samples have no NLL
    axes = [Axes("bleu_2", "self_bleu_2")]
    axes += [Axes("bleu_2", "self_bleu_2", matched=True)] if results.first("mle").parts else []
    return axes + ([Axes("lm_nll", "self_bleu_2")] if results.measured("lm_nll") else [])


def matching_temperature(results: Results, method: str, split: str) -> float:
    """1; or for an oracle's model that is more varied than MLE can be, the highest that is not."""

    def nlls(name: str, seed: int) -> dict[float, float]:
        points = _sweep(results.runs[name, seed], split).items()
        return {t: row["heldout_nll"] for t, (row, _) in points if row.get("heldout_nll")}

    def within(temperature: float, seed: int) -> bool:
        reached = [nll for mle in results.kind.pretrained for nll in nlls(mle, seed).values()]
        return nlls(method, seed)[temperature] >= min(reached, default=0)

    sampled = {} if results.kind.is_language else nlls(method, results.seeds[0])
    fit = (t for t in sampled if t <= 1 and all(within(t, seed) for seed in results.seeds))
    return max(fit, default=1.0) if 1 in sampled else 1.0


def lead(
    results: Results,
    method: str,
    axes: Axes,
    split: str = "test",
    over: str | None = None,
    temperature: float | None = None,
) -> Difference:
    """The method's quality less cooled MLE's; or with `over`, less that method's own lead.

    `temperature` is the method's own temperature, among those sampled.
    """
    label = f"{axes}, lead over {results.name(over) if over else 'cooled MLE'}"
    involved = [method, *results.kind.pretrained, *([over] if over else [])]
    if not set(involved) <= set(results.methods):
        return Difference(label)
    pair = (method, over or method)
    at = {name: temperature or matching_temperature(results, name, split) for name in pair}
    label += "" if at[method] == 1 else f", at temperature {at[method]:g}"
    counts = {len(_parts(results.first(m), split).get(axes.quality, ())) for m in involved}
    blocks = counts.pop() if len(counts) == len(results.seeds) == 1 else 0

    def bounds(name: str, seed: int) -> Floats:
        mles = [results.runs[m, seed] for m in results.kind.pretrained]
        own = _point(*_at(results.runs[name, seed], at[name], split), axes, blocks > 0)
        return _bounds(own, mles, axes, split, resample=blocks > 0)

    found = [bounds(method, s) - (bounds(over, s)[::-1] if over else 0) for s in results.seeds]
    low, high = np.stack(found, 1)
    # Past the temperatures tried the lead is only bounded. A bound on one side of zero decides.
    values = high if high[:, 0].mean() <= 0 else low
    if values is low and low[:, 0].mean() <= 0:
        return Difference(label)
    return from_resamples(label, values[0], blocks) if blocks else t_interval(label, values[:, 0])


def _parts(run: Scores, split: str) -> dict[str, list[float]]:
    parts: dict[str, list[float]] = run.parts.get(split, {})
    return parts


def _sweep(run: Scores, split: str) -> dict[float, Scored]:
    """By temperature, rising."""
    rows = run.sweep
    pairs = zip(rows, run.parts.get("sweep", [{}] * len(rows)), strict=True)
    own = {row["temperature"]: (row, parts) for row, parts in pairs if row["split"] == split}
    return dict(sorted(own.items()))


def _at(run: Scores, temperature: float, split: str) -> Scored:
    plain = run.metrics.get(split, {}), _parts(run, split)
    return plain if temperature == 1 else _sweep(run, split)[temperature]


def _bounds(
    own: Floats | None, mles: list[Scores], axes: Axes, split: str, resample: bool
) -> Floats:
    """(2, R): the least and the most that the lead over the better curve can be."""
    curves = [_curve(mle, axes, split, resample) for mle in mles]
    if own is None or not all(map(len, curves)):
        return _UNKNOWN
    leads = []
    for curve in curves:
        sameness = curve[:, 0, 0]
        hotter, colder = own[0, 0] < sameness.min(), own[0, 0] > sameness.max()
        if hotter and axes.sameness == "heldout_nll":  # no temperature takes this model so low
            continue
        order = curve[:, 0].argsort(0, kind="stable")
        xs, ys = (np.take_along_axis(curve[:, axis], order, 0).T for axis in (0, 1))
        gap = own[1] - [np.interp(*each) for each in zip(own[0], xs, ys, strict=True)]
        leads.append([np.where(colder, -np.inf, gap), np.where(hotter, np.inf, gap)])
    return np.min(leads, 0) if leads else _UNKNOWN


def _curve(mle: Scores, axes: Axes, split: str, resample: bool) -> Floats:
    """(P, 2, R), from the coldest point to the most varied. Held-out NLL rises again past it."""
    points = (_point(*scored, axes, resample) for scored in _sweep(mle, split).values())
    curve = np.array([point for point in points if point is not None])
    return curve[: curve[:, 0, 0].argmin() + 1] if len(curve) else curve


def _point(
    scores: dict[str, Any], parts: dict[str, list[float]], axes: Axes, resample: bool
) -> Floats | None:
    """(2, R): sameness, and quality with the sign that makes more of it better."""
    values = []
    for metric in (axes.sameness, axes.quality):
        own = parts.get(f"{metric}_matched" if axes.matched else metric)
        if scores.get(metric) is None or (axes.matched and not own):
            return None
        own = own or [scores[metric]]
        values.append(resampled(own) if resample else np.mean(own, keepdims=True))
    return np.array([values[0], registry.metric(axes.quality).direction * values[1]])
