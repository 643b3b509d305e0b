"""What is measured on validation data during training. It never sees the test split."""

from abc import ABC, abstractmethod
from functools import cached_property
from pkgutil import resolve_name

import numpy as np
import torch

from rankgan.core.randomness import Key
from rankgan.data.corpus import Corpus
from rankgan.methods.base import Adversary
from rankgan.metrics.monitored.cider import Cider
from rankgan.metrics.monitored.collapse import collapse_check
from rankgan.metrics.monitored.likelihood import heldout_nll, oracle_nll
from rankgan.metrics.monitored.ngrams import Numbering
from rankgan.metrics.monitored.text import References, variety
from rankgan.models.decoding.beam import beam_search
from rankgan.models.decoding.sampling import sample
from rankgan.models.generators.oracle import ORACLE_FILE, load_oracle
from rankgan.models.generators.policy import Policy
from rankgan.models.held_out_auc import HeldOutAuc

_KEY = Key(0) / "monitor"  # the same numbers at every point, so that curves show the model alone
_HEAVY_ITEMS = 200  # of the validation split, for a generator whose likelihood costs minutes


class Monitor(ABC):
    def __init__(self, generator: Policy, corpus: Corpus, samples: int) -> None:
        self.generator, self.corpus, self.samples = generator, corpus, samples

    @abstractmethod
    def quality(self) -> dict[str, float]: ...

    def __call__(self) -> dict[str, float]:
        held_out = self.corpus.validation.head(_HEAVY_ITEMS if self.generator.is_heavy else None)
        measured = {"heldout_nll": heldout_nll(self.generator, held_out)}
        return measured | self.quality() | collapse_check(self.generator, self.corpus)

    @torch.no_grad()
    def adversary(self, adversary: Adversary, batch_size: int) -> dict[str, float]:
        """How often a held-out human sentence outscores a generated one in the same context, and
        how far apart their scores are, in either direction.
        """
        adversary.eval()
        leads = []
        for index in range(-(-self.samples // batch_size)):
            key = _KEY / "auc" / index
            real = self.corpus.validation.draw(batch_size, key)
            condition = self.generator.with_noise(real.condition, key / "noise")
            fake = sample(self.generator, len(real), key / "fake", condition)
            # Text is ranked against training sentences, as it is for a reward.
            train = self.corpus.train
            context = real if train.is_conditioned else train.draw(batch_size, key)
            rows = torch.arange(len(real), device=fake.device)
            scores = adversary.bind_learned(context)(torch.stack([real.tokens, fake], 1), rows)
            leads.append(scores[:, 0] - scores[:, 1])
        lead = torch.cat(leads)
        wins = (lead.sign() + 1) / 2
        return {"adversary_auc": float(wins.mean()), "adversary_gap": float(lead.abs().mean())}


class OracleMonitor(Monitor):
    @cached_property
    def oracle(self) -> Policy:
        return load_oracle(self.corpus.folder / ORACLE_FILE, self.generator.device)

    def quality(self) -> dict[str, float]:
        return {"oracle_nll": oracle_nll(self.oracle, sample(self.generator, self.samples, _KEY))}


class TextMonitor(Monitor):
    @cached_property
    def references(self) -> References:
        return References(list(self.corpus.validation.sentences()))

    def quality(self) -> dict[str, float]:
        words = self.corpus.vocabulary.decode(sample(self.generator, self.samples, _KEY).tolist())
        scores = self.references.score(words) | variety(words)
        return {name: scores[name] or 0.0 for name in ("bleu_2", "bleu_4", "self_bleu_2")}


class CiderMonitor(Monitor):
    """Of the greedy sentence for each of the first items, against that item's own references."""

    def __init__(self, generator: Policy, corpus: Corpus, samples: int) -> None:
        super().__init__(generator, corpus, samples)
        self.numbering, split = Numbering(corpus.vocabulary), corpus.validation
        self.cider = Cider(self.numbering.references(split.sentences()), split.offsets)

    def quality(self) -> dict[str, float]:
        items = np.arange(min(self.samples, self.corpus.validation.items))
        condition, banned = self.corpus.validation.condition(items), self.corpus.vocabulary.unknown
        tokens = beam_search(self.generator, len(items), 1, condition, banned)
        return {"cider": float(self.cider(self.numbering(tokens), items).mean())}


def monitor_of(generator: Policy, corpus: Corpus, samples: int) -> Monitor:
    monitor: Monitor = resolve_name(corpus.kind.monitor)(generator, corpus, samples)
    return monitor


def held_out_auc(auc: float, samples: int, corpus: Corpus) -> HeldOutAuc:
    """A curve's AUC. Its `samples` repeat the sentences of a smaller validation split."""
    return HeldOutAuc(auc, min(samples, len(corpus.validation)))
