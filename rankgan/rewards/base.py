"""What a method provides to the training loop (docs/adding-a-method.md)."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from rankgan.data.sequences import Batch
from rankgan.decoding.rollouts import Scorer
from rankgan.models.joint_encoder import JointEncoder

if TYPE_CHECKING:
    from rankgan.models.ngram_bag import NgramBag
    from rankgan.models.text_cnn import TextCNN


class Reward(ABC):
    @abstractmethod
    def bind(self, real: Batch) -> Scorer:
        """Encode references and images once. Row b of a generated batch goes with row b here."""

    def floats_per_candidate(self) -> int:
        """The scorer's working memory, for the rollout budget."""
        return 1024

    def across_batch(self, scores: Tensor) -> Tensor:
        """(B, ...) -> (B, ...), on the whole batch, however it was cut into chunks and ranks."""
        return scores

    def check(self, batch_size: int, baseline: str) -> None:  # noqa: B027
        """Raise UserError if the loop's settings would make this method meaningless."""


class Adversary(nn.Module, Reward):
    """A reward that learns."""

    network: "TextCNN | NgramBag | JointEncoder"

    def floats_per_candidate(self) -> int:
        return self.network.floats_per_sentence()

    @abstractmethod
    def forward(self, real: Batch, fake: Batch) -> Tensor:
        """The loss. Encode through `parallel.spread`, so that ranks share the work."""

    def bind_learned(self, real: Batch) -> Scorer:
        """The learned part of the reward, whose AUC on held-out sentences is logged."""
        return self.bind(real)

    def reranker(self) -> JointEncoder | None:
        """What the model file keeps for best-of-N decoding."""
        return None


def each(function: Callable[[Tensor], Tensor], candidates: Tensor) -> Tensor:
    """Apply a function of sentences (n, T) to candidates (b, N, T)."""
    return function(candidates.flatten(0, 1)).unflatten(0, candidates.shape[:2])  # type: ignore[no-any-return]


def log_odds(similarity: Tensor, rivals: Tensor, gamma: float) -> Tensor:
    """Eq. 3 of both papers, as the log of P / (1 - P). (..., N), (..., C) -> (..., N).

    P = exp(gamma s) / (exp(gamma s) + sum_c exp(gamma s_c)) is the sigmoid of this, and both
    log P and log(1 - P) follow from it without overflow.
    """
    return gamma * similarity - torch.logsumexp(gamma * rivals, -1, keepdim=True)
