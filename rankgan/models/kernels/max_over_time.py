"""A convolution and its max over time, with a gradient that visits only the winning windows."""

from typing import Any, cast

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rankgan.core.products import linear


def max_over_time(embedded: Tensor, weight: Tensor) -> Tensor:
    """(N, T, E), (F, E, width) -> (N, F): each filter's largest response. For a CPU."""
    return cast(Tensor, _MaxOverTime.apply(embedded, weight))


class _MaxOverTime(torch.autograd.Function):
    """Both gradients are weighted sums of chosen rows, which `embedding_bag` makes in place."""

    @staticmethod
    def forward(ctx: Any, embedded: Tensor, weight: Tensor) -> Tensor:
        filters = weight.mT.flatten(1)  # (F, width * E), as a window lies in memory
        windows = embedded.flatten(1).unfold(1, filters.shape[1], embedded.shape[2]).contiguous()
        # With the filters innermost, pooling is vectorised; `max` with indices is not.
        responses = linear(windows, filters)[:, None].permute(0, 3, 1, 2)  # (N, F, 1, W)
        best, places = F.max_pool2d(responses, (1, windows.shape[1]), return_indices=True)
        ctx.save_for_backward(windows, filters, places.flatten(1))
        ctx.shape = embedded.shape
        return best.flatten(1).to(embedded.dtype)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        windows, filters, places = ctx.saved_tensors
        (count, length, size), each = ctx.shape, windows.shape[1]
        winners = places.numpy() + each * np.arange(count)[:, None]  # (N, F), among all windows

        # A filter's gradient is a sum over the windows that it chose.
        sizes = np.full(len(filters), count)
        d_filters = _sums(windows.flatten(0, 1), winners.T, sizes, gradient.T)

        # A window's is a sum over the filters that chose it, and a word's over its windows.
        order = places.numpy().astype(np.min_scalar_type(length)).argsort(1, kind="stable")
        sizes = np.bincount(winners.ravel(), minlength=count * each)
        d_windows = _sums(filters, order, sizes, gradient.gather(1, torch.from_numpy(order)))
        d_words = gradient.new_zeros(ctx.shape)
        for column, part in enumerate(d_windows.view(count, each, -1).split(size, 2)):
            d_words[:, column : column + each].add_(part)
        return d_words, d_filters.unflatten(1, (-1, size)).mT


def _sums(table: Tensor, rows: np.ndarray, sizes: np.ndarray, weights: Tensor) -> Tensor:
    """(R, D) -> (len(sizes), D): weighted sums of `rows`, in consecutive runs of those sizes."""
    return F.embedding_bag(
        torch.from_numpy(rows.ravel()),
        table.detach().contiguous(),
        torch.from_numpy(np.concatenate([[0], sizes.cumsum()])),
        mode="sum",
        per_sample_weights=weights.flatten(),
        include_last_offset=True,
    )
