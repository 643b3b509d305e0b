"""Opening a backbone by its name."""

from pathlib import Path

from rankgan.core.errors import UserError
from rankgan.core.runtime import Runtime
from rankgan.vision.backbone import Extractor
from rankgan.vision.hub_vision import HubVision
from rankgan.vision.network import Backbone
from rankgan.vision.resnet import ResNet, find_weights


def open_backbone(
    extractor: Extractor, folder: Path, remedy: str, runtime: Runtime, copy: Path | None = None
) -> Backbone:
    """With the weights that it names, from `folder` or the hub; or with a local `copy` of them."""
    if extractor.from_hub:
        if extractor.local and not (copy or (folder / str(extractor.weights)).is_dir()):
            raise UserError(f"{folder / str(extractor.weights)}: no such backbone folder. {remedy}")
        return HubVision(extractor, str(copy or extractor.weights), folder, runtime)
    return ResNet(extractor, copy or find_weights(extractor, folder, remedy), runtime)
