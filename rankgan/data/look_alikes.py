"""Finding the images that look most like each other."""

import torch
import torch.nn.functional as F
from torch import Tensor

_AT_ONCE = 1024
_SAME = 1 - 1e-5  # a cosine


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
