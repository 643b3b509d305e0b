"""How image features enter a network."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rankgan.data.corpus import Corpus

_LENGTH = 4
_MEAN_OF = 4096  # images


class ImageInput(nn.Module):
    """Normalises features, whatever the backbone's scale, and removes the training mean.

    Pooled features are all positive. Left in, their common part makes every Adam step move all
    images alike, and the gates saturate before the network learns to look at them.
    """

    mean: Tensor

    def __init__(self, feature_size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(feature_size))

    def forward(self, features: Tensor) -> Tensor:
        """(N, (1 + cells) * F) -> (N, F): the pooled features alone."""
        return _LENGTH * (F.normalize(features[:, : len(self.mean)]) - self.mean)

    def centre(self, corpus: Corpus) -> None:
        """Set the mean, from training images from all over the whole split."""
        images = np.arange(0, corpus.train.items, 1 + corpus.train.items // _MEAN_OF)
        self.mean.copy_(F.normalize(corpus.train.features(images)[:, : len(self.mean)]).mean(0))

    def with_grid(self, features: Tensor) -> Tensor:
        """(N, (1 + cells) * F) -> (N, 1 + cells, F)."""
        return _LENGTH * (
            F.normalize(features.unflatten(1, (-1, len(self.mean))), dim=2) - self.mean
        )


def centre(network: nn.Module, corpus: Corpus) -> None:
    """Set the means in a new network."""
    for module in network.modules():
        if isinstance(module, ImageInput):
            module.centre(corpus)
