"""A condition as the prefix that a hub model reads before a sentence."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from rankgan.data.condition import NO_TOKEN, Condition
from rankgan.models.generators.packing import Tokens


def prefixes_of(
    condition: Condition, count: int, facts: dict[str, Any]
) -> tuple[list[Tokens], list[int]]:
    """Each row's prefix, and the token after it that stands for our start token.

    An image's cell is a negative number, for `embedded`. It waits for the device.
    """
    if condition.prompt is not None:
        lengths = (condition.prompt != NO_TOKEN).sum(1).tolist()
        prompts = [row[:n] for row, n in zip(condition.prompt.tolist(), lengths, strict=True)]
        return [tuple(prompt[:-1]) for prompt in prompts], [prompt[-1] for prompt in prompts]
    prefixes: list[Tokens] = [()] * count
    if condition.features is not None:
        vectors = 1 + facts["cells"]
        pooled = condition.features.unflatten(1, (vectors, -1))[:, 0].float().cpu().numpy()
        rows: dict[bytes, int] = {}  # the first that has each image
        for number, image in enumerate(pooled):
            first = vectors * rows.setdefault(image.tobytes(), number)
            cells = range(-first - 1, -first - vectors, -1)
            prefixes[number] = (*facts["before"], *cells, *facts["after"])
    return prefixes, [facts["first"]] * count


def embedded(tokens: Tensor, table: nn.Module, condition: Condition) -> Tensor:
    """(R, W) -> (R, W, H). Token -n is the n-th vector of all the condition's features."""
    words: Tensor = table(tokens.clamp(min=0))
    if condition.features is None:
        return words
    cells = F.embedding((-tokens).clamp(min=0), condition.features.reshape(-1, words.shape[2]))
    return words.where(tokens[..., None] >= 0, cells)
