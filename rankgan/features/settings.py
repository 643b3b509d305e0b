"""Which network makes the features, and how images are prepared for it."""

import math
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt

from rankgan.core.errors import UserError, suggest
from rankgan.core.hub import repository
from rankgan.core.layout import Layout
from rankgan.core.settings import Settings
from rankgan.data.feature_store import FeatureFile

CROP = 224
WEIGHT_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin")
WIDTHS = {"resnet18": 512, "resnet50": 2048, "resnet101": 2048, "resnet152": 2048}
HUB_WEIGHTS = {
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    "resnet101": "timm/resnet101.tv_in1k",
    "resnet152": "timm/resnet152.tv_in1k",
}
RESIZES = {"torchvision": 256, "torchvision_v2": 232, "timm_a1": 235}
_RECIPE_MARKS = {  # timm's tags, and the hashes in the names of torchvision's V2 files
    ".a1": "timm_a1",
    **dict.fromkeys((".tv2", "-11ad3fa6", "-cd907fc2", "-f82ba261"), "torchvision_v2"),
}


def _known(name: str) -> str:
    if name not in (known := (*WIDTHS, "other")) and "/" not in name:
        raise ValueError(f"{suggest(name, known)} A hub model or a folder has a / in its name")
    return name


BackboneName = Annotated[str, AfterValidator(_known)]


class Extractor(Settings):
    """All that decides an image's features. Feature files and models carry it."""

    backbone: BackboneName
    weights: str | None
    weights_sha256: str | None = None  # None for precomputed features
    width: PositiveInt
    resize: PositiveInt  # the shorter side before the centre crop; with no crop, both sides
    crop: bool
    interpolation: Literal["bilinear", "bicubic"]
    grid: NonNegativeInt = 0  # cells on a side

    @property
    def from_hub(self) -> bool:
        return "/" in self.backbone

    @property
    def local(self) -> bool:
        """Whether the weights are a file or folder of the user's, which no hub has."""
        return str(self.weights).startswith((".", "/")) or str(self.weights).endswith(
            WEIGHT_SUFFIXES
        )

    def beside(self, model: Path, experiment: str) -> Path | None:
        """Local weights, in the project that holds a model file or in the working folder."""
        raw = [root / Layout(experiment).raw for root in (*model.absolute().parents, Path())]
        places = (folder / str(self.weights) for folder in (Path(), *raw) if self.local)
        return next(filter(Path.exists, places), None)


class FeatureSettings(Settings):
    backbone: BackboneName = Field(
        "resnet152", description="resnet18, 50, 101 or 152 (the paper); a hub model; or other"
    )
    weights: str | None = Field(
        None, description="a hub name, or a file in data/raw/EXPERIMENT; null: the backbone's"
    )
    preprocessing: Literal["auto", "torchvision", "torchvision_v2", "timm_a1"] = Field(
        "auto", description="as the weights were evaluated; or torchvision, torchvision_v2, timm_a1"
    )
    crop: bool = Field(True, description="false squeezes the whole picture to 224 x 224")
    grid: int = Field(0, ge=0, le=7, description="also keep N x N cells, for the transformer")
    batch_size: PositiveInt = 16
    workers: NonNegativeInt | None = Field(
        None,
        exclude=True,
        description="loading threads; null is none on a CPU and up to 8 on a GPU",
    )

    def extractor(self) -> Extractor:
        """Preprocess as the weights were evaluated: by their name, or else as torchvision's V1."""
        weights = self.weights or HUB_WEIGHTS.get(self.backbone)
        weights = weights or (self.backbone if "/" in self.backbone else None)
        # A local .safetensors file is taken for a copy of the backbone's hub weights.
        named = HUB_WEIGHTS.get(self.backbone) if str(weights).endswith(".safetensors") else weights
        known = (recipe for mark, recipe in _RECIPE_MARKS.items() if mark in str(named))
        recipe = next(known, "torchvision") if self.preprocessing == "auto" else self.preprocessing
        return Extractor(
            backbone=self.backbone,
            weights=weights,
            width=WIDTHS.get(self.backbone, 1),
            resize=RESIZES[recipe] if self.crop else CROP,
            crop=self.crop,
            interpolation="bicubic" if recipe == "timm_a1" else "bilinear",
            grid=self.grid,
        )

    def describe(self, given: FeatureFile) -> Extractor:
        """What made precomputed features: as these settings say, unless the file disagrees."""
        claimed = self.extractor().model_copy(update={"grid": math.isqrt(given.cells)})
        if self.grid not in (0, claimed.grid):
            raise UserError(f"{given.path} holds no grid of {self.grid} x {self.grid} cells")
        if self.backbone == "other" or claimed.from_hub:
            return claimed.model_copy(update={"width": given.width})
        weights = given.weights() or self.weights  # never the default, on no evidence
        same = repository(str(weights)) == repository(str(claimed.weights))
        if given.width != claimed.width or not same:
            raise UserError(
                f"{given.path} holds {given.width} features from "
                f"{given.weights() or 'unnamed weights'}, but params say {claimed.width} from "
                f"{claimed.weights}; set features.backbone and features.weights to what made "
                "them, or backbone to 'other'"
            )
        return claimed
