"""RankGAN in the form of its authors' code, with each reward paired with its own token."""

import torch
from pydantic import PositiveInt
from torch import Tensor

from rankgan.core.errors import UserError
from rankgan.core.parallel import spread
from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch, Space
from rankgan.decoding.rollouts import Scorer
from rankgan.models.joint_encoder import cosines
from rankgan.models.text_cnn import TextCNN, TextCNNSettings
from rankgan.rewards.base import Adversary, each

KINDS = ("oracle", "text")
LOOP = {"batch_size": 32, "baseline": "none"}


class MethodSettings(Settings):
    references: PositiveInt = 16
    network: TextCNNSettings = TextCNNSettings()


class AuthorsRankGAN(Adversary):
    """A sentence's relevance is its summed cosine with the first real rows of the batch."""

    def __init__(self, settings: MethodSettings, space: Space) -> None:
        super().__init__()
        self.references = settings.references
        self.network: TextCNN = TextCNN(settings.network, space)

    def check(self, batch_size: int, baseline: str) -> None:
        if batch_size <= self.references:
            raise UserError(f"a batch of {batch_size} must exceed the {self.references} references")

    def bind(self, real: Batch) -> Scorer:
        references = self.network(real.tokens[: self.references])
        return lambda candidates, _: cosines(each(self.network, candidates), references).sum(-1)

    def across_batch(self, scores: Tensor) -> Tensor:
        """A rollout is ranked among the other sentences' rollouts, and never against a human."""
        return scores.softmax(0)

    def forward(self, real: Batch, fake: Batch) -> Tensor:
        """Minus Eq. 7 with one softmax over the batch, whose normaliser cancels."""
        features = spread(self.network, torch.cat([real.tokens, fake.tokens]))
        relevance = cosines(features, features[: self.references]).sum(-1)
        return relevance[len(real) :].mean() - relevance[self.references : len(real)].mean()


def build(settings: MethodSettings, corpus: Corpus) -> AuthorsRankGAN:
    return AuthorsRankGAN(settings, corpus.space)
