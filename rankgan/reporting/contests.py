"""Each trained method against MLE and against the controls, like against like."""

from typing import NamedTuple

from rankgan.reporting import cooling, names
from rankgan.reporting.evidence import Difference, Judged, exceeds, judge
from rankgan.reporting.results import Results


class Contest(NamedTuple):
    measure: str  # as it begins a sentence
    rival: str
    against_mle: dict[str, Judged]
    against_controls: dict[str, Judged]  # empty if none was run


def contests(results: Results) -> list[Contest]:
    """On the test split."""
    if results.kind == "captions":
        recall = results.key_scores[1]
        apart = f"In telling pictures apart ({names.metric(recall).name.lower()})"
        return [
            _captions(results.alike, "cider", "In accuracy (CIDEr)"),
            _captions(results.alike, recall, apart),
        ]
    axes = cooling.axes_of(results)
    controls = {
        method: [
            cooling.lead(results, method, each, over=control)
            for control in results.controls
            for each in cooling.axes_of(results, method)
        ]
        for method in results.contenders
    }
    measure = "At equal variety" + " and length" * any(each.matched for each in axes)
    return [Contest(measure, "cooled MLE", against_cooled_mle(results, "test"), _judged(controls))]


def against_cooled_mle(results: Results, split: str) -> dict[str, Judged]:
    def leads(method: str) -> list[Difference]:
        return [cooling.lead(results, method, a, split) for a in cooling.axes_of(results, method)]

    return _judged({method: leads(method) for method in results.contenders})


def _captions(alike: Results, metric: str, measure: str) -> Contest:
    def against(*rivals: str) -> dict[str, Judged]:
        return _judged(
            {m: [exceeds(alike, metric, m, r) for r in rivals] for m in alike.contenders}
        )

    return Contest(measure, "MLE", against("mle"), against(*alike.controls))


def _judged(claims: dict[str, list[Difference]]) -> dict[str, Judged]:
    claims = {method: differences for method, differences in claims.items() if differences}
    return dict(zip(claims, judge(list(claims.values())), strict=True))
