"""The splits that sheets, files or folders are named for."""

import re
from collections.abc import Iterable

from rankgan.preparation.readers.cells import SPLITS

_FILLERS = {"set", "data", "dataset", "split", "sheet", "images", "of", "part"}


def named_splits(names: Iterable[str]) -> dict[str, str]:
    """Of those that say nothing else, as `Test set`, or that differ in the split alone.

    So `en_train` beside `en_test` names a split, and `Train times` beside `Bus times` does not.
    """
    found: dict[str, tuple[str, set[str]]] = {}
    for name in names:
        words = set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
        if len(splits := {SPLITS[word] for word in words if word in SPLITS}) == 1:
            found[name] = splits.pop(), words - SPLITS.keys() - _FILLERS
    return {
        name: split
        for name, (split, rest) in found.items()
        if not rest or any(other != split and same == rest for other, same in found.values())
    }


def splits_of_sources(names: Iterable[str]) -> dict[str, str]:
    """Likewise, but none if that left nothing to train on: a lone `test.txt` is all the data."""
    names = list(names)
    splits = named_splits(names)
    return splits if any(splits.get(name, "train") == "train" for name in names) else {}
