"""A captioner straight from the hub, with no training and no project."""

import math
import re
from pathlib import Path
from typing import cast

import torch

from rankgan.core import hub
from rankgan.core.errors import UserError
from rankgan.core.randomness import Key
from rankgan.core.runtime import initialising
from rankgan.data.corpus import space_of
from rankgan.data.subwords import Subwords
from rankgan.data.vocabulary import VocabularySettings
from rankgan.features.settings import FeatureSettings
from rankgan.models.decoding.settings import UNSEARCHED
from rankgan.models.generators.hub.captioner import RANK, HubCaptioner
from rankgan.models.generators.policy import GeneratorSettings
from rankgan.models.model_file import ModelParts
from rankgan.preparation.vocabularies import inherited

_LENGTH = 64  # tokens
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+(?<!\.safetensors)(@[\w.-]+)?")


def is_pretrained(name: str) -> bool:
    """A folder in the hub's layout, or OWNER/NAME. A mistyped path is never sent to the hub."""
    path = Path(name)
    on_hub = bool(_HUB_NAME.fullmatch(name)) and not path.parent.exists()
    return on_hub or (path / "config.json").is_file()


def pretrained_captioner(name: str, device: torch.device) -> ModelParts:
    """As it is on the hub or in a folder: its adapter adds nothing yet."""
    if not hub.is_captioner(name):
        raise UserError(
            f"{name} is no rankgan model. Only a captioner of the same family as {hub.CAPTIONER} "
            "works with no training; to tune a language model, give it to `init --generator`"
        )
    name = str(Path(name).absolute()) if Path(name).is_dir() else hub.pinned(name)
    reading = VocabularySettings(tokenizer="subwords", max_length=_LENGTH, source=name)
    vocabulary = cast(Subwords, inherited(reading, Path()))
    settings = GeneratorSettings(network=name, adapter_rank=RANK)
    with initialising(Key(0)):
        generator = HubCaptioner.pretrained(settings, space_of(vocabulary), vocabulary, Path())
    shape = {"width": generator.feature_size, "grid": math.isqrt(generator.cells), "crop": False}
    extractor = FeatureSettings(backbone=name).extractor().model_dump() | shape
    return ModelParts(
        vocabulary, generator.place(device), extractor=extractor, decodings=UNSEARCHED
    )
