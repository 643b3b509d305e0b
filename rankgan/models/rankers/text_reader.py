"""A pretrained text encoder: one vector for a text."""

from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from rankgan.core import hub
from rankgan.core.errors import UserError
from rankgan.core.products import replace_linear_layers

_AT_ONCE = 128
_MOST_TOKENS = 256


def pretrained_parts(name: str) -> tuple[Any, str]:
    """The network, and its tokenizer's definition."""
    body = hub.pretrained_network("AutoModel", name)
    if body.main_input_name != "input_ids" or body.config.is_encoder_decoder:
        raise UserError(f"{name} is not a text encoder")
    return body, hub.open_pretrained("AutoTokenizer", name).backend_tokenizer.to_str()


def blank_parts(architecture: dict[str, Any]) -> tuple[Any, str]:
    """The same, for a stored file's weights."""
    return hub.blank_network("AutoModel", architecture["config"]), architecture["tokenizer"]


class TextReader(nn.Module):
    """Reads by its own tokenizer, and averages its last layer."""

    def __init__(self, body: Any, tokenizer: str) -> None:
        super().__init__()
        replace_linear_layers(body)
        self.body = body
        self.size: int = body.config.hidden_size
        self.definition, self.tokenizer = tokenizer, Tokenizer.from_str(tokenizer)
        self.tokenizer.enable_truncation(_MOST_TOKENS)
        self.tokenizer.enable_padding(pad_id=body.config.pad_token_id or 0)
        self.tokenizer.encode_special_tokens = True

    def architecture(self) -> dict[str, Any]:
        return {"config": hub.configuration(self.body), "tokenizer": self.definition}

    def read(self, texts: list[str]) -> Tensor:
        """(N, size). Equal texts, of which rollouts have many, are read once."""
        distinct = sorted(dict.fromkeys(texts), key=len)  # so that a batch has little padding
        starts = range(0, len(distinct), _AT_ONCE)
        features = torch.cat([self._mean(distinct[at : at + _AT_ONCE]) for at in starts])
        rows = {text: row for row, text in enumerate(distinct)}
        return features[torch.tensor([rows[text] for text in texts], device=features.device)]

    def _mean(self, texts: list[str]) -> Tensor:
        encoded = self.tokenizer.encode_batch([text or " " for text in texts])
        mask = torch.tensor([each.attention_mask for each in encoded], device=self.body.device)
        ids = mask.new_tensor([each.ids for each in encoded])
        hidden: Tensor = self.body(input_ids=ids, attention_mask=mask).last_hidden_state.float()
        return (hidden * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)
