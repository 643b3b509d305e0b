"""What a new project will cost in time, download and disk, from its settings and its data."""

import math
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from rankgan.core import hub
from rankgan.core.devices import has_bfloat16
from rankgan.core.runtime import CPU
from rankgan.core.settings import BUILT_IN_GENERATORS
from rankgan.data.chat import ChatSubwords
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
# Single recorded steps on an H100 ran at 45 to 200 times these rates, and images at 24 times.
_GPU_GAIN, _GPU_START_FACTOR = 25, 2  # the second is a guess at starting CUDA and recording
_JUDGE_HEAD_WEIGHTS, _JUDGE_READER_WEIGHTS = 3e6, 11e6  # the reader's without its embeddings
_JUDGE_BYTES, _TOKENIZER_BYTES = 105e6, 4e6
_REQUEST = 18  # tokens around an image's
_STEPPING = 2  # a token that is drawn costs this many that are read
_CHECKED = 32  # samples of the check for collapse
_CANDIDATES, _LABEL_SAMPLES = 8, 300  # for each row that is scored; the rows of all labels
_TRIED = 100  # sentences of a split, on which a ranker is tried


class Costs(NamedTuple):
    work: float  # seconds on two cores
    starts: float  # seconds that the stages take whatever their work
    disk: float  # bytes, with DVC's cache and without the user's own files

    def seconds(self, on_gpu: bool) -> float:
        """On a large GPU, or on two cores."""
        if on_gpu:
            return self.work / _GPU_GAIN + _GPU_START_FACTOR * self.starts
        return self.work + self.starts


class _Pretrained(NamedTuple):
    """Multiply-adds, and the weights that a model file holds."""

    token: float
    inner: float  # a token's without the output layer
    prefix_tokens: int  # an image's
    tower: float
    stored: float
    features: int  # numbers an image


