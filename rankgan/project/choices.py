"""What a user tells `init` or `train` about the model that she wants, as sections of params."""

import os
import re
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch

from rankgan.core import hub
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.kinds import KINDS, Kind
from rankgan.core.settings import OWN_NETWORKS, Settings
from rankgan.data.feature_store import upgraded
from rankgan.data.model_header import model_path, read_header
from rankgan.data.tokenizer import Tokenizer, lacks_spaces
from rankgan.features.settings import RESIZES, Extractor, FeatureSettings
from rankgan.models.generators.hub.captioner import RANK
from rankgan.models.generators.hub.trial import require_generator
from rankgan.models.generators.policy import GeneratorSettings

BEST_BACKBONE, PLAIN_BACKBONE = "facebook/dinov2-small", "resnet50"
WRITER = "HuggingFaceTB/SmolLM2-135M"
_WRITER_RANK = 8
_ENGLISH_READER = "sentence-transformers/all-MiniLM-L6-v2"
_MULTILINGUAL_READER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_GRID = 4
_WORDS_FOR_A_TRANSFORMER = 100_000
_MOST_WORDS_FOR_A_CPU = 500_000  # over an hour's tuning of a pretrained writer, on two cores
_COMMONEST = re.compile("the|a|an|of|and|to|in|is|on|with|that|it|you|i|for|my|at|not|this")
_SHARE_OF_COMMONEST, _LEAST_DISTINCT = 0.15, 80
Name = str | os.PathLike[str] | None


