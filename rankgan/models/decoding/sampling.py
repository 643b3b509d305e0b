"""Drawing sentences from a generator.

A draw is a function of uniform numbers that the caller supplies. So a sentence does not depend
on which others share its batch, chunk or rank.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from rankgan.core.devices import cpu_path, to_device
from rankgan.core.products import linear
from rankgan.core.randomness import Key
from rankgan.core.replay import Replayed
from rankgan.data.condition import NO_CONDITION, Condition
from rankgan.data.vocabulary import BOUNDARY
from rankgan.models.generators.policy import LOOK_EVERY, Policy, State
from rankgan.models.kernels.softmax import LOG2_E, SAFE_LOGIT, bias_of, block_rows, largest_logit

_SENTENCES_AT_ONCE = 8192
_NEVER = -1e30  # a logit; -inf could meet a zero inside the matrix product
_RECORDS: WeakKeyDictionary[Policy, dict[str, Replayed[Any]]] = WeakKeyDictionary()
Result = TypeVar("Result")


def replayed(
    generator: Policy, function: Callable[..., Result], name: str
) -> Callable[..., Result]:
    """`function`, with records that last as long as the generator does. It must not hold that."""
    if generator.replays_steps:
        return function
    return _RECORDS.setdefault(generator, {}).setdefault(name, Replayed(function, name))


@dataclass(init=False, eq=False)
class Sampler:
    """Draws from softmax(logits / temperature) for the generator's present weights.

    It inverts the CDF in two levels: first a group of words by the groups' sums, then a word in
    that group. That is one pass over the probabilities, where `torch.multinomial` makes a random
    number for every word of every row.
    """

    # Fields, so that a record takes a sampler as an input, and each new one's bias is copied in.
    generator: Policy
    bias: Tensor
    scale: float
    top_k: int | None
    top_p: float | None

    @torch.no_grad()
    def __init__(
        self,
        generator: Policy,
        temperature: float = 1.0,
        banned: Sequence[int] = (),
        top_k: int | None = None,
        top_p: float | None = None,
    ) -> None:
        self.generator, self.top_k, self.top_p = generator, top_k, top_p
        size = generator.space.size
        self.group = 8 * max(1, round(size**0.5 / 8))
        self.scale = LOG2_E / temperature
        self.bias = bias_of(generator.output) * self.scale
        for token in banned:
            self.bias[token].fill_(_NEVER)
        self.rows = block_rows(generator.output.weight)

    @cached_property
    def bound(self) -> Callable[[Tensor], Tensor]:
        return largest_logit(self.generator.output.weight, bias_of(self.generator.output))

    @torch.no_grad()
    def draw(self, hidden: Tensor, uniforms: Tensor, bonus: Tensor | None = None) -> Tensor:
        """(N, H), (N, 2) -> (N,) words. A `bonus` (N, V) is added to the logits."""
        plain = bonus is None and cpu_path(hidden)
        safe = plain and bool(self.bound(hidden) * self.scale <= SAFE_LOGIT * LOG2_E)
        blocks = (hidden * self.scale).split(self.rows), uniforms.split(self.rows)
        bonuses = repeat(None) if bonus is None else bonus.split(self.rows)
        words = [self._draw_block(*block, safe) for block in zip(*blocks, bonuses, strict=False)]
        # Only NaN weights reach the clamp; the training loop reports those.
        return torch.cat(words).clamp_(max=len(self.bias) - 1)

    def _draw_block(
        self, hidden: Tensor, uniforms: Tensor, bonus: Tensor | None, safe: bool
    ) -> Tensor:
        mass = linear(hidden, self.generator.output.weight, self.bias)
        if bonus is not None:
            mass.add_(bonus, alpha=self.scale)
        if not safe:
            mass -= mass.amax(1, keepdim=True)
        mass = self._truncated(mass.exp2_())
        size = len(self.bias)
        whole = size - size % self.group  # the last group is short, or empty
        sums = mass[:, :whole].unflatten(1, (whole // self.group, self.group)).sum(2)
        sums = torch.cat([sums, mass[:, whole:].sum(1, keepdim=True)], 1)
        first = _invert(sums, uniforms[:, :1]) * self.group  # (n, 1)
        words = first + torch.arange(self.group, device=first.device)
        inside = mass.gather(1, words.clamp(max=size - 1)) * (words < size)
        return (first + _invert(inside, uniforms[:, 1:]))[:, 0]

    def _truncated(self, mass: Tensor) -> Tensor:
        """The `top_k` likeliest words, and of those the fewest that hold `top_p` of their mass.

        Words that tie stay together.
        """
        if self.top_k is None and self.top_p is None:
            return mass
        count = min(self.top_k or mass.shape[1], mass.shape[1])
        if cpu_path(mass):  # numpy's sort is vectorised, and makes no indices
            kept = torch.from_numpy(np.sort(mass.float().numpy())[:, -count:]).flip(1)
        else:
            kept = mass.topk(count).values
        if self.top_p is not None:
            total = kept.cumsum(1)
            kept = kept.where(total - kept < self.top_p * total[:, -1:], torch.inf)
        return mass * (mass >= kept.amin(1, keepdim=True))

    @torch.no_grad()
    def continue_from(
        self,
        state: State,
        uniforms: Tensor,
        needed: Sequence[int],
        live: Tensor | None = None,
        opening: "Sampler | None" = None,
    ) -> Tensor:
        """Draw S more words after each of N states, given uniforms (N, S, 2). Returns (N, S).

        Step s is drawn for the first `needed[s]` rows only. Rows outside `live` (N,) are not
        wanted by the caller, and may hold anything.
        """
        space = self.generator.space
        tokens = torch.full_like(uniforms[..., 0], BOUNDARY, dtype=torch.long)
        compact = space.has_end and cpu_path(tokens)  # finished rows are dropped
        watched = space.has_end and self.generator.replays_steps and not compact
        rows = torch.arange(len(tokens), device=tokens.device)
        word = None
        for step, count in enumerate(needed):
            if watched and step and not step % LOOK_EVERY:
                going = (tokens[:count, :step] != BOUNDARY).all(1)
                if not (going if live is None else going & live[:count]).any():
                    break
            keep: Tensor | slice = slice(count)
            if compact:
                wanted = live if word is None else word != BOUNDARY
                keep = (rows < count) if wanted is None else (rows < count) & wanted
            rows, state = rows[keep], self.generator.select(state, keep)
            if not len(rows):
                break
            if word is not None:
                state = self.generator.advance(word[keep], state)
            word = (self if step else opening or self).draw(
                self.generator.hidden(state), uniforms[rows, step], self.generator.bonus(state)
            )
            tokens[rows, step] = word
        return space.clean(tokens)

    @torch.no_grad()
    def sentences(
        self,
        uniforms: Tensor,
        condition: Condition = NO_CONDITION,
        prompt: Sequence[int] = (),
        opening: "Sampler | None" = None,
    ) -> Tensor:
        """(N, T, 2) -> (N, T): a whole sentence for each row, which begins with `prompt`.

        `opening` draws the word after that, if it has rules of its own.
        """
        size = self.generator.rows_at_once(_SENTENCES_AT_ONCE, condition)
        first = torch.tensor(prompt, device=self.generator.device) if prompt else None
        draw = replayed(self.generator, Sampler._sentences, "sampling")
        blocks = (slice(start, start + size) for start in range(0, len(uniforms), size))
        return torch.cat(
            [draw(self, uniforms[rows], condition[rows], first, opening) for rows in blocks]
        )

    def _sentences(
        self,
        uniforms: Tensor,
        condition: Condition,
        first: Tensor | None,
        opening: "Sampler | None",
    ) -> Tensor:
        (count, length, _), given = uniforms.shape, 0 if first is None else len(first)
        state = self.generator.begin(count, condition)
        for token in () if first is None else first:
            state = self.generator.advance(token.expand(count), state)
        steps = [count] * (length - given)
        rest = self.continue_from(state, uniforms[:, given:], steps, opening=opening)
        return rest if first is None else torch.cat([first.expand(count, -1), rest], 1)


def _invert(mass: Tensor, uniform: Tensor) -> Tensor:
    """(N, K), (N, 1) -> (N, 1): the first index whose cumulative share exceeds the number.

    In float32, u * total < total for every u < 1, so an index of mass 0 is never chosen.
    """
    cumulative = mass.cumsum(1)
    below = cumulative <= uniform * cumulative[:, -1:]
    return below.sum(1, keepdim=True).clamp_(max=mass.shape[1] - 1)


def draw_uniforms(key: Key, count: int, generator: Policy) -> Tensor:
    """(count, T, 2). Asking for more leaves the first ones as they were."""
    numbers = key.rng().random((count, generator.space.max_length, 2), dtype=np.float32)
    return to_device(numbers, generator.device)


def sample(
    generator: Policy,
    count: int,
    key: Key,
    condition: Condition = NO_CONDITION,
    temperature: float = 1.0,
    banned: Sequence[int] = (),
    prompt: Sequence[int] = (),
) -> Tensor:
    """(count, T) sentences, one for each row of `condition` if it has any."""
    uniforms = draw_uniforms(key, count, generator)
    return Sampler(generator, temperature, banned).sentences(uniforms, condition, prompt)
