"""A pretrained captioner (SmolVLM): a language model that reads an image's vectors as tokens."""

from pathlib import Path
from typing import Any, cast

import torch
from PIL import Image
from torch import Tensor

from rankgan.core import hub
from rankgan.core.devices import cpu_path
from rankgan.data.sequences import Space
from rankgan.data.subwords import Subwords
from rankgan.models.generators.cached import Cache
from rankgan.models.generators.hub.policy import HubPolicy
from rankgan.models.generators.packing import pack
from rankgan.models.generators.policy import GeneratorSettings, State

RANK = 16  # of the adapter, unless the settings give another
REQUEST = [
    {
        "role": "user",
        "content": [{"type": "image"}, {"type": "text", "text": "Write a one-sentence caption."}],
    }
]
_IMAGES_AT_ONCE = 12  # on a CPU, so that a layer's activations stay in its cache


class HubCaptioner(HubPolicy):
    """A caption follows a prefix: the request's tokens `before` and `after` the image's grid.

    The prefix is several times as long as a caption, so rows with one image compute it once.
    """

    auto_class = hub.CAPTIONER_CLASS
    reads_images = shares_images = True

    def __init__(
        self, settings: GeneratorSettings, space: Space, network: Any, facts: dict[str, Any]
    ) -> None:
        super().__init__(settings, space, network, facts)
        self.feature_size, self.cells = self.output.in_features, facts["cells"]

    @classmethod
    def _facts(cls, network: Any, vocabulary: Subwords, name: str, folder: Path) -> dict[str, Any]:
        processor, cells = hub.open_processor(name, folder), network.model.image_seq_len
        text = processor.apply_chat_template(REQUEST, add_generation_prompt=True)
        ids = list(map(int, processor(text=text, images=[Image.new("RGB", (8, 8))]).input_ids[0]))
        at, ids = ids.index(network.config.image_token_id), vocabulary.swapped(ids)
        return {"before": ids[:at], "cells": cells, "after": ids[at + cells : -1], "first": ids[-1]}

    def _require_equal_to(self, network: Any) -> None:
        """Its one architecture is compared with transformers in the tests."""

    @property
    def longest(self) -> int:
        request = len(self.facts["before"]) + len(self.facts["after"])
        return request + self.cells + self.space.max_length

    def start(self, count: int, features: Tensor | None, noise: Tensor | None) -> State:
        vectors, owners = self._prefixes_of(features)
        cache = Cache.empty(len(vectors), self.device).extended(vectors.shape[1], self.longest)
        size = _IMAGES_AT_ONCE if cpu_path(vectors) else len(vectors)
        for first in range(0, len(vectors), size):
            self._attend(vectors[first : first + size], cache.rows(slice(first, first + size)))
        return vectors.new_zeros(count, self.feature_size), cache.rows(owners)

    def read(
        self, inputs: Tensor, features: Tensor | None, noise: Tensor | None, dropout: float
    ) -> Tensor:
        prefixes, owners = self._prefixes_of(features)
        packed = pack(inputs, self._live(inputs), owners, prefixes.shape[1])
        vectors = torch.cat([prefixes, self._embed(packed.tokens)], 1)
        return packed.unpack(self._read(vectors, packed.mask, packed.positions, dropout))

    def _prefixes_of(self, features: Tensor | None) -> tuple[Tensor, Tensor]:
        """(N, (1 + cells) * H) -> each distinct image's (U, P, H), and (N,) whose a row is."""
        grids = cast(Tensor, features).unflatten(1, (-1, self.feature_size))
        # By the pooled vector, and on the CPU, since MPS has no `unique` of rows.
        distinct, owners = grids[:, 0].cpu().unique(dim=0, return_inverse=True)
        owners = owners.to(self.device)
        rows = (owners == torch.arange(len(distinct), device=self.device)[:, None]).byte().argmax(1)
        table = self.body.get_input_embeddings()
        before, after = (
            table(owners.new_tensor(self.facts[part])).expand(len(rows), -1, -1)
            for part in ("before", "after")
        )
        return torch.cat([before, grids[rows, 1:], after], 1), owners
