"""Beam search. A beam of one is greedy decoding."""

from collections.abc import Sequence

import torch
from torch import Tensor

from rankgan.data.vocabulary import BOUNDARY
from rankgan.models.policy import Policy


def beam_search(
    generator: Policy,
    count: int,
    width: int,
    features: Tensor | None = None,
    noise: Tensor | None = None,
    banned: Sequence[int] = (),
) -> Tensor:
    """(count, T): the likeliest sentence found."""
    return beams(generator, count, width, features, noise, banned)[:, 0]


@torch.no_grad()
def beams(
    generator: Policy,
    count: int,
    width: int,
    features: Tensor | None = None,
    noise: Tensor | None = None,
    banned: Sequence[int] = (),
) -> Tensor:
    """(count, width, T): the last beams, likeliest first, with no length normalisation."""
    space, device = generator.space, generator.device
    state = generator.start(count, features, noise)
    tokens = torch.full((count, 1), BOUNDARY, device=device)  # (count * beams, 1 + steps)
    scores = torch.zeros(count, 1, device=device)  # (count, beams)
    # A finished sentence goes on with padding alone, at no cost.
    ids = torch.arange(space.size, device=device)
    padding = torch.where(ids == BOUNDARY, 0.0, -torch.inf)
    for step in range(space.max_length):
        logits, state = generator.step(tokens[:, -1], state)
        log_p = logits.log_softmax(1)
        for token in banned:
            log_p[:, token].fill_(-torch.inf)  # an assignment would stall a GPU
        if space.has_end and step:
            log_p = torch.where(tokens[:, -1:] == BOUNDARY, padding, log_p)
        kept = scores.shape[1]
        extended = (scores.view(-1, 1) + log_p).view(count, -1)  # (count, beams * V)
        scores, best = extended.topk(min(width, extended.shape[1]))
        parent = (best // space.size + kept * torch.arange(count, device=device)[:, None]).flatten()
        tokens = torch.cat([tokens[parent], (best % space.size).view(-1, 1)], 1)
        state = generator.select(state, parent)
    return space.clean(tokens.view(count, scores.shape[1], -1)[..., 1:])
