"""How many multiplications the matrix products of each job need: its limit on any machine."""

from torch import nn

from rankgan.models.generators.policy import Policy
from rankgan.models.rankers.text_cnn import TextCNN


def token(generator: Policy) -> int:
    """To read one token and give the next one's logits: each matrix once, but for look-ups."""
    return sum(
        weight.numel()
        for layer in generator.modules()
        if not isinstance(layer, nn.Embedding)
        for weight in layer.parameters(recurse=False)
        if weight.dim() == 2
    )


def rollouts(generator: Policy, network: TextCNN, count: int) -> int:
    """To complete every prefix of `count` full-length sentences, and encode the results."""
    length = generator.space.max_length
    words = min(network.space.size, count * length * (length - 1) // 2)
    columns = sum(width * filters for width, filters in network.settings.filters)
    tables = words * columns * network.settings.embedding
    each = length * token(generator) // 2 + network.highway.weight.numel()
    return tables + count * (length - 1) * each


def ranker_update(network: TextCNN) -> int:
    """For one sentence: the convolutions forward only, and the highway layer's three products."""
    windows = sum(
        (network.length - width + 1) * width * filters
        for width, filters in network.settings.filters
    )
    return windows * network.settings.embedding + 3 * network.highway.weight.numel()
