"""Reading the runs' scores, whichever release stored them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

from rankgan.core.config.runs import is_compared
from rankgan.core.files import check_format, read_json
from rankgan.core.kinds import Kind
from rankgan.core.layout import SCORES_FILE, SCORES_VERSION, Layout

Row = dict[str, Any]
Stored = dict[str, dict[str, Any]]  # each scores.json as it is, by method and then by seed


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
    stored_decoding: Row = field(default_factory=dict)  # if it was matched to people's fluency
    yardstick: Row = field(default_factory=dict)
    self_bleu_samples: int = 0
    distinct_samples: int = 0
    candidates: int = 0  # among how many its adversary chose each sentence; 0 for plain samples

    # Captions and responses
    decoding: str = ""  # its own, which `metrics` are under
    decodings: list[Row] = field(default_factory=list)
    decoded_by: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Row] = field(default_factory=dict)  # that give each one from its model file
    items_by_decoding: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    labels: int = 0  # how many, if the prompts are labels
    clusters: list[float] = field(default_factory=list)
    clusters_paper: list[float] = field(default_factory=list)
    word_use: list[Row] = field(default_factory=list)
    draws: list[list[str]] = field(default_factory=list)

    def under(self, decoding: str, split: str) -> Row:
        """Its scores under that decoding, or with no name under its own. Empty if it lacks it."""
        own = self.metrics.get(split, {})
        rows = (
            row for row in self.decodings if (row["decoding"], row["split"]) == (decoding, split)
        )
        return next((own | row for row in rows), {}) if decoding else own

    @property
    def last_round(self) -> int:
        return max((p["step"] for p in self.curve if p.get("phase") == "adversarial"), default=0)

    @property
    def kept_round(self) -> int:
        """The one that its model is from."""
        return next((int(p["step"]) for p in self.curve if p.get("kept")), self.last_round)


def read_runs(paths: Layout, methods: Iterable[str], seeds: Iterable[int]) -> Stored:
    def read(method: str, seed: int) -> Any:
        path = paths.scores(method, seed) / SCORES_FILE
        check_format(path, stored := read_json(path), "scores", SCORES_VERSION)
        return stored

    return {method: {str(seed): read(method, seed) for seed in seeds} for method in methods}


def read_comparison(paths: Layout, kind: Kind, methods: Iterable[str]) -> dict[str, Any]:
    """What the discriminators made of each other's captions."""
    if not is_compared(kind, methods):
        return {"seeds": {}}
    comparison: dict[str, Any] = read_json(paths.comparison)
    check_format(paths.comparison, comparison, "comparison", 1)
    return comparison


def upgrade(stored: Row, pretraining: list[Row]) -> Scores:
    """From a scores file of any version, and the curve of its seed's MLE run."""
    if "test_items" not in stored:
        stored = stored | _from_signatures(stored.get("signatures", {}))
    if stored.get("start_epoch") is None:  # null if its model is from an earlier release
        stored = stored | {"start_epoch": _nearest_epoch(stored.get("curve", []), pretraining)}
    scores = Scores(**{f.name: stored[f.name] for f in fields(Scores) if f.name in stored})
    scores.items = scores.items_by_decoding.get(scores.decoding) or scores.parts.get("test", {})
    return scores


def _from_signatures(signatures: dict[str, str]) -> Row:
    """Earlier releases stored these only as text, each count at the end of a signature."""

    def count(name: str) -> int:
        found = re.search(r":(\d+)$", signatures.get(name, ""))
        return int(found[1]) if found else 0

    return {
        "decoding": signatures.get("decoding", ""),
        "test_items": count("recall_K" if "decoding" in signatures else "heldout_nll"),
        "self_bleu_samples": count("self_bleu_N"),
        "distinct_samples": count("distinct_N"),
        "candidates": count("candidates"),
    }


def _nearest_epoch(curve: list[Row], pretraining: list[Row]) -> int:
    """Before its first round a model has the validation NLL of the epoch that it came from."""
    if not (curve and pretraining):
        return 0
    nll = curve[0]["heldout_nll"]
    return int(min(reversed(pretraining), key=lambda p: abs(p["heldout_nll"] - nll))["step"])
