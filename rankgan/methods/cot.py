"""Cooperative training (Lu et al., 2019): the generator moves toward a model of the mixture.

There is no reward. The paper starts both networks from random weights, while our generator is
pretrained. The model file keeps no mediator, so `rank` and `--candidates` refuse it.
"""

from functools import partial
from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor

from rankgan.core.devices import cpu_path
from rankgan.core.parallel import sharded
from rankgan.core.settings import Dropout, Settings
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch, Space
from rankgan.methods.base import Adversary, LossInputs, each
from rankgan.methods.places import are_actions, padded_places
from rankgan.models.decoding.rollouts import Scorer
from rankgan.models.generators.lstm import LSTMPolicy
from rankgan.models.generators.policy import GeneratorSettings

KINDS = ("oracle", "text")
LOOP = {"adversary_steps": 1, "adversary_lr": 0.01}


class MethodSettings(Settings):
    hidden: PositiveInt = 64
    dropout: Dropout = 0.25


class CoT(Adversary):
    """The mediator M, an LSTM, learns (P + G) / 2."""

    policy_gradient = False

    def __init__(self, settings: MethodSettings, space: Space) -> None:
        super().__init__()
        self.space, self.dropout = space, settings.dropout
        sizes = GeneratorSettings(embedding=settings.hidden, hidden=settings.hidden)
        self.mediator = LSTMPolicy(sizes, space)

    def bind(self, real: Batch) -> Scorer:
        """log M - log G, which rises with P / G."""

        def ratio(tokens: Tensor) -> Tensor:
            generator = self.turn.generator
            return (self.mediator.log_probs(tokens) - generator.log_probs(tokens)).sum(1)

        return lambda candidates, _: each(ratio, candidates)

    def forward(self, real: Batch, fake: Batch) -> Tensor:
        """Minus the mediator's log-likelihood of both halves, for each token."""
        tokens = torch.cat([real.tokens, fake.tokens])
        dropout = self.dropout if self.training else 0.0
        log_p = sharded(partial(self.mediator, dropout=dropout), tokens)
        return -log_p.sum() / self.space.actions(tokens).sum()

    def generator_loss_inputs(self, fake: Batch) -> LossInputs:
        return {"places": padded_places(self.space, fake.tokens)}

    def generator_loss(self, real: Batch, fake: Batch, values: Tensor, **inputs: Any) -> Tensor:
        """The sum of KL(pi_G || pi_M) over a generated sentence's prefixes."""
        log_g = self.turn.generator.log_distributions(fake, inputs["places"])  # (tokens, V)
        with torch.no_grad():
            log_m = self.mediator.log_distributions(fake, inputs["places"])
        terms = log_g.exp() * (log_g - log_m)
        if not cpu_path(terms):
            terms = terms.where(are_actions(self.space, fake.tokens, inputs["places"]), 0)
        return terms.sum() / len(fake)


def build(settings: MethodSettings, corpus: Corpus) -> CoT:
    return CoT(settings, corpus.space)
