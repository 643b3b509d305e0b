"""A pretrained causal language model as the generator."""

from pathlib import Path
from typing import Any, Self, cast

import torch
from torch import Tensor

from rankgan.core import hub
from rankgan.core.errors import UserError
from rankgan.data.sequences import Space
from rankgan.data.subwords import Subwords
from rankgan.data.vocabulary import BOUNDARY
from rankgan.models.cached import Cache, CachedPolicy
from rankgan.models.hub_layers import as_hub_cache, speed_up
from rankgan.models.policy import GeneratorSettings, State

_CLASS = "AutoModelForCausalLM"


class HubPolicy(CachedPolicy):
    """The cache has tables of each layer's keys and values. Its rows of weights follow our ids."""

    def __init__(self, settings: GeneratorSettings, space: Space, network: Any, first: int) -> None:
        super().__init__(settings, space)
        self.body, self.output = network.base_model, network.get_output_embeddings()
        self.body.get_input_embeddings().padding_idx = None  # that row may be any token's now
        speed_up(self.body)
        self.first = first  # what it reads for our start token
        limit = getattr(network.config, "max_position_embeddings", None) or space.max_length
        if space.max_length > limit:
            raise UserError(
                f"vocabulary.max_length: {settings.network} reads at most {limit} tokens"
            )

    @classmethod
    def blank(cls, settings: GeneratorSettings, space: Space, stored: dict[str, Any]) -> Self:
        return cls(settings, space, hub.blank_network(_CLASS, stored["config"]), stored["first"])

    @classmethod
    def pretrained(
        cls, settings: GeneratorSettings, space: Space, vocabulary: Subwords, folder: Path
    ) -> Self:
        network = hub.pretrained_network(_CLASS, settings.network, folder)
        if len(network.get_output_embeddings().weight) < space.size:
            raise UserError(f"{settings.network} has no weights for some of its tokenizer's tokens")
        network.resize_token_embeddings(space.size)  # drops the rows that only pad the matrix
        layers = (network.get_input_embeddings(), network.get_output_embeddings())
        pair = [BOUNDARY, vocabulary.end]
        for weight in {parameter for layer in layers for parameter in layer.parameters()}:
            weight.data[pair] = weight.data[pair[::-1]]
        first = network.config.bos_token_id
        known = first is not None and first < space.size
        policy = cls(
            settings, space, network, vocabulary.swapped([first])[0] if known else BOUNDARY
        )
        policy._require_equal_to(network)
        return policy

    @torch.no_grad()
    def _require_equal_to(self, network: Any) -> None:
        """Stepping through our cache must give the model's own logits."""
        tokens = torch.tensor([[self.first, 1, 2]], device=self.device)
        try:
            state = self.prefixes(tokens[:, 1:], self.begin(1, None, None))
            ours = self.step(tokens[0, 2:], self.select(state, slice(1)))[0]
            equal = torch.allclose(ours, network(tokens).logits[:, -1], rtol=1e-3, atol=1e-3)
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
            equal = False
        if not equal:
            raise UserError(
                f"{self.settings.network} cannot be a generator: that takes a causal model with a "
                "key-value cache, whose logits are a linear function of its last layer"
            )

    def architecture(self) -> dict[str, Any]:
        return {"config": hub.configuration(self.body), "first": self.first}

    def start(self, count: int, features: Tensor | None, noise: Tensor | None) -> State:
        hidden = self.output.weight.new_zeros(count, self.output.in_features)
        return hidden, Cache.empty(count, self.device)

    def attend(self, tokens: Tensor, cache: Cache) -> Tensor:
        result = self.body.eval()(
            input_ids=self._ids(tokens),
            attention_mask=cache.visible,
            position_ids=cache.positions(tokens.shape[1]),
            cache=as_hub_cache(cache, self.layers(), tokens.shape[1]),
            use_cache=True,
        )
        return cast(Tensor, result.last_hidden_state)

    def read(
        self, inputs: Tensor, features: Tensor | None, noise: Tensor | None, dropout: float
    ) -> Tensor:
        """Any dropout turns the model's own on too, at its own rates."""
        result = self.body.train(dropout > 0)(input_ids=self._ids(inputs), use_cache=False)
        return cast(Tensor, result.last_hidden_state)

    def _ids(self, tokens: Tensor) -> Tensor:
        return torch.where(tokens == BOUNDARY, self.first, tokens)

    def layers(self) -> int:
        return int(self.body.config.num_hidden_layers)
