"""Every random number comes from a key such as (seed, phase, step), never from history.

So a run resumes exactly from its weights, optimisers and step alone.
"""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Key:
    """`Key(seed) / "rollouts" / 3` names a stream that is independent of every other."""

    seed: int
    path: tuple[int, ...] = ()

    def __truediv__(self, part: int | str) -> Self:
        number = zlib.crc32(part.encode()) if isinstance(part, str) else part
        return type(self)(self.seed, (*self.path, number))

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=self.path))

    def integer(self) -> int:
        return int(self.rng().integers(2**62))
