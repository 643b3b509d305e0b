"""Keeping any two images from sharing a caption."""

from collections import defaultdict
from collections.abc import Iterable

from rankgan.data.tokenizer import letters_of


def unshared(ranked: Iterable[str], count: int, taken: set[str]) -> list[str]:
    """The first `count` whose letters are not `taken`, which they then are."""
    chosen: list[str] = []
    for text in ranked:
        if len(chosen) < count and letters_of(text) not in taken:
            chosen.append(text)
            taken.add(letters_of(text))
    return chosen


def still_alike(captions: dict[str, list[str]]) -> list[list[str]]:
    """The groups of images that share a caption."""
    groups = defaultdict(list)
    for image, texts in captions.items():
        for letters in dict.fromkeys(map(letters_of, texts)):
            groups[letters].append(image)
    return [group for group in groups.values() if len(group) > 1]
