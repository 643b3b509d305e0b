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
        size = embedded.shape[2]
        filters = weight.mT.flatten(1)  # (F, width * E), as a window lies in memory
        windows = embedded.flatten(1).unfold(1, filters.shape[1], size).contiguous()
        # With the filters innermost, pooling is vectorised; `max` with indices is not.
        responses = linear(windows, filters)[:, None].permute(0, 3, 1, 2)  # (N, F, 1, windows)
        best, places = F.max_pool2d(responses, (1, windows.shape[1]), return_indices=True)
        ctx.save_for_backward(embedded, filters, places.flatten(1))
        return best.flatten(1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        embedded, filters, places = ctx.saved_tensors
        count, length, size = embedded.shape
        columns = filters.view(len(filters), -1, size).transpose(0, 1).contiguous()  # (width, F, E)
        words = embedded.reshape(-1, size)
        starts = (places + length * torch.arange(count, device="cpu")[:, None]).numpy()  # (N, F)

        # A filter's column j met the word j places after the start of each winning window.
        bags = _Bags(starts.T, np.full(len(filters), count), gradient.T)
        d_weight = torch.stack([bags.sums(words[j:]) for j in range(len(columns))], 2)

        # A word met column j of the filters whose window starts j places before it.
        order = places.numpy().astype(np.min_scalar_type(length)).argsort(1, kind="stable")
        sizes = np.bincount(starts.ravel(), minlength=len(words))
        bags = _Bags(order, sizes, gradient.gather(1, torch.from_numpy(order)))
        d_words = bags.sums(columns[0])
        for j in range(1, len(columns)):
            d_words[j:] += bags.sums(columns[j])[:-j]
        return d_words.view_as(embedded), d_weight


class _Bags:
    """Consecutive runs of `rows`, of the given sizes, with a weight for each entry."""

    def __init__(self, rows: np.ndarray, sizes: np.ndarray, weights: Tensor) -> None:
        self.rows = torch.from_numpy(rows.ravel())
        self.offsets = torch.from_numpy(np.concatenate([[0], sizes.cumsum()]))
        self.weights = weights.flatten()

    def sums(self, table: Tensor) -> Tensor:
        """(rows, E) -> (bags, E)."""
        return F.embedding_bag(
            self.rows,
            table.detach(),
            self.offsets,
            mode="sum",
            per_sample_weights=self.weights,
            include_last_offset=True,
        )
