"""`flickr8k_pretrained_cal`'s training stages, on a few drawn images."""

import os
from pathlib import Path
from unittest.mock import patch

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from benchmarks import stand_ins
from benchmarks.projects import Figures, create, stage
from rankgan.core import hub
from rankgan.core.config.overrides import merge
from rankgan.core.config.params import Params
from rankgan.core.errors import UserError
from rankgan.core.jobs.sources import PACKAGE
from rankgan.core.layout import Layout
from rankgan.core.runtime import Runtime
from rankgan.demos.scenes import write_scenes

_ENCODER = "intfloat/e5-small-v2"
_SECTIONS = ("vocabulary", "features", "pretrain", "adversarial", "methods")


# SmolVLM-256M's and e5-small-v2's.
WORDS = 49_276
TEXT = stand_ins.SMOLLM
VISION = stand_ins.layers(768, 3072, 12, 12, image_size=512, patch_size=16)
READER = stand_ins.layers(384, 1536, 12, 12)


def captioner_round(runtime: Runtime, scratch: Path) -> Figures:
    """A round of `cal_cider`, and each stage up to it. With no hub the weights are random.

    Such a captioner seldom ends before the limit, so its round is longer than a real one's.
    Only the curve's points wait for the device. So the rounds between two are timed, with one
    point's measurement of two captions, after as many rounds to warm up.
    """
    images, rounds = (10, 1) if runtime.device.type == "cpu" else (128, 5)
    params = Params(PACKAGE.parent / "params.yaml")
    experiment = {name: params.merged("flickr8k_pretrained_cal", name) for name in _SECTIONS}
    brief = {"adversary_pretrain_steps": 1, "adversary_pretrain_samples": 2, "monitor_samples": 2}
    changes = {
        "kind": "captions",
        "data": {"captions": "captions.csv", "images": "images", "validation": 1, "test": 1},
        "features": {"backbone": hub.CAPTIONER},
        "pretrain": {"generator": {"network": hub.CAPTIONER}},
        "adversarial": brief,
        "methods": {"cal_cider": {"adversarial": {"rounds": 2 * rounds, "monitor_every": rounds}}},
    }
    captions = write_scenes(create(scratch, runtime, merge(experiment, changes)), images, 0)
    variables = {} if _on_hub() else _random_hub(scratch / "hub", captions)
    with patch.dict(os.environ, variables):
        stages = {
            name: stage(scratch, name, "x") for name in ("vocabulary", "features", "pretrain")
        }
        stages["adversarial"] = stage(scratch, "adversarial", "x", "cal_cider")
    events = EventAccumulator(str(scratch / Layout("x").events("cal_cider", 0)), {"tensors": 0})
    first, second = (event.wall_time for event in events.Reload().Tensors("adversarial/reward"))
    return {
        "seconds": (second - first) / rounds,
        "weights": "random" if variables else "pretrained",
        "pictures": images,
        "rounds": 2 * rounds,
        "stages": stages,
    }


def _on_hub() -> bool:
    try:
        return all(map(hub.locate, (hub.CAPTIONER, _ENCODER)))
    except UserError:
        return False


def _random_hub(cache: Path, texts: list[str]) -> dict[str, str]:
    """The variables that lead a stage to it. A plain folder would not get bfloat16."""
    captioner, encoder = (stand_ins.in_cache(cache, name) for name in (hub.CAPTIONER, _ENCODER))
    stand_ins.write_captioner(captioner, stand_ins.tokenizer(texts, 1000, WORDS), TEXT, VISION, 4)
    stand_ins.write_encoder(encoder, stand_ins.tokenizer(texts, 1000), READER)
    return {"HF_HUB_CACHE": str(cache), "HF_HUB_OFFLINE": "1"}
