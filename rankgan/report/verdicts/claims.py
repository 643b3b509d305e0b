"""The two papers' empirical claims, and our own questions, as differences to test."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from rankgan.metrics import registry
from rankgan.report.papers import PUBLISHED, Paper
from rankgan.report.statistics import temperature_curves
from rankgan.report.statistics.differences import Difference, estimate, exceeds, t_interval
from rankgan.report.statistics.results import CONTROLS, Results
from rankgan.report.statistics.scores import Scores
from rankgan.report.verdicts.rule import Decided, decide

Claim = tuple[str, list[Difference]]
OURS = "Our question: "  # begins a claim that is not the paper's
_SET_SIZES = {"references", "comparisons"}
_NEGLIGIBLE = 0.1  # nats: a fifth of RankGAN's published lead over SeqGAN
_MEASURES = {
    **dict.fromkeys(("diversity_paper", "recall_1_paper"), "the paper's protocol"),
    "diversity": "the separate encoder",
    "vendi": "the Vendi score",
    "judge_recall_1": "the pretrained judge",
}


def decide_claims(results: Results, paper: Paper) -> list[dict[str, Decided]]:
    """The paper's, and our own questions. Each is a family of its own."""
    own = {"coco": caption_claims, "oracle": oracle_claims}.get(paper)
    found = dict(own(results) if own else text_claims(results, paper))

    def family(ours: bool) -> dict[str, Decided]:
        claims = {t.removeprefix(OURS): d for t, d in found.items() if t.startswith(OURS) == ours}
        return dict(zip(claims, decide(list(claims.values())), strict=True))

    return [family(ours=False), family(ours=True)]


def _rankgans(results: Results, *more: str) -> list[str]:
    return ["rankgan", *(name for name in ("rankgan_authors", *more) if name in results.methods)]


def oracle_claims(results: Results) -> Iterator[Claim]:
    def lower(method: str, *others: str) -> list[Difference]:
        return [exceeds(results, "oracle_nll", other, method) for other in others]

    def late_gain(run: Scores) -> float:
        steps, nll = ([point[key] for point in run.curve] for key in ("step", "oracle_nll"))
        return float(np.interp(steps[-1] / 2, steps, nll) - nll[-1])

    table = ["mle", "pg_bleu", "seqgan"]  # from the highest published NLL down
    for place, method in (*enumerate(table), *((len(table), m) for m in _rankgans(results))):
        for other in table[:place]:
            text = f"{results.name(method)} has a lower oracle NLL than {results.name(other)}"
            yield f"{text} (Table 1)", lower(method, other)
    for method in _rankgans(results):
        gain = per_seed(results, "Validation oracle NLL, halfway less last", [method], late_gain)
        yield f"{results.name(method)} keeps improving (Figure 2)", [gain]
        yield f"{OURS}{results.name(method)} beats both controls", lower(method, *CONTROLS)
    yield (
        f"Set sizes do not matter (section 4.1): others move oracle NLL by under {_NEGLIGIBLE}",
        _set_size_margins(results),
    )
    for axes in temperature_curves.axes_of(results):
        for method in (m for m in results.contenders if m not in _resized(results)):
            yield (
                f"{OURS}{results.name(method)} lies below MLE's temperature curves, at equal "
                + registry.metric(axes.sameness).label,
                [temperature_curves.lead(results, method, axes)],
            )


def _resized(results: Results) -> list[str]:
    """The variants that differ from `rankgan` in nothing but their set sizes."""

    def flat(method: str) -> dict[str, Any]:
        settings = dict(results.first(method).settings)
        return {**settings.pop("methods.rankgan", {}), **settings}

    def changed(ours: dict[str, Any], theirs: dict[str, Any]) -> set[str]:
        return {key for key in ours | theirs if ours.get(key) != theirs.get(key)}

    if "rankgan" not in results.methods:
        return []
    return [m for m in results.methods if set() < changed(flat(m), flat("rankgan")) <= _SET_SIZES]


