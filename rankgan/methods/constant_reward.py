"""A control: every token earns the same, so training can only add noise and lose entropy."""

import torch

from rankgan.core.errors import UserError
from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch
from rankgan.methods.base import LoopSettings, Reward
from rankgan.models.decoding.rollouts import Scorer

KINDS = ("oracle", "text", "captions")
LOOP = {"rollouts": 0, "baseline": "none"}


class ConstantReward(Reward):
    """It has no settings, since Adam makes the constant's size irrelevant."""

    def bind(self, real: Batch) -> Scorer:
        return lambda candidates, _: torch.ones(candidates.shape[:2], device=candidates.device)


def check_settings(settings: Settings, loop: LoopSettings) -> None:
    if loop.baseline != "none":
        raise UserError("a baseline would cancel a constant reward; set baseline: none")


def build(settings: Settings, corpus: Corpus) -> ConstantReward:
    return ConstantReward()
