"""A user's settings: the presets that fit her data, and the sizes that are computed from it."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from pathlib import Path
from typing import Any

import torch
from ruamel.yaml import YAML

from rankgan.core import hub
from rankgan.core.config.overrides import merge
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.kinds import KINDS, Kind
from rankgan.core.settings import BUILT_IN_GENERATORS
from rankgan.data.seen import image_hashes
from rankgan.data.splits import DataSettings
from rankgan.data.tokenizer import tokenize
from rankgan.data.vocabulary import MAX_LENGTH, VocabularySettings
from rankgan.metrics.enough_data import too_little_data
from rankgan.preparation.readers.captions.caption_files import Record
from rankgan.preparation.readers.columns import Entry, Wanted
from rankgan.preparation.readers.text_files import BySplit
from rankgan.preparation.responses import prepare_pairs
from rankgan.preparation.splitting import Prepared, match_captions, prepare_lines
from rankgan.preparation.vocabularies import vocabulary_source
from rankgan.project.choices import (
    BEST_BACKBONE,
    PLAIN_BACKBONE,
    WRITER,
    Choices,
    available,
    is_prose,
)
from rankgan.project.vocabulary_sizing import (
    LONGEST_FOR_ROLLOUTS,
    sized_for_responses,
    sized_vocabulary,
)

Reader = Callable[[DataSettings, VocabularySettings], Prepared]
Sections = dict[str, Any]

_WORDS_OF_A_PARAGRAPH, _WORDS_A_BATCH = 64, 1024
_MOST_HELD_OUT = 5000
# On an 80 GB card, a captioner did well on 375 updates of 8 times a CPU's batch.
_FEWEST_UPDATES, _LARGEST_FACTOR, _BYTES_A_FACTOR = 375, 8, 10e9
_LEAST_FOR_ROUNDS = 4000  # training examples; from 500, rounds gained on one seed of two
_LEAST_SCORED, _MOST_SCORED = 50, 300  # prompts of a held-out split
# In all epochs, where the data is smaller. On 500 pairs, a third epoch gained under 0.01 nats.
_RESPONSES_READ, _LABELLED_READ = 1200, 3000
_FLUENCY_READER = "distilbert/distilgpt2"
_ENGLISH_READER = "sentence-transformers/all-MiniLM-L6-v2"
_MULTILINGUAL_READER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def sentence_reader(lines: BySplit) -> Reader:
    return partial(prepare_lines, lines, Path())


def caption_reader(records: list[Record], folder: Path, images: Iterable[str]) -> Reader:
    hashes = image_hashes(folder, images)
    return partial(match_captions, records, list(hashes), Path(), hashes=hashes)


def pair_reader(pairs: list[Entry], wanted: Wanted) -> Reader:
    def read(data: DataSettings, vocabulary: VocabularySettings) -> Prepared:
        data = data.model_copy(update={"label_column": wanted.label})
        return prepare_pairs([pairs], Path(), data, vocabulary)

    return read


def preset(name: str) -> Sections:
    return dict(YAML(typ="safe").load(Path(__file__).parent / "presets" / f"{name}.yaml"))


def sized_settings(
    read: Reader,
    kind: Kind,
    choices: Choices,
    project: bool = True,
    reading: dict[str, Any] | None = None,
) -> Sections:
    """From a first reading of the data, with no word dropped and no sentence cut.

    Only a `project` has a judge, and stops a method whose adversary has learned nothing.
    `reading` has the keys of `vocabulary` that the caller will set herself.
    """
    if choices.backbone and not KINDS[kind].has_images:
        say("warning: text has no pictures, so the backbone is not used")
    data = DataSettings(**preset("base")["data"])
    limit = {"max_length": choices.max_length} if choices.max_length else {}
    if KINDS[kind].has_prompts:  # only the generator's own template can tell which pairs fit
        choices = choices.completed(kind, [])
        fixed = choices.sections(kind)
        source = vocabulary_source(fixed["pretrain"])
        survey = read(data, VocabularySettings(max_length=1, **source))
        vocabulary = sized_for_responses(survey) | limit
    elif limit.get("max_length", 0) > MAX_LENGTH:
        raise UserError(f"max_length: a sentence or a caption has at most {MAX_LENGTH} tokens")
    else:
        survey = read(data, VocabularySettings(min_count=1, max_length=MAX_LENGTH))
        choices = choices.completed(kind, survey.texts("train"))
        fixed = choices.sections(kind)
        vocabulary = sized_vocabulary(survey, fixed, limit | (reading or {}))
        _warn_of_little_data(survey.texts("train"), choices, fixed["vocabulary"])

    sizes = _SIZES[kind](survey, fixed)
    layers = [preset("base"), preset(kind), {"vocabulary": vocabulary}, *sizes.for_any_generator()]
    if choices.network in BUILT_IN_GENERATORS:
        layers += [preset("transformer")] if choices.network == "transformer" else []
        layers.append({"pretrain": sizes.pretrain_small(choices)})
    else:
        layers += map(preset, sizes.hub_presets())
        layers += [] if fixed["pretrain"]["generator"]["adapter_rank"] else [preset("no_adapter")]
        layers.append({"pretrain": _fitted_to_the_card(sizes.pretrain_from_hub(), sizes.sentences)})
        layers += [_fluency(survey, choices)] if KINDS[kind].is_free_text else []
    if vocabulary["max_length"] > LONGEST_FOR_ROLLOUTS and not KINDS[kind].has_prompts:
        layers.append(preset("long_records"))
    if project:
        layers.append(sizes.for_project())
    return reduce(merge, [*layers, fixed])


def _fluency(survey: Prepared, choices: Choices) -> Sections:
    """The language model that sets the stored temperature. It knows only English."""
    if not is_prose(survey.texts("train")):
        return {}
    other = WRITER if hub.is_among(_FLUENCY_READER, [choices.network]) else _FLUENCY_READER
    name = available(other, "a temperature of 1")
    return {"pretrain": {"language_model": name and hub.pinned(name)}}


def _fitted_to_the_card(pretrain: dict[str, Any], sentences: int) -> dict[str, Any]:
    """A larger batch, as far as the memory goes and the run keeps enough updates."""
    if not torch.cuda.is_available():
        return pretrain
    updates = pretrain["epochs"] * sentences // pretrain["batch_size"]
    room = int(torch.cuda.get_device_properties(0).total_memory / _BYTES_A_FACTOR)
    factor = max(1, min(_LARGEST_FACTOR, room, updates // _FEWEST_UPDATES))
    return pretrain | {"batch_size": factor * pretrain["batch_size"]}


class _TextSizes:
    """The settings that are computed from the data. Another kind overrides what differs."""

    widest = 128
    transformer_epochs, transformer_sentences = 3, 80_000  # it gets at least these

    def __init__(self, survey: Prepared, fixed: Sections) -> None:
        self.survey, self.fixed = survey, fixed
        self.sentences = count = len(survey.sentences("train"))
        self.width = 64 if count < 5000 else 128 if count <= 20_000 else self.widest

    def for_any_generator(self) -> Iterator[Sections]:
        items = sum(map(len, self.survey.splits.values()))
        if self.survey.has_labels:  # their texts are what is divided
            items = sum(len(self.survey.texts(split)) for split in self.survey.splits)
        # A share and not a count, which new data would push old items out of.
        share = min(0.1, float(f"{_MOST_HELD_OUT / items:.2g}"))
        yield {"data": {"validation": share, "test": share}}

    def pretrain_small(self, choices: Choices) -> dict[str, Any]:
        sentences, width = self.sentences, self.width
        # Early stopping makes more epochs harmless, where the machine can afford them.
        effort = 3 if torch.cuda.is_available() or (os.cpu_count() or 1) >= 16 else 1
        # An epoch of a few updates says little, so tiny data waits longer.
        pretrain: dict[str, Any] = {"patience": 4 if sentences >= 1000 else 10}
        if choices.network == "transformer":
            epochs = max(self.transformer_epochs, self.transformer_sentences // sentences)
            pretrain["generator"] = {"hidden": 128 if sentences < 20_000 else 192}
            pretrain["epochs"] = min(30, effort * epochs)
        else:
            pretrain["generator"] = {"embedding": width, "hidden": width}
            pretrain["epochs"] = min(40, effort * max(3, 200_000 // sentences))
            pretrain["lr"] = {64: 0.01, 128: 0.004, 256: 0.002}[width]
        if choices.start_from:
            pretrain |= {"lr": 0.001, "epochs": math.ceil(pretrain["epochs"] / 2)}
        words = sum(map(len, self.survey.sentences("train"))) // sentences
        if words > _WORDS_OF_A_PARAGRAPH:  # a full batch of those leaves an epoch few updates
            pretrain["batch_size"] = max(4, _WORDS_A_BATCH // words)
        return pretrain

    def hub_presets(self) -> list[str]:
        return ["pretrained", "pretrained_text", *self._ranker_presets()]

    def _ranker_presets(self) -> list[str]:
        gains = self.survey.has_labels or self.sentences >= _LEAST_FOR_ROUNDS
        return ["ranker_choice", "ranker_rounds"] if gains else ["ranker_choice"]

    def pretrain_from_hub(self) -> dict[str, Any]:
        # From a few hundred sentences on, a second epoch only overfits.
        epochs = min(3, max(1, 400 // self.sentences))
        return {"epochs": epochs, "batch_size": 8 if self.sentences < 1000 else 16}

    def for_project(self) -> Sections:
        return {"adversarial": {"stop_at_chance": True}}


class _CaptionSizes(_TextSizes):
    widest = 256
    transformer_epochs, transformer_sentences = 8, 30_000

    def for_any_generator(self) -> Iterator[Sections]:
        yield from super().for_any_generator()
        joint = {"network": {"embedding": self.width // 2, "hidden": self.width}}
        yield {"methods": dict.fromkeys(preset("captions")["methods"], joint), "encoder": joint}
        # A small captioner stutters, and the report recommends a decoding as it was scored.
        short_tokens = self.fixed["vocabulary"]["tokenizer"] in ("subwords", "unspaced")
        guard = {"no_repeat": 5 if short_tokens else 2}
        yield {"evaluate": {"captions": {"decodings": {"greedy": guard, "beam": guard}}}}

    def hub_presets(self) -> list[str]:
        return ["pretrained", "pretrained_captions"]

    def pretrain_from_hub(self) -> dict[str, Any]:
        images = len(self.survey.splits["train"])
        four_images = round(4 * self.sentences / images)
        return {"epochs": 2 if images < 1000 else 1, "batch_size": four_images}

    def for_project(self) -> Sections:
        judge = independent_judge(self.fixed["features"]["backbone"], self.survey.texts("train"))
        return {"encoder": {"judge": judge}}


class _ResponseSizes(_TextSizes):
    def for_any_generator(self) -> Iterator[Sections]:
        yield from super().for_any_generator()
        # Each of them costs ten responses, and the scores need at least so many.
        most = min(_MOST_SCORED, max(_LEAST_SCORED, self.sentences // 10))
        if not self.survey.has_labels:
            sizes = {"validation_items": min(most, _MOST_SCORED // 2), "test_items": most}
            yield {"evaluate": {"responses": sizes}}

    def hub_presets(self) -> list[str]:
        return ["pretrained", *self._ranker_presets()]

    def pretrain_from_hub(self) -> dict[str, Any]:
        read = _LABELLED_READ if self.survey.has_labels else _RESPONSES_READ
        epochs = min(3, max(1, round(read / self.sentences)))
        return {"epochs": epochs, "batch_size": 8 if self.sentences < 1000 else 16}


_SIZES = {"text": _TextSizes, "captions": _CaptionSizes, "responses": _ResponseSizes}


def independent_judge(backbone: str, texts: list[str]) -> dict[str, Any]:
    """Settings for `encoder.judge`, on another family of backbone than the captioners'."""
    english = 2 * sum(map(str.isascii, texts)) > len(texts)
    try:
        text = hub.pinned(_ENGLISH_READER if english else _MULTILINGUAL_READER)
        images = hub.pinned(BEST_BACKBONE) if "resnet" in backbone.lower() else PLAIN_BACKBONE
    except UserError as error:
        say(f"note: there is no judge, so the report gives no verdict on recall: {error}")
        return {}
    steps = min(1500, max(200, len(texts) // 20))
    return {"text": text, "features": {"backbone": images}, "steps": steps, "monitor_every": 25}


def _warn_of_little_data(texts: list[str], choices: Choices, reading: dict[str, Any]) -> None:
    counts = Counter(token for text in texts for token in tokenize(text, **reading))
    pretrained = choices.network not in BUILT_IN_GENERATORS or bool(choices.start_from)
    if why := too_little_data(counts.total(), len(counts), pretrained):
        say(f"warning: Too little data. {why}")
