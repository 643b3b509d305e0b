"""RelGAN's generator: a relational memory (Santoro et al., 2018) with its one slot."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rankgan.data.condition import Condition
from rankgan.data.sequences import Space
from rankgan.models.generators.policy import GeneratorSettings, Policy, State


class RelationalPolicy(Policy):
    """The state is the memory (N, H). It attends over itself and the word, and is then gated."""

    def __init__(self, settings: GeneratorSettings, space: Space) -> None:
        super().__init__(settings, space)
        width = settings.hidden
        self.embedding = nn.Embedding(space.size, settings.embedding)
        self.word = nn.Linear(settings.embedding, width)
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.attended, self.fed = nn.LayerNorm(width), nn.LayerNorm(width)
        self.feed = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        self.gates = nn.Linear(2 * width, 2 * width)  # input and forget
        self.output = nn.Linear(width, space.size)

    def start(self, count: int, condition: Condition) -> State:
        return (self.output.weight.new_zeros(count, self.settings.hidden),)

    def advance(self, token: Tensor, state: State) -> State:
        return (self._update(state[0], self.word(self.embedding(token))),)

    def read(self, inputs: Tensor, condition: Condition, dropout: float) -> Tensor:
        (memory,) = self.start(len(inputs), condition)
        words = self.word(F.dropout(self.embedding(inputs), dropout))
        return torch.stack([memory := self._update(memory, word) for word in words.unbind(1)], 1)

    def _update(self, memory: Tensor, word: Tensor) -> Tensor:
        """(N, H), (N, H) -> (N, H): RelGAN section 2.1."""
        heads, word = self.settings.heads, word.float()
        query = self.query(memory).unflatten(1, (1, heads, -1))  # (N, 1, heads, D)
        pairs = self.key_value(torch.stack([memory, word], 1))
        keys, values = pairs.unflatten(2, (2, heads, -1)).unbind(2)  # (N, 2, heads, D)
        shares = ((query * keys).sum(3, keepdim=True) / query.shape[3] ** 0.5).softmax(1)
        proposal = self.attended(memory + (shares * values).sum(1).flatten(1))
        proposal = self.fed(proposal + self.feed(proposal))
        admit, keep = self.gates(torch.cat([word, memory.tanh()], 1)).chunk(2, 1)
        updated: Tensor = admit.sigmoid() * proposal.tanh() + (keep + 1).sigmoid() * memory
        return updated

    def floats_per_row(self) -> int:
        return 20 * self.settings.hidden
