"""Sentence BLEU against a whole reference set, and Self-BLEU (Papineni et al., 2002)."""

from typing import Literal

import numpy as np

from rankgan.metrics.monitored.ngrams import (
    Counts,
    Floats,
    Integers,
    Sentences,
    changes,
    find,
    look_up,
)

# `method1` is NLTK's smoothing method 1. `nltk324` is NLTK 3.2.4's default, which leaves out
# the orders that have no match and so scores far higher.
Convention = Literal["method1", "nltk324"]
MAX_ORDER = 4


class Bleu:
    """Indexes the references once."""

    def __init__(self, references: Sentences, max_order: int = MAX_ORDER) -> None:
        self.lengths = np.unique(references.lengths)
        self.tables = []
        for order in range(1, max_order + 1):
            keys, _, counts = references.ngrams(order)
            first = np.flatnonzero(changes(keys))
            self.tables.append((keys[first], np.maximum.reduceat(counts, first)))

    def __call__(self, samples: Sentences, convention: Convention = "method1") -> Floats:
        """(N, max_order): column n - 1 is each sample's BLEU-n."""
        matches = []
        for order, table in enumerate(self.tables, 1):
            grams = samples.ngrams(order)
            matches.append(_matches(grams, look_up(*table, grams.keys, 0), len(samples)))
        closest = _closest(self.lengths, samples.lengths)
        return _combine(np.stack(matches, 1), samples.lengths, closest, convention)


class BlockBleu:
    """BLEU with each block of references left out in turn. Reference i is in block i % blocks."""

    def __init__(self, references: Sentences, blocks: int) -> None:
        self.lengths, self.blocks = np.unique(references.lengths), blocks
        self.tables = []
        for order in range(1, MAX_ORDER + 1):
            keys, rows, counts = references.ngrams(order)
            begins, block = changes(keys), rows % blocks
            first, gram = np.flatnonzero(begins), np.cumsum(begins) - 1
            most = np.maximum.reduceat(counts, first)
            holder = np.maximum.reduceat(block * (counts == most[gram]), first)
            elsewhere = np.maximum.reduceat(counts * (block != holder[gram]), first)
            self.tables.append((keys[first], most, holder, elsewhere))

    def __call__(self, samples: Sentences, max_order: int) -> Floats:
        """(N, 1 + blocks, max_order): with every reference, then without each block.

        The brevity penalty stays that of every reference.
        """
        count, width, matches = len(samples), 1 + self.blocks, []
        for order, (table, most, holder, elsewhere) in enumerate(self.tables[:max_order], 1):
            keys, rows, counts = samples.ngrams(order)
            places, known = find(table, keys)
            places, rows, counts = places[known], rows[known], counts[known]
            kept = np.minimum(counts, most[places])
            lost = kept - np.minimum(counts, elsewhere[places])
            losses = np.bincount(rows * width + 1 + holder[places], lost, count * width)
            matches.append(np.bincount(rows, kept, count).repeat(width) - losses)
        closest = _closest(self.lengths, samples.lengths).repeat(width)
        scores = _combine(np.stack(matches, 1), samples.lengths.repeat(width), closest, "method1")
        return scores.reshape(count, width, max_order)


def self_bleu(samples: Sentences) -> Floats:
    """(N, 4): each of at least two samples against all the others."""
    matches = []
    for order in range(1, MAX_ORDER + 1):
        grams = samples.ngrams(order)
        begins = changes(grams.keys)
        first, gram = np.flatnonzero(begins), np.cumsum(begins) - 1
        most = np.maximum.reduceat(grams.counts, first)[gram]
        holders = np.add.reduceat(grams.counts == most, first, dtype=np.int64)[gram]
        second = np.maximum.reduceat(grams.counts * (grams.counts < most), first)[gram]
        # The sentence that alone holds an n-gram's highest count is clipped by the next highest.
        ceiling = np.where((grams.counts == most) & (holders == 1), second, most)
        matches.append(_matches(grams, ceiling, len(samples)))
    own, inverse, counts = np.unique(samples.lengths, return_inverse=True, return_counts=True)
    distance = np.abs(own - own[:, None]) + np.diag(np.where(counts == 1, np.inf, 0))
    return _combine(
        np.stack(matches, 1), samples.lengths, own[distance.argmin(1)][inverse], "method1"
    )


def _closest(known: Integers, lengths: Integers) -> Integers:
    own, inverse = np.unique(lengths, return_inverse=True)
    closest: Integers = known[np.abs(known - own[:, None]).argmin(1)]  # ties: shorter
    return closest[inverse]


def _matches(grams: Counts, ceiling: Floats, count: int) -> Floats:
    return np.bincount(grams.rows, np.minimum(grams.counts, ceiling), count).astype(np.float64)


def _combine(
    matches: Floats, lengths: Integers, closest: Integers, convention: Convention
) -> Floats:
    orders = np.arange(1, matches.shape[1] + 1)
    totals = np.maximum(1, lengths[:, None] - orders + 1)
    unmatched = 0.1 / totals if convention == "method1" else 1.0
    log_precision = np.log(np.where(matches > 0, matches / totals, unmatched))
    brevity = np.minimum(0, 1 - closest / np.maximum(1, lengths))[:, None]
    return np.where(matches[:, :1] > 0, np.exp(brevity + log_precision.cumsum(1) / orders), 0.0)
