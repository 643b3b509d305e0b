"""The statistical test behind every verdict: whether differences are clearly above zero."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from rankgan.report.statistics.differences import LEVEL, Difference
from rankgan.report.statistics.results import Results

Verdict = Literal["holds", "does not hold", "inconclusive", "not run"]
RULE = (
    "A claim is one or more differences that should be positive. It holds if all are clearly above "
    "zero, does not hold if any is clearly below, and is inconclusive otherwise. Clearly means "
    "that p is under 0.05 after Holm's correction for the number of claims in its table; the "
    "intervals are 95% and uncorrected. It is not run if a method, a judge or a human study that "
    "it needs is missing, or if it needs a temperature or lengths beyond those sampled."
)


class Statement(NamedTuple):
    """As a report says it."""

    answer: str
    detail: str


class Decided(NamedTuple):
    verdict: Verdict
    p: float  # corrected; NaN where there was nothing to test
    differences: list[Difference]


def decide(claims: Sequence[list[Difference]]) -> list[Decided]:
    """Verdicts on a family of claims, with at most a 5% chance that any is wrong."""
    leanings = [_leaning(differences) for differences in claims]
    tested = sorted((p, n) for n, (_, p) in enumerate(leanings) if not np.isnan(p))
    decided = [Decided("not run", np.nan, differences) for differences in claims]
    corrected = 0.0
    for place, (p, n) in enumerate(tested):  # Holm
        corrected = min(1.0, max(corrected, p * (len(tested) - place)))
        verdict = leanings[n][0] if corrected < LEVEL else "inconclusive"
        decided[n] = Decided(verdict, corrected, claims[n])
    return decided


def _leaning(differences: list[Difference]) -> tuple[Verdict, float]:
    """Every difference must hold, so the weakest decides; any may fail, so each try is charged."""
    known = [difference for difference in differences if not np.isnan(difference.mean)]
    against = [difference.p * len(known) for difference in known if difference.mean <= 0]
    if against and (len(known) == len(differences) or min(against) < LEVEL):
        return "does not hold", min(1.0, *against)
    if not known or len(known) < len(differences):
        return "not run", np.nan
    return "holds", max(difference.p for difference in known)


def basis(results: Results) -> str:
    """What the intervals rest on, and what they leave out."""
    if len(results.seeds) > 1:
        unmatched = results.kind.is_free_text and not results.first("mle").items
        return f"Comparisons rest on {len(results.seeds)} seeds, by paired t tests." + (
            " Lengths were not stored, so a lead may come from length alone." if unmatched else ""
        )
    if not results.first("mle").items:
        return "With one seed, and no scores stored for a bootstrap, no comparison can be decided."
    items = results.items_name if results.kind.has_references else "sentences and samples"
    return (
        f"With one seed, comparisons rest on a paired bootstrap over the test {items}. "
        "It ignores the spread of seeds, so another seed may disagree."
    )
