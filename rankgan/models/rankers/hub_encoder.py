"""A pretrained text encoder, in place of the text CNN."""

from typing import Any

from torch import Tensor

from rankgan.data.vocabulary import Vocabulary
from rankgan.models.rankers.text_cnn import TextCNNSettings
from rankgan.models.rankers.text_reader import TextReader


class HubEncoder(TextReader):
    def __init__(
        self, settings: TextCNNSettings, vocabulary: Vocabulary, body: Any, tokenizer: str
    ) -> None:
        super().__init__(body, tokenizer)
        self.settings, self.vocabulary = settings, vocabulary

    def forward(self, tokens: Tensor) -> Tensor:
        """(N, T) -> (N, size)."""
        return self.read(self.vocabulary.texts(tokens.tolist()))

    def floats_per_sentence(self) -> int:
        return 4 * self.size
