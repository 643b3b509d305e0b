"""Comparative adversarial learning: Eq. 3 to 7 of Li et al. (2018)."""

import torch.nn.functional as F
from pydantic import PositiveFloat
from torch import Tensor

from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch, Space
from rankgan.methods.base import log_odds
from rankgan.methods.discriminator import CaptionDiscriminator
from rankgan.models.decoding.rollouts import Scorer
from rankgan.models.joint_encoder import JointEncoder, JointEncoderSettings

KINDS = ("captions",)


class MethodSettings(Settings):
    gamma: PositiveFloat = 10.0
    network: JointEncoderSettings = JointEncoderSettings()


class CAL(CaptionDiscriminator):
    """An image's comparison set is its generated caption and the batch's human captions."""

    def __init__(self, settings: MethodSettings, space: Space, feature_size: int) -> None:
        super().__init__(JointEncoder(settings.network, space, feature_size, "cosine"))
        self.gamma = settings.gamma

    def bind(self, real: Batch) -> Scorer:
        images = self.network.images(real.features)
        humans = self.network.similarity(images, self.network.captions(real.tokens))  # (B, B)

        def cr_score(candidates: Tensor, rows: Tensor) -> Tensor:
            return log_odds(
                self.match(images[rows], candidates), humans[rows], self.gamma
            ).sigmoid()

        return cr_score

    def forward(self, real: Batch, fake: Batch) -> Tensor:
        """Minus Eq. 4: E log D(h | I, C) + E log(1 - D(g | I, C))."""
        human, machine = self.similarities(real, fake)
        # h competes with g and the unrelated captions; g with h and the unrelated captions.
        own = log_odds(human.diagonal()[:, None], human.diagonal_scatter(machine), self.gamma)
        generated = log_odds(machine[:, None], human, self.gamma)
        return -(F.logsigmoid(own) + F.logsigmoid(-generated)).mean()


def build(settings: MethodSettings, corpus: Corpus) -> CAL:
    return CAL(settings, corpus.space, corpus.feature_size)
