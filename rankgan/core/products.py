"""Large float32 matrix products on a CPU.

torch gives them to MKL. On AMD processors oneDNN, the other library that torch carries, is up to
half as fast again, and three times as fast on those with AVX-512, which MKL leaves unused there.
"""

from collections.abc import Iterable
from functools import partial
from itertools import repeat
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rankgan.core.devices import cpu_path

_WORTHWHILE = 2**24  # multiplications; oneDNN compiles each new shape, in about a millisecond
_PIECE = 2**21  # floats of a huge weight at once, since oneDNN copies it all to its own layout
_MANY_ROWS = 256
_ONEDNN = (
    torch.backends.mkl.is_available()
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
# With narrower vectors, torch's own choice is the faster on a gradient's transposed operands.
_GRADIENTS_TOO = torch.backends.cpu.get_cpu_capability() == "AVX512"


def full_precision_cpu(tensor: Tensor) -> bool:
    """Whether the float32 fast paths apply. Under autocast, torch's own kernels choose types."""
    return (
        cpu_path(tensor) and tensor.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    )


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`: (..., I), (O, I), (O,) -> (..., O)."""
    if not _suits_onednn(inputs, len(weight)):
        return F.linear(inputs, weight, bias)
    rows = _Linear.apply(inputs.reshape(-1, inputs.shape[-1]), weight, bias)
    return cast(Tensor, rows.view(*inputs.shape[:-1], -1))


def weight_gradient(gradient: Tensor, inputs: Tensor) -> Tensor:
    """(N, O), (N, I) -> (O, I): `gradient.T @ inputs`, with no gradient of its own."""
    if not (_GRADIENTS_TOO and _suits_onednn(gradient, inputs.shape[1])):
        return gradient.T @ inputs
    # oneDNN copies its first operand. Swapping them costs a copy of the result instead.
    if min(gradient.shape) > inputs.shape[1]:
        return weight_gradient(inputs, gradient).T
    return _product(gradient.T, inputs.contiguous().T, None)


class Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias)


class _WideLinear(nn.Linear):
    """Without AVX-512, MKL is a fifth faster once both the layer and its input are large."""

    def forward(self, inputs: Tensor) -> Tensor:
        few = _GRADIENTS_TOO or inputs.numel() < _MANY_ROWS * self.in_features
        cast_for_us = torch.is_autocast_enabled(inputs.device.type)
        weight = self.weight if cast_for_us else self.weight.to(inputs.dtype)  # see `widen`
        return (linear if few else F.linear)(inputs, weight, self.bias)


def replace_linear_layers(network: nn.Module) -> None:
    """In a pretrained network. Their weights, and the names of those, stay."""
    for layer in network.modules():
        if type(layer) is nn.Linear:
            layer.__class__ = _WideLinear


def widen(network: nn.Module, but: Iterable[Tensor] = ()) -> None:
    """To float32, `but` for the weights of some replaced layers, which may well run in bfloat16.

    Copying those there and back would take longer than all the rest of loading.
    """
    kept = set(but)
    for weight in {*network.parameters(), *network.buffers()} - kept:
        if weight.is_floating_point():
            weight.data = weight.data.float()


def _suits_onednn(inputs: Tensor, outputs: int) -> bool:
    return _ONEDNN and inputs.numel() * outputs >= _WORTHWHILE and full_precision_cpu(inputs)


def _product(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return cast(Tensor, torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], ""))


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        if weight.T.is_contiguous():
            return _product(inputs, weight, bias)
        weight = weight.contiguous()  # with any other strides it takes a slow reference kernel
        if weight.numel() <= 4 * _PIECE:
            return _product(inputs, weight, bias)
        rows = max(1, _PIECE // weight.shape[1])
        biases = repeat(None) if bias is None else bias.split(rows)
        return torch.cat(list(map(partial(_product, inputs), weight.split(rows), biases)), 1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, weight), wanted = ctx.saved_tensors, ctx.needs_input_grad
        product = linear if _GRADIENTS_TOO else F.linear
        return (
            product(gradient, weight.T) if wanted[0] else None,
            weight_gradient(gradient, inputs) if wanted[1] else None,
            gradient.sum(0) if wanted[2] else None,
        )
