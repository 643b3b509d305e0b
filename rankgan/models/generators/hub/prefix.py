"""A condition as the prefix that a hub model reads, once for all the rows that share it."""

from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from rankgan.data.condition import Condition


class Prefixes(NamedTuple):
    """Of U distinct conditions. Each is the tokens `before`, an image's grid and those `after`."""

    owners: Tensor  # (N,): each row's prefix
    grids: Tensor  # (U, cells, H)
    before: Tensor
    after: Tensor

    @classmethod
    def of(cls, condition: Condition, width: int, facts: dict[str, Any]) -> Self:
        """It waits for the device."""
        grids = condition.require_features().unflatten(1, (-1, width))
        # By the pooled vector, and on the CPU, since MPS has no `unique` of rows.
        distinct, owners = grids[:, 0].cpu().unique(dim=0, return_inverse=True)
        owners, numbers = owners.to(grids.device), torch.arange(len(distinct), device=grids.device)
        rows = (owners == numbers[:, None]).byte().argmax(1)
        return cls(
            owners, grids[rows, 1:], *map(owners.new_tensor, (facts["before"], facts["after"]))
        )

    def vectors(self, table: nn.Module) -> Tensor:
        """(U, P, H), where `table` embeds the tokens."""
        before, after = (
            table(x).expand(len(self.grids), -1, -1) for x in (self.before, self.after)
        )
        return torch.cat([before, self.grids, after], 1)
