"""What a generator is given before it writes."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from rankgan.data.vocabulary import NO_TOKEN as NO_TOKEN


@dataclass(frozen=True)
class Condition:
    """Each part has a row for each sentence, or is None. Plain text has no part at all.

    A new part is one more field before `layout`: selecting and joining rows take it along.
    """

    features: Tensor | None = None  # (B, (1 + cells) * F): an image's, pooled first
    noise: Tensor | None = None  # (B, Z); kept so that later passes see the same policy
    groups: Tensor | None = None  # (B,): each row's item in its split, such as its image
    prompt: Tensor | None = None  # (B, P): all that comes before the response, then NO_TOKEN
    # No part: what `Policy.prepare` worked out for one whole batch. Other rows go without it.
    layout: Any = None

    def __getitem__(self, rows: Tensor | slice) -> Self:
        return type(self)(*(take(part, rows) for part in self._parts()))

    @classmethod
    def joined(cls, conditions: list[Self]) -> Self:
        """Their rows, one after another. All must have the same parts."""
        width = max(0 if one.prompt is None else one.prompt.shape[1] for one in conditions)
        columns = zip(*(one._widened(width)._parts() for one in conditions), strict=True)
        return cls(*(None if parts[0] is None else torch.cat(parts) for parts in columns))

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing for a generator to read."""
        return self.features is None and self.prompt is None

    @property
    def rows(self) -> int:
        """How many; an empty condition has none, and suits any number of sentences."""
        return next((len(part) for part in self._parts() if part is not None), 0)

    def require_features(self) -> Tensor:
        if self.features is None:
            raise ValueError("text has no image features")
        return self.features

    def noise_or_mean(self, size: int) -> Tensor:
        """(B, size). The mean is zero."""
        features = self.require_features()
        return features.new_zeros(len(features), size) if self.noise is None else self.noise

    def _widened(self, width: int) -> Self:
        if self.prompt is None:
            return self
        padding = 0, width - self.prompt.shape[1]
        return replace(self, prompt=F.pad(self.prompt, padding, value=NO_TOKEN))

    def _parts(self) -> list[Tensor | None]:
        return [getattr(self, part.name) for part in fields(self) if part.name != "layout"]


NO_CONDITION = Condition()


def take(tensor: Tensor | None, rows: Tensor | slice) -> Tensor | None:
    return None if tensor is None else tensor[rows]
