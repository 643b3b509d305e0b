"""The CAL paper's empirical claims, and our own questions, as differences to test."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from rankgan.metrics import registry
from rankgan.report.evidence import (
    OURS,
    Claim,
    Difference,
    descending,
    estimate,
    exceeds,
    per_seed,
)
from rankgan.report.results import CONTROLS, Results

_MEASURES = {
    **dict.fromkeys(("diversity_paper", "recall_1_paper"), "the paper's protocol"),
    "diversity": "the separate encoder",
    "vendi": "the Vendi score",
    "judge_recall_1": "the pretrained judge",
}


def caption_claims(results: Results) -> Iterator[Claim]:
    def rare_words(run: dict[str, Any]) -> float:
        return float(np.mean([row["share"] for row in run["word_use"] if not row["word"]]))

    def worst_cluster(higher: dict[str, Any], lower: dict[str, Any]) -> float:
        return float(
            np.nanmin(np.array(higher["clusters"], float) - np.array(lower["clusters"], float))
        )

    order = ("cal", "ggan", "mle")
    adversarial = [exceeds(results, "cider", "mle", method) for method in ("ggan", "cal")]
    yield "MLE is more accurate than both adversarial models (Table 1)", adversarial
    yield "MLE scores above humans (Table 1)", descending(results, "cider", "mle", "human")
    yield "CAL is more accurate than G-GAN (Table 1)", descending(results, "cider", "cal", "ggan")
    # Covariance under a normalised encoder sits at its ceiling. Vendi has no part for each image.
    variety = "vendi" if results.measured("vendi") and len(results.seeds) > 1 else "diversity"
    recall = "judge_recall_1"  # the separate encoder favours CAL
    for score in ("diversity_paper", variety):
        by = f"by {_MEASURES[score]} (Table 2)"
        yield f"Diversity: CAL above G-GAN above MLE, {by}", descending(results, score, *order)
        yield f"Humans are more diverse than CAL, {by}", descending(results, score, "human", "cal")
    for score in ("diversity_paper", "diversity"):
        yield (
            f"Sampling, noise and comparison each add diversity, by {_MEASURES[score]} (Table 3)",
            _ablation_steps(results, score),
        )
    for score in ("recall_1_paper", recall):
        by = f"by {_MEASURES[score]} (Table 4)"
        yield f"Recall: CAL above G-GAN above MLE, {by}", descending(results, score, *order)
        yield (
            f"G-GAN needs its regulariser, {by}",
            descending(results, score, "ggan", "ggan_no_reg"),
        )
    pairs = [(f"{results.name(a)} less {results.name(b)}", [a, b]) for a, b in pairwise(order)]
    yield (
        "That order of diversity is in every cluster, by the separate encoder (Table 2)",
        [
            per_seed(results, f"Least over clusters, {name}", pair, worst_cluster)
            for name, pair in pairs
        ],
    )
    yield (
        "CAL uses more rare words than G-GAN, and G-GAN than MLE (Figure 7)",
        [
            per_seed(
                results, f"Share of rare words, {n}", p, lambda a, b: rare_words(a) - rare_words(b)
            )
            for n, p in pairs
        ],
    )
    yield "People prefer CAL to G-GAN, and both to MLE (Figure 4)", []
    # Re-ranking raises recall by itself, so these decode every model alike.
    sampled, beamed = results.under("sample"), results.under("beam")
    for metric in (variety, recall):
        yield (
            f"{OURS}{registry.metric(metric).label}: CAL above G-GAN above MLE, when all only sample",
            descending(sampled, metric, *order),
        )
    yield (
        f"{OURS}CAL's recall beats both controls when all only sample",
        [exceeds(sampled, recall, "cal", control) for control in CONTROLS],
    )
    for how, decoded in (("each in its own decoding", results), ("all by beam search", beamed)):
        yield (
            f"{OURS}CAL + CIDEr is above MLE in CIDEr and above CAL in recall, {how}",
            [
                exceeds(decoded, "cider", "cal_cider", "mle"),
                exceeds(decoded, recall, "cal_cider", "cal"),
            ],
        )


def _ablation_steps(results: Results, metric: str) -> list[Difference]:
    if results.ablation.empty:
        return []
    table = results.ablation.pivot(index="seed", columns="row", values=metric).astype(float)
    rows = results.ablation.to_dict("records")  # the first seed's come first
    items = [np.array(row.get("items", {}).get(metric, ()), float) for row in rows]
    return [
        estimate(
            f"{registry.metric(metric).label}, row {b + 1} less row {a + 1}",
            table[b] - table[a],
            items[b] - items[a] if len(items[a]) == len(items[b]) else (),
        )
        for a, b in pairwise(range(table.shape[1]))
    ]
