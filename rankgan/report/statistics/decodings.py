"""Differences between ways of writing: each is a model under one of its decodings."""

from typing import NamedTuple

import numpy as np

from rankgan.report.statistics.differences import Difference, Floats, estimate
from rankgan.report.statistics.results import Results

VARIETY = "distinct_3"


class Way(NamedTuple):
    method: str
    decoding: str = ""  # its name; empty for the model's own, which may differ by seed


def by_seed(results: Results, way: Way, metric: str, split: str = "test") -> Floats:
    """NaN where it was not measured."""
    runs = (results.runs[way.method, seed] for seed in results.seeds)
    return np.array([run.under(way.decoding, split).get(metric) for run in runs], float)


def by_item(results: Results, way: Way, metric: str) -> Floats:
    """Of the first seed, on the test split. Empty if not stored."""
    run = results.first(way.method)
    return np.array(run.items_by_decoding.get(way.decoding, run.items).get(metric, ()), float)


def plain_decodings(results: Results, method: str) -> list[str]:
    """Those in which nobody chooses: greedy search first, and then by rising temperature."""
    own = {name: results.decoded_by[name] for name in results.decodings_of(method)}
    plain = [n for n, how in own.items() if how["candidates"] == 1 and how["strategy"] != "beam"]
    return sorted(plain, key=lambda n: (own[n]["strategy"] == "sample", own[n]["temperature"]))


def best_on_validation(results: Results, ways: list[Way]) -> Way:
    """By the objective. A tie goes to the first."""
    sign = results.metric(results.objective).direction
    scores = [sign * by_seed(results, way, results.objective, "validation").mean() for way in ways]
    return ways[int(np.argmax(np.nan_to_num(scores, nan=-np.inf)))]


def lead(results: Results, label: str, way: Way, rival: Way) -> Difference:
    """In the objective, on the test split. It is positive if `way` is the better."""
    key = results.objective
    seeds = by_seed(results, way, key) - by_seed(results, rival, key)
    return _signed(results, label, seeds, by_item(results, way, key), by_item(results, rival, key))


def lead_at_equal_variety(results: Results, label: str, way: Way, rival: str) -> Difference:
    """Over the model `rival` cooled to the same variety, between its two nearest temperatures.

    With one seed, the interval leaves out the error of the variety.
    """
    key, curve = results.objective, [Way(rival, name) for name in plain_decodings(results, rival)]
    varieties = np.array([by_seed(results, point, VARIETY) for point in curve]).T  # (seeds, P)
    weights = np.array([*map(_weights, by_seed(results, way, VARIETY), varieties)])
    cooled = (weights * np.array([by_seed(results, point, key) for point in curve]).T).sum(1)
    items = [by_item(results, point, key) for point in curve]
    between = weights[0] @ items if len({*map(len, items)}) == 1 else np.zeros(0)
    seeds = by_seed(results, way, key) - cooled
    return _signed(results, label, seeds, by_item(results, way, key), between)


def _weights(x: float, xs: Floats) -> Floats:
    """Each point's share in the linear interpolation at `x`. Past an end, that end has all."""
    known = np.flatnonzero(~np.isnan(xs))
    order, weights = known[xs[known].argsort()], np.zeros(len(xs))
    weights[order] = [np.interp(x, xs[order], unit) for unit in np.eye(len(order))]
    return weights if len(order) else weights + np.nan


def _signed(results: Results, label: str, seeds: Floats, own: Floats, rival: Floats) -> Difference:
    metric = results.metric(results.objective)
    items = metric.direction * (own - rival) if len(own) == len(rival) else ()
    return estimate(f"Lead over {label}", metric.direction * seeds, items)
