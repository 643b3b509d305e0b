"""Where a user's project departs from the defaults, so that her data trains on a laptop."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial, reduce
from pathlib import Path
from typing import Any

import torch

from rankgan.core.config.overrides import merge
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.kinds import KINDS, Kind
from rankgan.core.settings import OWN_NETWORKS
from rankgan.data.enough import too_little_data
from rankgan.data.seen import image_hashes
from rankgan.data.splits import DataSettings
from rankgan.data.subwords import DEFAULT_SIZE, Subwords
from rankgan.data.tokenizer import tokenize
from rankgan.data.vocabulary import MAX_LENGTH, VocabularySettings
from rankgan.models.decoding.captions import UNSEARCHED
from rankgan.preparation.readers.captions.caption_files import Record
from rankgan.preparation.readers.text_files import BySplit
from rankgan.preparation.splitting import Prepared, match_captions, prepare_lines
from rankgan.preparation.vocabularies import inherited, origin
from rankgan.project.choices import Choices, independent_judge

Reader = Callable[[DataSettings, VocabularySettings], Prepared]

_SHARE_THAT_FITS, _HEADROOM, _LEAST_ROOM = 0.98, 1.5, 20
_LONGEST_FOR_ROLLOUTS = 64  # they cost the square of the length
_WORDS_OF_A_PARAGRAPH, _WORDS_A_BATCH = 64, 1024
_MOST_HELD_OUT = 5000
_LARGEST_VOCABULARY = 10_000  # so that time grows no faster than the data
_DATA: dict[str, Any] = {"stable": True, "drop_markers": True}
_NO_ROLLOUTS = {"methods": {"pg_bleu": {"adversarial": {"rollouts": 0}}}}
_CNN = {"network": {"filters": [[1, 64], [2, 128], [3, 64]]}}
_LOOP = {"baseline": "mean", "adversary_steps": 1, "adversary_lr": 0.003}
# Every sample costs a hundred times the LSTM's, so all that draws them is cut down.
_FOR_HUB = {
    "pretrain": {"lr_decay": True, "dropout": 0.0, "monitor_samples": 16},
    "adversarial": {"rollouts": 0, "adversary_batch_size": 16, "monitor_samples": 64},
    "runtime": {"checkpoint_seconds": 120},
}
_SMALL_CNN = {"network": {"embedding": 16}}  # it has a row for each of 50,000 tokens
_FOR_HUB_TEXT = {
    "adversarial": {
        **{"rounds": 10, "batch_size": 16, "kl_weight": 0.02},
        **{"adversary_pretrain_steps": 100, "adversary_pretrain_samples": 128},
    },
    "methods": {
        "rankgan": _SMALL_CNN | {"references": 4, "comparisons": 4},
        "seqgan": _SMALL_CNN,
        "rankgan_authors": {"references": 4, "adversarial": {"batch_size": 16}},
        "rankgan_ngrams": {"adversarial": {"adversary_pretrain_steps": 30}},
        "pg_bleu": {"adversarial": {"rollouts": 0}},
    },
    "evaluate": {"text": {"samples": 100, "temperatures": [0.8, 1.0], "sweep_samples": 50}},
}
_DISCRIMINATOR = {"network": {"pretrained": "intfloat/e5-small-v2", "hidden": 256}}
_SEARCH = UNSEARCHED["one"] | {"no_repeat": 0}
_FOR_HUB_CAPTIONS = {
    "adversarial": {
        **{"rounds": 50, "batch_size": 8, "draws": 4, "lr_decay": True, "adversary_steps": 0},
        **{"adversary_pretrain_steps": 200, "adversary_pretrain_samples": 256},
    },
    "methods": {
        **dict.fromkeys(("ggan", "ggan_no_reg"), _DISCRIMINATOR),
        **dict.fromkeys(("cal", "cal_cider"), _DISCRIMINATOR | {"look_alikes": 4}),
        "scst": {"adversarial": {"baseline": "mean"}},
    },
    "encoder": {"steps": 200},
    "evaluate": {
        "captions": {
            "decodings": {
                "greedy": {"no_repeat": 0},
                "beam": _SEARCH,
                "sample": None,
                "rerank": None,
            },
            "headline": dict.fromkeys(("ggan", "ggan_no_reg", "cal", "shuffled_reward"), "beam"),
            "few_images": 50,
        }
    },
    "compare": {"ablation": []},
}


def sentence_reader(lines: BySplit) -> Reader:
    return partial(prepare_lines, lines, Path())


def caption_reader(records: list[Record], folder: Path, pictures: Iterable[str]) -> Reader:
    hashes = image_hashes(folder, pictures)
    return partial(match_captions, records, list(hashes), Path(), hashes=hashes)


def sized_settings(
    read: Reader,
    kind: Kind,
    choices: Choices,
    project: bool = True,
    reading: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """From a first reading of the data, with no word dropped and no sentence cut.

    Only a `project` has a judge, and stops a method whose adversary has learned nothing.
    `reading` has the keys of `vocabulary` that the caller will set herself.
    """
    pictures = KINDS[kind].has_images
    if choices.backbone and not pictures:
        say("warning: text has no pictures, so the backbone is not used")
    survey = read(DataSettings(**_DATA), VocabularySettings(min_count=1, max_length=MAX_LENGTH))
    choices = choices.completed(kind, survey.texts("train"))
    fixed = choices.sections(kind)
    items = sum(map(len, survey.splits.values()))
    # A share and not a count, which new data would push old items out of.
    held_out = min(0.1, float(f"{_MOST_HELD_OUT / items:.2g}"))
    sentences = len(survey.sentences("train"))
    width = 64 if sentences < 5000 else 256 if pictures and sentences > 20_000 else 128
    vocabulary = _for_vocabulary(survey, fixed, reading or {})
    sized = {"data": _DATA | {"validation": held_out, "test": held_out}, "vocabulary": vocabulary}
    _warn_of_little_data(survey.texts("train"), choices, fixed["vocabulary"])
    by_kind = _for_captions(width, fixed) if pictures else _for_text()
    if choices.network in OWN_NETWORKS:
        by_network = _for_network(choices, pictures, sentences, width)
        words = sum(map(len, survey.sentences("train"))) // sentences
        if words > _WORDS_OF_A_PARAGRAPH:  # a full batch of those leaves an epoch few updates
            by_network["pretrain"]["batch_size"] = max(4, _WORDS_A_BATCH // words)
    else:
        adapted = fixed["pretrain"]["generator"]["adapter_rank"] > 0
        by_network = _for_pretrained(adapted, pictures, sentences, len(survey.splits["train"]))
    sized = reduce(merge, [sized, by_kind, by_network, fixed])
    if vocabulary["max_length"] > _LONGEST_FOR_ROLLOUTS:
        sized = reduce(merge, [sized, {"adversarial": {"rollouts": 0}}, _NO_ROLLOUTS])
    if project and not pictures:
        sized["adversarial"]["stop_at_chance"] = True
    if project and pictures:
        judge = independent_judge(fixed["features"]["backbone"], survey.texts("train"))
        sized["encoder"]["judge"] = judge
    return sized


def _warn_of_little_data(texts: list[str], choices: Choices, reading: dict[str, Any]) -> None:
    counts = Counter(token for text in texts for token in tokenize(text, **reading))
    pretrained = choices.network not in OWN_NETWORKS or bool(choices.start_from)
    if why := too_little_data(counts.total(), len(counts), pretrained):
        say(f"warning: Too little data. {why}")


def _for_vocabulary(
    survey: Prepared, fixed: dict[str, Any], given: dict[str, Any]
) -> dict[str, Any]:
    words = sum(len(words) for split in survey.splits for words in survey.sentences(split))
    min_count = 1 if words < 10_000 else 2 if words < 200_000 else 5
    sized: dict[str, Any] = {"min_count": min_count, "size": _LARGEST_VOCABULARY}
    values = fixed["vocabulary"] | given | origin(fixed["pretrain"])
    reading = VocabularySettings.parse("settings: vocabulary", values)
    vocabulary = inherited(reading, Path())
    if isinstance(vocabulary, Subwords):
        del sized["size"]
    elif reading.tokenizer == "subwords":
        sized["size"] = min(DEFAULT_SIZE, max(1000, round(words // 50, -3)))
        training = reading.model_copy(update=sized | given)
        vocabulary = Subwords.train(survey.texts("train"), training)
    elif reading.start_from:
        sized["size"] += len(vocabulary.words)
    texts = [text for split in survey.splits for text in survey.texts(split)]
    lengths = sorted(len(vocabulary.spell(text)) for text in texts)
    limit = reading.max_length if "max_length" in given else _length_limit(lengths)
    if reading.tokenizer == "unspaced":
        sized["min_count"] = 1
        if lengths[-1] > limit and "max_length" not in given:
            sized["too_long"] = "drop"  # half a molecule is none
    elif lengths[len(lengths) // 2] == 1:
        say("warning: most lines are one token, so there is nothing to learn; try `unspaced`")
    return sized | {"max_length": limit}


def _length_limit(lengths: list[int]) -> int:
    """Room for nearly all of the sorted `lengths` and an end token, but not for a stray one."""
    needed = lengths[math.ceil(_SHARE_THAT_FITS * len(lengths)) - 1]
    if needed > MAX_LENGTH:
        over = sum(length > MAX_LENGTH for length in lengths)
        raise UserError(
            f"{over:,} of the {len(lengths):,} records are longer than the limit of {MAX_LENGTH} "
            f"tokens (the longest has {lengths[-1]:,}), and a model of their beginnings would "
            "never learn to end. Split them into paragraphs or sentences, or leave them out"
        )
    most = _LONGEST_FOR_ROLLOUTS if needed < _LONGEST_FOR_ROLLOUTS else MAX_LENGTH
    return min(lengths[-1] + 1, max(_LEAST_ROOM, int(_HEADROOM * needed)), most)


def _for_pretrained(adapted: bool, pictures: bool, sentences: int, items: int) -> dict[str, Any]:
    lr = (1e-3 if pictures else 2e-3) if adapted else 1e-4
    # From a few hundred sentences on, a second epoch only overfits.
    pretrain = {"lr": lr, "epochs": min(3, max(1, 400 // sentences))}
    pretrain["batch_size"] = 8 if sentences < 1000 else 16
    if pictures:  # a batch is about four pictures
        pretrain |= {"epochs": 2 if items < 1000 else 1, "batch_size": round(4 * sentences / items)}
    tuning = {"pretrain": pretrain, "adversarial": {"lr": lr / 10}}
    return reduce(merge, [_FOR_HUB, _FOR_HUB_CAPTIONS if pictures else _FOR_HUB_TEXT, tuning])


def _for_network(choices: Choices, pictures: bool, sentences: int, width: int) -> dict[str, Any]:
    # Early stopping makes more epochs harmless, where the machine can afford them.
    effort = 3 if torch.cuda.is_available() or (os.cpu_count() or 1) >= 16 else 1
    sections: dict[str, Any] = {
        "pretrain": {
            "generator": {"embedding": width, "hidden": width},
            "epochs": min(40, effort * max(3, 200_000 // sentences)),
            "lr": {64: 0.01, 128: 0.004, 256: 0.002}[width],
        }
    }
    if choices.network == "transformer":
        fewest, enough = (8, 30_000) if pictures else (3, 80_000)
        sections = {"adversarial": {"lr": 1e-4}}
        sections["pretrain"] = {
            "generator": {"hidden": 128 if sentences < 20_000 else 192},
            "epochs": min(30, effort * max(fewest, enough // sentences)),
            **{"batch_size": 32, "lr": 0.003, "lr_decay": True},
        }
    # An epoch of a few updates says little, so tiny data waits longer.
    sections["pretrain"]["patience"] = 4 if sentences >= 1000 else 10
    if choices.start_from:
        sections["pretrain"] |= {"lr": 0.001, "epochs": -(-sections["pretrain"]["epochs"] // 2)}
    return sections


def _for_text() -> dict[str, Any]:
    loop = {"start": "mle_best", "batch_size": 32, "rollouts": 4, "lr": 0.001, "monitor_every": 20}
    return {
        "pretrain": {"dropout": 0.2},
        "adversarial": _LOOP | loop,
        "methods": {
            "seqgan": _CNN,
            "rankgan": _CNN | {"references": 8, "comparisons": 8},
            "rankgan_authors": _CNN,
        },
        "evaluate": {"text": {"samples": 2000, "sweep_samples": 1000}},
    }


def _for_captions(width: int, fixed: dict[str, Any]) -> dict[str, Any]:
    # A small captioner stutters, and the report recommends a decoding as it was scored.
    guard = {"no_repeat": 5 if fixed["vocabulary"]["tokenizer"] in ("subwords", "unspaced") else 2}
    joint = {"network": {"embedding": width // 2, "hidden": width, "dropout": 0.2}}
    loop = {"rollouts": 2, "lr": 5e-4, "adversary_pretrain_steps": 400}
    return {
        "pretrain": {"lr_decay": True, "dropout": 0.25},
        "adversarial": _LOOP | loop | {"monitor_every": 25, "monitor_samples": 500},
        "methods": dict.fromkeys(("ggan", "ggan_no_reg", "cal", "cal_cider"), joint),
        "encoder": joint | {"steps": 800},
        "evaluate": {"captions": {"decodings": {"greedy": guard, "beam": guard}}},
    }
