"""Finding the images, or the prompts, that are most like each other."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rankgan.data.condition import NO_TOKEN, Condition
from rankgan.data.corpus import Rows, Split

_AT_ONCE = 1024
_SAME = 1 - 1e-5  # a cosine
_BINS = 1021  # of a prompt's bag of tokens; a prime


def look_alikes(images: Tensor, among: Tensor, count: int) -> Tensor:
    """(N, F), (M, F) -> (N, min(count, M)): the nearest by cosine, about the mean of `among`.

    An image itself, and any copy of it, comes last of all.
    """
    among = F.normalize(among)
    mean = among.mean(0)
    images, among = F.normalize(F.normalize(images) - mean), F.normalize(among - mean)
    cosines = (block @ among.T for block in images.split(_AT_ONCE))
    others = (block.masked_fill_(block > _SAME, -2) for block in cosines)
    return torch.cat([block.topk(min(count, len(among))).indices for block in others])


class LookAlikes:
    """A split's items, by their images' pooled features or by their prompts' tokens."""

    def __init__(self, split: Split) -> None:
        if split.store:
            self.vectors = torch.from_numpy(split.store.pooled(split.names)).to(split.device)
        else:
            blocks = np.array_split(np.arange(split.items), 1 + split.items // _AT_ONCE)
            self.vectors = torch.cat([self._vectors(split.condition(items)) for items in blocks])

    def of(self, condition: Condition, count: int) -> Rows:
        """(B, K): each row's `count` nearest other items, or all the others if they are fewer."""
        count = min(count, len(self.vectors) - 1)
        return look_alikes(self._vectors(condition), self.vectors, count).cpu().numpy()

    def _vectors(self, condition: Condition) -> Tensor:
        if (prompt := condition.prompt) is None:
            return condition.require_features()[:, : self.vectors.shape[1]]
        bins = torch.where(prompt == NO_TOKEN, _BINS, prompt % _BINS)
        bags = torch.zeros(len(prompt), _BINS + 1, device=prompt.device)
        return bags.scatter_(1, bins, 1.0)[:, :_BINS]
