"""A pretrained captioner (SmolVLM): a language model that reads an image's vectors as tokens."""

from pathlib import Path
from typing import Any

from PIL import Image

from rankgan.core import hub
from rankgan.data.subwords import Subwords
from rankgan.models.generators.hub.policy import HubPolicy

RANK = 16  # of the adapter, unless the settings give another
REQUEST = [
    {
        "role": "user",
        "content": [{"type": "image"}, {"type": "text", "text": "Write a one-sentence caption."}],
    }
]


class HubCaptioner(HubPolicy):
    """The prefix of a caption is the request's tokens `before` and `after` the image's grid."""

    auto_class = hub.CAPTIONER_CLASS
    reads_images = True

    @classmethod
    def _facts(cls, network: Any, vocabulary: Subwords, name: str, folder: Path) -> dict[str, Any]:
        processor, cells = hub.open_processor(name, folder), network.model.image_seq_len
        text = processor.apply_chat_template(REQUEST, add_generation_prompt=True)
        ids = list(map(int, processor(text=text, images=[Image.new("RGB", (8, 8))]).input_ids[0]))
        at, ids = ids.index(network.config.image_token_id), vocabulary.swapped(ids)
        return {"before": ids[:at], "cells": cells, "after": ids[at + cells : -1], "first": ids[-1]}

    def _require_equal_to(self, network: Any) -> None:
        """Its one architecture is compared with transformers in the tests."""
