"""G-GAN (Dai et al., 2017) as CAL's Eq. 8 states it: a logistic function of a dot product."""

import torch.nn.functional as F
from torch import Tensor

from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch
from rankgan.methods.base import CaptionDiscriminator, HostInputs
from rankgan.models.decoding.rollouts import Scorer
from rankgan.models.rankers.joint_encoder import JointEncoder, JointEncoderSettings, joint_encoder

KINDS = ("captions",)


class MethodSettings(Settings):
    network: JointEncoderSettings = JointEncoderSettings()


class GGAN(CaptionDiscriminator):
    def __init__(self, network: JointEncoder, regularised: bool = True) -> None:
        super().__init__(network)
        self.regularised = regularised

    def bind(self, real: Batch) -> Scorer:
        images = self.network.images(real.condition.require_features())
        return lambda candidates, rows: self.match(images[rows], candidates).sigmoid()

    def forward(self, real: Batch, fake: Batch, read: HostInputs = ()) -> Tensor:
        """Minus Eq. 8: E log D(h) + log(1 - D(g)) + log(1 - D(u)); u is every other image's h."""
        human, machine = self.similarities(real, fake, read)
        objective = F.logsigmoid(human.diagonal()) + F.logsigmoid(-machine)
        if self.regularised:
            refused = F.logsigmoid(-human)
            objective = objective + (refused.sum(1) - refused.diagonal()) / max(1, len(human) - 1)
        return -objective.mean()


def build(settings: MethodSettings, corpus: Corpus) -> GGAN:
    return GGAN(joint_encoder(settings.network, corpus, "dot"))
