"""RankGAN in the form of its authors' code. By default, each reward reaches its own token."""

from typing import Literal

import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor

from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch
from rankgan.data.vocabulary import Vocabulary
from rankgan.methods.base import (
    HostInputs,
    LoopSettings,
    NetworkAdversary,
    each,
    encoded,
    require_batches_over,
)
from rankgan.models.decoding.rollouts import Scorer
from rankgan.models.rankers.joint_encoder import cosines
from rankgan.models.rankers.text_cnn import TextCNNSettings
from rankgan.models.rankers.text_network import TextNetwork
from rankgan.models.rankers.text_ranker import TextRanker, text_network

KINDS = ("oracle", "text")
LOOP = {"batch_size": 32, "baseline": "none"}


class MethodSettings(Settings):
    references: PositiveInt = 16
    pairing: Literal["aligned", "released"] = Field(
        "aligned", description="released gives rewards to the wrong tokens, as their code does"
    )
    network: TextCNNSettings = TextCNNSettings()


class AuthorsRankGAN(NetworkAdversary):
    """A sentence's relevance is its summed cosine with the first real rows of the batch."""

    def __init__(self, settings: MethodSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.references, self.pairing = settings.references, settings.pairing
        self.network: TextNetwork = text_network(settings.network, vocabulary)

    def bind(self, real: Batch) -> Scorer:
        references = self.network(real.tokens[: self.references])
        return lambda candidates, _: cosines(each(self.network, candidates), references).sum(-1)

    def across_batch(self, scores: Tensor) -> Tensor:
        """A rollout is ranked among the other sentences' rollouts, and never against a human."""
        return scores.softmax(0)

    def token_values(self, fake: Batch, values: Tensor) -> Tensor:
        """Their loss multiplies log-probabilities (T, B) by rewards (B, T), both flattened."""
        if self.pairing == "aligned":
            return values
        sentences, positions = values.shape
        return values.reshape(positions, sentences).T

    def ranker(self, real: Batch) -> TextRanker:
        """The softmax between a sentence and a human one of mean relevance.

        The mean of all rows stands in for each reference, so that the file shows none of them.
        """
        human = F.normalize(self.network(real.tokens))
        weight = self.references * human.mean(0, keepdim=True)
        return TextRanker(
            self.network.shareable(), weight, -(human @ weight.T).mean(0), cosine=True
        )

    def forward(self, real: Batch, fake: Batch, read: HostInputs = ()) -> Tensor:
        """Minus Eq. 7 with one softmax over the batch, whose normaliser cancels."""
        features = encoded(self.network, read, real.tokens, fake.tokens)
        relevance = cosines(features, features[: self.references]).sum(-1)
        return relevance[len(real) :].mean() - relevance[self.references : len(real)].mean()


def check_settings(settings: MethodSettings, loop: LoopSettings) -> None:
    require_batches_over(loop, settings.references, "references")


def build(settings: MethodSettings, corpus: Corpus) -> AuthorsRankGAN:
    return AuthorsRankGAN(settings, corpus.vocabulary)
