"""A pretrained captioner (SmolVLM): a language model that reads an image's vectors as tokens."""

from copy import copy
from pathlib import Path
from typing import Any, Self

from PIL import Image

from rankgan.core import hub
from rankgan.core.errors import UserError
from rankgan.data.subwords import Subwords
from rankgan.data.tokenizer import tidy
from rankgan.models.generators.hub.policy import HubPolicy
from rankgan.models.generators.policy import GeneratorSettings

RANK = 16  # of the adapter, unless the settings give another
INSTRUCTION = "Write a one-sentence caption."  # likewise
_LONGEST_INSTRUCTION = 4000  # characters; every image pays for reading it


class HubCaptioner(HubPolicy):
    """The prefix of a caption is the request's tokens `before` and `after` the image's grid."""

    auto_class, unused_tower = hub.CAPTIONER_CLASS, "vision_config"
    reads_images = True

    @classmethod
    def _facts(
        cls, network: Any, vocabulary: Subwords, settings: GeneratorSettings, folder: Path
    ) -> dict[str, Any]:
        return request_facts(settings.network, folder, vocabulary, settings.instruction)

    def asked(self, instruction: str, vocabulary: Subwords, base: str) -> Self:
        """The same weights under another instruction. `base` has their chat template."""
        other = copy(self)
        other.facts = self.facts | request_facts(base, Path(), vocabulary, instruction)
        return other

    def _require_equal_to(self, network: Any) -> None:
        """Its one architecture is compared with transformers in the tests."""


def request(instruction: str | None = None) -> list[dict[str, Any]]:
    text = INSTRUCTION if instruction is None else tidy(instruction)
    return [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": text}]}]


def check_instruction(instruction: str, processor: Any) -> None:
    if not 0 < len(tidy(instruction)) <= _LONGEST_INSTRUCTION:
        raise UserError(f"the instruction must have 1 to {_LONGEST_INSTRUCTION:,} characters")
    for token in processor.tokenizer.added_tokens_decoder.values():
        if token.special and token.content in tidy(instruction):
            raise UserError(f"the instruction has {token.content}, which is the model's own mark")


def request_facts(
    name: str, folder: Path, vocabulary: Subwords, instruction: str | None
) -> dict[str, Any]:
    processor = hub.open_processor(name, folder)
    if instruction is not None:
        check_instruction(instruction, processor)
    text = processor.apply_chat_template(request(instruction), add_generation_prompt=True)
    ids = list(map(int, processor(text=text, images=[Image.new("RGB", (8, 8))]).input_ids[0]))
    at, cells = ids.index(processor.image_token_id), ids.count(processor.image_token_id)
    ids = vocabulary.swapped(ids)
    return {"before": ids[:at], "cells": cells, "after": ids[at + cells : -1], "first": ids[-1]}
