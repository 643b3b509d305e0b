"""What a text adversary and a model file know of a ranker's network."""

from abc import ABC, abstractmethod
from importlib import import_module
from typing import Any, Self

from torch import Tensor, nn

from rankgan.core.errors import UserError
from rankgan.core.settings import Settings
from rankgan.data.sequences import Batch
from rankgan.data.vocabulary import Vocabulary
from rankgan.models.generators.policy import Policy

# The name that a model file has for it: its file in this folder, and its class.
TEXT_NETWORKS = {
    "cnn": ("text_cnn", "TextCNN"),
    "ngrams": ("ngram_bag", "NgramBag"),
    "hub": ("hub_encoder", "HubEncoder"),
    "self": ("own_network", "OwnNetwork"),
}


class TextNetwork(nn.Module, ABC):
    """From sentences (N, T) to their features (N, size), which is what `forward` must do.

    Rows are padded after their end, and may be empty; `space.words(tokens)` masks the words. Under
    `precision: bf16` it runs in autocast, so call a recurrent layer through `rnn_outputs`.
    """

    size: int
    settings: Settings
    own_lr: float | None = None  # in place of `adversary_lr`

    @classmethod
    @abstractmethod
    def blank(cls, stored: dict[str, Any], vocabulary: Vocabulary) -> Self:
        """With random weights, from `stored["settings"]` and `stored["architecture"]`."""

    @abstractmethod
    def floats_per_sentence(self) -> int:
        """Working memory without gradients, on the path that this device takes."""

    def attach(self, generator: Policy) -> None:
        """Before it is trained or loaded. `generator.copy()` shares an adapter's frozen base."""

    def prepare(self, tokens: Tensor) -> tuple[Any, ...]:
        """What `forward` would do on the host. An update passes this on, after the tokens."""
        return ()

    def features(self, batch: Batch) -> Tensor:
        """`forward`. A network that reads the sentences' prompt or image too overrides this."""
        features: Tensor = self(batch.tokens)
        return features

    def architecture(self) -> dict[str, Any] | None:
        """What a model file needs to build it, beyond the settings."""
        return None

    def shareable(self) -> Self:
        """As a model file may hold it: without what would give the training text away."""
        return self


def network_class(kind: str) -> type[TextNetwork]:
    file, name = TEXT_NETWORKS[kind]
    network: type[TextNetwork] = getattr(import_module(f"{__package__}.{file}"), name)
    return network


def network_kind(network: TextNetwork) -> str:
    """Its key in `TEXT_NETWORKS`."""
    kinds = {name: kind for kind, (_, name) in TEXT_NETWORKS.items()}
    if (name := type(network).__name__) not in kinds:
        raise UserError(f"{name} needs a line in TEXT_NETWORKS, or no model file could hold it")
    return kinds[name]
