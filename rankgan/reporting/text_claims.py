"""The RankGAN paper's empirical claims, and our own questions, as differences to test."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rankgan.core.runs import baselines
from rankgan.reporting.evidence import Claim, Difference, exceeds, per_seed, t_interval
from rankgan.reporting.papers import PUBLISHED, Paper
from rankgan.reporting.results import CONTROLS, Results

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
            yield f"{method} has a lower oracle NLL than {other} (Table 1)", lower(method, other)
    for method in _rankgans(results):
        gain = per_seed(results, "validation oracle_nll, halfway less last", [method], late_gain)
        yield f"{method} keeps improving (Figure 2)", [gain]
        yield f"Our question: {method} beats both controls", lower(method, *CONTROLS)
    yield (
        f"Set sizes do not matter (section 4.1): others move oracle NLL by under {_NEGLIGIBLE}",
        _set_size_margins(results),
    )
    # Held-out NLL hardly notices a model that repeats a few likely phrases. Self-BLEU does.
    for axis in ("heldout_nll", "self_bleu_2"):
        for method in results.methods:
            if method not in (*baselines(results.kind), *CONTROLS, *_resized(results)):
                label, runs = "oracle_nll, cooled MLE less this", [method, "mle", "mle_best"]
                yield (
                    f"Our question: {method} lies below MLE's temperature curves, at equal {axis}",
                    [per_seed(results, label, runs, partial(_gap_to_cooled_mle, axis))],
                )


def _resized(results: Results) -> list[str]:
    """The variants that differ from `rankgan` in nothing but their set sizes."""

    def flat(method: str) -> dict[str, Any]:
        settings = dict(results.runs[method, results.seeds[0]].get("settings", {}))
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
        for word, sign in (("plus", 1), ("less", -1)):
            label = f"{_NEGLIGIBLE} {word} ({method} less rankgan)"
            margins.append(t_interval(label, _NEGLIGIBLE + sign * change))
    return margins


def _gap_to_cooled_mle(axis: str, run: dict[str, Any], *mles: dict[str, Any]) -> float:
    """The lower MLE curve's oracle NLL, at the run's value of `axis`, less the run's.

    NaN where a sweep does not reach that value, and so cannot decide.
    """
    own, gaps = run["metrics"]["test"], []
    for mle in mles:
        sweep = pd.DataFrame(mle["sweep"], columns=["split", "temperature", axis, "oracle_nll"])
        sweep = sweep.query("split == 'test'").sort_values("temperature")
        cooled = sweep.iloc[: sweep[axis].argmin() + 1][::-1] if len(sweep) else sweep
        if len(cooled) and own[axis] >= cooled[axis].min():
            gap = np.interp(own[axis], cooled[axis], cooled.oracle_nll) - own["oracle_nll"]
            gaps.append((gap, own[axis] <= cooled[axis].max()))
        elif axis != "heldout_nll":  # heating lowers Self-BLEU without end, but not that
            gaps.append((np.inf, False))
    least = min((gap for gap, _ in gaps), default=np.nan)
    return float(least if least < 0 or all(reached for _, reached in gaps) else np.nan)


def text_claims(results: Results, paper: Paper) -> Iterator[Claim]:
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
    for method in _rankgans(results, "rankgan_ngrams"):
        yield f"Our question: {method} beats both controls", higher(method, *CONTROLS)
        variety = exceeds(results, "self_bleu_2", "mle", method)
        yield f"Our question: {method} is more varied than MLE", [variety]
    if paper == "coco_text":
        novel = per_seed(
            results,
            "one half less copied",
            ["rankgan"],
            lambda run: 0.5 - run["metrics"]["test"]["copied"],
        )
        yield "Most of RankGAN's sentences are not in the training set (section 4.3)", [novel]
    if paper != "shakespeare":
        yield "People grade RankGAN above SeqGAN, and human text above both", []
