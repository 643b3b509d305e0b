"""Each block's part in a score of text, which is what a report resamples when it has one seed.

Samples and references are dealt into blocks in turn, so that a run stores a few numbers a score
however many samples it drew. The mean of the parts is the score, and their variance its error.
"""

import numpy as np

from rankgan.data.corpus import Corpus
from rankgan.metrics.monitored.bleu import BlockBleu, self_bleu
from rankgan.metrics.monitored.language_model import Reading
from rankgan.metrics.monitored.ngrams import Floats, Integers, Sentences, Words

BLOCKS = 40
_LENGTH_BANDS, _SAMPLES_A_BAND = 8, 25
_LEAST_COVERED = 0.8
Parts = dict[str, list[float]]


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


class TextParts:
    def __init__(self, corpus: Corpus, blocks: int, diversity_samples: int, pooled: int) -> None:
        """At equal lengths, Self-BLEU is over as many words as `pooled` human sentences have."""
        self.blocks, self.diversity_samples = blocks, diversity_samples
        self.lexicon: dict[str, int] = {}
        self.bleu: dict[str, BlockBleu] = {}
        self.lengths: dict[str, Integers] = {}
        # An oracle's samples have one length, and BLEU says nothing of them.
        for name, split in corpus.held_out.items() if corpus.space.has_end else ():
            references = Sentences.from_words(split.sentences(), self.lexicon)
            self.bleu[name] = BlockBleu(references, blocks)
            # As far as the length limit lets a model write them.
            kept = corpus.vocabulary.decode(split.tokens.tolist())
            self.lengths[name] = np.array([len(words) for words in kept])
        self.pooled_words = pooled * self.lengths["validation"].mean() if self.lengths else 0

    def __call__(
        self,
        words: Words,
        each: dict[str, Floats],
        orders: dict[str, int],
        read: Reading | None = None,
    ) -> dict[str, Parts]:
        """For each split in `orders`. `each` has more scores, one value a sample."""
        if not orders or self.blocks < 2:
            return {name: {} for name in orders}
        samples = Sentences.from_words(words, self.lexicon)
        varied = Sentences.from_words(words[: self.diversity_samples], self.lexicon)
        sameness, found = self_bleu(varied)[:, 1], {}
        # Longer samples give each other more phrases to match, which no weight would undo.
        count = max(2, 1 + int(samples.lengths.cumsum().searchsorted(self.pooled_words)))
        pool = Sentences.from_words(words[:count], self.lexicon)
        pooled = self_bleu(pool)[:, 1]
        for name, highest in orders.items():
            parts = {metric: block_parts(values, self.blocks) for metric, values in each.items()}
            parts["self_bleu_2"] = block_parts(sameness, self.blocks)
            if read and read.nll is not None:
                tokens = read.tokens.astype(float)
                parts["lm_nll"] = block_parts(read.nats / tokens.clip(1), self.blocks, tokens)
            if name in self.bleu:
                bleu = self.bleu[name](samples, highest)
                for n in range(2, highest + 1):
                    parts[f"bleu_{n}"] = self._bleu(bleu[..., n - 1])
                many, few = (length_weights(s.lengths, self.lengths[name]) for s in (samples, pool))
                if many is not None and few is not None:
                    parts["bleu_2_matched"] = self._bleu(bleu[..., 1], many)
                    parts["self_bleu_2_matched"] = block_parts(pooled, self.blocks, few)
            found[name] = {metric: values.round(6).tolist() for metric, values in parts.items()}
        return found

    def _bleu(self, scores: Floats, weights: Floats | None = None) -> Floats:
        return block_parts(scores[:, 0], self.blocks, weights, scores[:, 1:])
