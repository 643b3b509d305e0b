"""A model that new training starts from, and the settings that it decides."""

from pathlib import Path
from typing import Any

from rankgan.core.errors import UserError
from rankgan.core.kinds import KINDS, Kind
from rankgan.core.settings import BUILT_IN_GENERATORS
from rankgan.data.feature_store import upgraded
from rankgan.data.model_header import read_header
from rankgan.data.vocabulary_file import vocabulary_from
from rankgan.features.settings import RESIZES, Extractor
from rankgan.models.generators.policy import GeneratorSettings


class EarlierModel:
    def __init__(self, path: str) -> None:
        self.path, self.header = path, read_header(Path(path))
        self.network: str | None = (self.header["generator"] or {}).get("network")
        stored = self.header["extractor"]
        self.extractor = Extractor(**upgraded(stored)) if stored else None

    def sections(self, kind: Kind) -> dict[str, Any]:
        if not self.header["generator"]:
            raise UserError(f"{self.path} holds an encoder, which cannot generate text")
        has_prompts = vocabulary_from(self.header["vocabulary"]).has_prompts
        if (bool(self.extractor), has_prompts) != (KINDS[kind].has_images, KINDS[kind].has_prompts):
            given = "a model of responses" if has_prompts else "a text model"
            given = "a captioner" if self.extractor else given
            raise UserError(f"{self.path} is {given}, and cannot go on with {kind}")
        reading = self.header["vocabulary"]["settings"]
        generator = GeneratorSettings(**self.header["generator"])
        return {
            "vocabulary": {key: reading[key] for key in ("tokenizer", "lowercase")},
            "pretrain": {"generator": generator.model_dump(), "start_from": self.path},
            "features": self._features(self.extractor, generator.network) if self.extractor else {},
        }

    def _features(self, made: Extractor, network: str) -> dict[str, Any]:
        if made.backbone == "other":
            raise UserError(f"{self.path}: rankgan cannot make its features from pictures")
        features = made.model_dump(include={"backbone", "weights", "crop", "grid"})
        if network not in BUILT_IN_GENERATORS:
            del features["grid"]  # its tower decides that
        if made.local:
            features["weights"] = str(self.backbone_weights())
        if not made.from_hub:
            usual = "timm_a1" if made.interpolation == "bicubic" else "torchvision"
            recipes = {size: recipe for recipe, size in RESIZES.items()}
            features["preprocessing"] = recipes.get(made.resize, usual)
        return features

    def backbone_weights(self) -> Path | None:
        """If they are a file or folder."""
        if not (made := self.extractor) or not made.local:
            return None
        if found := made.beside(Path(self.path), self.header["provenance"].get("experiment", "")):
            return found.absolute()
        raise UserError(f"{self.path} needs its backbone, {made.weights}; put that in this folder")
