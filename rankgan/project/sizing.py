"""Where a user's project departs from the defaults, so that her data trains on a laptop."""

from dataclasses import dataclass
from typing import Any

from rankgan.data.vocabulary import VocabularySettings
from rankgan.preparation.splitting import Prepared

_LONGEST = 40  # rollouts cost the square of the length
_MOST_HELD_OUT = 5000
_CNN = {"network": {"filters": [[1, 64], [2, 128], [3, 64]]}}
_LOOP = {"baseline": "mean", "adversary_steps": 1, "adversary_lr": 0.003}


@dataclass(frozen=True)
class Sizes:
    vocabulary: VocabularySettings
    held_out: float


def choose_sizes(survey: Prepared) -> Sizes:
    """From a first reading with no word dropped and no sentence cut."""
    lengths = sorted(len(words) for split in survey.splits for words in survey.sentences(split))
    max_length = min(_LONGEST, lengths[-1], max(20, lengths[int(0.98 * len(lengths))]))
    min_count = 1 if sum(lengths) < 10_000 else 2 if sum(lengths) < 200_000 else 5
    items = sum(map(len, survey.splits.values()))
    held_out = _MOST_HELD_OUT if items > 10 * _MOST_HELD_OUT else 0.1
    return Sizes(VocabularySettings(min_count=min_count, max_length=max_length), held_out)


def laptop_settings(prepared: Prepared, sizes: Sizes, captions: bool) -> dict[str, Any]:
    sentences = len(prepared.sentences("train"))
    width = 64 if sentences < 5000 else 256 if captions and sentences > 20_000 else 128
    pretrain = {
        "generator": {"embedding": width, "hidden": width},
        "epochs": min(40, max(3, 200_000 // sentences)),
        "lr": {64: 0.01, 128: 0.004, 256: 0.002}[width],
    }
    return {
        "data": {"validation": sizes.held_out, "test": sizes.held_out},
        "vocabulary": sizes.vocabulary.model_dump(exclude_unset=True),
        **(_for_captions(pretrain, width) if captions else _for_text(pretrain)),
    }


def _for_text(pretrain: dict[str, Any]) -> dict[str, Any]:
    loop = {"start": "mle_best", "batch_size": 32, "rollouts": 4, "lr": 0.001, "monitor_every": 20}
    return {
        "pretrain": pretrain | {"dropout": 0.2},
        "adversarial": _LOOP | loop,
        "methods": {
            "seqgan": _CNN,
            "rankgan": _CNN | {"references": 8, "comparisons": 8},
            "rankgan_authors": _CNN,
        },
        "evaluate": {"text": {"samples": 2000, "sweep_samples": 1000}},
    }


def _for_captions(pretrain: dict[str, Any], width: int) -> dict[str, Any]:
    joint = {"network": {"embedding": width // 2, "hidden": width, "dropout": 0.2}}
    loop = {"rollouts": 2, "lr": 5e-4, "adversary_pretrain_steps": 400}
    return {
        "pretrain": pretrain | {"lr_decay": True, "dropout": 0.25},
        "adversarial": _LOOP | loop | {"monitor_every": 25, "monitor_samples": 500},
        "methods": dict.fromkeys(("ggan", "ggan_no_reg", "cal", "cal_cider"), joint),
        "encoder": joint | {"steps": 800},
        "report": {"pictures": True},
    }
