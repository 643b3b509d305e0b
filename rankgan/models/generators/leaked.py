"""LeakGAN's generator (Guo et al., 2018): a manager sets goals, and a worker picks the words."""

from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rankgan.data.condition import Condition
from rankgan.data.sequences import Batch, Space
from rankgan.data.vocabulary import BOUNDARY
from rankgan.models.generators.policy import GeneratorSettings, Policy, State
from rankgan.models.generators.recurrent import LSTM, lstm_step, rnn_outputs
from rankgan.models.rankers.text_cnn import TextCNN, TextCNNSettings

HORIZON, GOAL = 4, 16  # the paper's c and k
_WIDTHS = (1, 2, 3, 4)
_PREFIXES_AT_ONCE = 2048


class LeakedPolicy(Policy):
    """`reader` is a frozen copy of the discriminator's CNN. It gives f_t for the first t words.

    The state is the output layer's input, each LSTM's (h, c), the last goals (N, HORIZON, D), the
    tokens read so far (N, 1 + T) and their count (N, 1).
    """

    def __init__(self, settings: GeneratorSettings, space: Space) -> None:
        super().__init__(settings, space)
        width = settings.hidden
        filters = tuple((size, width) for size in _WIDTHS)
        cnn = TextCNNSettings(embedding=settings.embedding, filters=filters, dropout=0)
        self.reader = TextCNN(cnn, space).requires_grad_(False)
        self.manager = LSTM(self.reader.size, width, batch_first=True)
        self.goal = nn.Linear(width, self.reader.size)
        self.psi = nn.Linear(self.reader.size, GOAL, bias=False)
        self.embedding = nn.Embedding(space.size, settings.embedding)
        self.worker = LSTM(settings.embedding, width, batch_first=True)
        self.output = nn.Linear(width * GOAL, space.size)
        for layer in (self.psi, self.embedding, self.output):
            nn.init.normal_(layer.weight, std=settings.init_std)

    def start(self, count: int, condition: Condition) -> State:
        zeros, width = self.output.weight.new_zeros, self.settings.hidden
        read = torch.full((count, 1 + self.space.max_length), BOUNDARY, device=self.device)
        cells, goals = [zeros(count, width)] * 4, zeros(count, HORIZON, self.reader.size)
        return zeros(count, width * GOAL), *cells, goals, read, read.new_zeros(count, 1)

    def advance(self, token: Tensor, state: State) -> State:
        *cells, goals, read, count = state[1:]
        here = torch.arange(read.shape[1], device=read.device) == count
        read = torch.where(here, token[:, None], read)
        manager = lstm_step(self.manager, self.reader(read[:, 1:]), tuple(cells[:2]))
        worker = lstm_step(self.worker, self.embedding(token), tuple(cells[2:]))
        goals = torch.cat([goals[:, 1:], self._unit_goal(manager[0])[:, None]], 1)
        return self._steered(worker[0], goals.sum(1)), *manager, *worker, goals, read, count + 1

    def read(self, inputs: Tensor, condition: Condition, dropout: float) -> Tensor:
        goals = self.goals(self.leaked(inputs[:, 1:]))
        # The worker's loss does not train the manager. DDP must still find it in the graph.
        goals = goals.detach() + 0 * goals
        recent = F.pad(goals, (0, 0, HORIZON - 1, 0)).unfold(1, HORIZON, 1).sum(3)
        worker = rnn_outputs(self.worker, F.dropout(self.embedding(inputs), dropout))
        return self._steered(worker, recent)

    @torch.no_grad()
    def leaked(self, tokens: Tensor) -> Tensor:
        """(B, S) -> (B, 1 + S, D): f_0 to f_S. A prefix is padded as a short sentence is."""
        places = torch.arange(1 + tokens.shape[1], device=tokens.device)
        prefixes = tokens[:, None].where(places[:-1] < places[:, None], BOUNDARY)
        blocks = prefixes.flatten(0, 1).split(_PREFIXES_AT_ONCE)
        return torch.cat(list(map(self.reader, blocks))).view(*prefixes.shape[:2], -1)

    def goals(self, leaked: Tensor) -> Tensor:
        """(B, S, D) -> (B, S, D): g_t, of length 1 (Eqs. 2 and 3)."""
        return self._unit_goal(rnn_outputs(self.manager, leaked))

    def foresight(self, tokens: Tensor) -> Tensor:
        """(B, T): cos(f_(t+c) - f_t, g_t), which the manager raises (Eq. 7). 0 at padding."""
        leaked, length = self.leaked(tokens), tokens.shape[1]
        later = (torch.arange(length, device=tokens.device) + HORIZON).clamp(max=length)
        moved = F.normalize(leaked[:, later] - leaked[:, :-1], dim=2, eps=1e-3)
        return (moved * self.goals(leaked[:, :-1])).sum(2) * self.space.actions(tokens)

    @torch.no_grad()
    def obedience(self, tokens: Tensor) -> Tensor:
        """(B, T): the worker's reward, mean of cos(f_t - f_(t-i), g_(t-i)) for i = 1..c (Eq. 9)."""
        leaked = self.leaked(tokens)
        goals, total = self.goals(leaked), leaked.new_zeros(tokens.shape)
        for back in range(1, HORIZON + 1):
            moved = F.normalize(leaked[:, back:] - leaked[:, :-back], dim=2, eps=1e-3)
            total[:, back - 1 :] += (moved * goals[:, :-back]).sum(2)
        return total / HORIZON

    def imitation_loss(self, batch: Batch) -> Tensor:
        """The manager learns where human sentences go (Eq. 10)."""
        return -self.foresight(batch.tokens).sum() / self.space.actions(batch.tokens).sum()

    def _unit_goal(self, manager: Tensor) -> Tensor:
        return F.normalize(self.goal(manager).float(), dim=-1)

    def _steered(self, worker: Tensor, goals: Tensor) -> Tensor:
        """Eqs. 4 to 6. O_t w_t is bilinear in h and w = psi(goals), so linear in their products."""
        return cast(Tensor, (worker[..., None] * self.psi(goals)[..., None, :]).flatten(-2))

    def floats_per_row(self) -> int:
        """Teacher forcing takes the most: features, goals and the output's input at each place."""
        return (2 * GOAL * self.settings.hidden + 4 * self.reader.size) * self.reader.length
