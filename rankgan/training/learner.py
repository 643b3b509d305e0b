"""A network with its Adam optimiser."""

from collections import defaultdict

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from rankgan.models.rankers.hub_encoder import HubEncoder


class Learner:
    """Calls torch's Adam function, since its class imports the compiler: two seconds a stage."""

    def __init__(self, network: nn.Module, lr: float, clip: float, decay: float = 0.0) -> None:
        self.network, self.lr, self.clip, self.decay = network, lr, clip, decay
        self._own_rates = {
            weight: part.settings.pretrained_lr
            for part in network.modules()
            if isinstance(part, HubEncoder)
            for weight in part.parameters()
        }
        # For each weight: the gradient's mean, its mean square, and the count of updates.
        self.moments = [
            (torch.zeros_like(weight), torch.zeros_like(weight), weight.new_zeros(()))
            for weight in network.parameters()
        ]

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
