"""What a user tells `init` or `train` about the model that she wants, as sections of params."""

import os
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from rankgan.core import hub
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.kinds import KINDS, Kind
from rankgan.core.settings import OWN_NETWORKS, Settings
from rankgan.data.feature_store import upgraded
from rankgan.data.images.settings import RESIZES, Extractor, FeatureSettings
from rankgan.data.model_header import model_path, read_header
from rankgan.data.tokenizer import Tokenizer, lacks_spaces
from rankgan.models.policy import GeneratorSettings

BEST_BACKBONE, PLAIN_BACKBONE = "facebook/dinov2-small", "resnet50"
_ENGLISH_READER = "sentence-transformers/all-MiniLM-L6-v2"
_MULTILINGUAL_READER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_GRID = 4
_WORDS_FOR_A_TRANSFORMER = 100_000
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
        pictures = KINDS[kind].has_pictures
        large = pictures or words >= _WORDS_FOR_A_TRANSFORMER
        chosen = {"generator": self.generator or ("transformer" if large else "lstm")}
        if chosen["generator"] not in OWN_NETWORKS:
            chosen["tokenizer"] = "subwords"
        elif lacks_spaces(texts):
            chosen["tokenizer"] = "unspaced"
        else:
            chosen["tokenizer"] = "words" if pictures else "subwords"
        if pictures and not self.backbone:
            chosen["backbone"] = _best_backbone()
        return self.parse("options", chosen | self.model_dump(exclude_none=True))

    def sections(self, kind: Kind) -> dict[str, Any]:
        """The settings that these choices fix, whatever the data's size."""
        if self.start_from:
            return self._continued(kind)
        tokenizer, pictures = self.tokenizer or "subwords", KINDS[kind].has_pictures
        if pictures and self.network not in ("lstm", "transformer"):
            raise UserError(f"{self.network}: a captioner is an lstm or a transformer")
        if self.network not in OWN_NETWORKS:
            if tokenizer != "subwords":
                raise UserError(f"{self.network} brings its own subwords; leave out the tokenizer")
            near = get_close_matches(self.network.lower(), OWN_NETWORKS, 1, 0.7)
            if near and "/" not in self.network and not Path(self.network).is_dir():
                raise UserError(f"unknown generator '{self.network}'; did you mean '{near[0]}'?")
            hub.require_causal(self.network)
        network = self.network if self.network in OWN_NETWORKS else hub.pinned(self.network)
        features = {"backbone": self.backbone or PLAIN_BACKBONE}
        if FeatureSettings.parse("options", features).extractor().from_hub and pictures:
            hub.open_pretrained("AutoConfig", features["backbone"])
            features["backbone"] = hub.pinned(features["backbone"])
        keep_case = self.keep_case or tokenizer == "unspaced"  # in a formula, case is meaning
        return {
            "vocabulary": {"tokenizer": tokenizer, "lowercase": not keep_case},
            "pretrain": {"generator": {"network": network}},
            "features": features | {"grid": _GRID if self.network == "transformer" else 0},
        }

    def _continued(self, kind: Kind) -> dict[str, Any]:
        header, features = self._earlier, {}
        if not header["generator"]:
            raise UserError(f"{self.start_from} holds an encoder, which cannot generate text")
        if bool(header["extractor"]) != KINDS[kind].has_pictures:
            given = "a captioner" if header["extractor"] else "a text model"
            raise UserError(f"{self.start_from} is {given}, and cannot go on with {kind}")
        if header["extractor"]:
            made = Extractor(**upgraded(header["extractor"]))
            if made.backbone == "other":
                raise UserError(
                    f"{self.start_from}: rankgan cannot make its features from pictures"
                )
            features = made.model_dump(include={"backbone", "weights", "crop", "grid"})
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


def _best_backbone() -> str:
    try:
        hub.locate(BEST_BACKBONE)
    except UserError as error:
        say(f"note: the backbone is {PLAIN_BACKBONE}; {BEST_BACKBONE} captions better, but {error}")
        return PLAIN_BACKBONE
    return BEST_BACKBONE
