"""What generators with a key-value cache share. Rows that have a prefix in common store it once."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from rankgan.core.devices import cpu_path
from rankgan.models.generators.packing import of_like_length
from rankgan.models.generators.policy import Policy, State

_ROWS_AT_ONCE = 512  # on a CPU, so that one layer's gathered keys stay in its cache
_STEPS_AHEAD = 64
_SHORT = 256  # entries; on a CPU a longer row is not read beside much shorter ones


@dataclass
class Store:
    """A numbered entry for each token that was read; entry 0 is padding.

    Entries are only ever added, so every earlier state stays valid.
    """

    capacity: int = 1
    used: int = 1
    tables: dict[int, Tensor] = field(default_factory=dict)  # each (capacity, ...)

    def table(self, number: int, like: Tensor) -> Tensor:
        """On first use it is made, for rows like those of `like`."""
        if number not in self.tables:
            self.tables[number] = like.new_empty(self.capacity, *like.shape[1:])
            self.tables[number][:1].zero_()
        return self.tables[number]

    def grown(self, room: int) -> "Store":
        """A copy. Only the states that follow hold it, so it goes when they do."""
        larger = Store(self.used + room, self.used)
        for number, table in self.tables.items():
            larger.table(number, table)[: self.used] = table[: self.used]
        return larger


class Cache(NamedTuple):
    """What N rows have read. They may stand at different positions, as rollouts do."""

    entries: Tensor  # (N, C): each row's own in the store, in order, padded on the left
    store: Store
    ancestors: Tensor  # (N,): the row of `fixed` that each one descends from
    fixed: tuple[Tensor, ...]  # what the first rows were given, such as their images

    @classmethod
    def empty(cls, count: int, device: torch.device, fixed: tuple[Tensor, ...] = ()) -> "Cache":
        ancestors = torch.arange(count, device=device)
        return cls(ancestors.new_zeros(count, 0), Store(), ancestors, fixed)

    @property
    def visible(self) -> Tensor:
        """(N, C)."""
        return self.entries > 0

    def positions(self, steps: int) -> Tensor:
        """(N, steps): where each row's last tokens stand in its own sentence."""
        return self.visible.cumsum(1)[:, -steps:] - 1

    def rows(self, rows: Tensor | slice) -> "Cache":
        entries = self.entries[rows]
        if cpu_path(entries):
            entries = entries[:, int((entries == 0).all(0).sum()) :]
        return self._replace(entries=entries, ancestors=self.ancestors[rows])

    def with_room(self, needed: int, ahead: int = 0) -> "Cache":
        """For `needed` more entries. A store that has to grow takes `ahead` if that is more."""
        if self.store.used + needed <= self.store.capacity:
            return self
        return self._replace(store=self.store.grown(max(needed, ahead)))

    def extended(self, steps: int, ahead: int = 0) -> "Cache":
        """With `steps` more entries a row, which `remember` is to fill."""
        count = len(self.entries)
        store = self.with_room(count * steps, count * ahead).store
        new = torch.arange(store.used, store.used + count * steps, device=self.entries.device)
        store.used += count * steps
        entries = torch.cat([self.entries, new.view(count, steps)], 1)
        return self._replace(entries=entries, store=store)

    def remember(self, number: int, new: Tensor) -> Tensor:
        """(N, S, ...) -> (N, C, ...): store the last S tokens' part of a table, and give it all."""
        table = self.store.table(number, new[:, 0])
        table.index_copy_(0, self.entries[:, -new.shape[1] :].flatten(), new.flatten(0, 1))
        gathered = table.index_select(0, self.entries.flatten())
        return gathered.view(*self.entries.shape, *new.shape[2:])


class CachedPolicy(Policy):
    """The state is (hidden, cache)."""

    @abstractmethod
    def attend(self, tokens: Tensor, cache: Cache) -> Tensor:
        """(N, S) -> (N, S, H): `hidden` after each token. The cache's last S entries are theirs."""

    @abstractmethod
    def layers(self) -> int: ...

    def key_width(self) -> int:
        """The room of one token's keys in one layer, in float32 numbers."""
        return self.output.in_features

    @property
    def longest(self) -> int:
        """The most entries that a row has, but for a prompt's."""
        return self.space.max_length

    @property
    def steps_ahead(self) -> int:
        """For how many a store that is full makes room."""
        return min(self.space.max_length, _STEPS_AHEAD)

    def _live(self, inputs: Tensor) -> Tensor:
        """(B, S) -> (B, S): true at the start token and at the words after it."""
        return F.pad(self.space.words(inputs[:, 1:]), (1, 0), value=True)

    def _read_on(self, tokens: Tensor, cache: Cache) -> tuple[Tensor, Cache]:
        cache = cache.extended(tokens.shape[1], self.steps_ahead)
        if cpu_path(tokens) and cache.entries.shape[1] > _SHORT:
            lengths = cache.visible.sum(1).clamp(min=_SHORT // 2).tolist()
            groups = of_like_length(lengths, _ROWS_AT_ONCE * _SHORT, 0.5)
            parts = [tokens.new_tensor(group) for group in groups]
            hidden = torch.cat([self.attend(tokens[rows], cache.rows(rows)) for rows in parts])
            return hidden[torch.cat(parts).argsort()], cache
        size = _ROWS_AT_ONCE if cpu_path(tokens) else len(tokens)
        blocks = (slice(start, start + size) for start in range(0, len(tokens), size))
        return torch.cat([self.attend(tokens[rows], cache.rows(rows)) for rows in blocks]), cache

    def advance(self, token: Tensor, state: State) -> State:
        hidden, cache = self._read_on(token[:, None], state[1])
        return hidden[:, 0], cache

    def select(self, state: State, rows: Tensor | slice) -> State:
        return state[0][rows], state[1].rows(rows)

    def prefixes(self, tokens: Tensor, state: State) -> State:
        """One pass over the sentences. Each prefix takes the first of its sentence's entries."""
        hidden, cache = self._read_on(tokens, state[1])
        steps = tokens.shape[1]
        entries = [F.pad(cache.entries, (later, -later)) for later in reversed(range(steps))]
        cache = cache._replace(entries=torch.cat(entries), ancestors=cache.ancestors.repeat(steps))
        return hidden.transpose(0, 1).flatten(0, 1), cache

    def floats_per_row(self) -> int:
        return self._floats_for(self.longest)

    def _floats_for(self, tokens: int) -> int:
        """Its own keys and values, one layer's gathered for up to 2T columns, and activations."""
        return 24 * self.output.in_features + (2 * self.layers() + 4) * self.key_width() * tokens
