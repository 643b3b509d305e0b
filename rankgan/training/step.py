"""One update of a network, in a form that a GPU can record and replay."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from typing import Generic, TypeVar, cast

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from rankgan.core.devices import cpu_path
from rankgan.core.randomness import Key
from rankgan.core.replay import Replayed
from rankgan.models.rankers.text_network import TextNetwork

Inputs = TypeVar("Inputs")
Logged = dict[str, Tensor]  # single numbers, whose means go into the learning curve
Update = Callable[[Inputs], tuple[Tensor, Logged]]


class Step(ABC, Generic[Inputs]):
    """`prepare` does all that needs the host. `update` is then a function of tensors alone.

    It reads no value on the host, and takes no Python number that changes between updates.
    """

    learner: "Learner"
    name: str  # for a message
    also_reads: tuple[object, ...] = ()  # the networks in its loss, beside the learner's
    keeps_the_rules = True  # a user's own code is not held to them, and so is never recorded

    @abstractmethod
    def prepare(self, key: Key, number: int) -> Inputs:
        """Draw the batch and the random numbers of the `number`-th update, and set its rate."""

    @abstractmethod
    def loss(self, inputs: Inputs) -> tuple[Tensor, Logged]: ...

    def update(self, inputs: Inputs) -> tuple[Tensor, Logged]:
        """The first number is finite only if the loss and its gradient were."""
        loss, logged = self.loss(inputs)
        norm = self.learner.descend(loss)
        return loss.detach() + norm, {name: value.detach() for name, value in logged.items()}

    def replayed(self) -> Update[Inputs]:
        """`update`, which CUDA records and replays. The records last as long as the result."""
        if not self.keeps_the_rules:
            return self.update
        networks = [self.learner.network, *(x for x in self.also_reads if isinstance(x, nn.Module))]
        update = Replayed(lambda inputs, _: self.update(inputs), self.name)
        return lambda inputs: update(inputs, networks)


class Learner:
    """A network with Adam. Torch's class for that imports the compiler: two seconds a stage."""

    def __init__(self, network: nn.Module, lr: float, clip: float, decay: float = 0.0) -> None:
        self.network, self.clip, self.decay = network, clip, decay
        device = next(network.parameters()).device
        # A tensor, since a replay would freeze a number. Only a CPU's Adam takes float64.
        dtype = torch.float64 if device.type == "cpu" else torch.float32
        self.lr = torch.tensor(lr, dtype=dtype, device=device)
        self._own_rates = {
            weight: part.own_lr
            for part in network.modules()
            if isinstance(part, TextNetwork) and part.own_lr
            for weight in part.parameters()
        }
        # For each weight: the gradient's mean, its mean square, and the count of updates.
        self.moments = [
            (torch.zeros_like(weight), torch.zeros_like(weight), weight.new_zeros(()))
            for weight in network.parameters()
        ]

    def descend(self, loss: Tensor) -> Tensor:
        """Follow the clipped gradient. Returns its norm before the clipping."""
        self.network.zero_grad()
        # Its own alone: a record that added to another network's gradient would outlive that.
        weights = [weight for weight in self.network.parameters() if weight.requires_grad]
        loss.backward(inputs=weights)
        weights = [weight for weight in weights if weight.grad is not None]
        norm = nn.utils.get_total_norm(cast(Tensor, weight.grad) for weight in weights)
        over = norm > self.clip
        if not cpu_path(norm) or over:  # a CPU saves the pass that would multiply by one
            nn.utils.clip_grads_with_norm_(weights, self.clip, norm.where(over, 0))
        self.step()
        return norm

    @torch.no_grad()
    def step(self) -> None:
        groups = defaultdict(list)
        for weight, moments in zip(self.network.parameters(), self.moments, strict=True):
            if weight.grad is not None:
                groups[self._own_rates.get(weight, self.lr)].append((weight, weight.grad, *moments))
        for lr, rows in groups.items():
            weights, gradients, means, squares, counts = map(list, zip(*rows, strict=True))
            for weight in weights:
                if self.decay and weight.dim() > 1:  # AdamW, sparing biases and norms
                    weight.mul_(1 - lr * self.decay)
            adam(
                *(weights, gradients, means, squares, [], counts),
                lr=lr,
                beta1=0.9,
                beta2=0.999,
                eps=1e-8,
                weight_decay=0,
                amsgrad=False,
                maximize=False,
                fused=True,
            )

    def restore(self, moments: list[tuple[Tensor, Tensor, Tensor]]) -> None:
        for ours, stored in zip(self.moments, moments, strict=True):
            for tensor, values in zip(ours, stored, strict=True):
                tensor.copy_(values)
