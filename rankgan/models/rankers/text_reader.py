"""A pretrained text encoder: one vector for a text."""

from typing import Any

import torch
import torch.nn.functional as F
from tokenizers import Tokenizer
from torch import Tensor, nn

from rankgan.core import hub
from rankgan.core.devices import cpu_path, padded_size
from rankgan.core.errors import UserError
from rankgan.core.products import replace_linear_layers

_AT_ONCE = 128
_WINDOW = 256  # tokens; a longer text is read in several
# W windows' ids (W, L) and mask (W, L), the text that each is of (W,), and the count of texts.
_Block = tuple[Tensor, Tensor, Tensor, int]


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
        self.tokenizer.enable_truncation(_WINDOW)
        self.pad_id: int = body.config.pad_token_id or 0
        self.tokenizer.enable_padding(pad_id=self.pad_id)
        self.tokenizer.encode_special_tokens = True

    def architecture(self) -> dict[str, Any]:
        return {"config": hub.configuration(self.body), "tokenizer": self.definition}

    def read(self, texts: list[str]) -> Tensor:
        """(N, size)."""
        return self.encode(*self.tokenize(texts))

    def tokenize(self, texts: list[str]) -> tuple[list[_Block], Tensor]:
        """The distinct texts, and (N,) which each one is. Rollouts have many equal ones."""
        distinct = sorted(dict.fromkeys(texts), key=len)  # so that a block has little padding
        starts = range(0, len(distinct), _AT_ONCE)
        rows = {text: row for row, text in enumerate(distinct)}
        order = torch.tensor([rows[text] for text in texts], device=self.body.device)
        return [self._block(distinct[at : at + _AT_ONCE]) for at in starts], order

    def encode(self, blocks: list[_Block], order: Tensor) -> Tensor:
        return torch.cat([self._mean(*block) for block in blocks])[order]

    def _block(self, texts: list[str]) -> _Block:
        weight = next(self.body.parameters())
        texts = texts + texts[-1:] * (padded_size(len(texts), weight) - len(texts))
        encoded = self.tokenizer.encode_batch([text or " " for text in texts])
        windows = [
            (row, w) for row, first in enumerate(encoded) for w in (first, *first.overflowing)
        ]
        ids = torch.tensor([window.ids for _, window in windows], device=self.body.device)
        mask = ids.new_tensor([window.attention_mask for _, window in windows])
        if not cpu_path(ids):
            # Always some padding: transformers drops a mask that hides nothing, unless recording.
            spare = 0, min(_WINDOW, padded_size(ids.shape[1] + 1, ids)) - ids.shape[1]
            ids, mask = (
                F.pad(ids, spare, value=self.pad_id),
                F.pad(mask, spare),
            )
        return ids, mask, ids.new_tensor([row for row, _ in windows]), len(texts)

    def _mean(self, ids: Tensor, mask: Tensor, owners: Tensor, count: int) -> Tensor:
        hidden: Tensor = self.body(input_ids=ids, attention_mask=mask).last_hidden_state.float()
        totals = (hidden * mask[..., None]).sum(1)
        sums = hidden.new_zeros(count, self.size).index_add(0, owners, totals)
        lengths = hidden.new_zeros(count).index_add(0, owners, mask.sum(1).float())
        return sums / lengths.clamp(min=1)[:, None]
