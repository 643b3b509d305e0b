"""Words and their ids."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from rankgan.core.errors import UserError
from rankgan.core.settings import Settings
from rankgan.data.tokenizer import Tokenizer, joined, tokenize

BOUNDARY = 0  # the first input, the end token and the padding
UNKNOWN = 1
NO_TOKEN = -1  # pads a prompt; a chat template may hold any real token, the end token too
MAX_LENGTH = 512  # of a sentence or a caption
MAX_TOKENS = 2048  # of a prompt and its response together


class VocabularySettings(Settings):
    tokenizer: Tokenizer = Field(
        "words", description="or subwords, unspaced, whitespace, characters, letters, alphanumeric"
    )
    lowercase: bool = Field(True, description="subwords keep their case, and only scores fold it")
    min_count: PositiveInt = Field(2, description="rarer words become the unknown token")
    min_length: PositiveInt = 1
    max_length: int = Field(20, ge=1, le=MAX_TOKENS, description="rollouts cost its square")
    too_long: Literal["cut", "drop"] = Field("cut", description="or drop")
    size: PositiveInt | None = Field(
        None, description="the most words; for subwords, null is 8,000"
    )
    # Both are copied from `pretrain`: the hub model or the model file whose tokens to take.
    source: str | None = Field(None, repr=False)
    start_from: str | None = Field(None, repr=False)


@dataclass(frozen=True)
class Vocabulary:
    """Special tokens are ids, not spellings, so any string can be a word."""

    words: tuple[str, ...]
    settings: VocabularySettings
    has_end: bool = True
    has_prompts: ClassVar[bool] = False

    @classmethod
    def build(
        cls,
        sentences: Iterable[Sequence[str]],
        settings: VocabularySettings,
        known: Sequence[str] = (),
    ) -> Self:
        """The `known` words, then those seen at least `min_count` times, commonest first."""
        counts = Counter(word for sentence in sentences for word in sentence)
        common = [word for word, count in counts.items() if count >= settings.min_count]
        common.sort(key=lambda word: (-counts[word], word))
        kept = [*dict.fromkeys([*known, *common])]
        kept = kept[: max(len(known), settings.size or len(kept))]
        if not kept:
            raise UserError(
                f"no word occurs {settings.min_count} times in the training text; "
                "lower vocabulary.min_count or add text"
            )
        return cls(tuple(kept), settings)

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

    @property
    def unknown(self) -> list[int]:
        """The ids that spell nothing."""
        return [UNKNOWN] if self.has_end else []

    def unknown_words(self, text: str) -> list[str]:
        return [word for word in dict.fromkeys(self.tokenize(text)) if word not in self.ids]

    def inside_words(self) -> list[int]:
        """The ids that join what is before them with no space."""
        return []

    def spell(self, text: str) -> list[int]:
        """A text's ids, however many."""
        return [self.ids.get(word, UNKNOWN) for word in self.tokenize(text)]

    def encode(
        self, sentences: Sequence[Sequence[str]], texts: Sequence[str] = ()
    ) -> NDArray[np.int32]:
        """(N, max_length) ids; longer sentences are cut. `texts` are the same, as written."""
        return self._padded(
            [[self.ids.get(word, UNKNOWN) for word in words] for words in sentences]
        )

    def encode_texts(self, texts: Sequence[str]) -> NDArray[np.int32]:
        return self._padded([self.spell(text) for text in texts])

    def decode(self, tokens: Iterable[list[int]]) -> list[list[str]]:
        """Each row's words, as scores count them."""
        return [[self.spellings[token] for token in self._until_end(row)] for row in tokens]

    def texts(self, tokens: Iterable[list[int]]) -> list[str]:
        """Each row as people read it."""
        return [joined(words, self.settings.tokenizer) for words in self.decode(tokens)]

    def left_out(self, words: Sequence[str], text: str) -> list[str]:
        """What a sentence's ids do not spell: its unknown words, and all that is cut off."""
        length = self.settings.max_length
        return [*(word for word in words[:length] if word not in self.ids), *words[length:]]

    def summary(self, sentences: Sequence[Sequence[str]], texts: Sequence[str]) -> list[str]:
        known = sum(word in self.ids for sentence in sentences for word in sentence)
        share = known / sum(map(len, sentences))
        return [
            f"vocabulary: {len(self.words):,} words, which cover {share:.1%} of the training text"
        ]

    def _padded(self, rows: Sequence[list[int]]) -> NDArray[np.int32]:
        length = self.settings.max_length
        tokens = np.full((len(rows), length), BOUNDARY, dtype=np.int32)
        for padded, row in zip(tokens, rows, strict=True):
            padded[: len(row)] = row[:length]
        return tokens

    def _until_end(self, row: list[int]) -> list[int]:
        return row[: row.index(BOUNDARY)] if self.has_end and BOUNDARY in row else row

    def extends(self, other: "Vocabulary") -> bool:
        """Whether every id of `other` means the same here."""
        ours, theirs = self.to_dict(), other.to_dict()
        same = all(ours.get(key) == theirs.get(key) for key in ("has_end", "subwords", "chat"))
        return same and self.words[: len(other.words)] == other.words

    def to_dict(self) -> dict[str, Any]:
        settings = self.settings.model_dump()
        return {"settings": settings, "has_end": self.has_end, "words": list(self.words)}
