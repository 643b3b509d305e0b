"""LoRA (Hu et al., 2021): a frozen network, with a trained product B A beside each of its layers.

The frozen weights become buffers. So optimisers, checkpoints and model files see only the adapter.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from rankgan.core.errors import UserError

_NAME = "default"


def add_adapter(body: Any, rank: int) -> None:
    from peft import LoraConfig, inject_adapter_in_model  # slow to import

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "fan_in_fan_out")  # it finds GPT-2's layout itself
        config = LoraConfig(r=rank, lora_alpha=rank, target_modules="all-linear")
        try:
            inject_adapter_in_model(config, body, _NAME)
        except ValueError as error:
            raise UserError(f"a {body.config.model_type} cannot take an adapter: {error}") from None
    for layer in _adapted(body):
        layer.__class__ = _fused(layer.__class__)


@cache
def _fused(layer_class: Any) -> Any:
    class Fused(layer_class):  # type: ignore[misc]
        def forward(self, inputs: Tensor) -> Tensor:
            """W x + B A x. The product adds as it goes, where peft makes two more passes."""
            plain: Tensor = self.base_layer(inputs)
            if self._disable_adapters:
                return plain
            low = self.lora_A[_NAME](inputs).flatten(0, -2)
            return plain.flatten(0, -2).addmm(low, self.lora_B[_NAME].weight.T).view(plain.shape)

    return Fused


def freeze(network: nn.Module, stored: bool) -> None:
    """All but the adapter. Unless `stored`, it leaves the state too, and must come from the hub."""
    detached: dict[Tensor, Tensor] = {}  # so that tied weights stay one
    for path, layer in network.named_modules():
        for name, weight in list(layer.named_parameters(recurse=False)):
            if ".lora_" not in path:
                delattr(layer, name)
                layer.register_buffer(name, detached.setdefault(weight, weight.detach()), stored)


def _adapted(network: nn.Module) -> Iterator[Any]:
    return (layer for layer in network.modules() if hasattr(layer, "lora_B"))


def frozen_products(network: nn.Module) -> list[Tensor]:
    bases = (layer.base_layer for layer in _adapted(network))
    return [base.weight for base in bases if isinstance(base, nn.Linear)]


@contextmanager
def base_alone(network: nn.Module) -> Iterator[None]:
    """peft's own switch would also change which weights take gradients."""
    for layer in (layers := list(_adapted(network))):
        layer._disable_adapters = True
    try:
        yield
    finally:
        for layer in layers:
            layer._disable_adapters = False


def cast_to_bfloat16(network: nn.Module) -> None:
    """Keep the frozen products in bfloat16. Norms, embeddings and the adapter stay in float32."""
    for layer in _adapted(network):
        layer.base_layer.bfloat16()


@torch.no_grad()
def clear_adapter(network: nn.Module) -> None:
    """Back to the pretrained network, since W + 0 A = W."""
    for layer in _adapted(network):
        layer.lora_B[_NAME].weight.zero_()


@torch.no_grad()
def merged(network: nn.Module, key: str) -> Tensor:
    """The weight that the plain network has under this name, with W + B A in the place of W."""
    path, _, name = key.rpartition(".")
    layer: Any = network.get_submodule(path)
    weight: Tensor = getattr(layer, name).float()
    if name == "weight" and hasattr(layer, "lora_B"):
        weight = weight + layer.get_delta_weight(_NAME)
    return weight
