"""The RankGAN paper's empirical claims, and our own questions, as differences to test."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rankgan.metrics import registry
from rankgan.report import temperature_curves
from rankgan.report.evidence import OURS, Claim, Difference, Floats, estimate, exceeds, per_seed
from rankgan.report.papers import PUBLISHED, Paper
from rankgan.report.results import CONTROLS, Results

_SET_SIZES = {"references", "comparisons"}
_NEGLIGIBLE = 0.1  # nats: a fifth of RankGAN's published lead over SeqGAN


def _rankgans(results: Results, *more: str) -> list[str]:
    return ["rankgan", *(name for name in ("rankgan_authors", *more) if name in results.methods)]


def oracle_claims(results: Results) -> Iterator[Claim]:
    def lower(method: str, *others: str) -> list[Difference]:
        return [exceeds(results, "oracle_nll", other, method) for other in others]

    def late_gain(run: dict[str, Any]) -> float:
        steps, nll = ([point[key] for point in run["curve"]] for key in ("step", "oracle_nll"))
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
        settings = dict(results.first(method).get("settings", {}))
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
        by_item = np.subtract(*(_items(results, m, "oracle_nll") for m in (method, "rankgan")))
        for word, sign in (("plus", 1), ("less", -1)):
            label = f"{_NEGLIGIBLE} {word} ({results.name(method)} less RankGAN)"
            margins.append(estimate(label, *(_NEGLIGIBLE + sign * d for d in (change, by_item))))
    return margins


def _items(results: Results, method: str, metric: str) -> Floats:
    return np.array(results.first(method)["items"].get(metric, ()), float)


def text_claims(results: Results, paper: Paper) -> Iterator[Claim]:
    def higher(method: str, *others: str) -> list[Difference]:
        return [exceeds(results, m, method, other) for other in others for m in PUBLISHED[paper]]

    # In the paper's COCO table, SeqGAN is below MLE in BLEU-4.
    yield (
        "SeqGAN has a higher BLEU than MLE",
        higher("seqgan", "mle")[: 2 if paper == "coco_text" else 3],
    )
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
            copied = results.test["copied"]["rankgan"], _items(results, "rankgan", "copied")
            novel = estimate(novel.label, *(0.5 - share for share in copied))
        yield "Most of RankGAN's sentences are not in the training set (section 4.3)", [novel]
    if paper != "shakespeare":
        yield "People grade RankGAN above SeqGAN, and human text above both", []
