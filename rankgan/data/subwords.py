"""A vocabulary of byte-level subwords: our own, or a hub model's. Any text can be spelled."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from rankgan.core.errors import UserError
from rankgan.data.tokenizer import tidy
from rankgan.data.vocabulary import BOUNDARY, Vocabulary, VocabularySettings

DEFAULT_SIZE = 8000
_END = "<|end|>"
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffd]")


@dataclass(frozen=True)
class Subwords(Vocabulary):
    """The tokenizer's own ids, but that its end token changes places with BOUNDARY."""

    definition: str = ""  # the JSON of a `tokenizers.Tokenizer`
    end: int = BOUNDARY

    @classmethod
    def train(cls, texts: Iterable[str], settings: VocabularySettings) -> Self:
        """Byte-pair encoding. The 256 bytes are always there, so there is no unknown token."""
        alphabet, size = pre_tokenizers.ByteLevel.alphabet(), settings.size or DEFAULT_SIZE
        if size <= len(alphabet):
            raise UserError(
                f"vocabulary.size: subwords need more than {len(alphabet)} (got {size})"
            )
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
        tokenizer.decoder = decoders.ByteLevel()
        trainer = trainers.BpeTrainer(
            vocab_size=size,
            min_frequency=max(2, settings.min_count),
            special_tokens=[_END],
            initial_alphabet=alphabet,
            show_progress=False,
        )
        tokenizer.train_from_iterator(map(tidy, texts), trainer)
        return cls((), settings, definition=tokenizer.to_str())

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        try:
            tokenizer = Tokenizer.from_str(self.definition)
        except Exception as error:  # the library raises no narrower class
            raise ValueError(f"its tokenizer cannot be read: {error}") from None
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # in a user's text, they are text
        return tokenizer

    @cached_property
    def _size(self) -> int:
        return int(max(self._tokenizer.get_vocab().values())) + 1

    def __len__(self) -> int:
        return self._size

    @property
    def unknown(self) -> list[int]:
        return []

    def unknown_words(self, text: str) -> list[str]:
        return []

    def inside_words(self) -> list[int]:
        known = self._tokenizer.encode("a", add_special_tokens=False).ids
        pairs = [[*known, token] for token in self.swapped(range(1, len(self)))]
        texts = enumerate(self._tokenizer.decode_batch(pairs), 1)
        return [token for token, text in texts if not text.lstrip()[1:2].isspace()]

    def swapped(self, ids: Iterable[int]) -> list[int]:
        """From the tokenizer's ids to ours, or back."""
        other = {self.end: BOUNDARY, BOUNDARY: self.end}
        return [other.get(token, token) for token in ids]

    def spell(self, text: str) -> list[int]:
        return self.swapped(self._tokenizer.encode(tidy(text), add_special_tokens=False).ids)

    def encode(
        self, sentences: Sequence[Sequence[str]], texts: Sequence[str] = ()
    ) -> NDArray[np.int32]:
        return self._padded([self.spell(text) for text in texts or map(" ".join, sentences)])

    def texts(self, tokens: Iterable[list[int]]) -> list[str]:
        rows = [self.swapped(self._until_end(row)) for row in tokens]
        # Bytes can spell line breaks, control characters and halves of characters.
        return [
            tidy(_UNPRINTABLE.sub("", " ".join(text.split())))
            for text in self._tokenizer.decode_batch(rows)
        ]

    def decode(self, tokens: Iterable[list[int]]) -> list[list[str]]:
        return [self.tokenize(text) for text in self.texts(tokens)]

    def left_out(self, words: Sequence[str], text: str) -> list[str]:
        rest = self.spell(text)[self.settings.max_length :]
        return self.texts([rest]) if rest else []

    def summary(self, sentences: Sequence[Sequence[str]], texts: Sequence[str]) -> list[str]:
        lengths, limit = [len(self.spell(text)) for text in texts], self.settings.max_length
        line = f"vocabulary: {len(self):,} subwords, {np.mean(lengths):.1f} a sentence"
        cut = sum(length > limit for length in lengths)
        return [line, *([f"training sentences cut to {limit} subwords: {cut:,}"] if cut else [])]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"subwords": {"definition": self.definition, "end": self.end}}