class Choices(Settings):
    generator: str | None = None
    start_from: str | None = None
    tokenizer: Tokenizer | None = None
    keep_case: bool = False
    backbone: str | None = None

    @classmethod
    def of(
        cls, generator: Name, start: Name, tokenizer: str | None, keep_case: bool, backbone: Name
    ) -> Self:
        if start and (generator or tokenizer or keep_case or backbone):
            raise UserError(f"{start} decides the generator, tokenizer, case and backbone")
        if backbone and Path(backbone).is_dir():
            backbone = Path(backbone).absolute()  # a folder is known by the / in its name
        if generator and generator not in OWN_NETWORKS and Path(generator).is_dir():
            generator = Path(generator).absolute()  # a captioner's is its backbone too
        paths = {"generator": generator, "backbone": backbone}
        paths["start_from"] = start and model_path(Path(start))
        values = {key: str(path) for key, path in paths.items() if path}
        return cls.parse("options", values | {"tokenizer": tokenizer, "keep_case": keep_case})

    @cached_property
    def _earlier(self) -> dict[str, Any]:
        return read_header(Path(self.start_from)) if self.start_from else {}

    @property
    def network(self) -> str:
        earlier = self._earlier.get("generator") or {}
        return str(self.generator or earlier.get("network", "lstm"))

    def completed(self, kind: Kind, texts: list[str]) -> Self:
        """With what the user left open chosen for her training text."""
        if self.start_from:
            return self
        words = sum(text.count(" ") + 1 for text in texts)
        pictures = KINDS[kind].has_images
        large = pictures or words >= _WORDS_FOR_A_TRANSFORMER
        affordable = pictures or words <= _MOST_WORDS_FOR_A_CPU or torch.cuda.is_available()
        generator = self.generator
        if not (generator or self.tokenizer or self.backbone) and affordable and is_prose(texts):
            generator = _available(hub.CAPTIONER if pictures else WRITER, "a small network")
        chosen = {"generator": generator or ("transformer" if large else "lstm")}
        if chosen["generator"] not in OWN_NETWORKS:
            chosen["tokenizer"] = "subwords"
        elif lacks_spaces(texts):
            chosen["tokenizer"] = "unspaced"
        else:
            chosen["tokenizer"] = "words" if pictures else "subwords"
        if pictures and not self.backbone and chosen["generator"] in OWN_NETWORKS:
            chosen["backbone"] = _available(BEST_BACKBONE, PLAIN_BACKBONE) or PLAIN_BACKBONE
        return self.parse("options", chosen | self.model_dump(exclude_none=True))

    def sections(self, kind: Kind) -> dict[str, Any]:
        """The settings that these choices fix, whatever the data's size."""
        if self.start_from:
            return self._continued(kind)
        tokenizer, pictures = self.tokenizer or "subwords", KINDS[kind].has_images
        generator: dict[str, Any] = {"network": self.network}
        features = {"backbone": self.backbone or PLAIN_BACKBONE}
        if self.network not in OWN_NETWORKS:
            self._check_pretrained(pictures)
            rank = RANK if pictures else _WRITER_RANK
            generator = {"network": hub.pinned(self.network), "adapter_rank": rank}
            features = {"backbone": generator["network"]} if pictures else features
        elif pictures and self.network not in ("lstm", "transformer"):
            raise UserError(
                f"{self.network}: a captioner is an lstm, a transformer or {hub.CAPTIONER}"
            )
        elif FeatureSettings.parse("options", features).extractor().from_hub and pictures:
            hub.open_pretrained("AutoConfig", features["backbone"])
            features["backbone"] = hub.pinned(features["backbone"])
        keep_case = self.keep_case or tokenizer == "unspaced"  # in a formula, case is meaning
        return {
            "vocabulary": {"tokenizer": tokenizer, "lowercase": not keep_case},
            "pretrain": {"generator": generator},
            "features": features | {"grid": _GRID if self.network == "transformer" else 0},
        }

    def _check_pretrained(self, pictures: bool) -> None:
        if self.tokenizer not in (None, "subwords"):
            raise UserError(f"{self.network} brings its own subwords; leave out the tokenizer")
        if pictures and self.backbone:
            raise UserError(f"{self.network} brings its own vision tower; leave out the backbone")
        near = get_close_matches(self.network.lower(), OWN_NETWORKS, 1, 0.7)
        if near and "/" not in self.network and not Path(self.network).is_dir():
            raise UserError(f"unknown generator '{self.network}'; did you mean '{near[0]}'?")
        if pictures:
            hub.require_captioner(self.network)
        else:
            require_generator(self.network, _WRITER_RANK)

    def _continued(self, kind: Kind) -> dict[str, Any]:
        header, features = self._earlier, {}
        if not header["generator"]:
            raise UserError(f"{self.start_from} holds an encoder, which cannot generate text")
        if bool(header["extractor"]) != KINDS[kind].has_images:
            given = "a captioner" if header["extractor"] else "a text model"
            raise UserError(f"{self.start_from} is {given}, and cannot go on with {kind}")
        if header["extractor"]:
            made = Extractor(**upgraded(header["extractor"]))
            if made.backbone == "other":
                raise UserError(
                    f"{self.start_from}: rankgan cannot make its features from pictures"
                )
            features = made.model_dump(include={"backbone", "weights", "crop", "grid"})
            if header["generator"]["network"] not in OWN_NETWORKS:
                del features["grid"]  # its tower decides that
            if made.local:
                features["weights"] = str(self._earlier_weights())
            if not made.from_hub:
                usual = "timm_a1" if made.interpolation == "bicubic" else "torchvision"
                recipes = {size: recipe for recipe, size in RESIZES.items()}
                features["preprocessing"] = recipes.get(made.resize, usual)
        reading, network = (
            header["vocabulary"]["settings"],
            GeneratorSettings(**header["generator"]),
        )
        return {
            "vocabulary": {key: reading[key] for key in ("tokenizer", "lowercase")},
            "pretrain": {"generator": network.model_dump(), "start_from": self.start_from},
            "features": features,
        }

    def _earlier_weights(self) -> Path | None:
        """The backbone of the model to continue, if that is a file or folder."""
        stored = self._earlier.get("extractor")
        if not stored or not (made := Extractor(**upgraded(stored))).local:
            return None
        experiment = self._earlier["provenance"].get("experiment", "")
        if found := made.beside(Path(str(self.start_from)), experiment):
            return found.absolute()
        raise UserError(
            f"{self.start_from} needs its backbone, {made.weights}; put that in this folder"
        )

    def local(self) -> dict[str, tuple[str, Path]]:
        """What to copy into a project: by params key, a new name and the source."""
        given = {
            "pretrain.start_from": ("start.safetensors", self.start_from),
            "pretrain.generator.network": ("./generator", self.generator),
            "features.backbone": ("./backbone", self.backbone),
        }
        if self.generator and Path(self.generator).is_dir() and hub.is_captioner(self.generator):
            given["features.backbone"] = given["pretrain.generator.network"]
        if weights := self._earlier_weights():
            given["features.weights"] = f"./{weights.name}", str(weights)
        return {
            key: (name, Path(path))
            for key, (name, path) in given.items()
            if path and path not in OWN_NETWORKS and Path(path).exists()
        }


def independent_judge(backbone: str, texts: list[str]) -> dict[str, Any]:
    """Settings for `encoder.judge`, on another family of backbone than the captioners'."""
    english = 2 * sum(map(str.isascii, texts)) > len(texts)
    try:
        text = hub.pinned(_ENGLISH_READER if english else _MULTILINGUAL_READER)
        pictures = hub.pinned(BEST_BACKBONE) if "resnet" in backbone.lower() else PLAIN_BACKBONE
    except UserError as error:
        say(f"note: there is no judge, so the report gives no verdict on recall: {error}")
        return {}
    steps = min(1500, max(200, len(texts) // 20))
    return {"text": text, "features": {"backbone": pictures}, "steps": steps, "monitor_every": 25}


def is_prose(texts: list[str]) -> bool:
    """English, in varied words. A small network will do for names, formulas and templates."""
    words = re.findall(r"\w+", " ".join(texts[:: 1 + len(texts) // 2000]).lower())
    common = sum(bool(_COMMONEST.fullmatch(word)) for word in words)
    return common >= _SHARE_OF_COMMONEST * len(words) and len(set(words)) >= _LEAST_DISTINCT


def _available(name: str, otherwise: str) -> str | None:
    try:
        hub.locate(name, weights=False)
    except UserError as error:
        say(f"note: {otherwise} is used. {name} would do better, but {error}")
        return None
    return name
