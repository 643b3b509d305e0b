"""What a user tells `init` or `train` about the model that she wants, as sections of params."""

import math
import os
import re
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from pydantic import Field

from rankgan.core import hub
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.kinds import KINDS, Kind
from rankgan.core.settings import BUILT_IN_GENERATORS, Settings
from rankgan.data.model_header import model_path
from rankgan.data.tokenizer import Tokenizer, lacks_spaces
from rankgan.data.vocabulary import MAX_TOKENS
from rankgan.features.settings import FeatureSettings
from rankgan.models.generators.hub.captioner import RANK, check_instruction
from rankgan.models.generators.hub.trial import require_generator
from rankgan.preparation.vocabularies import ONLY_HUB_MODELS, RESPONDER
from rankgan.project.earlier_model import EarlierModel

BEST_BACKBONE, PLAIN_BACKBONE = "facebook/dinov2-small", "resnet50"
WRITER = "HuggingFaceTB/SmolLM2-135M"
_GRID = 4
_COMMONEST = re.compile("the|a|an|of|and|to|in|is|on|with|that|it|you|i|for|my|at|not|this")
_SHARE_OF_COMMONEST, _LEAST_DISTINCT = 0.15, 80
_BETWEEN_TAGS, _WORDS_A_TAG = re.compile(r"[,;|]| #"), 3
Name = str | os.PathLike[str] | None


class _Usual(NamedTuple):
    """What a kind of data gets where the user chooses nothing."""

    pretrained: str  # for English prose
    adapter_rank: int
    tokenizer: str
    words_for_a_transformer: int = 0
    most_words_for_a_cpu: float = math.inf  # more would take hours to tune, on two cores


_USUAL = {
    "text": _Usual(WRITER, 8, "subwords", 100_000, 500_000),
    "captions": _Usual(hub.CAPTIONER, RANK, "words"),
    "responses": _Usual(RESPONDER, 16, "subwords"),
}


