"""Merging blocks of params, and finding the changes that a later block would hide."""

from collections.abc import Collection, Iterator, Sequence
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


def nested(key: str, value: Any) -> dict[str, Any]:
    """("a.b", 1) -> {"a": {"b": 1}}."""
    first, _, rest = key.partition(".")
    return {first: nested(rest, value) if rest else value}


def pruned(values: dict[str, Any], keys: Collection[str], prefix: str = "") -> dict[str, Any]:
    """Without the dotted `keys`."""
    return {
        name: pruned(value, keys, f"{prefix}{name}.") if isinstance(value, dict) else value
        for name, value in values.items()
        if prefix + name not in keys
    }


def shadowed(blocks: Sequence[Block]) -> Iterator[tuple[str, str, Any]]:
    """Each key whose value does not take effect, with the key and value that override it."""
    flat = [(block.key, leaves(block.values)) for block in blocks]
    winners = {name: (key, value) for key, values in flat for name, value in values.items()}
    for key, values in flat:
        for name, value in values.items():
            winner, final = winners[name]
            if value != final and winner != key:
                yield f"{key}.{name}", f"{winner}.{name}", final
