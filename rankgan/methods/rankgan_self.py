"""RankGAN with a copy of the generator as its ranker, and CAL's mismatched sentences.

It departs from both papers: a ranker that starts from nothing knows less than the generator. The
score is a linear head's and no cosine, and a sentence is compared with those of its own condition.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor, nn

from rankgan.core.parallel import sharded
from rankgan.core.settings import Settings
from rankgan.data.condition import Condition
from rankgan.data.corpus import Corpus, Split
from rankgan.data.sequences import Batch
from rankgan.methods.base import Adversary, LossInputs
from rankgan.models.decoding.rollouts import Scorer
from rankgan.models.generators.policy import Policy
from rankgan.models.rankers.look_alikes import LookAlikes
from rankgan.models.rankers.own_network import OwnNetwork
from rankgan.models.rankers.text_ranker import TextRanker

KINDS = ("text", "responses", "captions")
LOOP = {
    "draws": 8,
    "rollouts": 0,
    "baseline": "group",
    "keep": "best",
    "kl_weight": 0.05,
    "lr": 1e-4,
    "clip": 1.0,
    "adversary_pretrain_samples": None,
    "adversary_steps": 1,
    "adversary_lr": 5e-4,
}
_LEVEL_FROM = 8  # sentences


class MethodSettings(Settings):
    generated: PositiveInt = Field(2, description="sentences that each human one must beat")
    mismatched: NonNegativeInt = Field(3, description="and human ones of other prompts or images")
    look_alikes: PositiveInt = Field(8, description="those are drawn from so many of the nearest")


class SelfRanker(Adversary):
    stops_early = True

    def __init__(self, settings: MethodSettings, train: Split) -> None:
        super().__init__()
        self.settings, self.split, self.draws = settings, train, settings.generated
        self.network = OwnNetwork()

    def on_start(self, generator: Policy) -> None:
        self.network.attach(generator)
        self.head = nn.Parameter(torch.zeros(1, self.network.size))

    def floats_per_candidate(self) -> int:
        return self.network.floats_per_sentence()

    def bind(self, real: Batch) -> Scorer:
        def score(candidates: Tensor, rows: Tensor) -> Tensor:
            condition = real.condition[rows.repeat_interleave(candidates.shape[1])]
            return self._scores(candidates.flatten(0, 1), condition).view(candidates.shape[:2])

        return score

    def loss_inputs(self, real: Batch, fake: Batch) -> LossInputs:
        """One batch of all the sets, in which row b has the condition of real row b mod B."""
        tokens = torch.cat([real.tokens, fake.tokens, *self._mismatched(real)])
        rows = torch.arange(len(tokens), device=tokens.device) % len(real)
        condition = replace(real.condition[rows], noise=None)
        return {"sets": Batch(tokens, self.network.laid_out(Batch(tokens, condition)))}

    def forward(self, real: Batch, fake: Batch, sets: Batch | None = None) -> Tensor:
        """-log sigmoid(human - other), which is Eq. 3 of both papers for a set of two.

        It is the mean over the generated sentences, plus the mean over the mismatched ones.
        """
        sets = sets or self.loss_inputs(real, fake)["sets"]
        scores = sharded(self._scores, sets.tokens, sets.condition).view(-1, len(real))
        losses, generated = -F.logsigmoid(scores[:1] - scores[1:]), len(fake) // len(real)
        mismatched = losses[generated:].mean() if len(losses) > generated else 0
        return losses[:generated].mean() + mismatched

    def loss_settings(self) -> Any:
        return self.settings.model_dump()

    def ranker(self, real: Batch) -> TextRanker:
        """The loss leaves the scores' level free, so a usual human sentence is put at 0.5."""
        level = self._scores(real.tokens[:_LEVEL_FROM], real.condition[:_LEVEL_FROM]).mean()
        return TextRanker(self.network, self.head, -level[None], cosine=False)

    def _scores(self, tokens: Tensor, condition: Condition) -> Tensor:
        """(N, T) -> (N,). In float32, since only their small differences count."""
        return (self.network.forward(tokens, condition).float() * self.head).sum(1)

    def _mismatched(self, real: Batch) -> list[Tensor]:
        """Each (B, T): a human sentence of one of each row's look-alikes."""
        if real.condition.is_empty or not self.settings.mismatched or self.split.items < 2:
            return []
        rng = (self.turn.key / "mismatched").rng()
        nearest = self._look_alikes.of(real.condition, self.settings.look_alikes)
        items = rng.permuted(nearest, axis=1)[:, : self.settings.mismatched]
        tokens = self.split.tokens[self.split.sentence_of(items.T, rng)]
        return list(torch.from_numpy(tokens).long().to(self.split.device))

    @cached_property
    def _look_alikes(self) -> LookAlikes:
        return LookAlikes(self.split)


def build(settings: MethodSettings, corpus: Corpus) -> SelfRanker:
    return SelfRanker(settings, corpus.train)
