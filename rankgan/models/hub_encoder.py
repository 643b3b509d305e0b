"""A pretrained text encoder, in place of the text CNN."""

from typing import Any, Self

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from rankgan.core import hub
from rankgan.core.errors import UserError
from rankgan.data.vocabulary import Vocabulary
from rankgan.models.text_cnn import TextCNNSettings

_AT_ONCE = 128
_MOST_TOKENS = 256


class HubEncoder(nn.Module):
    """Reads a sentence as text, by its own tokenizer, and averages its last layer."""

    def __init__(
        self, settings: TextCNNSettings, vocabulary: Vocabulary, body: Any, tokenizer: str
    ) -> None:
        super().__init__()
        self.settings, self.vocabulary, self.body = settings, vocabulary, body
        self.size: int = body.config.hidden_size
        self.definition, self.tokenizer = tokenizer, Tokenizer.from_str(tokenizer)
        self.tokenizer.enable_truncation(_MOST_TOKENS)
        self.tokenizer.enable_padding(pad_id=body.config.pad_token_id or 0)
        self.tokenizer.encode_special_tokens = True

    @classmethod
    def pretrained(cls, settings: TextCNNSettings, vocabulary: Vocabulary, name: str) -> Self:
        body = hub.pretrained_network("AutoModel", name)
        if body.main_input_name != "input_ids" or body.config.is_encoder_decoder:
            raise UserError(f"{name} is not a text encoder")
        tokenizer = hub.open_pretrained("AutoTokenizer", name).backend_tokenizer.to_str()
        return cls(settings, vocabulary, body, tokenizer)

    def architecture(self) -> dict[str, Any]:
        return {"config": hub.configuration(self.body), "tokenizer": self.definition}

    def forward(self, tokens: Tensor) -> Tensor:
        """(N, T) -> (N, size). Equal sentences, of which rollouts have many, are read once."""
        texts = self.vocabulary.texts(tokens.tolist())
        distinct = sorted(dict.fromkeys(texts), key=len)  # so that a batch has little padding
        starts = range(0, len(distinct), _AT_ONCE)
        features = torch.cat([self._read(distinct[at : at + _AT_ONCE], tokens) for at in starts])
        rows = {text: row for row, text in enumerate(distinct)}
        return features[tokens.new_tensor([rows[text] for text in texts])]

    def _read(self, texts: list[str], like: Tensor) -> Tensor:
        encoded = self.tokenizer.encode_batch([text or " " for text in texts])
        mask = like.new_tensor([each.attention_mask for each in encoded])
        ids = like.new_tensor([each.ids for each in encoded])
        hidden: Tensor = self.body(input_ids=ids, attention_mask=mask).last_hidden_state.float()
        return (hidden * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)

    def floats_per_sentence(self) -> int:
        return 4 * self.size
