"""The networks of text adversaries, and the form in which a model file keeps one."""

from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rankgan.data.corpus import space_of
from rankgan.data.vocabulary import Vocabulary
from rankgan.models.rankers.hub_encoder import HubEncoder
from rankgan.models.rankers.ngram_bag import NgramBag, NgramBagSettings
from rankgan.models.rankers.text_cnn import TextCNN, TextCNNSettings
from rankgan.models.rankers.text_reader import blank_parts, pretrained_parts

TextNetwork = TextCNN | NgramBag | HubEncoder
_AT_ONCE = 1024


def text_network(settings: TextCNNSettings, vocabulary: Vocabulary) -> TextCNN | HubEncoder:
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
        self.network, self.cosine = network, cosine
        self.register_buffer("weight", weight.detach())  # (R, D)
        self.register_buffer("bias", bias.detach())  # (R,)

    @torch.no_grad()
    def forward(self, tokens: Tensor) -> Tensor:
        """(N, T) -> (N,)."""
        features = torch.cat([self.network.eval()(part) for part in tokens.split(_AT_ONCE)])
        features = F.normalize(features) if self.cosine else features
        return F.linear(features, self.weight, self.bias).sigmoid().mean(1)

    def describe(self) -> dict[str, Any]:
        network = self.network
        return {
            "network": {TextCNN: "cnn", NgramBag: "ngrams", HubEncoder: "hub"}[type(network)],
            "settings": network.settings.model_dump(),
            "architecture": network.architecture() if isinstance(network, HubEncoder) else None,
            "cosine": self.cosine,
        }

    @classmethod
    def blank(cls, stored: dict[str, Any], vocabulary: Vocabulary) -> Self:
        """Its buffers take their sizes from the file."""
        space, network = space_of(vocabulary), stored["network"]
        built: TextNetwork
        if network == "ngrams":
            bag, nothing = NgramBagSettings(**stored["settings"]), torch.zeros(1, space.max_length)
            built = NgramBag(bag, space, nothing.long(), vocabulary.settings.min_count)
        elif network == "hub":
            settings = TextCNNSettings(**stored["settings"])
            built = HubEncoder(settings, vocabulary, *blank_parts(stored["architecture"]))
        else:
            built = TextCNN(TextCNNSettings(**stored["settings"]), space)
        return cls(built, torch.zeros(0, built.size), torch.zeros(0), stored["cosine"])
