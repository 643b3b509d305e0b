"""Where a loss reads the generator's whole distribution."""

import torch
from torch import Tensor

from rankgan.core.devices import padded_size
from rankgan.data.sequences import Space


def padded_places(space: Space, tokens: Tensor) -> Tensor:
    """(B, T) -> (N,): `action_places`. Off a CPU some of the padding's follow, to a round size."""
    places = space.action_places(tokens)
    if not (spare := padded_size(len(places), tokens) - len(places)):
        return places
    return torch.cat([places, (~space.actions(tokens)).flatten().nonzero()[:spare, 0]])


def are_actions(space: Space, tokens: Tensor, places: Tensor) -> Tensor:
    """(N, 1)."""
    return space.actions(tokens).flatten()[places, None]
