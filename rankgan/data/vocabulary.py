"""Words and their ids."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from rankgan.core.errors import UserError
from rankgan.core.files import check_format, read_json, write_json
from rankgan.core.settings import Settings
from rankgan.data.tokenizer import Tokenizer, tokenize

BOUNDARY = 0  # the first input, the end token and the padding
UNKNOWN = 1
MAX_LENGTH = 512
FORMAT_VERSION = 1


class VocabularySettings(Settings):
    tokenizer: Tokenizer = Field(
        "words", description="or whitespace, characters, letters (a-z only), alphanumeric"
    )
    lowercase: bool = True
    min_count: PositiveInt = Field(2, description="rarer words become the unknown token")
    min_length: PositiveInt = 1
    max_length: int = Field(20, ge=1, le=MAX_LENGTH, description="rollouts cost its square")
    too_long: Literal["cut", "drop"] = Field("cut", description="or drop")


@dataclass(frozen=True)
class Vocabulary:
    """Special tokens are ids, not spellings, so any string can be a word."""

    words: tuple[str, ...]
    settings: VocabularySettings
    has_end: bool = True

    @classmethod
    def build(cls, sentences: Iterable[Sequence[str]], settings: VocabularySettings) -> Self:
        """The words seen at least `min_count` times, commonest first."""
        counts = Counter(word for sentence in sentences for word in sentence)
        kept = [word for word, count in counts.items() if count >= settings.min_count]
        if not kept:
            raise UserError(
                f"no word occurs {settings.min_count} times in the training text; "
                "lower vocabulary.min_count or add text"
            )
        return cls(tuple(sorted(kept, key=lambda word: (-counts[word], word))), settings)

    @classmethod
    def of_numbers(cls, size: int, length: int) -> Self:
        """The oracle's: word i is spelled 'i', and there are no special tokens."""
        settings = VocabularySettings(tokenizer="whitespace", min_count=1, max_length=length)
        return cls(tuple(map(str, range(size))), settings, has_end=False)

    @cached_property
    def spellings(self) -> tuple[str, ...]:
        """What each id prints as. The unknown token never prints as a word of the vocabulary."""
        unknown = "<unk>"
        while unknown in self.words:
            unknown = f"<{unknown}>"
        return ("", unknown, *self.words) if self.has_end else self.words

    @cached_property
    def ids(self) -> dict[str, int]:
        first = len(self) - len(self.words)
        return {word: index for index, word in enumerate(self.words, first)}

    def __len__(self) -> int:
        return len(self.spellings)

    def tokenize(self, sentence: str) -> list[str]:
        return tokenize(sentence, self.settings.tokenizer, self.settings.lowercase)

    def encode(self, sentences: Sequence[Sequence[str]]) -> NDArray[np.int32]:
        """(N, max_length) ids; longer sentences are cut."""
        length = self.settings.max_length
        tokens = np.full((len(sentences), length), BOUNDARY, dtype=np.int32)
        for row, words in zip(tokens, sentences, strict=True):
            row[: len(words)] = [self.ids.get(word, UNKNOWN) for word in words[:length]]
        return tokens

    def decode(self, tokens: Iterable[list[int]]) -> list[list[str]]:
        sentences = []
        for row in tokens:
            end = row.index(BOUNDARY) if self.has_end and BOUNDARY in row else len(row)
            sentences.append([self.spellings[token] for token in row[:end]])
        return sentences

    def to_dict(self) -> dict[str, Any]:
        settings = self.settings.model_dump()
        return {"settings": settings, "has_end": self.has_end, "words": list(self.words)}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        settings = VocabularySettings.parse("vocabulary", stored["settings"])
        return cls(tuple(stored["words"]), settings, stored["has_end"])

    def save(self, path: Path, provenance: dict[str, Any]) -> None:
        header = {"format": "vocabulary", "version": FORMAT_VERSION, "provenance": provenance}
        write_json(path, header | self.to_dict())

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_json(path)
        check_format(path, stored, "vocabulary", FORMAT_VERSION)
        return cls.from_dict(stored)
