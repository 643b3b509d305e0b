"""What is measured on validation data during training. It never sees the test split."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rankgan.core.parallel import rank
from rankgan.core.randomness import Key
from rankgan.data.condition import Condition
from rankgan.data.corpus import Corpus, Rows
from rankgan.data.sequences import Batch
from rankgan.methods.base import Adversary
from rankgan.metrics.monitored.cider import Cider
from rankgan.metrics.monitored.collapse import collapse_check
from rankgan.metrics.monitored.likelihood import heldout_nll, oracle_nll
from rankgan.metrics.monitored.ngrams import Numbering
from rankgan.metrics.monitored.objective import Objective
from rankgan.metrics.monitored.text import References, mean_length, variety
from rankgan.models.decoding.beam import beam_search
from rankgan.models.decoding.sampling import Sampler, draw_uniforms, sample
from rankgan.models.generators.oracle import ORACLE_FILE, load_oracle
from rankgan.models.generators.policy import Policy
from rankgan.models.held_out_auc import HeldOutAuc

_KEY = Key(0) / "monitor"  # the same numbers at every point, so that curves show the model alone
_HEAVY_ITEMS = 200  # of the validation split, for a generator whose likelihood costs minutes


class Written(NamedTuple):
    tokens: Tensor  # (N, T)
    items: Rows | None  # of the validation split, that each was written for


class Monitor(ABC):
    def __init__(
        self, generator: Policy, corpus: Corpus, samples: int, objective: Objective | None
    ) -> None:
        """An objective that is a lead over cooled MLE takes the present generator as MLE."""
        self.generator, self.corpus, self.samples = generator, corpus, samples
        self.objective = objective
        if objective and not rank():
            objective.calibrate(lambda t: self._texts(self.write(t)), corpus.validation)

    def write(self, temperature: float = 1.0) -> Written:
        return Written(sample(self.generator, self.samples, _KEY, temperature=temperature), None)

    @abstractmethod
    def quality(self, written: Written) -> dict[str, float]: ...

    def __call__(self) -> dict[str, float]:
        validation, written = self.corpus.validation, self.write()
        held_out = validation.head(_HEAVY_ITEMS if self.generator.is_heavy else None)
        measured = {"heldout_nll": heldout_nll(self.generator, held_out)} | self.quality(written)
        if self.objective and self.objective.name not in measured:
            score = self.objective(self._texts(written), written.items, validation)
            measured |= {} if math.isnan(score) else {self.objective.name: score}
        return measured | collapse_check(self.generator, self.corpus)

    def _texts(self, written: Written) -> list[str]:
        return self.corpus.vocabulary.texts(written.tokens.tolist())

    @torch.no_grad()
    def adversary(self, adversary: Adversary, batch_size: int) -> dict[str, float]:
        """How often a held-out human sentence outscores a generated one in the same context, and
        how far apart their scores are, in either direction.
        """
        adversary.eval()
        keys = [_KEY / "auc" / index for index in range(-(-self.samples // batch_size))]
        train, leads = self.corpus.train, []
        reals = [self.corpus.validation.draw(batch_size, key) for key in keys]
        for key, real, fake in zip(keys, reals, self._rivals(reals, keys), strict=True):
            # Text is ranked against training sentences, as it is for a reward.
            context = real if train.is_conditioned else train.draw(batch_size, key)
            rows = torch.arange(len(real), device=fake.device)
            scores = adversary.bind_learned(context)(torch.stack([real.tokens, fake], 1), rows)
            leads.append(scores[:, 0] - scores[:, 1])
        lead = torch.cat(leads)
        wins = (lead.sign() + 1) / 2
        return {"adversary_auc": float(wins.mean()), "adversary_gap": float(lead.abs().mean())}

    def _rivals(self, reals: list[Batch], keys: list[Key]) -> Tensor:
        """(batches, B, T), in one pass, since a few rows take nearly as long as many."""
        generator, pairs = self.generator, list(zip(reals, keys, strict=True))
        conditions = [generator.with_noise(real.condition, key / "noise") for real, key in pairs]
        uniforms = [draw_uniforms(key / "fake", len(real), generator) for real, key in pairs]
        tokens = Sampler(generator).sentences(torch.cat(uniforms), Condition.joined(conditions))
        return tokens.view(len(reals), len(reals[0]), -1)


class OracleMonitor(Monitor):
    @cached_property
    def oracle(self) -> Policy:
        return load_oracle(self.corpus.folder / ORACLE_FILE, self.generator.device)

    def quality(self, written: Written) -> dict[str, float]:
        return {"oracle_nll": oracle_nll(self.oracle, written.tokens)}


class TextMonitor(Monitor):
    @cached_property
    def references(self) -> References:
        return References(list(self.corpus.validation.sentences()))

    def quality(self, written: Written) -> dict[str, float]:
        words = self.corpus.vocabulary.decode(written.tokens.tolist())
        scores = self.references.score(words) | variety(words)
        return {name: scores[name] or 0.0 for name in ("bleu_2", "bleu_4", "self_bleu_2")}


class ReferenceMonitor(Monitor):
    """Of the greedy sentence for each of the first items, or of samples for each label."""

    def write(self, temperature: float = 1.0) -> Written:
        items = validation_items(self.corpus, self.samples)
        condition, banned = self.corpus.validation.condition(items), self.corpus.vocabulary.unknown
        if self.corpus.labels:
            return Written(sample(self.generator, len(items), _KEY, condition, temperature), items)
        return Written(beam_search(self.generator, len(items), 1, condition, banned), items)

    def quality(self, written: Written) -> dict[str, float]:
        """No CIDEr, by which pretraining would pick its epoch: few responses make that noise."""
        words = self.corpus.vocabulary.decode(written.tokens.tolist())
        return {"distinct_3": variety(words)["distinct_3"] or 0.0, "length": mean_length(words)}


class CiderMonitor(ReferenceMonitor):
    @cached_property
    def numbering(self) -> Numbering:
        return Numbering(self.corpus.vocabulary)

    @cached_property
    def cider(self) -> Cider:
        split = self.corpus.validation
        return Cider(self.numbering.references(split.sentences()), split.offsets)

    def quality(self, written: Written) -> dict[str, float]:
        items = np.arange(len(written.tokens))
        cider = float(self.cider(self.numbering(written.tokens), items).mean())
        words = self.corpus.vocabulary.decode(written.tokens.tolist())
        return {"cider": cider, "length": mean_length(words)}


def validation_items(corpus: Corpus, count: int) -> Rows:
    """The first `count`, or all if they are fewer. Labels take turns, and each has at least one."""
    if corpus.labels:
        return np.sort(np.arange(max(count, len(corpus.labels))) % len(corpus.labels))
    return np.arange(min(count, corpus.validation.items))


def monitor_of(
    generator: Policy, corpus: Corpus, samples: int, objective: Objective | None = None
) -> Monitor:
    monitor: Monitor = resolve_name(corpus.kind.monitor)(generator, corpus, samples, objective)
    return monitor


def held_out_auc(auc: float, samples: int, corpus: Corpus) -> HeldOutAuc:
    """A curve's AUC. Its `samples` repeat the sentences of a smaller validation split."""
    return HeldOutAuc(auc, min(samples, len(corpus.validation)))