def costs(values: dict[str, Any], prepared: Prepared, methods: int) -> Costs:
    """By counting the generator's products."""
    generator, texts = values["pretrain"]["generator"], prepared.texts("train")
    some, limit = texts[:: 1 + len(texts) // 1000], values["vocabulary"]["max_length"]
    length = 1 + float(np.mean([min(limit, len(prepared.vocabulary.spell(t))) for t in some]))
    count = _from_nothing if generator["network"] in BUILT_IN_GENERATORS else _from_hub
    seconds, starts, disk = count(values, prepared, methods, length)
    if "encoder" in values and (judge := values["encoder"]["judge"])["text"]:
        pairs = judge["steps"] * min(judge["batch_size"], len(prepared.splits["train"]))
        seconds += 3 * pairs * _JUDGE_HEAD_WEIGHTS / _WIDE_PRODUCTS_A_SECOND
        seconds += len(texts) * length * _JUDGE_READER_WEIGHTS / _WIDE_PRODUCTS_A_SECOND
        seconds += _image_seconds(judge["features"], prepared)
        starts += _SECONDS_A_STAGE * (2 + methods)
        disk += 2 * _JUDGE_BYTES
    return Costs(seconds, starts, disk)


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
    seconds, starts = passes * length * weights / rate, _SECONDS_A_STAGE * (7 + 2 * methods)
    disk = 4 * weights * (4 + 12 * methods)
    if "features" in values:
        seconds += _image_seconds(values["features"], prepared)
        disk += 3 * 2 * 1024 * (1 + values["features"]["grid"] ** 2) * _items(prepared)
    return Costs(seconds, starts, disk)


def _from_hub(values: dict[str, Any], prepared: Prepared, methods: int, length: float) -> Costs:
    """The methods are a captioner's `untrained`, or else `rankgan_self` and its control.

    The ranker is taken to earn every step.
    """
    pretrain, model, has_images = values["pretrain"], _sizes(values), "features" in values
    work = _HubWork(values, prepared, model, length)
    products = pretrain["epochs"] * (
        work.passes * work.read("train") + work.monitored(pretrain["monitor_samples"])
    )
    products += work.scoring() + _items(prepared) * model.tower
    if pretrain["language_model"]:  # people's sentences, and two temperatures' samples
        products += (1 + methods) * (200 * work.each + 128 * (work.drawn() + work.each))
    if methods and has_images:
        products += work.monitored(values["adversarial"]["monitor_samples"]) + work.scoring()
    elif methods:
        loop = values["adversarial"] | values["methods"]["rankgan_self"]["adversarial"]
        products += work.ranker_pretraining(loop) + methods * work.method(loop)
    rate = _HUB_PRODUCTS_A_SECOND * (_BFLOAT16_GAIN if has_bfloat16(CPU) else 1)
    rate *= _AVX512_GAIN if torch.backends.cpu.get_cpu_capability() == "AVX512" else 1
    starts = _SECONDS_A_HUB_STAGE * ((6 if has_images else 4) + 2 * methods)
    files = (2 if work.prefix else 4) + 8 * methods
    features = 3 * 2 * model.features * _items(prepared)
    return Costs(products / rate, starts, (4 * model.stored + _TOKENIZER_BYTES) * files + features)


class _HubWork:
    """Multiply-adds. A prefix, an image's or a prompt's, is read once for all its sentences."""

    def __init__(
        self, values: dict[str, Any], prepared: Prepared, model: _Pretrained, length: float
    ) -> None:
        self.values, self.prepared = values, prepared
        self.passes = 2 if values["pretrain"]["generator"]["adapter_rank"] else 3  # to train
        self.prefix = (model.prefix_tokens + _prompt_tokens(prepared)) * model.inner
        self.each, self.ranked = length * model.token, length * model.inner

    def drawn(self, sentences: float = 1) -> float:
        return self.prefix + sentences * _STEPPING * self.each

    def read(self, split: str) -> float:
        """Prompts come in batches of any rows, which seldom share one."""
        texts, items = len(self.prepared.texts(split)), len(self.prepared.splits[split])
        apart = split == "train" and self.prepared.vocabulary.has_prompts
        return (texts if apart else items) * self.prefix + texts * self.each

    def monitored(self, samples: int) -> float:
        share = min(1, 200 / len(self.prepared.splits["validation"]))
        checked = _CHECKED * (self.drawn() + self.prefix + self.each)
        return share * self.read("validation") + samples * self.drawn() + checked

    def scored_rows(self, split: str) -> int:
        """The prompts, or the texts of all labels, that get responses."""
        items = len(self.prepared.splits[split])
        rows = max(_LABEL_SAMPLES, 4 * items) if self.prepared.has_labels else items
        return int(min(rows, self.values["evaluate"]["responses"].get(f"{split}_items") or rows))

    def scoring(self, candidates: int = 1) -> float:
        """Of one generator. Each sample of plain text may be the best of some `candidates`."""
        total = self.read("validation") + self.read("test") + _CHECKED * 2 * self.drawn()
        if "features" in self.values:
            held_out = _items(self.prepared) - len(self.prepared.splits["train"])
            total += held_out * 2 * self.drawn(2)
            return total + (5 * min(held_out, 100) + 72) * self.drawn()
        if not self.prepared.vocabulary.has_prompts:
            text = self.values["evaluate"]["text"]
            each = candidates * (self.drawn() + (self.ranked if candidates > 1 else 0))
            return total + int(2 * text["samples"] + text["sweep_samples"]) * each
        singly = 3 if self.prepared.has_labels else 1  # other temperatures, or greedy
        row = singly * self.drawn() + self.drawn(_CANDIDATES) + _CANDIDATES * self.each
        return total + (self.scored_rows("validation") + self.scored_rows("test")) * row

    def ranker_step(self, loop: dict[str, Any]) -> float:
        settings = self.values["methods"]["rankgan_self"]
        compared = 1 + settings["generated"] + (settings["mismatched"] if self.prefix else 0)
        each = self.drawn(settings["generated"])
        each += self.passes * (self.prefix + compared * self.ranked)
        return float(loop["adversary_batch_size"] * each)

    def ranker_trial(self) -> float:
        """On trained, held-out and generated sentences."""
        count = min(_TRIED, len(self.prepared.texts("validation")))
        return (_TRIED + 2 * count) * (self.prefix + self.ranked) + count * self.drawn()

    def ranker_pretraining(self, loop: dict[str, Any]) -> float:
        return float(
            loop["adversary_pretrain_steps"] * self.ranker_step(loop) + 3 * self.ranker_trial()
        )

    def method(self, loop: dict[str, Any]) -> float:
        """Its rounds, its choice of a decoding, and its scores."""
        samples, read = loop["monitor_samples"], self.prefix + loop["draws"] * self.each
        update = loop["batch_size"] * (self.drawn(loop["draws"]) + (self.passes + 2) * read)
        total = loop["rounds"] * (update + loop["adversary_steps"] * self.ranker_step(loop))
        looks = math.ceil(loop["rounds"] / loop["monitor_every"])
        point = self.monitored(samples) + samples * (self.drawn() + self.prefix + 2 * self.ranked)
        total += (1 + looks) * point + looks * 2 * self.ranker_trial()
        choosing = self.prefix + _CANDIDATES * self.ranked
        if not self.prepared.vocabulary.has_prompts:
            return float(total + self.scoring(_CANDIDATES))
        tried = min(samples, self.scored_rows("validation"))
        total += tried * (self.drawn(1 + _CANDIDATES) + choosing)
        total += (self.scored_rows("validation") + self.scored_rows("test")) * choosing
        return float(total + (self.scoring() if loop["rounds"] else 0))


def _prompt_tokens(prepared: Prepared) -> float:
    """The mean, less the template's head, which a batch shares."""
    if not isinstance(vocabulary := prepared.vocabulary, ChatSubwords):
        return 0
    items = prepared.splits["train"]
    rows = [vocabulary.spell_prompt(item.prompt) for item in items[:1000]]
    head = takewhile(lambda tokens: len(set(tokens)) == 1, zip(*rows, strict=False))
    return float(np.mean(list(map(len, rows)))) - len(list(head))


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
        return _Pretrained(inner + output.numel(), inner, 0, 0, stored, 0)
    features = values["features"]
    whole = hub.open_pretrained("AutoConfig", features["weights"] or features["backbone"])
    vision = whole.vision_config
    width, patches = vision.hidden_size, (vision.image_size // vision.patch_size) ** 2
    tower = patches * vision.num_hidden_layers * width * (4 * width + 2 * vision.intermediate_size)
    cells = patches // whole.scale_factor**2
    token, numbers = inner + output.numel(), cells * output.shape[1]
    return _Pretrained(token, inner, cells + _REQUEST, tower, stored, numbers)


def _items(prepared: Prepared) -> int:
    return sum(map(len, prepared.splits.values()))


def _image_seconds(features: dict[str, Any], prepared: Prepared) -> float:
    return _SECONDS_AN_IMAGE.get(features["backbone"], _HUB_SECONDS_AN_IMAGE) * _items(prepared)
