"""Data parallelism that leaves every objective as it is on one process.

All ranks hold the same global batch. `sharded` divides the expensive, row-wise part of a
computation among them and hands each the whole result. Comparison sets and token counts are
therefore always global.
"""

from collections.abc import Callable
from typing import Any, cast

import torch
import torch.distributed as dist
from torch import Tensor, nn


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def barrier() -> None:
    if dist.is_initialized():
        dist.barrier()


def synchronised(module: nn.Module) -> nn.Module:
    """The module to call for a loss: only a pass through DDP averages the gradients."""
    if world_size() == 1:
        return module
    # Otherwise DDP reorders its buckets after the first pass, and with three ranks or more a
    # resumed run would add in another order than an unbroken one.
    # Buffers are equal on all ranks already, and may be a whole frozen network.
    return nn.parallel.DistributedDataParallel(
        module, find_unused_parameters=True, broadcast_buffers=False
    )


def gathered(value: int) -> list[int]:
    """Each rank's value."""
    values = [value] * world_size()
    if world_size() > 1:
        dist.all_gather_object(values, value)
    return values


def agreed(value: int) -> bool:
    """Whether every rank has this value."""
    return len(set(gathered(value))) == 1


def own_rows(batch: Tensor) -> Tensor | slice:
    """This rank's share. The last row is repeated to make equal shares."""
    if world_size() == 1:
        return slice(None)
    share = -(-len(batch) // world_size())
    return (torch.arange(share, device=batch.device) + rank() * share).clamp(max=len(batch) - 1)


def sharded(function: Callable[..., Tensor], first: Tensor, *more: Any) -> Tensor:
    """`function(first, *more)` for a function that treats rows independently."""
    if world_size() == 1:
        return function(first, *more)
    rows = own_rows(first)
    mine = function(first[rows], *(part[rows] for part in more))
    return cast(Tensor, _Gather.apply(mine))[: len(first)]


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, mine: Tensor) -> Tensor:
        parts = [torch.empty_like(mine.contiguous()) for _ in range(world_size())]
        dist.all_gather(parts, mine.contiguous())
        return torch.cat(parts)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        # Every rank has the same loss, so it has the gradient of its own rows already.
        # DDP will average what should be summed; the factor undoes that.
        return gradient.chunk(world_size())[rank()] * world_size()
