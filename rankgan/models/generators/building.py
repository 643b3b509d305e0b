"""Building a generator by its network's name. `BUILT_IN_GENERATORS` is the registry of ours."""

import math
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from rankgan.core import hub
from rankgan.core.errors import UserError
from rankgan.core.settings import BUILT_IN_GENERATORS
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Space
from rankgan.data.subwords import Subwords
from rankgan.data.vocabulary import UNKNOWN
from rankgan.models.generators.hub.captioner import HubCaptioner
from rankgan.models.generators.hub.policy import HubPolicy
from rankgan.models.generators.policy import GeneratorSettings, Policy
from rankgan.models.image_input import centre


def blank_generator(
    settings: GeneratorSettings,
    space: Space,
    feature_size: int = 0,
    cells: int = 0,
    architecture: dict[str, Any] | None = None,
) -> Policy:
    """With random weights. `architecture` is a hub model's, from a model file."""
    if settings.from_hub:
        return (HubCaptioner if feature_size else HubPolicy).blank(
            settings, space, architecture or {}
        )
    module = import_module(f"{__package__}.{settings.network}")
    network: type[Policy] = getattr(module, BUILT_IN_GENERATORS[settings.network])
    if not feature_size:
        return network(settings, space)
    if not network.reads_images:
        raise UserError(f"{settings.network} generates text alone; use lstm or transformer")
    return network(settings, space, feature_size, cells)


def new_generator(settings: GeneratorSettings, corpus: Corpus, folder: Path) -> Policy:
    """Where pretraining starts. A hub model's name may be that of a folder inside `folder`."""
    if not settings.from_hub:
        generator = blank_generator(settings, corpus.space, corpus.feature_size, corpus.cells)
        centre(generator, corpus)
        return generator
    if not corpus.space.has_end:
        raise UserError(f"{settings.network}: a hub model generates text; use lstm or transformer")
    vocabulary = corpus.vocabulary
    if not isinstance(vocabulary, Subwords) or vocabulary.settings.source != settings.network:
        raise UserError(f"{corpus.folder} is not in {settings.network}'s tokens; run `vocabulary`")
    if not corpus.extractor:
        writer = HubPolicy.pretrained(settings, corpus.space, vocabulary, folder)
        if vocabulary.has_prompts:
            writer.require_prompts()
        return writer
    require_own_tower(settings, corpus.extractor["backbone"])
    hub.require_captioner(settings.network, folder)
    generator = HubCaptioner.pretrained(settings, corpus.space, vocabulary, folder)
    if (corpus.feature_size, corpus.cells) != (generator.feature_size, generator.cells):
        raise UserError(f"{corpus.features_file} does not hold {settings.network}'s whole grid")
    return generator


def require_own_tower(settings: GeneratorSettings, backbone: str) -> None:
    if settings.from_hub and hub.repository(backbone) != hub.repository(settings.network):
        raise UserError(
            f"a pretrained captioner sees through its own vision tower, and not {backbone}; "
            f"set features.backbone to {settings.network}"
        )


@torch.no_grad()
def grown(old: Policy, corpus: Corpus) -> Policy:
    """`old` for the corpus's longer vocabulary. A new word starts as the unknown token was.

    The new words share that token's probability with it, so the others keep theirs.
    """
    new = blank_generator(
        old.settings, corpus.space, corpus.feature_size, corpus.cells, old.architecture()
    )
    added, shapes = corpus.space.size - old.space.size, new.state_dict()
    weights = {
        name: tensor
        if tensor.shape == shapes[name].shape
        else torch.cat([tensor, tensor[[UNKNOWN] * added]])
        for name, tensor in old.state_dict().items()
    }
    new.load_state_dict(weights)
    if added:
        sharing = [UNKNOWN, *range(old.space.size, corpus.space.size)]
        new.output.bias[sharing] -= math.log(len(sharing))
    return new
