"""Numbering the words of many sentences, and counting their n-grams at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from rankgan.data.corpus import space_of
from rankgan.data.subwords import Subwords
from rankgan.data.vocabulary import BOUNDARY, Vocabulary

Integers = NDArray[np.int64]
Keys = NDArray[np.uint64]
Floats = NDArray[np.float64]
Words = Sequence[Sequence[str]]  # sentences, each as its words


class Counts(NamedTuple):
    """One entry for each distinct n-gram of each sentence, sorted by key."""

    keys: Keys
    rows: Integers
    counts: Integers


@dataclass(frozen=True)
class Sentences:
    """Sentences of word numbers, end to end."""

    words: Integers
    lengths: Integers

    @classmethod
    def from_words(cls, sentences: Iterable[Sequence[str]], lexicon: dict[str, int]) -> Self:
        """Words that `lexicon` lacks are added to it, with negative numbers."""
        words: list[int] = []
        lengths = []
        for sentence in sentences:
            words += [lexicon.setdefault(word, -1 - len(lexicon)) for word in sentence]
            lengths.append(len(sentence))
        return cls(np.array(words, np.int64), np.array(lengths, np.int64))

    @classmethod
    def from_tokens(cls, tokens: Integers, mask: NDArray[np.bool_]) -> Self:
        return cls(tokens[mask], mask.sum(1))

    def __len__(self) -> int:
        return len(self.lengths)

    def ngrams(self, order: int) -> Counts:
        """An n-gram's key is a 64-bit hash. Ten million of them collide with chance 3e-6."""
        rows = np.repeat(np.arange(len(self)), self.lengths)
        starts = np.flatnonzero(rows[: max(0, len(rows) - order + 1)] == rows[order - 1 :])
        keys = np.full(len(starts), 0x9E3779B97F4A7C15, np.uint64)
        for offset in range(order):
            keys = mix(keys, self.words[starts + offset])
        by_key = np.argsort(keys, kind="stable")
        keys, rows = keys[by_key], rows[starts][by_key]
        first = np.flatnonzero(changes(keys) | changes(rows))
        return Counts(keys[first], rows[first], np.diff(first, append=len(keys)))


def mix(keys: Keys, numbers: Integers) -> Keys:
    """Hash one more number into each key (SplitMix64's finaliser)."""
    keys = keys + numbers.astype(np.uint64)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


def changes(values: NDArray[np.integer]) -> NDArray[np.bool_]:
    """True where a run of equal values begins."""
    result = np.ones(len(values), dtype=bool)
    result[1:] = values[1:] != values[:-1]
    return result


def find(table: Keys, keys: Keys) -> tuple[Integers, NDArray[np.bool_]]:
    """Each key's place in a sorted table, and whether it is really there."""
    if not len(table):
        return np.zeros(len(keys), np.int64), np.zeros(len(keys), bool)
    places = np.minimum(np.searchsorted(table, keys), len(table) - 1)
    return places, table[places] == keys


def look_up(table: Keys, values: NDArray[np.number], keys: Keys, missing: float) -> Floats:
    """The value of each key in a sorted table."""
    places, known = find(table, keys)
    result = np.full(len(keys), missing, np.float64)
    result[known] = values[places[known]]
    return result


class Numbering:
    """From a model's tokens to words. With `count_end`, a sentence's end is one more word."""

    def __init__(self, vocabulary: Vocabulary, count_end: bool = False) -> None:
        self.vocabulary, self.end = vocabulary, [""] if count_end else []
        self.lexicon = vocabulary.ids | {"": BOUNDARY}

    def references(self, sentences: Iterable[list[str]]) -> Sentences:
        """They keep their rare words, so the unknown token matches nothing."""
        return Sentences.from_words((words + self.end for words in sentences), self.lexicon)

    def __call__(self, tokens: Tensor) -> Sentences:
        """(N, T) generated sentences."""
        tokens, space = tokens.cpu(), space_of(self.vocabulary)
        if not isinstance(self.vocabulary, Subwords):  # a word's number is its id
            counted = space.actions(tokens) if self.end else space.words(tokens)
            return Sentences.from_tokens(tokens.numpy(), counted.numpy())
        rows = tokens.tolist()
        pairs = zip(self.vocabulary.decode(rows), rows, strict=True)
        sentences = (words + self.end * (BOUNDARY in row) for words, row in pairs)
        return Sentences.from_words(sentences, dict(self.lexicon))
