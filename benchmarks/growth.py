"""How time and memory grow with the corpus, the images and the rollouts."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import jobs, synthetic
from benchmarks.harness import measure
from benchmarks.projects import Figures, create, stage
from benchmarks.rollouts import ranker_setup
from rankgan.core.files import write_text
from rankgan.core.layout import Layout
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime
from rankgan.data.corpus import Corpus
from rankgan.data.feature_store import write_features
from rankgan.features.backbones import ResNet, find_weights
from rankgan.features.settings import FeatureSettings
from rankgan.models.model_file import ModelParts
from rankgan.training.loop import save_run
from rankgan.training.policy_gradient import advantages


def _in_process(job: Callable[[], Any], runtime: Runtime) -> Figures:
    return dict(zip(("seconds", "peak_mb"), measure(job, runtime.device), strict=True))


def growth(runtime: Runtime, scratch: Path) -> Figures:
    """1x is 5,000 sentences, 64 images or 16 rollouts."""
    settings = FeatureSettings(backbone="resnet18")
    weights = find_weights(settings.extractor(), scratch, "Put it in the hub's cache")
    resnet = ResNet(settings.extractor(), weights, runtime)
    images = synthetic.photographs(scratch / "jpeg", 640)
    setup = ranker_setup(
        runtime, synthetic.generator(32, synthetic.ORACLE_SPACE, 0, runtime.device)
    )
    result = {}
    for times in (1, 10):
        project = scratch / f"corpus-{times}"
        raw = create(
            project, runtime, {"kind": "text", "data": {"text": "t"}, "pretrain": {"epochs": 1}}
        )
        write_text(raw / "t", "\n".join(map(" ".join, synthetic.sentences(5000 * times, 2000, 0))))
        extract = partial(jobs.extract, resnet, settings, images[: 64 * times], scratch)
        roll_out = partial(advantages, *setup, 16 * times, "none", Key(0), runtime)
        result[f"{times}x"] = {
            "vocabulary": stage(project, "vocabulary", "x"),
            "pretrain": stage(project, "pretrain", "x"),
            "features": _in_process(extract, runtime),
            "rollouts": _in_process(roll_out, runtime),
        }
    return result


def coco_memory(runtime: Runtime, scratch: Path) -> Figures:
    """Stages at COCO's data size, for a few updates each, with encoders of the paper's size."""
    experiment = {
        "kind": "captions",
        "data": {"captions": "c.csv", "precomputed": "f.h5", "validation": 5000, "test": 5000},
        "encoder": {"steps": 2},
        "adversarial": {
            "rounds": 1,
            "rollouts": 2,
            "adversary_pretrain_steps": 1,
            "adversary_steps": 1,
            "monitor_samples": 64,
        },
    }
    raw, names = create(scratch, runtime, experiment), [f"{n}.jpg" for n in range(123_287)]
    captions = map(" ".join, synthetic.sentences(5 * len(names), 8789, 0))
    write_text(
        raw / "c.csv", "".join(f"{names[n // 5]},{text}\n" for n, text in enumerate(captions))
    )
    rng = np.random.default_rng(0)
    blocks = (
        rng.random((len(part), 2048), np.float32) for part in np.array_split(np.array(names), 120)
    )
    write_features(raw / "f.h5", names, blocks, FeatureSettings().extractor().model_dump(), {})
    result = {name: stage(scratch, name, "x") for name in ("vocabulary", "features", "encoder")}
    _stand_in_for_pretraining(scratch, runtime)
    result["adversarial cal_cider"] = stage(scratch, "adversarial", "x", "cal_cider")
    result["evaluate"] = stage(scratch, "evaluate", "x", "cal_cider")
    return result


def _stand_in_for_pretraining(project: Path, runtime: Runtime) -> None:
    """An epoch takes a CPU hours, so write a narrow model that ends captions as if trained."""
    corpus = Corpus(project / "data/prepared/x", project / "data/features/x.h5", runtime.device)
    generator = synthetic.generator(64, corpus.space, corpus.feature_size, runtime.device)
    extractor = corpus.extractor
    folder = project / Layout("x").model("mle", 0)
    folder.parent.mkdir(parents=True)
    save_run(folder, ModelParts(corpus.vocabulary, generator, None, extractor), [])
