"""RelGAN (Nie et al., 2019): the discriminator's gradient, through a Gumbel-softmax.

We draw the sentence first and then the noise that picks it, which has the same distribution and
takes one pass. Any generator works. Our `relational` one reads whole words, and its memory has one
slot that starts at zero. The model file keeps no discriminator.
"""

from typing import Any, cast

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from rankgan.core.devices import to_device
from rankgan.core.settings import Dropout, Settings
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch, Space
from rankgan.methods.base import Adversary, LossInputs, each
from rankgan.methods.places import are_actions, padded_places
from rankgan.models.decoding.rollouts import Scorer

KINDS = ("oracle", "text")
LOOP = {"lr": 1e-4, "adversary_pretrain_steps": 0}
_WIDTHS, _LAST_LAYER = (2, 3, 4, 5), 100


class MethodSettings(Settings):
    beta_max: float = Field(100.0, ge=1, description="the last inverse temperature")
    representations: PositiveInt = 64
    filters: PositiveInt = Field(300, description="of each width from 2 to 5")
    dropout: Dropout = 0.25


class RelGAN(Adversary):
    """A sentence is embedded S times, in one dimension each. One CNN scores every embedding."""

    policy_gradient, has_schedule = False, True

    def __init__(self, settings: MethodSettings, space: Space) -> None:
        super().__init__()
        self.settings, self.space, size = settings, space, len(_WIDTHS) * settings.filters
        self.embedding = nn.Embedding(space.size, settings.representations)
        nn.init.uniform_(self.embedding.weight, -1, 1)
        self.convolutions = nn.ModuleList(nn.Conv1d(1, settings.filters, w) for w in _WIDTHS)
        self.highway = nn.Linear(size, 2 * size)
        self.head = nn.Sequential(
            nn.Dropout(settings.dropout), nn.Linear(size, _LAST_LAYER), nn.Linear(_LAST_LAYER, 1)
        )

    def floats_per_candidate(self) -> int:
        return self.settings.representations * self.settings.filters * (16 + self.space.max_length)

    def bind(self, real: Batch) -> Scorer:
        return lambda candidates, _: each(self._logits, candidates).mean(2)

    def loss_inputs(self, real: Batch, fake: Batch) -> LossInputs:
        return self.generator_loss_inputs(fake)

    def generator_loss_inputs(self, fake: Batch) -> LossInputs:
        """The inverse temperature `beta` rises from 1 to `beta_max`, exponentially."""
        places, device = padded_places(self.space, fake.tokens), fake.tokens.device
        shape = len(places), self.space.size
        waits = (self.turn.key / "gumbel").rng().standard_exponential(shape, dtype=np.float32)
        beta = torch.tensor(self.settings.beta_max**self.turn.progress, device=device)
        return {"places": places, "waits": to_device(waits, device), "beta": beta}

    def forward(self, real: Batch, fake: Batch, **inputs: Any) -> Tensor:
        with torch.no_grad():
            words = self._relaxed(fake, **inputs)
        return -F.logsigmoid(self._margins(real, fake, words, inputs["places"])).mean()

    def generator_loss(self, real: Batch, fake: Batch, values: Tensor, **inputs: Any) -> Tensor:
        words = self._relaxed(fake, **inputs)
        return -F.logsigmoid(-self._margins(real, fake, words, inputs["places"])).mean()

    def _relaxed(self, fake: Batch, places: Tensor, waits: Tensor, beta: Tensor) -> Tensor:
        """(tokens, V)."""
        log_p = self.turn.generator.log_distributions(fake, places)
        noise = gumbels_given(log_p.detach(), fake.tokens.flatten()[places], waits)
        return F.softmax(beta * (log_p + noise), 1)

    def _margins(self, real: Batch, fake: Batch, words: Tensor, places: Tensor) -> Tensor:
        """(B, S): D(real) - D(fake), for the relativistic loss."""
        hard = self.embedding(fake.tokens)
        soft = (words @ self.embedding.weight).to(hard.dtype)
        soft = soft.where(are_actions(self.space, fake.tokens, places), hard.flatten(0, 1)[places])
        mixed = hard.flatten(0, 1).index_copy(0, places, soft).view_as(hard)
        return self._logits(real.tokens) - self._discriminate(mixed)

    def _logits(self, tokens: Tensor) -> Tensor:
        return self._discriminate(self.embedding(self.space.clean(tokens)))

    def _discriminate(self, embedded: Tensor) -> Tensor:
        """(N, T, S) -> (N, S)."""
        rows = embedded.mT.flatten(0, 1)[:, None]  # (N * S, 1, T)
        rows = F.pad(rows, (0, max(0, max(_WIDTHS) - rows.shape[2])))
        pooled = torch.cat([layer(rows).amax(2) for layer in self.convolutions], 1).relu()
        transform, gate = self.highway(pooled).chunk(2, 1)
        logits = self.head(torch.lerp(pooled, transform.relu(), gate.sigmoid()))
        return cast(Tensor, logits.view(len(embedded), -1).float())


def gumbels_given(log_p: Tensor, chosen: Tensor, waits: Tensor) -> Tensor:
    """(N, V), (N,), (N, V) -> (N, V): Gumbel noise g, given that log_p + g is largest at `chosen`.

    `waits` are standard exponential: each is exp(-g).
    So a sentence from the one sampler can be relaxed afterwards (Maddison et al., 2014).
    """
    waits = waits.clamp(min=1e-30)
    first = waits.gather(1, chosen[:, None])
    return -(waits.scatter_(1, chosen[:, None], 0) + first * log_p.exp()).log()


def build(settings: MethodSettings, corpus: Corpus) -> RelGAN:
    return RelGAN(settings, corpus.space)
