"""Comparative adversarial learning: Eq. 3 to 7 of Li et al. (2018)."""

from functools import cached_property
from typing import Any, cast

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeInt, PositiveFloat
from torch import Tensor

from rankgan.core.parallel import sharded
from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus, Split
from rankgan.data.sequences import Batch
from rankgan.methods.base import (
    CaptionDiscriminator,
    HostInputs,
    LossInputs,
    encoded,
    log_odds,
)
from rankgan.models.decoding.rollouts import Scorer
from rankgan.models.rankers.joint_encoder import JointEncoder, JointEncoderSettings, joint_encoder
from rankgan.models.rankers.look_alikes import LookAlikes

KINDS = ("captions",)
_Alike = tuple[Tensor, HostInputs] | None  # (B * K, T): a caption of each image's K look-alikes


class MethodSettings(Settings):
    gamma: PositiveFloat = 10.0
    look_alikes: NonNegativeInt = Field(0, description="their captions join the comparison set")
    network: JointEncoderSettings = JointEncoderSettings()


class CAL(CaptionDiscriminator):
    """An image's comparison set is its generated caption and the batch's human captions.

    Beyond the paper, it may also hold a caption of each of the image's look-alikes in `train`.
    """

    def __init__(
        self, settings: MethodSettings, network: JointEncoder, train: Split | None = None
    ) -> None:
        super().__init__(network)
        self.gamma, self.look_alikes, self.split = settings.gamma, settings.look_alikes, train

    def bind(self, real: Batch) -> Scorer:
        images = self.network.images(real.condition.require_features())
        humans = self.network.similarity(images, self.network.captions(real.tokens))  # (B, B)
        humans = self._with_look_alikes(humans, real, self._alike(real))

        def cr_score(candidates: Tensor, rows: Tensor) -> Tensor:
            return log_odds(
                self.match(images[rows], candidates), humans[rows], self.gamma
            ).sigmoid()

        return cr_score

    def loss_inputs(self, real: Batch, fake: Batch) -> LossInputs:
        return super().loss_inputs(real, fake) | {"alike": self._alike(real)}

    def forward(
        self, real: Batch, fake: Batch, read: HostInputs = (), alike: _Alike = None
    ) -> Tensor:
        """Minus Eq. 4: E log D(h | I, C) + E log(1 - D(g | I, C))."""
        human, machine = self.similarities(real, fake, read)
        human = self._with_look_alikes(human, real, alike)
        # h competes with g and the unrelated captions; g with h and the unrelated captions.
        own = log_odds(human.diagonal()[:, None], human.diagonal_scatter(machine), self.gamma)
        generated = log_odds(machine[:, None], human, self.gamma)
        return -(F.logsigmoid(own) + F.logsigmoid(-generated)).mean()

    def loss_settings(self) -> Any:
        return self.gamma, self.look_alikes, self.network.settings.model_dump()

    def _with_look_alikes(self, human: Tensor, real: Batch, alike: _Alike) -> Tensor:
        """(B, B) -> (B, B + K): each image's similarity to its look-alikes' captions too."""
        if alike is None:
            return human
        tokens, read = alike
        captions = encoded(self.network.captions, read, tokens).unflatten(0, (len(real), -1))
        images = sharded(self.network.images, real.condition.require_features())
        return torch.cat([human, self.network.similarity(images[:, None], captions)[:, 0]], 1)

    def _alike(self, real: Batch) -> _Alike:
        if not self.look_alikes:
            return None
        train, items = cast(Split, self.split), self._nearest.of(real.condition, self.look_alikes)
        rows = train.sentence_of(items, (self.turn.key / "alike").rng())
        tokens = torch.from_numpy(train.tokens[rows.ravel()]).long().to(train.device)
        return tokens, self.read(tokens)

    @cached_property
    def _nearest(self) -> LookAlikes:
        return LookAlikes(cast(Split, self.split))


def build(settings: MethodSettings, corpus: Corpus) -> CAL:
    return CAL(settings, joint_encoder(settings.network, corpus, "cosine"), corpus.train)
