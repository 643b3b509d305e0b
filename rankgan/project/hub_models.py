"""The hub's models that a project's stages will open, fetched while there is a connection."""

from pathlib import Path
from typing import Any

from rankgan.core import hub
from rankgan.core.config.overrides import leaves
from rankgan.core.config.params import Params
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.kinds import KINDS
from rankgan.core.settings import BUILT_IN_GENERATORS
from rankgan.features.settings import Extractor, FeatureSettings
from rankgan.project.defaults import shared_values
from rankgan.training.encoder import JudgeFeatures

# By name; a ResNet with its extractor, since it needs its weights file alone.
Models = dict[str, Extractor | None]
_NAMING = (".generator.network", ".pretrained", ".judge.text", ".judge.model", ".language_model")


def hub_models(values: dict[str, Any]) -> Models:
    """Of an experiment's settings, for its listed methods and for those that are run on request."""
    flat, pretrain = leaves(values), values["pretrain"]
    if pretrain["start_from"] and not pretrain["generator"]["adapter_rank"]:
        del flat["pretrain.generator.network"]  # the model to start from holds it whole
    if not flat.get("data.label_column"):
        flat.pop("evaluate.responses.judge.model", None)  # it classifies labels
    names = (name for key, name in flat.items() if name and key.endswith(_NAMING))
    local = ("./", "/")
    models: Models = {
        n: None for n in names if n not in BUILT_IN_GENERATORS and not n.startswith(local)
    }
    backbones: list[FeatureSettings] = []
    if "features" in values and not values["data"]["precomputed"]:
        backbones.append(FeatureSettings(**values["features"]))
    if flat.get("encoder.judge.text") and not flat["encoder.judge.precomputed"]:
        backbones.append(JudgeFeatures(**values["encoder"]["judge"].get("features", {})))
    for extractor in (settings.extractor() for settings in backbones):
        if extractor.weights and not extractor.local:
            models[extractor.weights] = None if extractor.from_hub else extractor
    return models


def listed_models() -> Models:
    """Of the experiments that `dvc repro` runs in this project."""
    params = Params()
    models: Models = {}
    for kind in KINDS:
        for name in params.get(f"run.{kind}.experiments") or ():
            sections = {
                section: params.merged(name, section) for section in shared_values(kind, {})
            }
            models |= hub_models(shared_values(kind, sections))
    return models


def fetch(models: Models) -> None:
    """Into the hub's cache, since a cluster's nodes may be offline."""
    for name, resnet in models.items():
        try:
            if resnet:
                from rankgan.features.backbones import find_weights  # torchvision is slow

                find_weights(resnet, Path(), "Name it in features.weights")
            else:
                hub.locate(name)
        except UserError as error:  # the project is sound, and its stage will try again
            say(f"warning: a stage will need {name}, which is not here yet: {error}")
