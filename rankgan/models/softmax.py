"""Log-probabilities of chosen words under a wide output layer."""

from functools import partial
from itertools import cycle
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from rankgan.core.devices import cpu_path

LOG2_E = 1.4426950408889634
_LOGITS_AT_ONCE = 2**26
_HUGE = 2**24  # weights; beyond it, copying them for the blocks costs more than those save


def block_rows(weight: Tensor) -> int:
    """How many rows of logits to make at once from an output layer's weight (V, H).

    On a CPU a narrow layer is bound by memory, so its block should stay in cache; a wide one is
    bound by arithmetic, and needs enough rows to pay for reading its weights.
    """
    width, hidden = weight.shape
    elements = 2**20 * max(1, hidden // 128) if cpu_path(weight) else _LOGITS_AT_ONCE
    return max(16, elements // width)


def with_ones(hidden: Tensor) -> Tensor:
    """(N, H) -> (N, H + 1), to meet `with_bias`."""
    return F.pad(hidden, (0, 1), value=1.0)


def with_bias(layer: nn.Linear) -> Tensor:
    """(V, H + 1). Inside the product, the bias costs no pass of its own over the logits."""
    if layer.bias is None:
        return F.pad(layer.weight, (0, 1))
    return torch.cat([layer.weight, layer.bias[:, None]], 1)


def log_probability(
    layer: nn.Linear, hidden: Tensor, targets: Tensor, temperature: float
) -> Tensor:
    """(N, H), (N,) -> (N,): log softmax(layer(hidden) / temperature)[targets]."""
    if not cpu_path(hidden) or torch.is_autocast_enabled("cpu") or layer.weight.numel() > _HUGE:
        return _plain(layer, hidden, targets, temperature)
    inputs = with_ones(hidden) / temperature
    return cast(Tensor, _Blocked.apply(inputs, with_bias(layer), targets, torch.is_grad_enabled()))


def _plain(layer: nn.Linear, hidden: Tensor, targets: Tensor, temperature: float) -> Tensor:
    """Logits beyond one block are made again for the gradient, and not kept."""

    def block(rows: Tensor, chosen: Tensor) -> Tensor:
        return -F.cross_entropy(layer(rows).float() / temperature, chosen, reduction="none")

    size = max(16, _LOGITS_AT_ONCE // len(layer.weight))
    recompute = len(hidden) > size and torch.is_grad_enabled()
    run = partial(checkpoint, block, use_reentrant=False) if recompute else block
    return torch.cat(list(map(run, hidden.split(size), targets.split(size))))


class _Blocked(torch.autograd.Function):
    """Works on cache-sized blocks, and makes no second (N, V) tensor for the gradient."""

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, weight: Tensor, targets: Tensor, keep: bool) -> Tensor:
        ctx.rows = block_rows(weight)
        ctx.save_for_backward(hidden, weight, targets)
        ctx.blocks, results = [], []
        # One allocation: the allocator hands many small ones back to the system after each step.
        whole = hidden.new_empty(len(hidden) if keep else min(len(hidden), ctx.rows), len(weight))
        buffers = cycle(whole.split(ctx.rows))
        for rows, chosen in zip(hidden.split(ctx.rows), targets.split(ctx.rows), strict=True):
            # In base 2, since exp2 takes half as long as exp.
            logits = torch.mm(rows * LOG2_E, weight.T, out=next(buffers)[: len(rows)])
            logits -= logits.amax(1, keepdim=True)
            picked = logits.gather(1, chosen[:, None])[:, 0]
            total = logits.exp2_().sum(1)
            results.append(picked / LOG2_E - total.log())
            if keep:
                ctx.blocks.append((logits, total))
        return torch.cat(results)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        # d/d logits = gradient * (one_hot - mass / total). The one-hot part is a look-up, and
        # the row factor moves onto the narrow side of each product.
        hidden, weight, targets = ctx.saved_tensors
        d_hidden = weight[targets] * gradient[:, None]
        columns = weight.T.contiguous()  # both products are faster with the narrow side first
        d_weight = torch.zeros_like(columns)
        for index, (mass, total) in enumerate(ctx.blocks):
            rows = slice(index * ctx.rows, (index + 1) * ctx.rows)
            factor = (-gradient[rows] / total)[:, None]
            d_hidden[rows].addcmul_((columns @ mass.T).T, factor)
            d_weight.addmm_((hidden[rows] * factor).T, mass)
        ctx.blocks = None
        d_weight = d_weight.T.contiguous().index_add_(0, targets, hidden * gradient[:, None])
        return d_hidden, d_weight, None, None
