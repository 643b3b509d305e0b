"""What sampling, beam search, rollouts and the training loops know of a generator."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn

from rankgan.core.devices import cpu_path, to_device
from rankgan.core.products import linear
from rankgan.core.randomness import Key
from rankgan.core.settings import BUILT_IN_GENERATORS, Settings
from rankgan.data.condition import NO_CONDITION, Condition
from rankgan.data.sequences import Batch, Space
from rankgan.data.vocabulary import BOUNDARY
from rankgan.models.kernels.softmax import log_probability, tempered

# The first part is (N, H), what the output layer reads. Only its policy knows the others.
State = tuple[Any, ...]
_HEAVY = 50_000_000  # weights
LOOK_EVERY = 4  # steps between looks at whether all rows have ended, where a look is a wait
NOISE_SCALE = 0.1  # keeps 100 numbers from U(-1, 1) from drowning the image


class GeneratorSettings(Settings):
    network: str = Field("lstm", description="or transformer, relational, leaked, or a hub model")
    embedding: PositiveInt = Field(32, description="the LSTM's; the transformer's is `hidden`")
    hidden: PositiveInt = 32
    layers: PositiveInt = Field(2, description="the transformer's")
    heads: PositiveInt = Field(4, description="the transformer's")
    noise: NonNegativeInt = Field(100, description="the noise vector's size; captions only")
    init_std: PositiveFloat = Field(0.1, description="the LSTM's")
    adapter_rank: NonNegativeInt = Field(0, description="LoRA for a hub model; 0 tunes it all")
    instruction: str | None = Field(None, description="what a pretrained captioner is asked")
    bfloat16: bool = Field(True, description="for an adapter's base, where the processor has it")

    @property
    def from_hub(self) -> bool:
        return self.network not in BUILT_IN_GENERATORS

    @model_validator(mode="after")
    def _adapts_a_hub_model(self) -> Self:
        if self.adapter_rank and not self.from_hub:
            raise ValueError(f"adapter_rank is for a hub model; for {self.network}, set it to 0")
        if self.instruction is not None and not self.from_hub:
            raise ValueError(
                f"an instruction is for a pretrained captioner, and not {self.network}"
            )
        return self

    @model_validator(mode="after")
    def _heads_divide_the_width(self) -> Self:
        if self.network in ("transformer", "relational") and self.hidden % self.heads:
            raise ValueError(f"hidden ({self.hidden}) must be a multiple of heads ({self.heads})")
        return self


class Policy(nn.Module, ABC):
    """pi(w_t | condition, w_<t): CAL Eq. 2, and with an empty condition RankGAN section 3.1.

    A subclass sets `output` and writes the four abstract methods. The logits must be exactly
    `output(hidden)`: the sampler and the likelihood kernels never call that layer, but take its
    weight and bias and fuse the product with their softmax. Sampling and rollouts call `begin`,
    `prefixes`, `select`, `advance` and `hidden`; beam search calls `start`, `step` and `select`;
    every loss goes through `read`, which must agree with `advance`. No call may change a state,
    since rollouts go on from one state many times. If a state is more than tensors with a row for
    each sentence, override `select` and `prefixes`, as `CachedPolicy` does.

    Dropout is an argument and not a mode, so that a policy-gradient pass cannot differ by
    accident from the policy that was sampled.
    """

    output: nn.Linear
    reads_images = False  # if not, it is built from the settings and the space alone
    shares_prefixes = False  # whether the sentences of one condition cost less together than apart
    replays_steps = False  # if so, no loop over `advance` is recorded, and one may stop early
    floats_at_once = 2**27  # 512 MB, if every sentence is as long as it may be

    def __init__(
        self, settings: GeneratorSettings, space: Space, feature_size: int = 0, cells: int = 0
    ) -> None:
        """An image is `feature_size` pooled numbers, and as many for each of its grid's cells."""
        super().__init__()
        self.settings, self.space = settings, space
        self.feature_size, self.cells = feature_size, cells

    @abstractmethod
    def start(self, count: int, condition: Condition) -> State:
        """The state before the start token. Without noise, its mean (zero) is used."""

    @abstractmethod
    def advance(self, token: Tensor, state: State) -> State:
        """The state after reading `token` (N,)."""

    @abstractmethod
    def read(self, inputs: Tensor, condition: Condition, dropout: float) -> Tensor:
        """(B, S) -> (B, S, H): `hidden` after each token, all at once; anything after padding."""

    @abstractmethod
    def floats_per_row(self) -> int:
        """The working memory of one sentence that is being drawn."""

    def architecture(self) -> dict[str, Any] | None:
        """What a model file needs to build the network, beyond the settings."""
        return None

    def prepare(self, batch: Batch) -> Batch:
        """The same batch, laid out for its likelihood."""
        return Batch(batch.tokens, self.laid_out(teacher_inputs(batch.tokens), batch.condition))

    def laid_out(self, inputs: Tensor, condition: Condition) -> Condition:
        """With the `layout` for just these inputs, if `read` would make one on the host."""
        return condition

    def imitation_loss(self, batch: Batch) -> Tensor | float:
        """What pretraining adds to the likelihood's loss, for a part that this does not train."""
        return 0.0

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    @property
    def weight_count(self) -> int:
        """Frozen ones too."""
        return sum(weight.numel() for weight in (*self.parameters(), *self.buffers()))

    @property
    def is_heavy(self) -> bool:
        """Whether a sample costs so much that checks and searches should draw few."""
        return self.weight_count > _HEAVY

    def place(self, device: torch.device) -> Self:
        """Move it to where it will run."""
        return self.to(device)

    def copy(self) -> Self:
        """A copy whose trained weights are its own."""
        return deepcopy(self)

    def rows_at_once(self, most: int, condition: Condition = NO_CONDITION) -> int:
        """How many sentences fit `floats_at_once`, with prompts like the condition's."""
        return self._fitting(most, self.floats_per_row())

    def _fitting(self, most: int, floats: int) -> int:
        return max(1, min(most, self.floats_at_once // floats))

    def with_noise(self, condition: Condition, key: Key) -> Condition:
        """An image gets noise from U(-1, 1)."""
        if condition.features is None:
            return condition
        noise = key.rng().uniform(-1, 1, (condition.rows, self.settings.noise))
        return replace(condition, noise=to_device(noise.astype("float32"), self.device))

    def hidden(self, state: State) -> Tensor:
        hidden: Tensor = state[0]
        return hidden

    def step(self, token: Tensor, state: State) -> tuple[Tensor, State]:
        """The logits (N, V) of the word after `token`, and the new state."""
        state = self.advance(token, state)
        logits = linear(self.hidden(state), self.output.weight, self.output.bias)
        return logits if (bonus := self.bonus(state)) is None else logits + bonus, state

    def bonus(self, state: State) -> Tensor | None:
        """(N, V): what decoding adds to the logits. No likelihood includes it."""
        return None

    def select(self, state: State, rows: Tensor | slice) -> State:
        return tuple(part[rows] for part in state)

    def begin(self, count: int, condition: Condition = NO_CONDITION) -> State:
        """The state from which the first word is drawn."""
        token = torch.full((count,), BOUNDARY, device=self.device)
        return self.advance(token, self.start(count, condition))

    def prefixes(self, tokens: Tensor, state: State) -> State:
        """(b, P) -> P * b rows: the state after each prefix of each sentence, shortest first."""
        states = [state := self.advance(token, state) for token in tokens.T]
        return tuple(map(torch.cat, zip(*states, strict=True)))

    def log_probs(
        self,
        tokens: Tensor,
        condition: Condition = NO_CONDITION,
        dropout: float = 0.0,
        temperature: float = 1.0,
    ) -> Tensor:
        """(B, T) -> (B, T): log pi of each token given those before it; 0 at padding."""
        head = partial(log_probability, self.output, temperature=temperature)
        return self._of_each_token(head, Batch(tokens, condition), dropout)

    @torch.no_grad()
    def log_probs_at(self, batch: Batch, temperatures: Sequence[float]) -> Tensor:
        """(K, B, T): `log_probs` at each of K temperatures, from one pass of the network."""
        return self._of_each_token(partial(tempered, self.output, temperatures), batch, 0.0)

    def _of_each_token(
        self, head: Callable[[Tensor, Tensor], Tensor], batch: Batch, dropout: float
    ) -> Tensor:
        """(..., B, T), where `head` takes hidden (N, H) and tokens (N,) to (..., N)."""
        if batch.condition.layout is None and not batch.condition.is_empty:
            batch = self.prepare(batch)
        tokens, chosen = batch.tokens, self.space.actions(batch.tokens)
        steps = int(chosen.sum(1).max()) if cpu_path(tokens) else tokens.shape[1]
        if batch.condition.layout is not None:
            steps = min(steps, batch.condition.layout.places.shape[1])
        hidden = self.read(teacher_inputs(tokens[:, :steps]), batch.condition, dropout)
        if not cpu_path(tokens):
            flat = head(F.dropout(hidden.flatten(0, 1), dropout), tokens[:, :steps].flatten())
            return F.pad(flat.unflatten(-1, (-1, steps)), (0, tokens.shape[1] - steps)) * chosen
        flat = head(F.dropout(hidden[chosen[:, :steps]], dropout), tokens[chosen])
        return flat.new_zeros(*flat.shape[:-1], *tokens.shape).masked_scatter(chosen, flat)

    def log_distributions(self, batch: Batch, places: Tensor) -> Tensor:
        """(N, V): log pi of every word, at each of the batch's N `Space.action_places`."""
        hidden = self.read(teacher_inputs(batch.tokens), batch.condition, 0.0)
        return F.log_softmax(self.output(hidden.flatten(0, 1)[places]).float(), 1)

    forward = log_probs  # DDP averages gradients only for a call of the module


def teacher_inputs(tokens: Tensor) -> Tensor:
    """(B, T) -> (B, T): what is read just before each token is chosen."""
    return F.pad(tokens[:, :-1], (1, 0), value=BOUNDARY)
