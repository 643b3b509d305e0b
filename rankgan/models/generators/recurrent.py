"""Pieces that the generator and the encoders share."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any, cast

import torch
from torch import Tensor, nn

from rankgan.core.products import full_precision_cpu, linear


class LSTM(nn.LSTM):
    """A copy's weights lie in one block too, or cuDNN would gather them at every call, and warn."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.flatten_parameters()


def lstm_step(lstm: nn.LSTM, inputs: Tensor, state: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
    """One time step of a one-layer LSTM, on (h, c) and its whole-sequence kernel's weights."""
    weights = cast(list[Tensor], lstm.all_weights[0])
    if not full_precision_cpu(inputs):
        h, c = torch.lstm_cell(inputs, state, *weights)
        return h, c
    # The same sums in the same order, with our products.
    gates = linear(state[0], *weights[1::2]) + linear(inputs, *weights[::2])
    admit, keep, candidate, show = gates.chunk(4, 1)
    c = keep.sigmoid() * state[1] + admit.sigmoid() * candidate.tanh()
    return show.sigmoid() * c.tanh(), c


def rnn_outputs(
    rnn: nn.RNNBase, inputs: Tensor, state: Tensor | tuple[Tensor, Tensor] | None = None
) -> Tensor:
    """(B, T, E) -> (B, T, H), always in float32.

    Under bf16 autocast cuDNN would take float16, where small rewards' gradients underflow, and
    oneDNN has no bf16 LSTM on most processors.
    """
    kind = inputs.device.type
    with (
        torch.autocast(kind, enabled=False)
        if torch.amp.is_autocast_available(kind)
        else nullcontext()
    ):
        return cast(Tensor, rnn(inputs, state)[0])


def prefix_tree(tokens: Tensor, size: int) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Walk the distinct prefixes of (N, T) ids below `size`, one length at a time.

    Yields each distinct prefix's parent (its number at the length before) and last token, and
    (N,) the number of each row's prefix. Rollouts share most of their prefixes.
    """
    node = torch.zeros_like(tokens[:, 0])
    for column in tokens.T:
        distinct, node = torch.unique(node * size + column, return_inverse=True)
        yield distinct // size, distinct % size, node
