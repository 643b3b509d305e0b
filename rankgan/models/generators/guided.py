"""Guidance (Kornblith et al., 2023): prefer the words that the condition itself makes likelier.

A word is chosen by log pi(w | c) + g (log pi(w | c) - log pi(w | neutral c)), among the plausible
words alone (Li et al., 2023), since a rare word can have any ratio.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from rankgan.core.products import linear
from rankgan.data.condition import NO_CONDITION, Condition, take
from rankgan.models.generators.policy import Policy, State

PLAUSIBLE = 0.3  # of the likeliest word's probability
_IMPLAUSIBLE = -100.0  # finite, so that they keep their order where a search bars all the others


class Guided(Policy):
    """For decoding alone. The inner state has the N rows, and then the same N under `neutral`."""

    def __init__(
        self, inner: Policy, weight: float, neutral: Condition, banned: Sequence[int] = ()
    ) -> None:
        """`neutral` has one row. A `banned` word is never drawn, so it is never the likeliest."""
        super().__init__(inner.settings, inner.space, inner.feature_size, inner.cells)
        self.inner, self.output, self.replays_steps = inner, inner.output, inner.replays_steps
        self.floats_at_once = inner.floats_at_once
        self.weight, self.neutral, self.banned = weight, neutral, banned

    def start(self, count: int, condition: Condition) -> State:
        first = torch.zeros(count, dtype=torch.long, device=self.device)
        features, prompt = take(self.neutral.features, first), take(self.neutral.prompt, first)
        both = Condition.joined([condition, replace(condition, features=features, prompt=prompt)])
        return self._around(self.inner.start(2 * count, both))

    def advance(self, token: Tensor, state: State) -> State:
        return self._around(self.inner.advance(token.repeat(2), state[1]))

    def select(self, state: State, rows: Tensor | slice) -> State:
        count = len(state[0])
        own = torch.arange(count, device=self.device)[rows]
        return self._around(self.inner.select(state[1], torch.cat([own, own + count])))

    def bonus(self, state: State) -> Tensor:
        logits = linear(self.inner.hidden(state[1]), self.output.weight, self.output.bias).float()
        for token in self.banned:
            logits[:, token].fill_(torch.finfo(logits.dtype).min)
        own, neutral = logits.log_softmax(1).chunk(2)
        plausible = own >= own.amax(1, keepdim=True) + math.log(PLAUSIBLE)
        return torch.where(plausible, self.weight * (own - neutral), _IMPLAUSIBLE)

    def read(self, inputs: Tensor, condition: Condition, dropout: float) -> Tensor:
        return self.inner.read(inputs, condition, dropout)

    def floats_per_row(self) -> int:
        return 2 * self.inner.floats_per_row()

    def rows_at_once(self, most: int, condition: Condition = NO_CONDITION) -> int:
        fitting = self.inner.rows_at_once(2 * most, condition) // 2
        return self._fitting(fitting, 8 * self.space.size)  # `bonus` holds whole rows of logits

    def _around(self, inner: State) -> State:
        hidden = self.inner.hidden(inner)
        return hidden[: len(hidden) // 2], inner