class Choices(Settings):
    generator: str | None = None
    start_from: str | None = None
    tokenizer: Tokenizer | None = None
    keep_case: bool = False
    backbone: str | None = None
    instruction: str | None = None
    max_length: int | None = Field(None, ge=1, le=MAX_TOKENS)

    @classmethod
    def of(
        cls,
        generator: Name,
        start: Name,
        tokenizer: str | None,
        keep_case: bool,
        backbone: Name,
        instruction: str | None = None,
        max_length: int | None = None,
    ) -> Self:
        if start and (generator or tokenizer or keep_case or backbone or instruction):
            raise UserError(
                f"{start} decides the generator, tokenizer, case and backbone, and any instruction"
            )
        if backbone and Path(backbone).is_dir():
            backbone = Path(backbone).absolute()  # a folder is known by the / in its name
        if generator and generator not in BUILT_IN_GENERATORS and Path(generator).is_dir():
            generator = Path(generator).absolute()  # a captioner's is its backbone too
        paths = {"generator": generator, "backbone": backbone}
        paths["start_from"] = start and model_path(Path(start))
        values = {key: str(path) for key, path in paths.items() if path}
        reading = {"tokenizer": tokenizer, "keep_case": keep_case, "max_length": max_length}
        return cls.parse("options", values | reading | {"instruction": instruction})

    @cached_property
    def _earlier(self) -> EarlierModel | None:
        return EarlierModel(self.start_from) if self.start_from else None

    @property
    def network(self) -> str:
        usual = "lstm" if self.instruction is None else hub.CAPTIONER  # no other reads one
        return self.generator or (self._earlier and self._earlier.network) or usual

    def completed(self, kind: Kind, texts: list[str]) -> Self:
        """With what the user left open chosen for her training text."""
        if self.start_from:
            return self
        if KINDS[kind].has_prompts:  # no other network reads them
            return self.model_copy(update={"generator": self.generator or RESPONDER})
        words = sum(text.count(" ") + 1 for text in texts)
        usual, generator = _USUAL[kind], self.generator
        affordable = words <= usual.most_words_for_a_cpu or torch.cuda.is_available()
        suits = is_prose(texts) or (KINDS[kind].has_images and are_tags(texts))
        if self.instruction is not None:
            generator = self.network
        elif not (generator or self.tokenizer or self.backbone) and affordable and suits:
            generator = available(usual.pretrained, "a small network")
        small = "transformer" if words >= usual.words_for_a_transformer else "lstm"
        chosen = {"generator": generator or small}
        if chosen["generator"] not in BUILT_IN_GENERATORS:
            chosen["tokenizer"] = "subwords"
        elif lacks_spaces(texts):
            chosen["tokenizer"] = "unspaced"
        else:
            chosen["tokenizer"] = usual.tokenizer
        if (
            KINDS[kind].has_images
            and not self.backbone
            and chosen["generator"] in BUILT_IN_GENERATORS
        ):
            chosen["backbone"] = available(BEST_BACKBONE, PLAIN_BACKBONE) or PLAIN_BACKBONE
        return self.parse("options", chosen | self.model_dump(exclude_none=True))

    def sections(self, kind: Kind) -> dict[str, Any]:
        """The settings that these choices fix, whatever the data's size."""
        if self._earlier:
            return self._earlier.sections(kind)
        tokenizer, has_images = self.tokenizer or "subwords", KINDS[kind].has_images
        generator: dict[str, Any] = {"network": self.network}
        features = {"backbone": self.backbone or PLAIN_BACKBONE}
        if self.instruction is not None:
            self._check_instruction(has_images)
        if self.network not in BUILT_IN_GENERATORS:
            rank = _USUAL[kind].adapter_rank
            self._check_pretrained(has_images, rank)
            generator = {"network": hub.pinned(self.network), "adapter_rank": rank}
            generator |= {} if self.instruction is None else {"instruction": self.instruction}
            features = {"backbone": generator["network"]} if has_images else features
        elif KINDS[kind].has_prompts and self.generator:
            raise UserError(f"{self.generator}: {ONLY_HUB_MODELS}")
        elif has_images and self.network not in ("lstm", "transformer"):
            raise UserError(
                f"{self.network}: a captioner is an lstm, a transformer or {hub.CAPTIONER}"
            )
        elif FeatureSettings.parse("options", features).extractor().from_hub and has_images:
            hub.open_pretrained("AutoConfig", features["backbone"])
            features["backbone"] = hub.pinned(features["backbone"])
        keep_case = self.keep_case or tokenizer == "unspaced"  # in a formula, case is meaning
        return {
            "vocabulary": {"tokenizer": tokenizer, "lowercase": not keep_case},
            "pretrain": {"generator": generator},
            "features": features | {"grid": _GRID if self.network == "transformer" else 0},
        }

    def _check_instruction(self, has_images: bool) -> None:
        if not has_images or self.network in BUILT_IN_GENERATORS:
            raise UserError(
                f"an instruction is for a pretrained captioner, such as {hub.CAPTIONER}"
            )
        hub.require_captioner(self.network)
        check_instruction(str(self.instruction), hub.open_processor(self.network))

    def _check_pretrained(self, has_images: bool, rank: int) -> None:
        if self.tokenizer not in (None, "subwords"):
            raise UserError(f"{self.network} brings its own subwords; leave out the tokenizer")
        if has_images and self.backbone:
            raise UserError(f"{self.network} brings its own vision tower; leave out the backbone")
        near = get_close_matches(self.network.lower(), BUILT_IN_GENERATORS, 1, 0.7)
        if near and "/" not in self.network and not Path(self.network).is_dir():
            raise UserError(f"unknown generator '{self.network}'; did you mean '{near[0]}'?")
        if has_images:
            hub.require_captioner(self.network)
        else:
            require_generator(self.network, rank)

    def local(self) -> dict[str, tuple[str, Path]]:
        """What to copy into a project: by params key, a new name and the source."""
        given = {
            "pretrain.start_from": ("start.safetensors", self.start_from),
            "pretrain.generator.network": ("./generator", self.generator),
            "features.backbone": ("./backbone", self.backbone),
        }
        if self.generator and Path(self.generator).is_dir() and hub.is_captioner(self.generator):
            given["features.backbone"] = given["pretrain.generator.network"]
        if weights := self._earlier and self._earlier.backbone_weights():
            given["features.weights"] = f"./{weights.name}", str(weights)
        return {
            key: (name, Path(path))
            for key, (name, path) in given.items()
            if path and path not in BUILT_IN_GENERATORS and Path(path).exists()
        }


def is_prose(texts: list[str]) -> bool:
    """English, in varied words. A small network will do for names, formulas and templates."""
    words = re.findall(r"\w+", " ".join(texts[:: 1 + len(texts) // 2000]).lower())
    common = sum(bool(_COMMONEST.fullmatch(word)) for word in words)
    return common >= _SHARE_OF_COMMONEST * len(words) and len(set(words)) >= _LEAST_DISTINCT


def are_tags(texts: list[str]) -> bool:
    """Whether most are lists of short phrases in ASCII, as in "beach, two dogs, sunset"."""
    lists = [_BETWEEN_TAGS.split(text) for text in texts if text.isascii()]
    words = [len(" ".join(tags).split()) / len(tags) for tags in lists if len(tags) > 1]
    return 2 * sum(mean <= _WORDS_A_TAG for mean in words) > len(texts)


def available(name: str, otherwise: str) -> str | None:
    try:
        hub.locate(name, weights=False)
    except UserError as error:
        say(f"note: {otherwise} is used. {name} would do better, but {error}")
        return None
    return name
