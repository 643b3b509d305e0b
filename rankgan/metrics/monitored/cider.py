"""CIDEr-D (Vedantam et al., 2015) as pycocoevalcap computes it, on references indexed once."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rankgan.metrics.monitored.ngrams import (
    Floats,
    Integers,
    Keys,
    Sentences,
    Words,
    changes,
    find,
    look_up,
    mix,
)

_ORDERS = 4
_SIGMA = 6.0


class Cider:
    """Image i has the references offsets[i] to offsets[i + 1]. They also give the IDF."""

    def __init__(self, references: Sentences, offsets: Integers) -> None:
        self.offsets = offsets
        self.counts = np.diff(offsets)
        self.lengths = _length(references)
        self.log_images = np.log(len(self.counts))
        image_of = np.repeat(np.arange(len(self.counts)), self.counts)
        self.idf, self.norms = [], []
        self.index: list[tuple[NDArray[Any], ...]] = []
        for order in range(1, _ORDERS + 1):
            keys, rows, counts = references.ngrams(order)
            begins = changes(keys)
            gram = np.cumsum(begins) - 1
            idf = self.log_images - np.log(np.bincount(gram, begins | changes(image_of[rows])))
            self.idf.append((keys[begins], idf))
            self.norms.append(_norms(rows, counts * idf[gram], len(references)))
            # Sorted by (image, n-gram), so that a candidate meets its own references only.
            joint = mix(keys, image_of[rows])
            by_key = np.argsort(joint, kind="stable")
            first = np.flatnonzero(changes(joint[by_key]))
            entries = (np.append(first, len(joint)), rows[by_key], counts[by_key])
            self.index.append((joint[by_key[first]], *(a.astype(np.int32) for a in entries)))

    @classmethod
    def from_words(cls, references: Sequence[Words], lexicon: dict[str, int]) -> Self:
        """From each image's references. Number the candidates by the same `lexicon`."""
        human = Sentences.from_words((words for group in references for words in group), lexicon)
        return cls(human, np.cumsum([0, *map(len, references)]))

    def weights(self, order: int, keys: Keys) -> Floats:
        """Each n-gram's IDF. One that no reference has counts as if one image had it."""
        return look_up(*self.idf[order - 1], keys, self.log_images)

    def __call__(self, candidates: Sentences, images: Integers) -> Floats:
        """(N,): the score of candidate n as a caption of image `images[n]`."""
        total = np.zeros(len(candidates))
        lengths = _length(candidates)
        for order, (table, bounds, reference_rows, reference_counts) in enumerate(self.index, 1):
            keys, rows, counts = candidates.ngrams(order)
            idf = self.weights(order, keys)
            norms = _norms(rows, counts * idf, len(candidates))
            place, known = find(table, mix(keys, images[rows]))
            first = bounds[place]
            found = bounds[place + known] - first
            # One pair for each n-gram of a candidate and each reference that holds it.
            mine = np.repeat(np.arange(len(keys)), found)
            theirs = np.arange(len(mine)) + (first - (np.cumsum(found) - found))[mine]
            row, reference, held = rows[mine], reference_rows[theirs], reference_counts[theirs]
            overlap = np.minimum(counts[mine], held) * held * idf[mine] ** 2
            penalty = np.exp(-((lengths[row] - self.lengths[reference]) ** 2) / (2 * _SIGMA**2))
            scale = norms[row] * self.norms[order - 1][reference]
            total += np.bincount(row, overlap * penalty / scale, len(candidates))
        scores: Floats = 10 * total / (_ORDERS * self.counts[images])
        return scores


def _length(sentences: Sentences) -> Integers:
    """pycocoevalcap counts bigrams where the paper counts words."""
    return np.maximum(0, sentences.lengths - 1)


def _norms(rows: Integers, weights: Floats, count: int) -> Floats:
    norms = np.sqrt(np.bincount(rows, weights**2, count))
    return np.where(norms > 0, norms, 1.0)
