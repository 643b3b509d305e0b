"""The LSTM generator of both papers. Text is the case with no image."""

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from rankgan.core.randomness import Key
from rankgan.core.settings import Settings
from rankgan.data.sequences import Space
from rankgan.data.vocabulary import BOUNDARY
from rankgan.models.image_input import ImageInput
from rankgan.models.recurrent import State, lstm_step
from rankgan.models.softmax import log_probability

_NOISE_SCALE = 0.1  # keeps 100 numbers from U(-1, 1) from drowning the image


class GeneratorSettings(Settings):
    embedding: PositiveInt = 32
    hidden: PositiveInt = 32
    noise: NonNegativeInt = Field(100, description="the noise vector's size; captions only")
    init_std: PositiveFloat = 0.1


class Generator(nn.Module):
    """pi(w_t | image, noise, w_<t): CAL Eq. 2, and RankGAN section 3.1.

    A projection of the image and the noise is the LSTM's first state.
    """

    def __init__(self, settings: GeneratorSettings, space: Space, feature_size: int = 0) -> None:
        super().__init__()
        self.settings, self.space, self.feature_size = settings, space, feature_size
        self.embedding = nn.Embedding(space.size, settings.embedding)
        self.lstm = nn.LSTM(settings.embedding, settings.hidden, batch_first=True)
        self.output = nn.Linear(settings.hidden, space.size)
        for name, parameter in self.named_parameters():
            nn.init.normal_(parameter, std=0 if "bias" in name else settings.init_std)
        if feature_size:
            # The image comes once, so start with the forget gate open.
            self.lstm.get_parameter("bias_ih_l0").data.chunk(4)[1].add_(2)
            self.features = ImageInput(feature_size)
            self.image = nn.Linear(feature_size + settings.noise, 2 * settings.hidden)

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    def draw_noise(self, count: int, key: Key) -> Tensor | None:
        """(count, Z) from U(-1, 1); None for text."""
        if not self.feature_size:
            return None
        noise = key.rng().uniform(-1, 1, (count, self.settings.noise))
        return torch.from_numpy(noise).float().to(self.device)

    def start(
        self, count: int, features: Tensor | None, noise: Tensor | None, dropout: float = 0.0
    ) -> State:
        """The state before the start token. Without `noise`, its mean (zero) is used."""
        if features is None:
            zeros = self.output.weight.new_zeros(count, self.settings.hidden)
            return zeros, zeros
        if noise is None:
            noise = features.new_zeros(count, self.settings.noise)
        inputs = torch.cat([F.dropout(self.features(features), dropout), _NOISE_SCALE * noise], 1)
        h, c = self.image(inputs).float().chunk(2, 1)
        return h.tanh(), c.contiguous()

    def advance(self, token: Tensor, state: State) -> State:
        """(B,), ((B, H), (B, H)) -> the state after reading `token`."""
        return lstm_step(self.lstm, self.embedding(token), state)

    def step(self, token: Tensor, state: State) -> tuple[Tensor, State]:
        """The logits (B, V) of the word after `token`, and the new state."""
        state = self.advance(token, state)
        return self.output(state[0]), state

    def forward(
        self,
        tokens: Tensor,
        features: Tensor | None = None,
        noise: Tensor | None = None,
        dropout: float = 0.0,
        temperature: float = 1.0,
    ) -> Tensor:
        """(B, T) -> (B, T): log pi of each token given those before it; 0 at padding.

        Dropout is an argument and not a mode, so that a policy-gradient pass cannot differ by
        accident from the policy that was sampled.
        """
        chosen = self.space.actions(tokens)
        on_cpu = tokens.device.type == "cpu"  # elsewhere, skipping padding would synchronise
        steps = int(chosen.sum(1).max()) if on_cpu else tokens.shape[1]
        inputs = F.pad(tokens[:, : steps - 1], (1, 0), value=BOUNDARY)
        h, c = self.start(len(tokens), features, noise, dropout)
        hidden, _ = self.lstm(F.dropout(self.embedding(inputs), dropout), (h[None], c[None]))
        if not on_cpu:
            hidden = F.dropout(hidden.flatten(0, 1), dropout)
            flat = log_probability(self.output, hidden, tokens.flatten(), temperature)
            return flat.view_as(tokens) * chosen
        hidden = F.dropout(hidden[chosen[:, :steps]], dropout)
        flat = log_probability(self.output, hidden, tokens[chosen], temperature)
        return flat.new_zeros(tokens.shape).masked_scatter(chosen, flat)
