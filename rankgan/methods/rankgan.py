"""RankGAN as published: Eq. 1 to 7 of Lin et al. (2017)."""

import math
from typing import Any, Literal

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from rankgan.core.settings import Dropout, Settings
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch
from rankgan.methods.base import (
    HostInputs,
    LoopSettings,
    NetworkAdversary,
    each,
    encoded,
    log_odds,
    require_batches_over,
)
from rankgan.models.decoding.rollouts import Scorer
from rankgan.models.rankers.joint_encoder import cosines
from rankgan.models.rankers.text_cnn import TextCNNSettings
from rankgan.models.rankers.text_network import TextNetwork
from rankgan.models.rankers.text_ranker import TextRanker, text_network

KINDS = ("oracle", "text")


class RankSettings(Settings):
    gamma: PositiveFloat = 4.0
    references: PositiveInt = 1
    comparisons: PositiveInt = 1
    loss: Literal["eq7", "eq1"] = Field("eq7", description="the ranker's; or the paper's eq1")


class RankerNetwork(TextCNNSettings):
    dropout: Dropout = 0.0  # dropout before the cosine stalls the ranker


class MethodSettings(RankSettings):
    network: RankerNetwork = RankerNetwork()


class RankGAN(NetworkAdversary):
    """Row b's reference set U is the real rows after b, and its C+ the real rows after those.

    A batch is a random draw, so these are random sets, and no sentence is its own reference.
    """

    def __init__(self, settings: RankSettings, network: TextNetwork) -> None:
        super().__init__()
        self.settings = settings
        self.network: TextNetwork = network

    def bind(self, real: Batch) -> Scorer:
        """The reward (Eq. 4): a sentence's rank among human ones, by closeness to references."""
        references, humans = self._sets(self.network(real.tokens))

        def score(candidates: Tensor, rows: Tensor) -> Tensor:
            features = each(self.network, candidates)
            return _log_rank(self._odds(features, references[rows], humans[rows])).exp()

        return score

    def forward(self, real: Batch, fake: Batch, read: HostInputs = ()) -> Tensor:
        """Minus Eq. 7: E log R(real | U, C-) - E log R(fake | U, C+).

        Eq. 1 has + E log (1 - R(fake | U, C+)) as its second term. That is bounded, so it gains
        little from ranking a few fakes ever lower.
        """
        human, machine = encoded(self.network, read, real.tokens, fake.tokens).chunk(2)
        references, humans = self._sets(human)
        machines = _following(machine, 0, self.settings.comparisons)
        real_rank = _log_rank(self._odds(human[:, None], references, machines))
        odds = self._odds(machine[:, None], references, humans)
        fake_rank = _log_rank(odds) if self.settings.loss == "eq7" else -_log_rank(-odds)
        return fake_rank.mean() - real_rank.mean()

    def loss_settings(self) -> Any:
        return self.settings.model_dump(mode="json")

    def ranker(self, real: Batch) -> TextRanker:
        """Eq. 3 at the mean log odds over the references, each with the next rows as its C+.

        A reference's own vector would show who has the file that it was a training sentence.
        """
        human, gamma = self.network(real.tokens), self.settings.gamma
        rivals = cosines(human[:, None], _following(human, 1, self.settings.comparisons))[:, 0]
        bias = -(gamma * rivals).logsumexp(1)
        weight = gamma * F.normalize(human).mean(0, keepdim=True)
        return TextRanker(self.network.shareable(), weight, bias.mean(0, keepdim=True), cosine=True)

    def _sets(self, human: Tensor) -> tuple[Tensor, Tensor]:
        """(B, D) -> U (B, R, D) and C+ (B, C, D)."""
        references, comparisons = self.settings.references, self.settings.comparisons
        return _following(human, 1, references), _following(human, 1 + references, comparisons)

    def _odds(self, sentences: Tensor, references: Tensor, rivals: Tensor) -> Tensor:
        """(B, N, D), (B, R, D), (B, C, D) -> (B, R, N): the log odds of Eq. 3."""
        gamma = self.settings.gamma
        return log_odds(cosines(references, sentences), cosines(references, rivals), gamma)


def _log_rank(odds: Tensor) -> Tensor:
    """(B, R, N) -> (B, N): the log of Eq. 4, the mean of Eq. 3."""
    return F.logsigmoid(odds).logsumexp(1) - math.log(odds.shape[1])


def _following(features: Tensor, skip: int, count: int) -> Tensor:
    """(B, D) -> (B, count, D): the rows from b + skip on, going round."""
    return torch.stack([features.roll(-skip - offset, 0) for offset in range(count)], 1)


def check_settings(settings: RankSettings, loop: LoopSettings) -> None:
    rows = settings.references + settings.comparisons
    require_batches_over(loop, rows, "references + comparisons")


def build(settings: MethodSettings, corpus: Corpus) -> RankGAN:
    return RankGAN(settings, text_network(settings.network, corpus.vocabulary))
