"""One decoding step in few shapes, over tables that stay in place, so that a GPU can replay it."""

import threading
import weakref
from collections.abc import Hashable
from functools import partial
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor

from rankgan.core.replay import Replayed
from rankgan.models.generators.cached import Cache, CachedPolicy, Store
from rankgan.models.generators.packing import bucket

_MOST_SHAPES = 32
_FEWEST_COLUMNS = 64


class Stepper:
    """It lends its tables to the store that it last stepped in, and copies an earlier one's out.

    So every state stays valid. A beam is reordered by its rows of entries, and no key moves.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._fixed = Store(0)
        self._made_for: Hashable = None
        self._borrower: weakref.ref[Store] | None = None
        self._replayed: Replayed[Tensor] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts anew, since its weights are elsewhere."""
        return type(self), ()

    def __call__(self, policy: CachedPolicy, token: Tensor, cache: Cache) -> tuple[Tensor, Cache]:
        """(N,) -> (N, H), and the cache with that token."""
        with self._lock:
            cache = cache.extended(1, policy.steps_ahead)
            step, (count, width) = self._lend(cache.store, policy), cache.entries.shape
            rows, columns = bucket(count) - count, bucket(width, _FEWEST_COLUMNS) - width
            entries = F.pad(cache.entries, (columns, 0, 0, rows))
            entries[count:, -1].fill_(self._fixed.capacity - 1)  # where no real row looks
            given = [F.pad(part, (0, rows)) for part in (token, cache.fixed[0][cache.ancestors])]
            return step(entries, *given)[:count], cache

    def _lend(self, store: Store, policy: CachedPolicy) -> Replayed[Tensor]:
        if self._replayed and store.tables is self._fixed.tables:
            return self._replayed
        if earlier := self._borrower and self._borrower():
            earlier.tables = earlier.grown(earlier.capacity - earlier.used).tables
        made_for = _circumstances(policy)
        if (
            not self._replayed
            or made_for != self._made_for
            or store.capacity >= self._fixed.capacity
        ):
            most = self._replayed.most if self._replayed else _MOST_SHAPES  # 0 after a failure
            self._fixed, self._made_for = Store(bucket(store.capacity + 1)), made_for
            step = partial(_step, cast(CachedPolicy, weakref.proxy(policy)), self._fixed)
            self._replayed = Replayed(step, "a decoding step", most)
        for number, table in store.tables.items():
            self._fixed.table(number, table)[: store.used] = table[: store.used]
        store.tables, self._borrower = self._fixed.tables, weakref.ref(store)
        return self._replayed


def _step(
    policy: CachedPolicy, store: Store, entries: Tensor, token: Tensor, first: Tensor
) -> Tensor:
    rows = torch.arange(len(token), device=token.device)
    return policy.attend(token[:, None], Cache(entries, store, rows, (first,)))[:, 0]


def _circumstances(policy: CachedPolicy) -> Hashable:
    """What the tables' type and the records depend on. It is too slow to ask at every step."""
    addresses = tuple(weight.data_ptr() for weight in (*policy.parameters(), *policy.buffers()))
    modes = torch.is_autocast_enabled(policy.device.type), torch.is_inference_mode_enabled()
    return weakref.ref(policy), addresses, modes
