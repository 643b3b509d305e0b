"""Our cache, matrix products and attention, in the forms that a transformers network takes."""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from rankgan.core import hub
from rankgan.core.devices import cpu_path
from rankgan.core.products import linear, replace_linear_layers
from rankgan.models.generators.cached import Cache

_ATTENTION = "rankgan_sdpa"


def speed_up(network: nn.Module) -> None:
    """Give its plain layers faster code. Their weights, and the names of those, stay."""
    replace_linear_layers(network)
    library = hub.transformers()
    faster = {
        library.pytorch_utils.Conv1D: _Transposed,
        library.activations.NewGELUActivation: _TanhGELU,
    }
    for layer in network.modules():
        layer.__class__ = faster.get(type(layer), type(layer))


class _Transposed(nn.Module):
    """GPT-2's linear layer."""

    weight: Tensor  # (I, O)
    bias: Tensor

    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight.T, self.bias)


class _TanhGELU(nn.Module):
    """One pass, where GPT-2's own formula makes eight."""

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.gelu(inputs, approximate="tanh")


def use_our_attention(network: Any) -> None:
    """torch's, as before. But a call may give `Block.chunks`, to skip what a long row hides."""
    if network.config._attn_implementation != "sdpa" or not network.is_backend_compatible():
        return
    library = hub.transformers()
    plain, plain_mask = (
        library.AttentionInterface()["sdpa"],
        library.AttentionMaskInterface()["sdpa"],
    )

    def mask_for(**options: Any) -> Any:
        """Left to itself, it drops a mask that is only causal, unless it is being recorded."""
        if not cpu_path(torch.empty(0, device=options["device"])):
            options["allow_is_causal_skip"] = False
        return plain_mask(**options)

    def attention(
        layer: nn.Module, queries: Tensor, keys: Tensor, values: Tensor, mask: Any, **options: Any
    ) -> Any:
        """Each (N, heads, S, D) -> (N, S, heads, D)."""
        if (chunks := options.pop("chunks", None)) is None:
            return plain(layer, queries, keys, values, mask, **options)
        seen, masks = zip(*chunks, strict=True)
        parts = [queries.float().split([mask.shape[2] for mask in masks], 2)]
        for whole in (keys, values):
            gathered = whole[0].float().transpose(0, 1).index_select(0, torch.cat(seen))
            parts.append(gathered.transpose(0, 1)[None].split(list(map(len, seen)), 2))
        each = zip(*parts, masks, strict=True)
        with torch.autocast("cpu", enabled=False):  # in bfloat16 its gradient is far slower
            read = [plain(layer, *chunk, **options)[0] for chunk in each]
        return torch.cat(read, 1), None

    library.AttentionInterface.register(_ATTENTION, attention)
    library.AttentionMaskInterface.register(_ATTENTION, mask_for)
    network.config._attn_implementation = _ATTENTION


def as_hub_cache(ours: Cache, layers: int, steps: int) -> Any:
    """For one call on `steps` tokens. A layer's keys and values are gathered when it asks."""
    return hub.transformers().Cache([_layer()(ours, number, steps) for number in range(layers)])


@cache
def _layer() -> Any:
    """transformers is slow to import, so its subclass is made on first use."""

    class Layer(hub.transformers().DynamicLayer):  # type: ignore[misc]
        def __init__(self, ours: Cache, number: int, steps: int) -> None:
            super().__init__()
            self.ours, self.number, self.length = ours, number, ours.entries.shape[1] - steps

        def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, ...]:
            """Each (N, heads, S, D) -> (N, heads, C, D)."""
            self.length += keys.shape[2]
            keys = keys.to(values.dtype)  # rotating them made them float32
            return tuple(
                self.ours.remember(table, new.transpose(1, 2)).transpose(1, 2)
                for table, new in enumerate((keys, values), 2 * self.number)
            )

        def get_seq_length(self) -> int:
            return self.length

    return Layer
