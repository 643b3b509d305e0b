"""The rule that turns results into a verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from rankgan.core.randomness import Key
from rankgan.reporting.results import Results

Verdict = Literal["holds", "does not hold", "inconclusive", "not run"]
RULE = (
    "A claim is one or more differences that should be positive. With two or more seeds, each "
    "gets a 95% t interval over the seeds, paired by seed. With one seed, a caption metric gets "
    "a 95% paired bootstrap over the test images, which says nothing of other seeds. A claim "
    "holds if every interval is above zero, does not hold if any is below zero, and is "
    "inconclusive otherwise. It is not run if a method or a human study that it needs is "
    "missing, or if it needs a temperature beyond those tried."
)
_RESAMPLES = 2000


@dataclass(frozen=True)
class Difference:
    label: str
    mean: float = np.nan  # NaN: not run
    low: float = -np.inf
    high: float = np.inf

    def __str__(self) -> str:
        if np.isnan(self.mean):
            return f"{self.label}: not run"
        interval = (
            f"{self.low:+.3g} to {self.high:+.3g}" if np.isfinite(self.low) else "no interval"
        )
        return f"{self.label}: {self.mean:+.3g} ({interval})"


Claim = tuple[str, list[Difference]]


def t_interval(label: str, values: ArrayLike) -> Difference:
    """The mean of independent values, such as one a seed."""
    sample = np.asarray(values, dtype=float)
    if not sample.size or np.isnan(sample).any():
        return Difference(label)
    if sample.size == 1:
        return Difference(label, sample.mean())
    half = stats.t.ppf(0.975, sample.size - 1) * stats.sem(sample)
    return Difference(label, sample.mean(), sample.mean() - half, sample.mean() + half)


def bootstrap(label: str, values: ArrayLike) -> Difference:
    sample, rng = np.asarray(values, dtype=float), (Key(0) / "bootstrap").rng()
    sample = sample[~np.isnan(sample)]
    means = [rng.choice(sample, len(sample)).mean() for _ in range(_RESAMPLES)]
    return Difference(label, sample.mean(), *np.quantile(means, [0.025, 0.975]))


def exceeds(results: Results, metric: str, higher: str, lower: str) -> Difference:
    """`metric` of the method `higher` less that of `lower`, on the test split."""
    label = f"{metric}, {higher} less {lower}"
    if not {higher, lower} <= set(results.methods) or metric not in results.test:
        return Difference(label)
    over_seeds = t_interval(label, results.test[metric][higher] - results.test[metric][lower])
    items = [
        results.runs[m, results.seeds[0]].get("items", {}).get(metric) for m in (higher, lower)
    ]
    if len(results.seeds) > 1 or np.isnan(over_seeds.mean) or not all(items):
        return over_seeds
    return bootstrap(label, np.array(items[0], float) - np.array(items[1], float))


def verdict(differences: Sequence[Difference]) -> Verdict:
    if any(difference.high < 0 for difference in differences):
        return "does not hold"
    if not differences or any(np.isnan(difference.mean) for difference in differences):
        return "not run"
    return "holds" if all(difference.low > 0 for difference in differences) else "inconclusive"


def descending(results: Results, metric: str, *methods: str) -> list[Difference]:
    return [exceeds(results, metric, higher, lower) for higher, lower in pairwise(methods)]


def per_seed(
    results: Results, label: str, methods: list[str], value: Callable[..., float]
) -> Difference:
    """`value` of the named methods' runs, at each seed."""
    if not set(methods) <= set(results.methods):
        return Difference(label)
    return t_interval(label, [value(*(results.runs[m, s] for m in methods)) for s in results.seeds])
