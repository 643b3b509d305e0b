"""The LSTM generator of both papers."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rankgan.core.products import Linear
from rankgan.data.condition import Condition
from rankgan.data.sequences import Space
from rankgan.models.generators.policy import NOISE_SCALE, GeneratorSettings, Policy, State
from rankgan.models.generators.recurrent import LSTM, lstm_step, rnn_outputs
from rankgan.models.image_input import ImageInput


class LSTMPolicy(Policy):
    """The state is (h, c). A projection of the image and the noise is the first."""

    reads_images = True

    def __init__(
        self, settings: GeneratorSettings, space: Space, feature_size: int = 0, cells: int = 0
    ) -> None:
        super().__init__(settings, space, feature_size, cells)
        self.embedding = nn.Embedding(space.size, settings.embedding)
        self.lstm = LSTM(settings.embedding, settings.hidden, batch_first=True)
        self.output = nn.Linear(settings.hidden, space.size)
        for name, parameter in self.named_parameters():
            nn.init.normal_(parameter, std=0 if "bias" in name else settings.init_std)
        if feature_size:
            # The image comes once, so start with the forget gate open.
            self.lstm.get_parameter("bias_ih_l0").data.chunk(4)[1].add_(2)
            self.features = ImageInput(feature_size)
            self.image = Linear(feature_size + settings.noise, 2 * settings.hidden)

    def start(self, count: int, condition: Condition, dropout: float = 0.0) -> State:
        if condition.is_empty:
            zeros = self.output.weight.new_zeros(count, self.settings.hidden)
            return zeros, zeros
        pooled = F.dropout(self.features(condition.features), dropout)
        inputs = torch.cat([pooled, NOISE_SCALE * condition.noise_or_mean(self.settings.noise)], 1)
        h, c = self.image(inputs).float().chunk(2, 1)
        return h.tanh(), c.contiguous()

    def advance(self, token: Tensor, state: State) -> State:
        return lstm_step(self.lstm, self.embedding(token), state)

    def read(self, inputs: Tensor, condition: Condition, dropout: float) -> Tensor:
        h, c = self.start(len(inputs), condition, dropout)
        embedded = F.dropout(self.embedding(inputs), dropout)
        return rnn_outputs(self.lstm, embedded, (h[None], c[None]))

    def floats_per_row(self) -> int:
        return 12 * self.settings.hidden
