"""An adversary has died when it gives every sentence the same score: its reward is a constant."""

from collections.abc import Mapping, Sequence
from typing import Any

_OF_WIDEST_GAP = 0.01
_ROUNDING = 1e-6


def dead_rounds(curve: Sequence[Mapping[str, Any]]) -> list[int]:
    """The points at which `adversary_gap` is all but nothing, beside the widest before it.

    The AUC cannot tell: it is 0.5 too for an adversary that is new, or that is being fooled.
    """
    dead, widest = [], 0.0
    for point in curve:
        if (gap := point.get("adversary_gap")) is not None:
            widest = max(widest, gap)
            if gap < max(_ROUNDING, _OF_WIDEST_GAP * widest):
                dead.append(point["step"])
    return dead
