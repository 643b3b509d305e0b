"""Which state of a text adversary its model file keeps.

An adversary that trains for long learns its training sentences by heart. It then ranks new text
worse, and tells whoever has the file which sentences it was trained on.
"""

import copy
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from rankgan.core.randomness import Key
from rankgan.data.corpus import Corpus, Split
from rankgan.methods.base import Adversary
from rankgan.models.decoding.sampling import sample
from rankgan.models.generators.policy import Policy
from rankgan.models.held_out_auc import HeldOutAuc
from rankgan.models.rankers.text_ranker import TextRanker

Weights = dict[str, Tensor]
_KEY = Key(0) / "ranker choice"
# No setting decides these, since runs with other settings share an adversary's pretraining.
_SENTENCES, _HEAVY_SENTENCES, _REFERENCES = 512, 100, 256


class KeptRanker(NamedTuple):
    ranker: TextRanker
    held_out: HeldOutAuc


class _Trial(NamedTuple):
    """One ranker, against one state of the generator."""

    ranker: TextRanker
    leak: float  # by how much its membership AUC is over the limit
    losses: Tensor  # (held-out, generated): the logistic loss of ranking each pair
    auc: float

    @property
    def order(self) -> tuple[float, float]:
        return self.leak, float(self.losses.mean())


def is_due(steps: int) -> bool:
    """Whether to look after so many pretraining steps. Each look doubles them, so few are made."""
    return steps.bit_count() == 1


class RankerChoice:
    """The lowest held-out loss, among the rankers that give away no more than the generator.

    A loss falls whenever the generator gets worse, so no earlier figure is trusted: the best
    ranker so far and the present one are both tried on the present generator's samples.
    """

    def __init__(self, generator: Policy, adversary: Adversary, corpus: Corpus) -> None:
        self.generator, self.adversary = generator, adversary
        self.count = _HEAVY_SENTENCES if generator.is_heavy else _SENTENCES
        self.references = corpus.train.draw(_REFERENCES, _KEY / "references")
        self.trained = self._some(corpus.train)
        self.held_out = self._some(corpus.validation)
        self._rounds: int | None = None

    @torch.no_grad()
    def better(self, best: Weights, rounds: int) -> Weights:
        """The weights of the present ranker or the `best` so far, after so many `rounds`."""
        if not (trials := self._trials(best, rounds)):
            return {}
        return copy.deepcopy(min(trials, key=lambda trial: trial.order).ranker.state_dict())

    @torch.no_grad()
    def final(self, best: Weights, rounds: int) -> KeptRanker | None:
        """The last ranker, unless it leaks more than the best or is worse by a standard error."""
        if not (trials := self._trials(best, rounds)):
            return None
        last, earlier = trials[0], trials[-1]
        if last.leak == earlier.leak:
            kept = earlier if _clearly_positive(last.losses - earlier.losses) else last
        else:
            kept = min(trials, key=lambda trial: trial.leak)
        return KeptRanker(kept.ranker, HeldOutAuc(kept.auc, len(self.held_out)))

    def _trials(self, best: Weights, rounds: int) -> list[_Trial]:
        """The present ranker's comes first. There are none for one that no file keeps."""
        if (present := self.adversary.ranker(self.references)) is None:
            return []
        if rounds != self._rounds:
            self._meet_generator()
            self._rounds = rounds
        rankers = [present]
        if best:
            shared = {id(frozen): frozen for frozen in self.generator.buffers()}
            rankers.append(copy.deepcopy(present, shared))
            rankers[1].load_state_dict(best)
        return [self._try(ranker) for ranker in rankers]

    def _meet_generator(self) -> None:
        self._generated = sample(self.generator, self.count, _KEY / "samples")
        own = auc(self._likelihoods(self.trained), self._likelihoods(self.held_out))
        # Below chance's bound, a difference between the two would be luck.
        self._limit = max(own, HeldOutAuc(own, len(self.held_out)).needed)

    def _try(self, ranker: TextRanker) -> _Trial:
        trained, held_out, generated = (
            ranker(tokens).cpu().double()
            for tokens in (self.trained, self.held_out, self._generated)
        )
        margins = held_out.logit(1e-7)[:, None] - generated.logit(1e-7)
        leak = max(0.0, auc(trained, held_out) - self._limit)
        return _Trial(ranker, leak, F.softplus(-margins), auc(held_out, generated))

    def _likelihoods(self, tokens: Tensor) -> Tensor:
        """(N, T) -> (N,): the mean log-probability of a token."""
        generator = self.generator
        parts = tokens.split(generator.rows_at_once(self.count))
        totals = torch.cat([generator.log_probs(part).sum(1) for part in parts])
        return totals / generator.space.actions(tokens).sum(1)

    def _some(self, split: Split) -> Tensor:
        rows = (_KEY / "rows").rng().permutation(len(split))[: self.count]
        return split.batch(rows).tokens


def auc(higher: Tensor, lower: Tensor) -> float:
    """(A,), (B,): the share of all pairs that are in order, with a tie as a half."""
    return float(((higher[:, None] - lower).sign().mean() + 1) / 2)


def _clearly_positive(pairs: Tensor) -> bool:
    """(A, B): whether the mean is above its standard error, to which rows and columns both add."""
    variance = sum(means.var(correction=0) / len(means) for means in (pairs.mean(0), pairs.mean(1)))
    return bool(pairs.mean() > variance**0.5)
