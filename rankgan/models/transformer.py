"""A pre-norm Transformer decoder (Vaswani et al., 2017) with tied embeddings."""

from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rankgan.data.sequences import Space
from rankgan.models.cached import CachedPolicy, positions
from rankgan.models.image_input import ImageInput
from rankgan.models.policy import NOISE_SCALE, GeneratorSettings, State


class _Attention(nn.Module):
    """Keys and values travel together, as (N, 2, heads, columns, H / heads)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.mix = nn.Linear(width, width)

    def remember(self, x: Tensor) -> Tensor:
        pairs: Tensor = self.key_value(x).unflatten(2, (2, self.heads, -1))
        return pairs.permute(0, 2, 3, 1, 4)

    def forward(self, x: Tensor, memory: Tensor, mask: Tensor | None) -> Tensor:
        """Eq. 1: (N, S, H) -> (N, S, H)."""
        query = self.query(x).unflatten(2, (self.heads, -1)).transpose(1, 2)
        read = F.scaled_dot_product_attention(query, memory[:, 0], memory[:, 1], mask)
        return cast(Tensor, self.mix(read.transpose(1, 2).flatten(2)))


class _Block(nn.Module):
    def __init__(self, width: int, heads: int, pictures: bool) -> None:
        super().__init__()
        self.words = _Attention(width, heads)
        self.picture = _Attention(width, heads) if pictures else None
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(
        self, x: Tensor, cache: Tensor, mask: Tensor, picture: Tensor | None, dropout: float
    ) -> tuple[Tensor, Tensor]:
        normed = self.words.norm(x)
        cache = torch.cat([cache, self.words.remember(normed)], 3)
        x = x + F.dropout(self.words(normed, cache, mask), dropout)
        if self.picture:
            x = x + F.dropout(self.picture(self.picture.norm(x), picture, None), dropout)
        return x + F.dropout(self.feed(x), dropout), cache


class TransformerPolicy(CachedPolicy):
    """The cache is each layer's words, and then for captions each layer's picture.

    A picture is its pooled features, joined with the noise, and the cells of its grid if any.
    """

    def __init__(
        self, settings: GeneratorSettings, space: Space, feature_size: int = 0, cells: int = 0
    ) -> None:
        super().__init__(settings, space, feature_size)
        width = settings.hidden
        self.output = nn.Linear(width, space.size)  # its weight is the embedding too
        nn.init.normal_(self.output.weight, std=0.5 / width**0.5)
        nn.init.zeros_(self.output.bias)
        self.blocks = nn.ModuleList(
            _Block(width, settings.heads, bool(feature_size)) for _ in range(settings.layers)
        )
        self.norm = nn.LayerNorm(width)
        self.cells = cells
        if feature_size:
            self.features = ImageInput(feature_size)
            self.image = nn.Linear(feature_size + settings.noise, width)
            self.places = nn.Parameter(0.02 * torch.randn(1 + cells, width))
            self.image_norm = nn.LayerNorm(width)

    def start(
        self, count: int, features: Tensor | None, noise: Tensor | None, dropout: float = 0.0
    ) -> State:
        width, heads, blocks = self.settings.hidden, self.settings.heads, list(self.blocks)
        hidden = self.output.weight.new_zeros(count, width)
        empty = [hidden.new_zeros(count, 2, heads, 0, width // heads)] * len(blocks)
        state = hidden, hidden.new_zeros(count, 0, dtype=torch.bool), *empty
        if features is None:
            return state
        if noise is None:
            noise = features.new_zeros(count, self.settings.noise)
        cells = F.dropout(self.features.with_grid(features), dropout)  # (N, 1 + cells, F)
        noise = F.pad(NOISE_SCALE * noise[:, None], (0, 0, 0, self.cells))
        picture = self.image_norm(self.image(torch.cat([cells, noise], 2)) + self.places)
        return *state, *(cast(_Attention, block.picture).remember(picture) for block in blocks)

    def advance(self, token: Tensor, state: State) -> State:
        return self._run(token[:, None], state, 0.0)[1]

    def read(
        self, inputs: Tensor, features: Tensor | None, noise: Tensor | None, dropout: float
    ) -> Tensor:
        return self._run(inputs, self.start(len(inputs), features, noise, dropout), dropout)[0]

    def _run(self, tokens: Tensor, state: State, dropout: float) -> tuple[Tensor, State]:
        """(N, S) -> hidden (N, S, H), and the state after the last token."""
        _, visible, *cache = state
        steps, layers = tokens.shape[1], len(self.blocks)
        x = F.embedding(tokens, self.output.weight) * self.settings.hidden**0.5
        x = F.dropout(x + _sinusoids(positions(visible, steps), self.settings.hidden), dropout)
        columns, visible = visible.shape[1], F.pad(visible, (0, steps), value=True)
        mask = visible[:, None, None].expand(-1, 1, steps, -1).tril(columns)
        for layer, block in enumerate(self.blocks):
            picture = cache[layers + layer] if self.feature_size else None
            x, cache[layer] = block(x, cache[layer], mask, picture, dropout)
        x = self.norm(x)
        return x, (x[:, -1], visible, *cache)

    def floats_per_row(self) -> int:
        columns = 2 * self.space.max_length + bool(self.feature_size) + self.cells
        return self.settings.hidden * (16 + 6 * self.settings.layers * columns)  # three copies


def _sinusoids(places: Tensor, width: int) -> Tensor:
    """(N, S) -> (N, S, H): section 3.5. They have no weights, so any length can follow."""
    index = torch.arange(width, device=places.device)
    return (places[..., None] / 1e4 ** (index // 2 * 2 / width) + index % 2 * torch.pi / 2).sin()
