"""Merging blocks of params, and finding the changes that a later block would hide."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple


class Block(NamedTuple):
    key: str  # where params.yaml has it, or could
    values: dict[str, Any]


def merge(base: dict[str, Any], override: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in override.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if nested else value
    return merged


def leaves(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"a": {"b": 1}} -> {"a.b": 1}."""
    found: dict[str, Any] = {}
    for name, value in values.items():
        nested = isinstance(value, dict)
        found |= leaves(value, f"{prefix}{name}.") if nested else {f"{prefix}{name}": value}
    return found


def shadowed(
    blocks: Sequence[Block], defaults: dict[str, Any], edited: Callable[[str], bool]
) -> Iterator[str]:
    """A warning for each value that somebody set and that does not take effect.

    That is one `edited` since the last commit, or a shared one that is not the default and that
    the experiment overrides. Any other override is what its author meant.
    """
    flat = [(block.key, leaves(block.values)) for block in blocks]
    winners = {name: (key, value) for key, values in flat for name, value in values.items()}
    usual = leaves(defaults)
    for place, (key, values) in enumerate(flat):
        for name, value in values.items():
            winner, final = winners[name]
            if value == final or winner == key:
                continue
            unusual = place == 0 and name in flat[1][1] and value != usual.get(name, value)
            if unusual or edited(f"{key}.{name}"):
                yield (
                    f"{key}.{name} is {value}, but {winner}.{name} overrides it with {final}. "
                    "To change that too, set it there"
                )
