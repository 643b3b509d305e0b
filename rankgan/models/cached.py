"""What generators with a key-value cache share."""

import torch
import torch.nn.functional as F
from torch import Tensor

from rankgan.models.policy import Policy, State


class CachedPolicy(Policy):
    """The state is (hidden, visible, *cache).

    The cache has a column for each step so far, and `visible` (N, columns) says which of them a
    row has read. So rows of one batch can stand at different positions, as rollouts do.
    """

    def prefixes(self, tokens: Tensor, state: State) -> State:
        """Every prefix takes the whole sentence's cache, and sees only its own part."""
        seen = []
        for token in tokens.T:
            state = self.advance(token, state)
            seen.append(state[:2])
        columns = state[1].shape[1]
        hidden = torch.cat([own for own, _ in seen])
        visible = torch.cat([F.pad(own, (0, columns - own.shape[1])) for _, own in seen])
        return hidden, visible, *(torch.cat([part] * len(seen)) for part in state[2:])


def positions(visible: Tensor, count: int) -> Tensor:
    """(N, columns) -> (N, count): where each row's next tokens stand in its own sentence."""
    return visible.sum(1, keepdim=True) + torch.arange(count, device=visible.device)
