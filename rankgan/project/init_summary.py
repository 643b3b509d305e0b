"""What `init` chose, about how long it will take, and what would do better."""

from typing import Any

import numpy as np
import torch

from rankgan.core.hub import repository
from rankgan.core.kinds import KINDS, Kind
from rankgan.core.settings import OWN_NETWORKS
from rankgan.data.preparation.splitting import Prepared
from rankgan.models.leaked import GOAL
from rankgan.project.choices import BEST_BACKBONE
from rankgan.project.defaults import shared_values

# Fitted to timed stages on two cores of an AMD EPYC. Wide layers get more out of a core.
_NARROW, _NARROW_PRODUCTS_A_SECOND, _WIDE_PRODUCTS_A_SECOND = 128, 18e9, 48e9  # multiply-adds
_SECONDS_A_STAGE = 4
_SECONDS_A_PICTURE = {"resnet18": 0.03, "resnet50": 0.07, "resnet101": 0.12, "resnet152": 0.17}
_HUB_SECONDS_A_PICTURE = 0.17
_HUB_WEIGHTS = 82e6  # distilgpt2's
_JUDGE_HEAD_WEIGHTS, _JUDGE_READER_WEIGHTS = 3e6, 11e6  # the reader's without its embeddings


def describe(kind: Kind, sized: dict[str, Any], prepared: Prepared, methods: int) -> list[str]:
    values, pictures = shared_values(kind, sized), KINDS[kind].has_pictures
    pretrain, backbone = values["pretrain"], repository(sized["features"].get("backbone", ""))
    network, own = pretrain["generator"]["network"], not pretrain["start_from"]
    chosen = [f"generator {repository(network)}", f"tokenizer {values['vocabulary']['tokenizer']}"]
    chosen += [f"backbone {backbone}"] * pictures
    if pictures and (judge := values["encoder"]["judge"])["text"]:
        chosen += [f"a judge on {repository(judge['features']['backbone'])}"]
    chosen += [f"up to {pretrain['epochs']} epochs", f"{values['adversarial']['rounds']} rounds"]
    cores = torch.get_num_threads()
    minutes = _seconds(kind, values, prepared, methods) / 60 / min(4, (cores / 2) ** 0.7)
    time = f"{minutes / 60:.0f} hours" if minutes > 100 else f"{max(2, round(minutes))} minutes"
    time = (
        f"time: about {time} on {cores} core{'s' * (cores > 1)}"
        + "; less on your GPU" * torch.cuda.is_available()
    )
    if network not in OWN_NETWORKS:
        time += ", for a model of distilgpt2's size"
    better = []
    if own and pictures:
        better += [f"--backbone {BEST_BACKBONE}"] * (backbone != BEST_BACKBONE)
        better += ["--generator transformer"] * (network == "lstm")
        better += ["--from MODEL, a captioner trained on more pictures"]
    elif own and network in OWN_NETWORKS and values["vocabulary"]["tokenizer"] != "unspaced":
        better += ["for English, --generator distilbert/distilgpt2, which is slower"]
    advice = "; ".join(better) or "more data, by `rankgan add`"
    return [f"chosen: {', '.join(chosen)}", time, f"for better results: {advice}"]


def _seconds(kind: Kind, values: dict[str, Any], prepared: Prepared, methods: int) -> float:
    """By counting the generator's products. Training costs three passes, and sampling two."""
    pretrain, loop, texts = values["pretrain"], values["adversarial"], prepared.texts("train")
    generator, limit = pretrain["generator"], values["vocabulary"]["max_length"]
    some = texts[:: 1 + len(texts) // 1000]
    length = 1 + np.mean([min(limit, len(prepared.vocabulary.spell(text))) for text in some])
    inners = {"lstm": 8, "relational": 12, "leaked": 250, "transformer": 32 * generator["layers"]}
    inner = inners.get(generator["network"])
    width, outputs = generator["hidden"], len(prepared.vocabulary)
    outputs *= GOAL if generator["network"] == "leaked" else 1
    weights = width * (inner * width + outputs) if inner else _HUB_WEIGHTS
    drawn = loop["batch_size"] * loop["draws"] * (5 + loop["rollouts"] * length)
    drawn += 2 * loop["adversary_batch_size"]
    passes = 3 * pretrain["epochs"] * len(texts) + methods * loop["rounds"] * drawn
    passes += methods * loop["adversary_pretrain_steps"] * 2 * loop["adversary_batch_size"]
    rate = _NARROW_PRODUCTS_A_SECOND if inner and width <= _NARROW else _WIDE_PRODUCTS_A_SECOND
    seconds = passes * length * weights / rate + _SECONDS_A_STAGE * (7 + 2 * methods)
    if KINDS[kind].has_pictures:
        seconds += _picture_seconds(values["features"], prepared)
        if (judge := values["encoder"]["judge"])["text"]:
            pairs = judge["steps"] * min(judge["batch_size"], len(prepared.splits["train"]))
            seconds += 3 * pairs * _JUDGE_HEAD_WEIGHTS / _WIDE_PRODUCTS_A_SECOND
            seconds += len(texts) * length * _JUDGE_READER_WEIGHTS / _WIDE_PRODUCTS_A_SECOND
            seconds += _picture_seconds(judge["features"], prepared) + _SECONDS_A_STAGE * (
                2 + methods
            )
    return float(seconds)


def _picture_seconds(features: dict[str, Any], prepared: Prepared) -> float:
    each = _SECONDS_A_PICTURE.get(features["backbone"], _HUB_SECONDS_A_PICTURE)
    return each * sum(map(len, prepared.splits.values()))
