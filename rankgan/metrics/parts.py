"""Each block's part in a score of text, which is what a report resamples when it has one seed.

Samples and references are dealt into blocks in turn, so that a run stores a few numbers a score
however many samples it drew. The mean of the parts is the score, and their spread gives its error.
"""

import numpy as np

from rankgan.metrics.ngrams import Floats, Integers

BLOCKS = 40
_LENGTH_BANDS, _SAMPLES_A_BAND = 8, 25
_LEAST_COVERED = 0.8


def block_parts(
    values: Floats, blocks: int, weights: Floats | None = None, without: Floats | None = None
) -> Floats:
    """`without` (N, blocks) is each value with a block of references left out: a jackknife."""
    shares = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
    mean = (shares * values).sum()
    own = np.bincount(np.arange(len(values)) % blocks, shares * (values - mean), blocks)
    parts: Floats = mean + blocks * own
    if without is not None:
        left = (shares[:, None] * without).sum(0)
        parts += (blocks - 1) * (left.mean() - left)
    return parts


def length_weights(lengths: Integers, human: Integers) -> Floats | None:
    """Weights that give the samples the human sentences' lengths. None if they lack too many."""
    count = int(np.clip(len(lengths) // _SAMPLES_A_BAND, 2, _LENGTH_BANDS))
    edges = np.unique(np.quantile(human, np.arange(count) / count, method="lower"))
    # A band each for what is shorter and longer than every human sentence, which weighs nothing.
    edges = np.append(edges, human.max() + 1)
    bands = np.digitize(lengths, edges)
    have, wanted = (
        np.bincount(b, minlength=len(edges) + 1) for b in (bands, np.digitize(human, edges))
    )
    if wanted[have > 0].sum() < _LEAST_COVERED * len(human):
        return None
    weights: Floats = wanted[bands] / have[bands]
    return weights
