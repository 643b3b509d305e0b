"""The form in which a model file keeps a text adversary."""

from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rankgan.data.condition import NO_CONDITION, Condition
from rankgan.data.corpus import space_of
from rankgan.data.sequences import Batch
from rankgan.data.vocabulary import Vocabulary
from rankgan.models.generators.policy import Policy
from rankgan.models.rankers.hub_encoder import HubEncoder
from rankgan.models.rankers.text_cnn import TextCNN, TextCNNSettings
from rankgan.models.rankers.text_network import TextNetwork, network_class, network_kind
from rankgan.models.rankers.text_reader import pretrained_parts

_AT_ONCE, _FLOATS = 1024, 2**28


def text_network(settings: TextCNNSettings, vocabulary: Vocabulary) -> TextNetwork:
    if settings.pretrained:
        return HubEncoder(settings, vocabulary, *pretrained_parts(settings.pretrained))
    return TextCNN(settings, space_of(vocabulary))


class TextRanker(nn.Module):
    """score(s) = the mean over r of sigmoid(weight[r] . y_s + bias[r]), from 0 to 1.

    Every text adversary takes this form once its reference and comparison sets are fixed. So a
    file needs no method's code. With `cosine`, y_s has length 1.
    """

    weight: Tensor
    bias: Tensor

    def __init__(self, network: TextNetwork, weight: Tensor, bias: Tensor, cosine: bool) -> None:
        super().__init__()
        self.network, self.cosine, self.kind = network, cosine, network_kind(network)
        self.register_buffer("weight", weight.detach())  # (R, D)
        self.register_buffer("bias", bias.detach())  # (R,)

    def forward(self, tokens: Tensor, condition: Condition = NO_CONDITION) -> Tensor:
        """(N, T) -> (N,). Rows with one condition cost less side by side."""
        return self._logits(tokens, condition).sigmoid().mean(1)

    def log_odds(self, tokens: Tensor, condition: Condition = NO_CONDITION) -> Tensor:
        """(N, T) -> (N,): in the scores' order, and apart where those round to 0 or 1."""
        logits = self._logits(tokens, condition)
        return F.logsigmoid(logits).logsumexp(1) - F.logsigmoid(-logits).logsumexp(1)

    @torch.no_grad()
    def _logits(self, tokens: Tensor, condition: Condition) -> Tensor:
        """(N, T) -> (N, R)."""
        network = self.network.eval()
        size = max(1, min(_AT_ONCE, _FLOATS // network.floats_per_sentence()))
        parts = (slice(first, first + size) for first in range(0, len(tokens), size))
        features = torch.cat([network.features(Batch(tokens[p], condition[p])) for p in parts])
        features = F.normalize(features) if self.cosine else features
        return F.linear(features, self.weight, self.bias)

    def describe(self) -> dict[str, Any]:
        network = self.network
        return {
            "network": self.kind,
            "settings": network.settings.model_dump(),
            "architecture": network.architecture(),
            "cosine": self.cosine,
        }

    @classmethod
    def blank(cls, stored: dict[str, Any], vocabulary: Vocabulary, generator: Policy) -> Self:
        """Its buffers take their sizes from the file."""
        network = network_class(stored["network"]).blank(stored, vocabulary)
        network.attach(generator)
        return cls(network, torch.zeros(0, network.size), torch.zeros(0), stored["cosine"])
