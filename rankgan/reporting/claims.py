"""The papers' empirical claims, and this project's own questions, as differences to test."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from rankgan.core.runs import baselines
from rankgan.reporting.evidence import Difference, exceeds, t_interval
from rankgan.reporting.papers import PUBLISHED, Paper
from rankgan.reporting.results import Results

Claim = tuple[str, list[Difference]]
CONTROLS = ("constant_reward", "shuffled_reward")


def claims(results: Results, paper: Paper) -> list[Claim]:
    if paper == "coco":
        return list(_caption_claims(results))
    return list(_oracle_claims(results) if paper == "oracle" else _text_claims(results, paper))


def _descending(results: Results, metric: str, *methods: str) -> list[Difference]:
    return [exceeds(results, metric, higher, lower) for higher, lower in pairwise(methods)]


def _per_seed(
    results: Results, label: str, methods: list[str], value: Callable[..., float]
) -> Difference:
    """`value` of the named methods' runs, at each seed."""
    if not set(methods) <= set(results.methods):
        return Difference(label)
    return t_interval(label, [value(*(results.runs[m, s] for m in methods)) for s in results.seeds])


def _rankgans(results: Results) -> list[str]:
    return ["rankgan", *(["rankgan_authors"] if "rankgan_authors" in results.methods else [])]


