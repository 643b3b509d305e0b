"""Sentences as tensors of token ids, and batches of them."""

from dataclasses import dataclass

import torch
from torch import Tensor

from rankgan.data.condition import NO_CONDITION, Condition
from rankgan.data.vocabulary import BOUNDARY


@dataclass(frozen=True)
class Space:
    """The sentences that a model ranges over: rows of `max_length` ids below `size`.

    With `has_end`, the first BOUNDARY ends a sentence and whatever follows is padding. A
    sentence of `max_length` words needs no end token. Without it (the oracle), every sentence
    has `max_length` words and id 0 is one of them.
    """

    size: int
    max_length: int
    has_end: bool

    def words(self, tokens: Tensor) -> Tensor:
        """(..., T) -> (..., T): true at the words."""
        if not self.has_end:
            return tokens >= 0
        return (tokens == BOUNDARY).cumsum(-1) == 0

    def actions(self, tokens: Tensor) -> Tensor:
        """(..., T) -> (..., T): true at what a generator chose: the words and the end token."""
        if not self.has_end:
            return tokens >= 0
        ends = (tokens == BOUNDARY).long()
        return ends.cumsum(-1) == ends

    def action_places(self, tokens: Tensor) -> Tensor:
        """(B, T) -> (N,): where the actions are, among the B * T. It waits for the device."""
        return self.actions(tokens).flatten().nonzero()[:, 0]

    def repeats(self, tokens: Tensor, order: int) -> Tensor:
        """(N, T) -> (N,): true where a run of `order` words comes twice."""
        if not 0 < order < tokens.shape[1]:
            return tokens.new_zeros(len(tokens), dtype=torch.bool)
        runs, whole = tokens.unfold(1, order, 1), self.words(tokens)[:, order - 1 :]
        same = (runs[:, :, None] == runs[:, None]).all(3) & whole[:, None]
        return same.triu(1).flatten(1).any(1)

    def clean(self, tokens: Tensor) -> Tensor:
        """The same sentences, padded with BOUNDARY."""
        return tokens * self.words(tokens)


@dataclass(frozen=True)
class Batch:
    """Sentences, real or generated, with what they are conditioned on."""

    tokens: Tensor  # (B, T)
    condition: Condition = NO_CONDITION

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, rows: Tensor) -> "Batch":
        return Batch(self.tokens[rows], self.condition[rows])

    @property
    def features(self) -> Tensor | None:
        """(B, F); None for text."""
        return self.condition.features

    @property
    def images(self) -> Tensor | None:
        """(B,) positions in the split's list of images; None for text."""
        return self.condition.groups
