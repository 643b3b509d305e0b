"""One run's scores as the report reads them, whichever release stored them."""

import re
from dataclasses import dataclass, field, fields
from typing import Any

from rankgan.core.layout import SCORES_VERSION

Row = dict[str, Any]


@dataclass
class Scores:
    """docs/formats.md describes the stored fields. Those that a run lacks are empty."""

    version: int = SCORES_VERSION
    metrics: dict[str, Row] = field(default_factory=dict)  # by split
    undefined: dict[str, dict[str, str]] = field(default_factory=dict)
    signatures: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Row] = field(default_factory=dict)
    curve: list[Row] = field(default_factory=list)
    items: dict[str, list[float]] = field(default_factory=dict)  # the test scores' parts
    test_items: int = 0  # sentences or images
    start_epoch: int = 0  # of pretraining, for a model that was trained on from there
    adversary: Row = field(default_factory=dict)  # the held-out AUC that its model file has
    training_text: Row = field(default_factory=dict)  # its size, in the human row

    # Text and the oracle
    sweep: list[Row] = field(default_factory=list)
    parts: dict[str, Any] = field(default_factory=dict)
    yardstick: Row = field(default_factory=dict)
    self_bleu_samples: int = 0
    distinct_samples: int = 0
    candidates: int = 0  # among how many its adversary chose each sentence; 0 for plain samples

    # Captions
    decoding: str = ""  # its own, which `metrics` are under
    decodings: list[Row] = field(default_factory=list)
    decoded_by: dict[str, Any] = field(default_factory=dict)
    items_by_decoding: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    clusters: list[float] = field(default_factory=list)
    clusters_paper: list[float] = field(default_factory=list)
    word_use: list[Row] = field(default_factory=list)
    draws: list[list[str]] = field(default_factory=list)


def upgrade(stored: Row, pretraining: list[Row]) -> Scores:
    """From a scores file of version 1 or 2, and the curve of its seed's MLE run.

    Neither version has the counts or the start epoch as keys, so only this works them out.
    """

    def count(signature: str) -> int:
        found = re.search(r":(\d+)$", scores.signatures.get(signature, ""))
        return int(found[1]) if found else 0

    scores = Scores(**{f.name: stored[f.name] for f in fields(Scores) if f.name in stored})
    scores.decoding = scores.signatures.get("decoding", "")
    scores.items = scores.items_by_decoding.get(scores.decoding) or scores.parts.get("test", {})
    scores.test_items = count("recall_K" if scores.decoding else "heldout_nll")
    scores.self_bleu_samples, scores.distinct_samples = count("self_bleu_N"), count("distinct_N")
    scores.candidates = count("candidates")
    if scores.curve and pretraining:
        # Before its first round a model has the validation NLL of the epoch that it came from.
        nll = scores.curve[0]["heldout_nll"]
        start = min(reversed(pretraining), key=lambda point: abs(point["heldout_nll"] - nll))
        scores.start_epoch = start["step"]
    return scores
