"""Which ResNet makes the features, and how pictures are prepared for it."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from rankgan.core.errors import UserError
from rankgan.core.settings import Settings
from rankgan.data.feature_store import FeatureFile

Backbone = Literal["resnet18", "resnet50", "resnet101", "resnet152", "other"]
CROP = 224
WIDTHS = {"resnet18": 512, "resnet50": 2048, "resnet101": 2048, "resnet152": 2048}
HUB_WEIGHTS = {
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    "resnet101": "timm/resnet101.tv_in1k",
    "resnet152": "timm/resnet152.tv_in1k",
}


class Extractor(Settings):
    """All that decides a picture's features. Feature files and models carry it."""

    backbone: Backbone
    weights: str | None
    weights_sha256: str | None = None  # None for precomputed features
    width: PositiveInt
    resize: PositiveInt  # the shorter side before the centre crop; with no crop, both sides
    crop: bool
    interpolation: Literal["bilinear", "bicubic"]


class FeatureSettings(Settings):
    backbone: Backbone = Field(
        "resnet152", description="resnet18, 50, 101 or 152 (the paper); other for foreign features"
    )
    weights: str | None = Field(
        None, description="a hub name, or a file in data/raw/EXPERIMENT; null: the backbone's"
    )
    preprocessing: Literal["auto", "torchvision", "timm_a1"] = Field(
        "auto", description="as the weights were evaluated; or torchvision, or timm_a1"
    )
    crop: bool = Field(True, description="false squeezes the whole picture to 224 x 224")
    batch_size: PositiveInt = 16
    workers: NonNegativeInt | None = Field(
        None,
        exclude=True,
        description="loading processes; null is none on a CPU and up to 8 on a GPU",
    )

    def extractor(self) -> Extractor:
        """Preprocess as the weights were evaluated: timm's a1 recipe, or else torchvision's."""
        weights = self.weights or HUB_WEIGHTS.get(self.backbone)
        # A local .safetensors file is taken for a copy of the backbone's hub weights.
        named = HUB_WEIGHTS.get(self.backbone) if str(weights).endswith(".safetensors") else weights
        a1 = self.preprocessing == "timm_a1" or (
            self.preprocessing == "auto" and ".a1" in str(named)
        )
        return Extractor(
            backbone=self.backbone,
            weights=weights,
            width=WIDTHS.get(self.backbone, 1),
            resize=(235 if a1 else 256) if self.crop else CROP,
            crop=self.crop,
            interpolation="bicubic" if a1 else "bilinear",
        )

    def describe(self, given: FeatureFile) -> Extractor:
        """What made precomputed features: as these settings say, unless the file disagrees."""
        claimed = self.extractor()
        if self.backbone == "other":
            return claimed.model_copy(update={"width": given.width})
        weights = given.weights() or self.weights  # never the default, on no evidence
        if (given.width, weights) != (claimed.width, claimed.weights):
            raise UserError(
                f"{given.path} holds {given.width} features from "
                f"{given.weights() or 'unnamed weights'}, but params say {claimed.width} from "
                f"{claimed.weights}; set features.backbone and features.weights to what made "
                "them, or backbone to 'other'"
            )
        return claimed
