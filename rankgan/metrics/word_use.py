"""Which words captions use, and where."""

from collections import Counter
from collections.abc import Sequence

from rankgan.metrics.text import Words

RARE = 0.005
POSITIONS = 5


def word_use(captions: Words) -> list[dict[str, int | str | float]]:
    """CAL Figure 7: each word's share of the first positions. Rare words merge into ''."""
    rows: list[dict[str, int | str | float]] = []
    for position in range(POSITIONS):
        counts = Counter(words[position] for words in captions if len(words) > position)
        shares = {word: count / counts.total() for word, count in counts.most_common()}
        common = {word: share for word, share in shares.items() if share >= RARE}
        common[""] = sum(share for share in shares.values() if share < RARE)
        rows += [{"position": position + 1, "word": w, "share": s} for w, s in common.items()]
    return rows


def naming_accuracy(
    captions: Words, references: Sequence[Words], terms: Sequence[str]
) -> float | None:
    """How often a caption uses some of `terms`, and only those that its references use.

    Images whose references use none are left out.
    """
    right = []
    for words, group in zip(captions, references, strict=True):
        if true := {word for reference in group for word in reference}.intersection(terms):
            named = set(words).intersection(terms)
            right.append(bool(named) and named <= true)
    return sum(right) / len(right) if right else None
