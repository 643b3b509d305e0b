"""Rollouts of a Transformer and of a hub model the plain way: each has a cache of its own."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rankgan.data.sequences import Batch
from rankgan.models.generators.transformer import TransformerPolicy


def _linear(layer: nn.Linear, x: Tensor) -> Tensor:
    return F.linear(x, layer.weight, layer.bias)


def _layer(block: Any, x: Tensor, cache: list[Tensor]) -> Tensor:
    """(B, S, H) -> (B, S, H). S is 1 once `cache` holds keys and values."""
    words, first = block.words, not cache
    normed = words.norm(x)
    parts = _linear(words.query, normed), *_linear(words.key_value, normed).chunk(2, 2)
    query, *new = (part.unflatten(2, (words.heads, -1)).transpose(1, 2) for part in parts)
    cache[:] = new if first else [torch.cat(pair, 2) for pair in zip(cache, new, strict=True)]
    read = F.scaled_dot_product_attention(query, cache[0], cache[1], is_causal=first)
    x = x + _linear(words.mix, read.transpose(1, 2).flatten(2))
    norm, widen, activation, narrow = block.feed
    return x + _linear(narrow, activation(_linear(widen, norm(x))))


def finish(generator: TransformerPolicy, prefix: Batch) -> Tensor:
    """Read the prefixes (B, t) in one pass, then draw word by word."""
    space, tokens, width = generator.space, prefix.tokens, generator.settings.hidden
    places, pairs = (torch.arange(n, device=tokens.device) for n in (space.max_length, width / 2))
    angles = places[:, None] / 1e4 ** (2 * pairs / width)
    waves = torch.stack([angles.sin(), angles.cos()], 2).flatten(1)
    caches: list[list[Tensor]] = [[] for _ in generator.blocks]
    inputs = F.pad(tokens, (1, 0))
    while tokens.shape[1] < space.max_length:
        x = generator.output.weight[inputs] * width**0.5
        x = x + waves[: tokens.shape[1] + 1][-inputs.shape[1] :]
        for block, cache in zip(generator.blocks, caches, strict=True):
            x = _layer(block, x, cache)
        inputs = torch.multinomial(generator.output(generator.norm(x[:, -1])).softmax(1), 1)
        tokens = torch.cat([tokens, inputs], 1)
    return space.clean(tokens)


@torch.no_grad()
def generated_values(
    network: Any, tokens: Tensor, score: Callable[[Tensor], Tensor], rollouts: int
) -> Tensor:
    """(B, T): a call of transformers' `generate` for each prefix length, on all its rollouts."""
    count, length = tokens.shape
    copies = F.pad(tokens, (1, 0)).repeat(rollouts, 1)
    scores = []
    for given in range(1, length):
        prefix = copies[:, : 1 + given]
        whole = network.generate(
            prefix,
            attention_mask=torch.ones_like(prefix),
            do_sample=True,
            top_k=0,
            max_new_tokens=length - given,
            eos_token_id=None,
        )
        scores.append(score(whole[:, 1:]))
    return torch.stack([*scores, score(copies[:, 1:])], 1).view(rollouts, count, length).mean(0)
