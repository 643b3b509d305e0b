"""Whether a hub model can be a generator, known before its weights are downloaded."""

from typing import Any

import torch

from rankgan.core import hub
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU, initialising
from rankgan.data.sequences import Space
from rankgan.models.generators.hub.policy import CAUSAL_CLASS, HubPolicy
from rankgan.models.generators.policy import GeneratorSettings

_SMALL = 16
_SIZES = ("vocab_size", "intermediate_size", "ffn_dim", "n_inner", "ffn_hidden_size")
_MOST_WEIGHTS = 500_000_000
_LOGIT = 10.0  # as large as a trained model's, so that a cap on them shows


def require_generator(name: str, adapter_rank: int) -> None:
    """Put a random miniature of it through the check that the model itself will have to pass."""
    hub.require_causal(name)
    config = hub.open_pretrained("AutoConfig", name).to_dict()
    with CPU, initialising(Key(0)):
        if network := _miniature(config):
            settings = GeneratorSettings(network=name, adapter_rank=adapter_rank)
            HubPolicy.checked(settings, Space(_SMALL, 3, True), network, {"first": 1})


@torch.no_grad()
def _miniature(config: dict[str, Any]) -> Any:
    """None if it cannot be made small in this way, which says nothing against the model."""
    try:
        with torch.device("meta"):
            if hub.blank_network(CAUSAL_CLASS, _shrunk(config)).num_parameters() > _MOST_WEIGHTS:
                return None
        network = hub.blank_network(CAUSAL_CLASS, _shrunk(config))
        logits = network(torch.tensor([[1, 2, 3]])).logits
    except Exception:  # each architecture checks its sizes in its own way
        return None
    output = network.get_output_embeddings()
    output.weight = torch.nn.Parameter(output.weight * _LOGIT / logits.abs().max())
    return network


def _shrunk(config: dict[str, Any]) -> dict[str, Any]:
    """Few tokens, narrow feed-forward layers, and only so many layers that each type is there."""
    types = config.get("layer_types") or []
    layers = max([2, *(types.index(kind) + 1 for kind in types)])
    small = dict(config)
    for key, value in config.items():
        if isinstance(value, dict) and "model_type" in value:
            small[key] = _shrunk(value)
        elif isinstance(value, int) and str(key).endswith(_SIZES):
            small[key] = _SMALL
        elif key in ("num_hidden_layers", "num_layers", "n_layer", "n_layers"):
            small[key] = min(value, layers)
        elif key == "layer_types" and value:
            small[key] = value[:layers]
        elif key == "pad_token_id":
            small[key] = None
    return small
