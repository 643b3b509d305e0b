"""A pre-norm Transformer decoder (Vaswani et al., 2017) with tied embeddings."""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from typing import NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rankgan.core.devices import cpu_path
from rankgan.core.products import Linear
from rankgan.data.condition import Condition
from rankgan.data.sequences import Space
from rankgan.models.generators.cached import Cache, CachedPolicy
from rankgan.models.generators.policy import NOISE_SCALE, GeneratorSettings, State
from rankgan.models.image_input import ImageInput


class _Packing(NamedTuple):
    """Leaves padding out of all but attention itself. Without `live` (N, S), it does nothing."""

    live: Tensor | None = None

    def pack(self, x: Tensor) -> Tensor:
        """(N, S, ...) -> (L, ...)."""
        if self.live is None:
            return x
        return x.flatten(0, 1).index_select(0, self.live.flatten().nonzero()[:, 0])

    def unpack(self, x: Tensor) -> Tensor:
        """(L, ...) -> (N, S, ...), with zeros for padding."""
        if self.live is None:
            return x
        padded = x.new_zeros(self.live.numel(), *x.shape[1:])
        padded.index_copy_(0, self.live.flatten().nonzero()[:, 0], x)
        return padded.view(*self.live.shape, *x.shape[1:])


class _Attention(nn.Module):
    """Keys and values travel together, as (N, columns, 2, heads, H / heads)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query, self.key_value = Linear(width, width), Linear(width, 2 * width)
        self.mix = Linear(width, width)

    def pairs(self, x: Tensor) -> Tensor:
        return cast(Tensor, self.key_value(x).unflatten(-1, (2, self.heads, -1)))

    def forward(self, x: Tensor, memory: Tensor, mask: Tensor | None, packing: _Packing) -> Tensor:
        """Eq. 1: (N, S, H) -> (N, S, H), both packed."""
        query = packing.unpack(self.query(x)).unflatten(2, (self.heads, -1)).transpose(1, 2)
        if cpu_path(x):  # where bf16 attention's gradient takes ten times as long
            query, memory = query.float(), memory.float()
        keys, values = memory.permute(2, 0, 3, 1, 4)
        with torch.autocast("cpu", enabled=False):
            read = F.scaled_dot_product_attention(query, keys, values, mask)
        return cast(Tensor, self.mix(packing.pack(read.transpose(1, 2).flatten(2))))


class _Block(nn.Module):
    def __init__(self, width: int, heads: int, images: bool) -> None:
        super().__init__()
        self.words = _Attention(width, heads)
        self.picture = _Attention(width, heads) if images else None  # a stored name
        self.feed = nn.Sequential(
            nn.LayerNorm(width), Linear(width, 4 * width), nn.GELU(), Linear(4 * width, width)
        )

    def forward(
        self,
        x: Tensor,
        with_earlier: Callable[[Tensor], Tensor] | None,
        mask: Tensor,
        image: Tensor | None,
        dropout: float,
        packing: _Packing,
    ) -> Tensor:
        normed = self.words.norm(x)
        pairs = packing.unpack(self.words.pairs(normed))
        memory = with_earlier(pairs) if with_earlier else pairs
        x = x + F.dropout(self.words(normed, memory, mask, packing), dropout)
        if self.picture:
            x = x + F.dropout(self.picture(self.picture.norm(x), image, None, packing), dropout)
        return x + F.dropout(self.feed(x), dropout)


class TransformerPolicy(CachedPolicy):
    """The cache has a table for each layer's words; for captions, each layer's image is fixed.

    An image is its pooled features, joined with the noise, and the cells of its grid if any.
    """

    reads_images = True

    def __init__(
        self, settings: GeneratorSettings, space: Space, feature_size: int = 0, cells: int = 0
    ) -> None:
        super().__init__(settings, space, feature_size, cells)
        width = settings.hidden
        self.output = nn.Linear(width, space.size)  # its weight is the embedding too
        nn.init.normal_(self.output.weight, std=0.5 / width**0.5)
        nn.init.zeros_(self.output.bias)
        self.blocks = nn.ModuleList(
            _Block(width, settings.heads, bool(feature_size)) for _ in range(settings.layers)
        )
        self.norm = nn.LayerNorm(width)
        if feature_size:
            self.features = ImageInput(feature_size)
            self.image = Linear(feature_size + settings.noise, width)
            self.places = nn.Parameter(0.02 * torch.randn(1 + cells, width))
            self.image_norm = nn.LayerNorm(width)

    def start(self, count: int, condition: Condition, dropout: float = 0.0) -> State:
        hidden = self.output.weight.new_zeros(count, self.settings.hidden)
        if condition.is_empty:
            return hidden, Cache.empty(count, self.device)
        features, noise = condition.require_features(), condition.noise_or_mean(self.settings.noise)
        cells = F.dropout(self.features.with_grid(features), dropout)  # (N, 1 + cells, F)
        noise = F.pad(NOISE_SCALE * noise[:, None], (0, 0, 0, self.cells))
        image = self.image_norm(self.image(torch.cat([cells, noise], 2)) + self.places)
        fixed = tuple(cast(_Attention, block.picture).pairs(image) for block in self.blocks)
        return hidden, Cache.empty(count, self.device, fixed)

    def attend(self, tokens: Tensor, cache: Cache) -> Tensor:
        steps, columns = tokens.shape[1], cache.entries.shape[1]
        x = self._embed(tokens, cache.positions(steps), columns)
        mask = cache.visible[:, None, None].expand(-1, 1, steps, -1).tril(columns - steps)
        for layer, block in enumerate(self.blocks):
            image = cache.fixed[layer].index_select(0, cache.ancestors) if cache.fixed else None
            x = block(x, partial(cache.remember, layer), mask, image, 0.0, _Packing())
        return cast(Tensor, self.norm(x))

    def read(self, inputs: Tensor, condition: Condition, dropout: float) -> Tensor:
        images = self.start(len(inputs), condition, dropout)[1].fixed
        places = torch.arange(inputs.shape[1], device=self.device)
        packing = _Packing(self._live(inputs) if cpu_path(inputs) else None)
        x = F.dropout(packing.pack(self._embed(inputs, places, len(places))), dropout)
        for block, image in zip_longest(self.blocks, images):
            x = block(x, None, places[:, None] >= places, image, dropout, packing)
        return packing.unpack(self.norm(x))

    def _embed(self, tokens: Tensor, places: Tensor, length: int) -> Tensor:
        """(N, S) at places below `length` -> (N, S, H)."""
        width = self.settings.hidden
        waves = _sinusoids(torch.arange(length, device=self.device), width)
        words: Tensor = F.embedding(tokens, self.output.weight) * width**0.5
        return words + F.embedding(places, waves)

    def layers(self) -> int:
        return len(self.blocks)

    def floats_per_row(self) -> int:
        image = 2 * (self.layers() + 1) * (bool(self.feature_size) + self.cells)
        return super().floats_per_row() + self.settings.hidden * image


def _sinusoids(places: Tensor, width: int) -> Tensor:
    """(S,) -> (S, H): section 3.5. They have no weights, so any length can follow."""
    index = torch.arange(width, device=places.device)
    return (places[..., None] / 1e4 ** (index // 2 * 2 / width) + index % 2 * torch.pi / 2).sin()
