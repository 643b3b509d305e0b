"""What a new project will cost in time, download and disk, from its settings and its data."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from rankgan.core import hub
from rankgan.core.devices import has_bfloat16
from rankgan.core.runtime import CPU
from rankgan.core.settings import BUILT_IN_GENERATORS
from rankgan.data.model_header import read_header
from rankgan.models.generators.hub.policy import CAUSAL_CLASS
from rankgan.models.generators.leaked import GOAL
from rankgan.preparation.splitting import Prepared

# Fitted to timed stages on two cores of an AMD EPYC. Wide layers get more out of a core.
_NARROW, _NARROW_PRODUCTS_A_SECOND, _WIDE_PRODUCTS_A_SECOND = 128, 18e9, 48e9  # multiply-adds
_HUB_PRODUCTS_A_SECOND = 55e9  # with AVX2; the two gains below are guesses
_AVX512_GAIN, _BFLOAT16_GAIN = 1.5, 1.5
_SECONDS_A_STAGE, _SECONDS_A_HUB_STAGE = 4, 12
_SECONDS_AN_IMAGE = {"resnet18": 0.03, "resnet50": 0.07, "resnet101": 0.12, "resnet152": 0.17}
_HUB_SECONDS_AN_IMAGE = 0.17
_JUDGE_HEAD_WEIGHTS, _JUDGE_READER_WEIGHTS = 3e6, 11e6  # the reader's without its embeddings
_JUDGE_BYTES, _TOKENIZER_BYTES = 105e6, 4e6
_REQUEST = 18  # tokens around an image's
_STEPPING = 2  # a token that is drawn costs this many that are read
_CHECKED = 32  # samples of the check for collapse


class Costs(NamedTuple):
    seconds: float  # on two cores
    disk: float  # bytes, with DVC's cache and without the user's own files


class _Pretrained(NamedTuple):
    """Multiply-adds, and the weights that a model file holds."""

    token: float
    prefix: float  # of an image's tokens
    tower: float
    stored: float
    features: int  # numbers an image


def costs(values: dict[str, Any], prepared: Prepared, methods: int) -> Costs:
    """By counting the generator's products."""
    generator, texts = values["pretrain"]["generator"], prepared.texts("train")
    some, limit = texts[:: 1 + len(texts) // 1000], values["vocabulary"]["max_length"]
    length = 1 + float(np.mean([min(limit, len(prepared.vocabulary.spell(t))) for t in some]))
    count = _from_nothing if generator["network"] in BUILT_IN_GENERATORS else _from_hub
    seconds, disk = count(values, prepared, methods, length)
    if "encoder" in values and (judge := values["encoder"]["judge"])["text"]:
        pairs = judge["steps"] * min(judge["batch_size"], len(prepared.splits["train"]))
        seconds += 3 * pairs * _JUDGE_HEAD_WEIGHTS / _WIDE_PRODUCTS_A_SECOND
        seconds += len(texts) * length * _JUDGE_READER_WEIGHTS / _WIDE_PRODUCTS_A_SECOND
        seconds += _image_seconds(judge["features"], prepared) + _SECONDS_A_STAGE * (2 + methods)
        disk += 2 * _JUDGE_BYTES
    return Costs(seconds, disk)


def _from_nothing(values: dict[str, Any], prepared: Prepared, methods: int, length: float) -> Costs:
    """Training costs three passes, and sampling two."""
    pretrain, loop = values["pretrain"], values["adversarial"]
    generator = pretrain["generator"]
    inners = {"lstm": 8, "relational": 12, "leaked": 250, "transformer": 32 * generator["layers"]}
    width, outputs = generator["hidden"], len(prepared.vocabulary)
    outputs *= GOAL if generator["network"] == "leaked" else 1
    weights = width * (inners.get(generator["network"], 8) * width + outputs)
    drawn = loop["batch_size"] * loop["draws"] * (5 + loop["rollouts"] * length)
    drawn += 2 * loop["adversary_batch_size"]
    passes = (
        3 * pretrain["epochs"] * len(prepared.texts("train")) + methods * loop["rounds"] * drawn
    )
    passes += methods * loop["adversary_pretrain_steps"] * 2 * loop["adversary_batch_size"]
    rate = _NARROW_PRODUCTS_A_SECOND if width <= _NARROW else _WIDE_PRODUCTS_A_SECOND
    seconds = passes * length * weights / rate + _SECONDS_A_STAGE * (7 + 2 * methods)
    disk = 4 * weights * (4 + 12 * methods)
    if "features" in values:
        seconds += _image_seconds(values["features"], prepared)
        disk += 3 * 2 * 1024 * (1 + values["features"]["grid"] ** 2) * _items(prepared)
    return Costs(seconds, disk)


def _from_hub(values: dict[str, Any], prepared: Prepared, methods: int, length: float) -> Costs:
    """An adapter's training costs two passes. The ranker is taken to earn its rounds."""
    pretrain, loop = values["pretrain"], values["adversarial"]
    model, has_images = _sizes(values), "features" in values
    each, passes = length * model.token, 2 if pretrain["generator"]["adapter_rank"] else 3
    drawn = model.prefix + _STEPPING * each

    def read(split: str) -> float:
        return len(prepared.splits[split]) * model.prefix + len(prepared.texts(split)) * each

    def monitored(samples: int) -> float:
        share = min(1, 200 / len(prepared.splits["validation"]))
        return (
            share * read("validation") + samples * drawn + _CHECKED * (drawn + model.prefix + each)
        )

    scoring = read("validation") + read("test") + _CHECKED * 2 * drawn
    if has_images:
        held_out = _items(prepared) - len(prepared.splits["train"])
        scoring += held_out * (2 * model.prefix + 4 * _STEPPING * each)
        scoring += (5 * min(held_out, 100) + 72) * drawn
    else:
        text = values["evaluate"]["text"]
        scoring += (2 * text["samples"] + text["sweep_samples"]) * drawn
    update = loop["batch_size"] * loop["draws"] * (drawn + (passes + 2) * each)
    method = loop["rounds"] * (update + loop["adversary_batch_size"] * drawn) + scoring
    method += (loop["adversary_pretrain_samples"] or 0) * drawn
    method += 2 * (monitored(loop["monitor_samples"]) + loop["monitor_samples"] * drawn)
    products = pretrain["epochs"] * (
        passes * read("train") + monitored(pretrain["monitor_samples"])
    )
    products += scoring + methods * method + _items(prepared) * model.tower
    rate = _HUB_PRODUCTS_A_SECOND * (_BFLOAT16_GAIN if has_bfloat16(CPU) else 1)
    rate *= _AVX512_GAIN if torch.backends.cpu.get_cpu_capability() == "AVX512" else 1
    seconds = products / rate + _SECONDS_A_HUB_STAGE * ((6 if has_images else 4) + 2 * methods)
    file = 4 * model.stored + _TOKENIZER_BYTES
    disk = file * ((2 if has_images else 4) + 6 * methods) + 3 * 2 * model.features * _items(
        prepared
    )
    return Costs(seconds, disk)


def _sizes(values: dict[str, Any]) -> _Pretrained:
    pretrain = values["pretrain"]
    name, rank = pretrain["generator"]["network"], pretrain["generator"]["adapter_rank"]
    if pretrain["start_from"]:
        config = read_header(Path(pretrain["start_from"]))["architecture"]["config"]
    else:
        config = hub.open_pretrained("AutoConfig", name).get_text_config().to_dict()
    with torch.device("meta"):
        network = hub.blank_network(CAUSAL_CLASS, config)
    layers = [w for key, w in network.named_parameters() if w.dim() == 2 and key.count(".") > 2]
    inner, output = sum(w.numel() for w in layers), network.get_output_embeddings().weight
    stored = rank * sum(sum(weight.shape) for weight in layers)
    stored += 0 if rank and "@" in name else inner + output.numel()
    if "features" not in values:
        return _Pretrained(inner + output.numel(), 0, 0, stored, 0)
    features = values["features"]
    whole = hub.open_pretrained("AutoConfig", features["weights"] or features["backbone"])
    vision = whole.vision_config
    width, patches = vision.hidden_size, (vision.image_size // vision.patch_size) ** 2
    tower = patches * vision.num_hidden_layers * width * (4 * width + 2 * vision.intermediate_size)
    cells = patches // whole.scale_factor**2
    prefix = (cells + _REQUEST) * inner
    return _Pretrained(inner + output.numel(), prefix, tower, stored, cells * output.shape[1])


def _items(prepared: Prepared) -> int:
    return sum(map(len, prepared.splits.values()))


def _image_seconds(features: dict[str, Any], prepared: Prepared) -> float:
    return _SECONDS_AN_IMAGE.get(features["backbone"], _HUB_SECONDS_AN_IMAGE) * _items(prepared)
