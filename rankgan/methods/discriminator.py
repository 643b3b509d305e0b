"""What the caption discriminators share."""

import torch
from torch import Tensor

from rankgan.core.parallel import spread
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch
from rankgan.methods.base import Adversary, each
from rankgan.models.rankers.joint_encoder import JointEncoder, JointEncoderSettings, Similarity


def joint_encoder(
    settings: JointEncoderSettings, corpus: Corpus, measure: Similarity
) -> JointEncoder:
    return JointEncoder(settings, corpus.space, corpus.feature_size, measure, corpus.vocabulary)


class CaptionDiscriminator(Adversary):
    def __init__(self, network: JointEncoder) -> None:
        super().__init__()
        self.network: JointEncoder = network

    def reranker(self) -> JointEncoder:
        return self.network

    def match(self, images: Tensor, candidates: Tensor) -> Tensor:
        """(b, H), (b, N, T) -> (b, N): each candidate's similarity to its own image."""
        return self.network.similarity(images[:, None], each(self.network.captions, candidates))[
            :, 0
        ]

    def similarities(self, real: Batch, fake: Batch) -> tuple[Tensor, Tensor]:
        """(B, B) of image i with human caption j, and (B,) of image i with its generated one."""
        images = spread(self.network.images, real.features)
        captions = spread(self.network.captions, torch.cat([real.tokens, fake.tokens]))
        human, machine = self.network.similarity(images, captions).chunk(2, 1)
        return human, machine.diagonal()
