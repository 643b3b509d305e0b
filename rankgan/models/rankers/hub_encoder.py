"""A pretrained text encoder, in place of the text CNN."""

from typing import Any, Self

from torch import Tensor

from rankgan.data.vocabulary import Vocabulary
from rankgan.models.rankers.text_cnn import TextCNNSettings
from rankgan.models.rankers.text_network import TextNetwork
from rankgan.models.rankers.text_reader import TextReader, blank_parts


class HubEncoder(TextReader, TextNetwork):
    settings: TextCNNSettings

    def __init__(
        self, settings: TextCNNSettings, vocabulary: Vocabulary, body: Any, tokenizer: str
    ) -> None:
        super().__init__(body, tokenizer)
        self.settings, self.vocabulary, self.own_lr = settings, vocabulary, settings.pretrained_lr

    @classmethod
    def blank(cls, stored: dict[str, Any], vocabulary: Vocabulary) -> Self:
        settings = TextCNNSettings(**stored["settings"])
        return cls(settings, vocabulary, *blank_parts(stored["architecture"]))

    def prepare(self, tokens: Tensor) -> tuple[Any, ...]:
        return self.tokenize(self.vocabulary.texts(tokens.tolist()))

    def forward(self, tokens: Tensor, *read: Any) -> Tensor:
        return self.encode(*(read or self.prepare(tokens)))

    def floats_per_sentence(self) -> int:
        return 4 * self.size
