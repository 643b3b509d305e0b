"""Which state of a ranker its model file keeps.

An adversary that trains for long learns its training sentences by heart. It then ranks new text
worse, and tells whoever has the file which sentences it was trained on.
"""

import copy
import hashlib
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from rankgan.core.randomness import Key
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch
from rankgan.methods.base import Adversary
from rankgan.models.decoding.sampling import sample
from rankgan.models.generators.policy import Policy
from rankgan.models.held_out_auc import HeldOutAuc
from rankgan.models.membership import Membership, share_won
from rankgan.models.rankers.text_ranker import TextRanker

Weights = dict[str, Tensor]
_KEY = Key(0) / "ranker choice"
_REFERENCES = 256
_FIRST_STOP = 16  # steps


class KeptRanker(NamedTuple):
    ranker: TextRanker
    held_out: HeldOutAuc


class _Trial(NamedTuple):
    """One ranker, against one state of the generator."""

    leak: float  # by how much its membership AUC is over the limit
    losses: Tensor  # the logistic loss of ranking each pair of `_leads`
    auc: float

    @property
    def order(self) -> tuple[float, float]:
        return self.leak, float(self.losses.mean())


class RankerChoice:
    """The lowest held-out loss, among the rankers that give away no more than the generator.

    A loss falls whenever the generator gets worse, so no earlier figure is trusted: the best
    ranker so far and the present one are both tried on the present generator's samples.
    """

    def __init__(self, generator: Policy, adversary: Adversary, corpus: Corpus) -> None:
        self.generator, self.adversary, self.corpus = generator, adversary, corpus
        self.references = corpus.train.draw(_REFERENCES, _KEY / "references")
        self._rounds: int | None = None
        self._tried: dict[bytes, _Trial] = {}  # on the present generator, by the weights' hash

    @torch.no_grad()
    def better(self, best: Weights, rounds: int) -> Weights:
        """The present ranker's weights after so many `rounds`, or else `best` itself."""
        if not (trials := self._trials(best, rounds)):
            return best
        present, *_ = trials
        if min(trials, key=lambda ranker: trials[ranker].order) is not present:
            return best
        return copy.deepcopy(present.state_dict())

    @torch.no_grad()
    def final(self, best: Weights, rounds: int) -> KeptRanker | None:
        """The last ranker, unless it leaks more than the best or is worse by a standard error."""
        if not (trials := self._trials(best, rounds)):
            return None
        last, earlier = next(iter(trials)), next(reversed(trials))
        if trials[last].leak == trials[earlier].leak:
            is_worse = _clearly_positive(trials[last].losses - trials[earlier].losses)
            kept = earlier if is_worse else last
        else:
            kept = min(trials, key=lambda ranker: trials[ranker].leak)
        return KeptRanker(kept, HeldOutAuc(trials[kept].auc, len(self._members.held_out)))

    def _trials(self, best: Weights, rounds: int) -> dict[TextRanker, _Trial]:
        """The present ranker comes first. There are none for an adversary that no file keeps."""
        if (present := self.adversary.ranker(self.references)) is None:
            return {}
        if rounds != self._rounds:
            self._meet_generator()
            self._rounds, self._tried = rounds, {}
        rankers = [present]
        if best:
            shared = {id(frozen): frozen for frozen in self.generator.buffers()}
            rankers.append(copy.deepcopy(present, shared))
            rankers[1].load_state_dict(best)
        for ranker in rankers:
            if (weights := _hash(ranker)) not in self._tried:
                self._tried[weights] = self._try(ranker)
        return {ranker: self._tried[_hash(ranker)] for ranker in rankers}

    def _meet_generator(self) -> None:
        self._members = Membership(self.generator, self.corpus, _KEY / "rows")
        condition = self._members.held_out.condition
        count = condition.rows or self._members.count
        tokens = sample(self.generator, count, _KEY / "samples", condition)
        self._generated = Batch(tokens, condition)

    def _try(self, ranker: TextRanker) -> _Trial:
        trained, held_out, generated = (
            ranker.log_odds(batch.tokens, batch.condition).cpu().double()
            for batch in (self._members.trained, self._members.held_out, self._generated)
        )
        leads = self._leads(held_out, generated)
        return _Trial(self._members.leak(trained, held_out), F.softplus(-leads), share_won(leads))

    def _leads(self, held_out: Tensor, generated: Tensor) -> Tensor:
        """(A, B) over every generated sentence, or (A, 1) over the one with the same condition."""
        rivals = generated[:, None] if self.corpus.is_conditioned else generated
        return held_out[:, None] - rivals


def is_due(steps: int, adversary: Adversary) -> bool:
    """Whether to look after so many pretraining steps. Each look doubles them, so few are made."""
    return steps.bit_count() == 1 and (steps >= _FIRST_STOP or not adversary.stops_early)


def _hash(ranker: TextRanker) -> bytes:
    hashed = hashlib.blake2b()
    for weight in (*ranker.parameters(), ranker.weight, ranker.bias):
        hashed.update(weight.numpy(force=True).tobytes())
    return hashed.digest()


def _clearly_positive(pairs: Tensor) -> bool:
    """(A, B): whether the mean is above its standard error, to which rows and columns both add."""
    variance = sum(means.var(correction=0) / len(means) for means in (pairs.mean(0), pairs.mean(1)))
    return bool(pairs.mean() > variance**0.5)
