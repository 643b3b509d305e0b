"""Whether a network's scores tell whoever has it which sentences it was trained on."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from rankgan.core.randomness import Key
from rankgan.data.corpus import Corpus, Split
from rankgan.data.sequences import Batch
from rankgan.models.generators.policy import Policy
from rankgan.models.held_out_auc import HeldOutAuc

# No setting decides these, since runs with other settings share an adversary's pretraining.
_SENTENCES, _HEAVY_SENTENCES = 512, 100


class Membership:
    """Some training sentences and some held-out ones, against one state of the generator."""

    def __init__(self, generator: Policy, corpus: Corpus, key: Key) -> None:
        self.generator = generator
        self.count = _HEAVY_SENTENCES if generator.is_heavy else _SENTENCES
        self.trained, self.held_out = (
            self._some(split, key) for split in (corpus.train, corpus.validation)
        )

    def leak(self, trained: Tensor, held_out: Tensor) -> float:
        """From the scores of both: by how much their AUC is over the generator's own, or 0."""
        own = share_won(trained[:, None] - held_out)
        # Below chance's bound, a difference between the two would be luck.
        if own <= (needed := HeldOutAuc(own, len(held_out)).needed):
            return 0.0
        return max(0.0, own - max(needed, self._generators_auc))

    @cached_property
    def _generators_auc(self) -> float:
        trained, held_out = map(self._likelihoods, (self.trained, self.held_out))
        return share_won(trained[:, None] - held_out)

    def _likelihoods(self, batch: Batch) -> Tensor:
        """(N,): the mean log-probability of a token."""
        generator, rows = self.generator, torch.arange(len(batch), device=self.generator.device)
        parts = (batch[part] for part in rows.split(generator.rows_at_once(self.count)))
        totals = torch.cat([generator.log_probs(p.tokens, p.condition).sum(1) for p in parts])
        return totals / generator.space.actions(batch.tokens).sum(1)

    def _some(self, split: Split, key: Key) -> Batch:
        rows = key.rng().permutation(len(split))[: self.count]
        return split.batch(np.sort(rows) if split.is_conditioned else rows)


def share_won(leads: Tensor) -> float:
    """The AUC of these pairs: the share of them that are in order, with a tie as a half."""
    return float((leads.sign().mean() + 1) / 2)