def _set_size_margins(results: Results) -> list[Difference]:
    """Two one-sided tests for each size: a wide interval must not pass for no effect."""
    margins = []
    for method in _resized(results):
        change = results.test["oracle_nll"][method] - results.test["oracle_nll"]["rankgan"]
        by_item = np.subtract(*(results.items(m, "oracle_nll") for m in (method, "rankgan")))
        for word, sign in (("plus", 1), ("less", -1)):
            label = f"{_NEGLIGIBLE} {word} ({results.name(method)} less RankGAN)"
            margins.append(estimate(label, *(_NEGLIGIBLE + sign * d for d in (change, by_item))))
    return margins


def text_claims(results: Results, paper: Paper) -> Iterator[Claim]:
    def higher(method: str, *others: str) -> list[Difference]:
        return [exceeds(results, m, method, other) for other in others for m in PUBLISHED[paper]]

    # In the paper's COCO table, SeqGAN is below MLE in BLEU-4.
    orders = 2 if paper == "coco_text" else 3
    yield "SeqGAN has a higher BLEU than MLE", higher("seqgan", "mle")[:orders]
    for method in _rankgans(results):
        yield f"{results.name(method)} has a higher BLEU than MLE", higher(method, "mle")
        yield f"{results.name(method)} has a higher BLEU than SeqGAN", higher(method, "seqgan")
    for method in _rankgans(results, "rankgan_ngrams"):
        yield f"{OURS}{results.name(method)} beats both controls", higher(method, *CONTROLS)
        variety = exceeds(results, "self_bleu_2", "mle", method)
        yield f"{OURS}{results.name(method)} is more varied than MLE", [variety]
    if paper == "coco_text":
        novel = Difference("One half less the share copied")
        if "rankgan" in results.methods:
            copied = results.test["copied"]["rankgan"], results.items("rankgan", "copied")
            novel = estimate(novel.label, *(0.5 - share for share in copied))
        yield "Most of RankGAN's sentences are not in the training set (section 4.3)", [novel]
    if paper != "shakespeare":
        yield "People grade RankGAN above SeqGAN, and human text above both", []


def caption_claims(results: Results) -> Iterator[Claim]:
    def more_rare_words(*runs: Scores) -> float:
        a, b = (np.mean([row["share"] for row in run.word_use if not row["word"]]) for run in runs)
        return float(a - b)

    def worst_cluster(higher: Scores, lower: Scores) -> float:
        return float(np.nanmin(np.array(higher.clusters, float) - np.array(lower.clusters, float)))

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
        yield f"G-GAN needs its regulariser, {by}", [exceeds(results, score, "ggan", "ggan_no_reg")]
    pairs = [(f"{results.name(a)} less {results.name(b)}", [a, b]) for a, b in pairwise(order)]
    yield (
        "That order of diversity is in every cluster, by the separate encoder (Table 2)",
        [per_seed(results, f"Least over clusters, {n}", pair, worst_cluster) for n, pair in pairs],
    )
    yield (
        "CAL uses more rare words than G-GAN, and G-GAN than MLE (Figure 7)",
        [per_seed(results, f"Share of rare words, {n}", p, more_rare_words) for n, p in pairs],
    )
    yield "People prefer CAL to G-GAN, and both to MLE (Figure 4)", []
    # Re-ranking raises recall by itself, so these decode every model alike.
    sampled, beamed = results.under("sample"), results.under("beam")
    for metric in (variety, recall):
        label = registry.metric(metric).label
        yield (
            f"{OURS}{label}: CAL above G-GAN above MLE, when all only sample",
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


def descending(results: Results, metric: str, *methods: str) -> list[Difference]:
    return [exceeds(results, metric, higher, lower) for higher, lower in pairwise(methods)]


def per_seed(
    results: Results, label: str, methods: list[str], value: Callable[..., float]
) -> Difference:
    """`value` of the named methods' runs, at each seed."""
    if not set(methods) <= set(results.methods):
        return Difference(label)
    return t_interval(label, [value(*(results.runs[m, s] for m in methods)) for s in results.seeds])
