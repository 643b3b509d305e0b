"""The sentence encoder of RankGAN's ranker and SeqGAN's discriminator."""

from typing import Any, Self, cast

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from rankgan.core.devices import cpu_path
from rankgan.core.products import Linear, linear
from rankgan.core.settings import Dropout, Settings
from rankgan.data.corpus import space_of
from rankgan.data.sequences import Space
from rankgan.data.vocabulary import BOUNDARY, Vocabulary
from rankgan.models.generators.recurrent import prefix_tree
from rankgan.models.kernels.max_over_time import max_over_time
from rankgan.models.rankers.text_network import TextNetwork

# (width, count): 1,720 in all, as in the code of both papers' authors.
AUTHORS_FILTERS = (
    *((1, 100), (2, 200), (3, 200), (4, 200), (5, 200), (6, 100)),
    *((7, 100), (8, 100), (9, 100), (10, 100), (15, 160), (20, 160)),
)
_BLOCK_FLOATS = 2**20


class TextCNNSettings(Settings):
    embedding: PositiveInt = 64
    filters: tuple[tuple[PositiveInt, PositiveInt], ...] = Field(
        AUTHORS_FILTERS, min_length=1, repr=False
    )
    dropout: Dropout = 0.25
    pretrained: str | None = None  # a hub text encoder, in place of all the above
    pretrained_lr: PositiveFloat = Field(5e-5, repr=False)  # `adversary_lr` would wreck it


class TextCNN(TextNetwork):
    """Convolutions of several widths, ReLU, max over time, a highway layer and dropout."""

    settings: TextCNNSettings

    def __init__(self, settings: TextCNNSettings, space: Space) -> None:
        super().__init__()
        self.settings, self.space = settings, space
        self.widest = max(width for width, _ in settings.filters)
        self.length = max(space.max_length, self.widest)
        self.size = sum(count for _, count in settings.filters)
        self.embedding = nn.Embedding(space.size, settings.embedding)
        nn.init.uniform_(self.embedding.weight, -1, 1)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(settings.embedding, count, width) for width, count in settings.filters
        )
        self.highway = Linear(self.size, 2 * self.size)  # the transform's and the gate's
        self.dropout = nn.Dropout(settings.dropout)

    @classmethod
    def blank(cls, stored: dict[str, Any], vocabulary: Vocabulary) -> Self:
        return cls(TextCNNSettings(**stored["settings"]), space_of(vocabulary))

    def forward(self, tokens: Tensor) -> Tensor:
        """(N, T) -> (N, size): the feature vector y_s of RankGAN Eq. 2."""
        # Always the same length and padding, so that a score depends on the sentence alone.
        tokens = F.pad(self.space.clean(tokens), (0, self.length - tokens.shape[1]), value=BOUNDARY)
        if cpu_path(tokens):  # later windows hold only padding, as the last one that is kept does
            tokens = tokens[:, : int(self.space.words(tokens).sum(1).max()) + self.widest]
        if self.training or torch.is_grad_enabled() or not cpu_path(tokens):
            return cast(Tensor, self.dropout(self._mix(self._convolve(tokens)))).float()
        *_, (distinct, _, inverse) = prefix_tree(tokens, self.space.size)
        tokens = tokens.new_empty(len(distinct), tokens.shape[1]).index_copy_(0, inverse, tokens)
        features = self._look_up(tokens)
        for block in features.split(2048):
            block.copy_(self._mix(block))
        return features.index_select(0, inverse)

    def floats_per_sentence(self) -> int:
        if cpu_path(self.embedding.weight):
            return 3 * self.size
        size, shapes = self.embedding.embedding_dim, self.settings.filters
        windows = max((self.length - width + 1) * (width * size + count) for width, count in shapes)
        return 6 * self.size + self.length * size + windows

    def _filters(self) -> list[tuple[Tensor, Tensor]]:
        """Each width's weight (count, E, width) and bias (count,)."""
        layers = cast(list[nn.Conv1d], list(self.convolutions))
        return [(layer.weight, cast(Tensor, layer.bias)) for layer in layers]

    def _convolve(self, tokens: Tensor) -> Tensor:
        embedded = self.embedding(tokens)  # (N, T, E)
        if cpu_path(embedded):
            pooled = [max_over_time(embedded, weight) + bias for weight, bias in self._filters()]
            return torch.cat(pooled, 1).relu()
        # Products and `amax`: a GPU's repeatable kernels for convolutions and for `max` are few.
        pooled = [
            F.linear(embedded.unfold(1, weight.shape[2], 1).flatten(2), weight.flatten(1)).amax(1)
            + bias
            for weight, bias in self._filters()
        ]
        return torch.cat(pooled, 1).relu()

    def _look_up(self, tokens: Tensor) -> Tensor:
        """The same as `_convolve`, with E times less arithmetic on a large batch.

        A filter's response is a sum over its columns, and each term depends on one word only.
        So multiply each word by each column once, then add up rows of that table.
        """
        words, tokens = torch.unique(tokens, return_inverse=True)
        embedded = self.embedding(words)  # (U, E)
        pooled = embedded.new_empty(len(tokens), self.size)
        done = 0
        for weight, bias in self._filters():
            count, _, width = weight.shape
            columns = weight.permute(2, 0, 1).flatten(0, 1)  # (width * count, E)
            table = linear(embedded, columns).view(-1, count)  # (U * width, count)
            column = torch.arange(width, device=tokens.device)
            rows = max(1, _BLOCK_FLOATS // (tokens.shape[1] * count))
            outputs = pooled[:, done : done + count].split(rows)
            for block, output in zip(tokens.split(rows), outputs, strict=True):
                windows = block.unfold(1, width, 1) * width + column  # (n, windows, width)
                responses = F.embedding_bag(windows.flatten(0, 1), table, mode="sum")
                torch.add(responses.view(len(block), -1, count).amax(1), bias, out=output)
            done += count
        return cast(Tensor, pooled.relu_())

    def _mix(self, pooled: Tensor) -> Tensor:
        """The highway layer, (N, size) -> (N, size).

        Eq. 7 saturates the gates and kills the ReLUs, so that only the carried share is left. As
        1 - sigmoid(gate) it would round to zero from a gate of 17, and no gradient would return.
        """
        transform, gate = self.highway(pooled).to(pooled.dtype).chunk(2, 1)
        return torch.addcmul((-gate).sigmoid() * pooled, gate.sigmoid(), transform.relu())
