"""Log-probabilities of chosen words under a wide output layer."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from rankgan.core.devices import cpu_path
from rankgan.core.products import linear, weight_gradient

LOG2_E = 1.4426950408889634  # logits are scaled to base 2, since exp2 takes a third of exp's time
SAFE_LOGIT = 50.0  # below this, powers neither overflow nor vanish, and need no shift first
_LOGITS_AT_ONCE = 2**26
_CACHED = 2**20  # floats that stay in a CPU's cache from one pass to the next
_REUSED = 2**23 - 2**12  # floats; glibc maps anything larger afresh, and every page then faults


def block_rows(weight: Tensor) -> int:
    """How many rows of logits to make at once from an output layer's weight (V, H).

    On a CPU a narrow layer is bound by memory, so its block should stay in cache; a wide one is
    bound by arithmetic, and needs enough rows to pay for reading its weights.
    """
    width, hidden = weight.shape
    on_cpu = min(_REUSED, _CACHED * max(2, hidden // 32))
    return max(16, (on_cpu if cpu_path(weight) else _LOGITS_AT_ONCE) // width)


def bias_of(layer: nn.Linear) -> Tensor:
    return layer.weight.new_zeros(len(layer.weight)) if layer.bias is None else layer.bias


def largest_logit(weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
    """For hidden rows (N, H), a bound on the size of their logits, by Cauchy and Schwarz."""
    longest, offset = weight.norm(dim=1).max(), bias.abs().max()
    return lambda hidden: hidden.norm(dim=1).max() * longest + offset


def tempered(
    layer: nn.Linear, temperatures: Sequence[float], hidden: Tensor, targets: Tensor
) -> Tensor:
    """(N, H), (N,) -> (K, N): log softmax(layer(hidden) / temperature)[targets]. No gradient."""
    size, results = block_rows(layer.weight), []
    cached = max(1, _CACHED // 4 // len(layer.weight)) if cpu_path(hidden) else size
    work = layer.weight.new_empty(min(cached, len(hidden)), len(layer.weight))
    for rows, chosen in zip(hidden.split(size), targets.split(size), strict=True):
        whole = linear(rows, layer.weight, layer.bias).float()
        totals = []
        for logits in whole.split(cached):
            logits -= logits.amax(1, keepdim=True)
            mass = work[: len(logits)]
            scaled = (
                torch.mul(logits, LOG2_E / temperature, out=mass) for temperature in temperatures
            )
            totals.append(torch.stack([powers.exp2_().sum(1) for powers in scaled]))
        picked = whole.gather(1, chosen[:, None])[:, 0]
        results.append(
            torch.stack([picked / temperature for temperature in temperatures])
            - torch.cat(totals, 1).log()
        )
    return torch.cat(results, 1)


def log_probability(
    layer: nn.Linear, hidden: Tensor, targets: Tensor, temperature: float
) -> Tensor:
    """(N, H), (N,) -> (N,): log softmax(layer(hidden) / temperature)[targets]."""
    hidden = hidden.to(layer.weight.dtype)
    # In bfloat16 the CPU's paths would round apart, and a KL term takes their difference.
    with torch.autocast("cpu", enabled=False):
        if not torch.is_grad_enabled():
            return tempered(layer, [temperature], hidden, targets)[0]
        if cpu_path(hidden) and len(hidden) * len(layer.weight) <= _LOGITS_AT_ONCE:
            hidden, bias = hidden / temperature, bias_of(layer) / temperature
            return cast(Tensor, _InPlace.apply(hidden, layer.weight, bias, targets))
        return _plain(layer, hidden, targets, temperature)


def _plain(layer: nn.Linear, hidden: Tensor, targets: Tensor, temperature: float) -> Tensor:
    """Logits beyond one block are made again for the gradient, and not kept."""

    def block(rows: Tensor, chosen: Tensor) -> Tensor:
        return -F.cross_entropy(layer(rows).float() / temperature, chosen, reduction="none")

    size = max(16, _LOGITS_AT_ONCE // len(layer.weight))
    again = partial(checkpoint, block, use_reentrant=False, preserve_rng_state=False)
    run = again if len(hidden) > size else block
    return torch.cat(list(map(run, hidden.split(size), targets.split(size))))


class _InPlace(torch.autograd.Function):
    """Makes one (N, V) tensor, where autograd would make four."""

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        mass = linear(hidden * LOG2_E, weight, bias * LOG2_E)
        if largest_logit(weight, bias)(hidden) > SAFE_LOGIT:
            mass -= mass.amax(1, keepdim=True)
        picked = mass.gather(1, targets[:, None])[:, 0]
        blocks = mass.split(max(1, _CACHED // len(weight)))
        total = torch.cat([logits.exp2_().sum(1) for logits in blocks])
        ctx.save_for_backward(hidden, weight, targets, mass, total)
        return picked / LOG2_E - total.log()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        # d/d logits = gradient * (one_hot - mass / total). The one-hot part is a look-up, and
        # the row factor moves onto the narrow side of each product.
        hidden, weight, targets, mass, total = ctx.saved_tensors
        gradient, factor = gradient[:, None], (-gradient / total)[:, None]
        d_hidden = linear(mass, weight.T) * factor + weight[targets] * gradient
        if not any(ctx.needs_input_grad[1:]):  # a frozen layer
            return d_hidden, None, None, None
        inputs = F.pad(hidden, (0, 1), value=1.0)  # the last column is the bias's
        d_both = weight_gradient(mass, inputs * factor).contiguous()  # (V, H + 1)
        d_both.index_add_(0, targets, inputs * gradient)
        return d_hidden, d_both[:, :-1], d_both[:, -1], None
