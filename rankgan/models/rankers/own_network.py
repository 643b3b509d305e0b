"""A copy of the generator as a ranker's network. With an adapter, the two share the frozen base."""

from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from rankgan.core.devices import cpu_path
from rankgan.core.settings import Settings
from rankgan.data.condition import NO_CONDITION, Condition
from rankgan.data.sequences import Batch
from rankgan.data.vocabulary import BOUNDARY, Vocabulary
from rankgan.models.generators.policy import Policy
from rankgan.models.rankers.text_network import TextNetwork


class OwnNetwork(TextNetwork):
    """A sentence's features are the state after its last word, which has seen its condition too."""

    settings = Settings()

    @classmethod
    def blank(cls, stored: dict[str, Any], vocabulary: Vocabulary) -> Self:
        return cls()

    def attach(self, generator: Policy) -> None:
        self.reader, self.size = generator.copy(), generator.output.in_features

    def floats_per_sentence(self) -> int:
        return self.reader.floats_per_row()

    def laid_out(self, batch: Batch) -> Condition:
        """The batch's condition, with all that `forward` would work out on the host."""
        return self.reader.laid_out(self._inputs(batch.tokens), batch.condition)

    def forward(self, tokens: Tensor, condition: Condition = NO_CONDITION) -> Tensor:
        """(N, T) -> (N, size)."""
        hidden = self.reader.read(self._inputs(tokens), condition, 0.0)
        lengths = self.reader.space.words(tokens).sum(1)
        return hidden[torch.arange(len(tokens), device=tokens.device), lengths]

    def features(self, batch: Batch) -> Tensor:
        return self.forward(batch.tokens, batch.condition)

    def _inputs(self, tokens: Tensor) -> Tensor:
        if cpu_path(tokens):
            tokens = tokens[:, : int(self.reader.space.words(tokens).sum(1).max())]
        return F.pad(tokens, (1, 0), value=BOUNDARY)