def _oracle_claims(results: Results) -> Iterator[Claim]:
    def lower(method: str, *others: str) -> list[Difference]:
        return [exceeds(results, "oracle_nll", other, method) for other in others]

    def late_gain(run: dict[str, Any]) -> float:
        curve = [point["oracle_nll"] for point in run["curve"]]
        return float(curve[(len(curve) - 1) // 2] - curve[-1])

    yield "PG-BLEU has a lower oracle NLL than MLE (Table 1)", lower("pg_bleu", "mle")
    yield (
        "SeqGAN has a lower oracle NLL than MLE and PG-BLEU (Table 1)",
        lower("seqgan", "mle", "pg_bleu"),
    )
    for method in _rankgans(results):
        yield f"{method} has a lower oracle NLL than MLE (Table 1)", lower(method, "mle")
        yield (
            f"{method} has a lower oracle NLL than PG-BLEU and SeqGAN (Table 1)",
            lower(method, "pg_bleu", "seqgan"),
        )
        gain = _per_seed(results, "validation oracle_nll, halfway less last", [method], late_gain)
        yield f"{method} keeps improving (Figure 2)", [gain]
        yield f"Our question: {method} beats both controls", lower(method, *CONTROLS)
    yield "The sizes of the reference and comparison sets do not matter (section 4.1)", []
    for method in results.methods:
        if method not in (*baselines(results.kind), *CONTROLS):
            label = "oracle_nll at equal held-out NLL, cooled MLE less this"
            gap = _per_seed(results, label, [method, "mle", "mle_best"], _gap_to_cooled_mle)
            yield f"Our question: {method} lies below MLE's temperature curves", [gap]


def _gap_to_cooled_mle(run: dict[str, Any], *mles: dict[str, Any]) -> float:
    """NaN where the sweep does not reach the run's held-out NLL and so cannot decide."""
    own, gaps = run["metrics"]["test"], []
    for mle in mles:
        sweep = pd.DataFrame(
            mle["sweep"], columns=["split", "temperature", "heldout_nll", "oracle_nll"]
        )
        sweep = sweep.query("split == 'test'").sort_values("temperature")
        cooled = sweep.iloc[: sweep.heldout_nll.argmin() + 1][::-1] if len(sweep) else sweep
        if len(cooled) and own["heldout_nll"] >= cooled.heldout_nll.min():
            gap = (
                np.interp(own["heldout_nll"], cooled.heldout_nll, cooled.oracle_nll)
                - own["oracle_nll"]
            )
            gaps.append((gap, own["heldout_nll"] <= cooled.heldout_nll.max()))
    least = min((gap for gap, _ in gaps), default=np.nan)
    return float(least if least < 0 or all(reached for _, reached in gaps) else np.nan)


def _text_claims(results: Results, paper: Paper) -> Iterator[Claim]:
    def higher(method: str, *others: str) -> list[Difference]:
        return [exceeds(results, m, method, other) for other in others for m in PUBLISHED[paper]]

    # In the paper's COCO table, SeqGAN is below MLE in BLEU-4.
    yield (
        "SeqGAN has a higher BLEU than MLE",
        higher("seqgan", "mle")[: 2 if paper == "coco_text" else 3],
    )
    for method in _rankgans(results):
        yield f"{method} has a higher BLEU than MLE", higher(method, "mle")
        yield f"{method} has a higher BLEU than SeqGAN", higher(method, "seqgan")
        yield f"Our question: {method} beats both controls", higher(method, *CONTROLS)
        variety = exceeds(results, "self_bleu_2", "mle", method)
        yield f"Our question: {method} is more varied than MLE", [variety]
    if paper == "coco_text":
        novel = _per_seed(
            results,
            "one half less copied",
            ["rankgan"],
            lambda run: 0.5 - run["metrics"]["test"]["copied"],
        )
        yield "Most of RankGAN's sentences are not in the training set (section 4.3)", [novel]
    if paper != "shakespeare":
        yield "People grade RankGAN above SeqGAN, and human text above both", []


def _caption_claims(results: Results) -> Iterator[Claim]:
    def rare_words(run: dict[str, Any]) -> float:
        return float(np.mean([row["share"] for row in run["word_use"] if not row["word"]]))

    def worst_cluster(higher: dict[str, Any], lower: dict[str, Any]) -> float:
        return float(
            np.nanmin(np.array(higher["clusters"], float) - np.array(lower["clusters"], float))
        )

    order = ("cal", "ggan", "mle")
    adversarial = [exceeds(results, "cider", "mle", method) for method in ("ggan", "cal")]
    yield "MLE is more accurate than both adversarial models (Table 1)", adversarial
    yield "MLE scores above humans (Table 1)", _descending(results, "cider", "mle", "human")
    yield "CAL is more accurate than G-GAN (Table 1)", _descending(results, "cider", "cal", "ggan")
    for suffix, protocol in (("_paper", "the paper's protocol"), ("", "the independent encoder")):
        diversity, recall = f"diversity{suffix}", f"recall_1{suffix}"
        yield (
            f"Diversity: CAL above G-GAN above MLE, by {protocol} (Table 2)",
            _descending(results, diversity, *order),
        )
        yield (
            f"Humans are more diverse than CAL, by {protocol} (Table 2)",
            _descending(results, diversity, "human", "cal"),
        )
        yield (
            f"Recall: CAL above G-GAN above MLE, by {protocol} (Table 4)",
            _descending(results, recall, *order),
        )
        yield (
            f"G-GAN needs its regulariser, by {protocol} (Table 4)",
            _descending(results, recall, "ggan", "ggan_no_reg"),
        )
    pairs = [(f"{a} less {b}", [a, b]) for a, b in pairwise(order)]
    yield (
        "The order of diversity is the same inside every cluster (Table 2)",
        [
            _per_seed(results, f"least over clusters, {name}", pair, worst_cluster)
            for name, pair in pairs
        ],
    )
    yield "Sampling, noise and comparison each add diversity (Table 3)", _ablation_steps(results)
    yield (
        "CAL uses more rare words than G-GAN, and G-GAN than MLE (Figure 7)",
        [
            _per_seed(results, f"rare share, {n}", p, lambda a, b: rare_words(a) - rare_words(b))
            for n, p in pairs
        ],
    )
    yield "People prefer CAL to G-GAN, and both to MLE (Figure 4)", []
    # Re-ranking raises recall by itself, so these decode every model alike.
    sampled, beamed = results.under("sample"), results.under("beam")
    for metric in ("diversity", "recall_1"):
        yield (
            f"Our question: CAL is above G-GAN above MLE in {metric} when all only sample",
            _descending(sampled, metric, *order),
        )
    yield (
        "Our question: CAL's recall beats both controls when all only sample",
        [exceeds(sampled, "recall_1", "cal", control) for control in CONTROLS],
    )
    yield (
        "Our question: cal_cider has MLE's CIDEr and CAL's recall when all use beam search",
        [
            exceeds(beamed, "cider", "cal_cider", "mle"),
            exceeds(beamed, "recall_1", "cal_cider", "cal"),
        ],
    )


def _ablation_steps(results: Results) -> list[Difference]:
    if results.ablation.empty:
        return []
    table = results.ablation.pivot(index="seed", columns="row", values="diversity").astype(float)
    return [
        t_interval(f"diversity, row {b + 1} less row {a + 1}", table[b] - table[a])
        for a, b in pairwise(range(table.shape[1]))
    ]
