"""Differences between methods, each with its standard error: over seeds, or over test items."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from rankgan.core.randomness import Key
from rankgan.report.statistics.results import Results

Floats = NDArray[np.float64]
LEVEL = 0.05
_RESAMPLES = 1000
_LEAST_ITEMS = 10  # fewer can all agree by luck, and a bootstrap then sees no error at all


@dataclass(frozen=True)
class Difference:
    label: str
    mean: float = np.nan  # NaN: not run
    error: float = np.inf  # the standard error; infinite where nothing measures it
    freedom: int = 1

    @property
    def margin(self) -> float:
        return float(stats.t.ppf(1 - LEVEL / 2, self.freedom) * self.error)

    @property
    def low(self) -> float:
        return self.mean - self.margin

    @property
    def high(self) -> float:
        return self.mean + self.margin

    @property
    def p(self) -> float:
        """Two-sided, against no difference."""
        if not self.error:
            return float(not self.mean)
        return float(2 * stats.t.sf(abs(self.mean) / self.error, self.freedom))

    def __str__(self) -> str:
        if np.isnan(self.mean):
            return f"{self.label}: not run"
        interval = (
            f"{self.low:+.3g} to {self.high:+.3g}" if np.isfinite(self.low) else "no interval"
        )
        return f"{self.label}: {self.mean:+.3g} ({interval})"


def t_interval(label: str, values: ArrayLike) -> Difference:
    """The mean of independent values, such as one a seed."""
    sample = np.asarray(values, dtype=float)
    if not sample.size or not np.isfinite(sample).all():
        return Difference(label)
    if sample.size == 1:
        return Difference(label, sample.mean())
    error = sample.std(ddof=1) / np.sqrt(sample.size)
    return Difference(label, sample.mean(), error, sample.size - 1)


@cache
def _draws(count: int) -> Floats:
    drawn = (Key(0) / "bootstrap").rng().multinomial(count, [1 / count] * count, _RESAMPLES)
    weights: Floats = np.vstack([np.ones(count), drawn]) / count
    return weights


def resampled(items: ArrayLike) -> Floats:
    """The mean, then each resample's. Equally many items get the same draws, which pairs them."""
    sample = np.asarray(items, dtype=float)
    means: Floats = (_draws(len(sample)) * sample).sum(1)
    return means


def from_resamples(label: str, values: Floats, items: int) -> Difference:
    """`values` is a statistic of `resampled` scores."""
    if items < _LEAST_ITEMS or not np.isfinite(values).all():
        return t_interval(label, values[0])
    error = values[1:].std(ddof=1) * np.sqrt(items / (items - 1))
    return Difference(label, values[0], error, items - 1)


def estimate(label: str, by_seed: ArrayLike, by_item: ArrayLike = ()) -> Difference:
    """Over the seeds; or if there is one, over the test items."""
    over_seeds, items = t_interval(label, by_seed), np.asarray(by_item, dtype=float)
    items = items[~np.isnan(items)]
    if np.size(by_seed) > 1 or np.isnan(over_seeds.mean) or not items.size:
        return over_seeds
    return from_resamples(label, resampled(items), len(items))


def exceeds(results: Results, metric: str, higher: str, lower: str) -> Difference:
    """`metric` of the method `higher` less that of `lower`, on the test split."""
    label = f"{results.metric(metric).label}, {results.name(higher)} less {results.name(lower)}"
    if not {higher, lower} <= set(results.methods) or metric not in results.test:
        return Difference(label)
    a, b = (results.items(m, metric) for m in (higher, lower))
    by_seed = results.test[metric][higher] - results.test[metric][lower]
    return estimate(label, by_seed, a - b if len(a) == len(b) else ())
