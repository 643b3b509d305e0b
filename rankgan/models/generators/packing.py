"""Several sentences in each row of one pass, so that padding and shared prefixes cost nothing."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

_ROW = 128  # tokens; attention costs a row's square
_PADDING, _PREFIX = -1, -2


class Packed(NamedTuple):
    """R rows, each of P columns for a prefix and then W for its sentences."""

    tokens: Tensor  # (R, W)
    positions: Tensor  # (R, P + W): in a token's own sentence, after the prefix
    mask: Tensor  # (R, 1, P + W, P + W): a token sees the prefix, and its own sentence so far
    places: Tensor  # (B, S): of each given token among the R * (P + W); 0 for padding

    def unpack(self, hidden: Tensor) -> Tensor:
        """(R, P + W, H) -> (B, S, H)."""
        return F.embedding(self.places, hidden.flatten(0, 1))


def even_rows(live: Tensor) -> Tensor:
    """(B, S) -> (B,): a row for each sentence.

    All rows are as wide as the widest, so beside a long sentence fewer rows may pad less.
    """
    lengths = live.sum(1)
    widths = _ROW, max(_ROW, int(lengths.max()))
    layouts = [_dealt(lengths, math.ceil(int(lengths.sum()) / width)) for width in widths]
    return min(layouts, key=lambda rows: (1 + int(rows.max())) * int(rows.bincount(lengths).max()))


def _dealt(lengths: Tensor, count: int) -> Tensor:
    """Into at most `count` rows, back and forth, longest first."""
    turn = lengths.argsort(descending=True, stable=True).argsort() % (2 * count)
    return torch.minimum(turn, 2 * count - 1 - turn)


def pack(tokens: Tensor, live: Tensor, rows: Tensor, prefix: int = 0) -> Packed:
    """The `live` ones of (B, S) tokens, with sentence b in row `rows[b]`."""
    sentences, steps = (torch.arange(size, device=tokens.device) for size in tokens.shape)
    starts = prefix + ((rows[:, None] == rows).tril(-1) * live.sum(1)).sum(1)
    count, width = int(rows.max()) + 1, int((starts + live.sum(1)).max())
    places = ((rows * width + starts)[:, None] + steps) * live

    def laid_out(values: Tensor, padding: int) -> Tensor:
        flat = tokens.new_full((count * width,), padding)
        flat[places[live]] = values.expand_as(tokens)[live]
        return flat.view(count, width)

    owners, positions = laid_out(sentences[:, None], _PADDING), laid_out(prefix + steps, 0)
    owners[:, :prefix], positions[:, :prefix] = _PREFIX, torch.arange(prefix, device=rows.device)
    mask = (owners[:, :, None] == owners[:, None]) | (owners[:, None] == _PREFIX)
    return Packed(laid_out(tokens, 0)[:, prefix:], positions, mask.tril()[:, None], places)
