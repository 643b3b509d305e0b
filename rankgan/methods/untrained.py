"""A control: the pretrained model as it came from the hub, with no training on this data."""

from rankgan.core.errors import UserError
from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus
from rankgan.methods.base import LoopSettings
from rankgan.methods.constant_reward import ConstantReward
from rankgan.models.generators.hub.adapters import clear_adapter
from rankgan.models.generators.policy import Policy

KINDS = ("text", "captions")
LOOP = {"rounds": 0}


class Untrained(ConstantReward):
    def on_start(self, generator: Policy) -> None:
        if not generator.settings.adapter_rank:
            raise UserError("untrained needs a hub model with a pretrain.generator.adapter_rank")
        clear_adapter(generator)


def check_settings(settings: Settings, loop: LoopSettings) -> None:
    if loop.rounds:
        raise UserError("it trains nothing; set its rounds to 0")


def build(settings: Settings, corpus: Corpus) -> Untrained:
    return Untrained()
