"""Opening a backbone by its name."""

from pathlib import Path

from rankgan.core.errors import UserError
from rankgan.core.hub import pinned, repository
from rankgan.core.runtime import Runtime
from rankgan.data.images.backbone import Backbone
from rankgan.data.images.extractor import Extractor
from rankgan.data.images.hub_vision import HubVision
from rankgan.data.images.resnet import ResNet, find_weights


def open_backbone(
    extractor: Extractor, folder: Path, remedy: str, runtime: Runtime, copy: Path | None = None
) -> Backbone:
    """With the weights that it names, from `folder` or the hub; or with a local `copy` of them."""
    if extractor.from_hub:
        if extractor.local and not (copy or (folder / str(extractor.weights)).is_dir()):
            raise UserError(f"{folder / str(extractor.weights)}: no such backbone folder. {remedy}")
        name = str(copy or pinned(str(extractor.weights), folder))
        return HubVision(extractor.model_copy(update={"weights": name}), name, folder, runtime)
    file = copy or find_weights(extractor, folder, remedy)
    if not (copy or extractor.local):  # the cache's folder is named by its commit
        name = f"{repository(str(extractor.weights))}@{file.parent.name}"
        extractor = extractor.model_copy(update={"weights": name})
    return ResNet(extractor, file, runtime)
