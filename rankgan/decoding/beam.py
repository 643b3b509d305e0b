"""Beam search. A beam of one is greedy decoding."""

from collections.abc import Sequence

import torch
from torch import Tensor

from rankgan.data.vocabulary import BOUNDARY
from rankgan.models.generator import Generator


@torch.no_grad()
def beam_search(
    generator: Generator,
    count: int,
    width: int,
    features: Tensor | None = None,
    noise: Tensor | None = None,
    banned: Sequence[int] = (),
) -> Tensor:
    """(count, T): the likeliest sentence found, with no length normalisation."""
    space, device = generator.space, generator.device
    h, c = generator.start(count, features, noise)
    tokens = torch.full((count, 1), BOUNDARY, device=device)  # (count * beams, 1 + steps)
    scores = h.new_zeros(count, 1)  # (count, beams)
    # A finished sentence goes on with padding alone, at no cost.
    padding = h.new_full((space.size,), -torch.inf)
    padding[BOUNDARY] = 0
    for step in range(space.max_length):
        logits, (h, c) = generator.step(tokens[:, -1], (h, c))
        log_p = logits.log_softmax(1)
        for token in banned:
            log_p[:, token] = -torch.inf
        if space.has_end and step:
            log_p = torch.where(tokens[:, -1:] == BOUNDARY, padding, log_p)
        beams = scores.shape[1]
        extended = (scores.view(-1, 1) + log_p).view(count, -1)  # (count, beams * V)
        scores, best = extended.topk(min(width, extended.shape[1]))
        parent = (
            best // space.size + beams * torch.arange(count, device=device)[:, None]
        ).flatten()
        tokens = torch.cat([tokens[parent], (best % space.size).view(-1, 1)], 1)
        h, c = h[parent], c[parent]
    return space.clean(tokens.view(count, scores.shape[1], -1)[:, 0, 1:])
