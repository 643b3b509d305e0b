"""How well an adversary tells held-out human sentences from generated ones."""

import math
from typing import NamedTuple

_LEAST_EDGE = 0.05


class HeldOutAuc(NamedTuple):
    auc: float
    sentences: int  # the held-out ones that it rests on

    @property
    def needed(self) -> float:
        """Two standard errors above a coin's, and never too near that to steer by."""
        return 0.5 + max(_LEAST_EDGE, 1 / math.sqrt(self.sentences))

    @property
    def is_chance(self) -> bool:
        return self.auc < self.needed
