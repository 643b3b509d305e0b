"""Where a user's project departs from the defaults, so that her data trains on a laptop."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from rankgan.core.overrides import merge
from rankgan.core.params import Kind
from rankgan.core.settings import OWN_NETWORKS
from rankgan.data.splits import DataSettings
from rankgan.data.subwords import DEFAULT_SIZE, Subwords
from rankgan.data.vocabulary import MAX_LENGTH, VocabularySettings
from rankgan.preparation.splitting import Prepared
from rankgan.preparation.vocabularies import origin
from rankgan.project.choices import Choices

Reader = Callable[[DataSettings, VocabularySettings], Prepared]

_MOST_WORDS, _MOST_SUBWORDS = 40, 64  # rollouts cost the square of the length
_MOST_HELD_OUT = 5000
_CNN = {"network": {"filters": [[1, 64], [2, 128], [3, 64]]}}
_LOOP = {"baseline": "mean", "adversary_steps": 1, "adversary_lr": 0.003}
# Every sample costs a hundred times the LSTM's, so all that draws them is cut down.
_FOR_HUB = {
    "adversarial": {
        **{"rounds": 10, "batch_size": 16, "rollouts": 0, "lr": 1e-5, "kl_weight": 0.02},
        **{"adversary_pretrain_steps": 30, "adversary_batch_size": 16, "monitor_samples": 32},
    },
    "methods": {
        "rankgan": {"references": 4, "comparisons": 4},
        "rankgan_authors": {"references": 4, "adversarial": {"batch_size": 16}},
        "rankgan_ngrams": {"adversarial": {"adversary_pretrain_steps": 30}},
        "pg_bleu": {"adversarial": {"rollouts": 0}},
    },
    "runtime": {"checkpoint_seconds": 300},
    "evaluate": {"text": {"samples": 100, "temperatures": [0.8, 1.0], "sweep_samples": 50}},
}


def sized_settings(read: Reader, kind: Kind, choices: Choices) -> dict[str, Any]:
    """From a first reading of the data, with no word dropped and no sentence cut."""
    fixed = choices.sections(kind)
    reading = fixed["vocabulary"] | origin(fixed["pretrain"])
    whole = VocabularySettings(min_count=1, max_length=MAX_LENGTH, **reading)
    survey = read(DataSettings(), whole)
    words = sum(len(words) for split in survey.splits for words in survey.sentences(split))
    vocabulary = {"min_count": 1 if words < 10_000 else 2 if words < 200_000 else 5}
    if whole.tokenizer == "subwords" and not (whole.source or whole.start_from):
        vocabulary["size"] = min(DEFAULT_SIZE, max(1000, round(words // 50, -3)))
        survey = read(DataSettings(), whole.model_copy(update=vocabulary))
    items = sum(map(len, survey.splits.values()))
    held_out = _MOST_HELD_OUT if items > 10 * _MOST_HELD_OUT else 0.1
    sentences = len(survey.sentences("train"))
    width = 64 if sentences < 5000 else 256 if kind == "captions" and sentences > 20_000 else 128
    sized = {
        "data": {"validation": held_out, "test": held_out},
        "vocabulary": vocabulary | {"max_length": _max_length(survey)},
    }
    by_kind = _for_captions(width) if kind == "captions" else _for_text()
    return reduce(merge, [sized, by_kind, _for_network(choices, sentences, width), fixed])


def _max_length(survey: Prepared) -> int:
    texts = (text for split in survey.splits for text in survey.texts(split))
    lengths = sorted(len(survey.vocabulary.spell(text)) for text in texts)
    most = _MOST_SUBWORDS if isinstance(survey.vocabulary, Subwords) else _MOST_WORDS
    return min(most, lengths[-1], max(20, lengths[int(0.98 * len(lengths))]))


def _for_network(choices: Choices, sentences: int, width: int) -> dict[str, Any]:
    if choices.network not in OWN_NETWORKS:
        tuning = {"epochs": min(3, max(1, 2000 // sentences)), "batch_size": 16, "lr": 1e-4}
        pretrain = tuning | {"lr_decay": True, "dropout": 0.0, "monitor_samples": 32}
        return _FOR_HUB | {"pretrain": pretrain}
    sections: dict[str, Any] = {
        "pretrain": {
            "generator": {"embedding": width, "hidden": width},
            "epochs": min(40, max(3, 200_000 // sentences)),
            "lr": {64: 0.01, 128: 0.004, 256: 0.002}[width],
        }
    }
    if choices.network == "transformer":
        sections = {"adversarial": {"lr": 1e-4}}
        sections["pretrain"] = {
            "generator": {"hidden": 128 if sentences < 20_000 else 192},
            "epochs": min(30, max(3, 80_000 // sentences)),
            **{"batch_size": 32, "lr": 0.003, "lr_decay": True},
        }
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


def _for_captions(width: int) -> dict[str, Any]:
    joint = {"network": {"embedding": width // 2, "hidden": width, "dropout": 0.2}}
    loop = {"rollouts": 2, "lr": 5e-4, "adversary_pretrain_steps": 400}
    return {
        "pretrain": {"lr_decay": True, "dropout": 0.25},
        "adversarial": _LOOP | loop | {"monitor_every": 25, "monitor_samples": 500},
        "methods": dict.fromkeys(("ggan", "ggan_no_reg", "cal", "cal_cider"), joint),
        "encoder": joint | {"steps": 800},
        "report": {"pictures": True},
    }
