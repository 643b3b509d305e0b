"""Each trained method against MLE and against the controls, like against like."""

from collections.abc import Callable
from math import nan
from typing import NamedTuple

from rankgan.metrics.registry import LOWER
from rankgan.report.statistics import temperature_curves
from rankgan.report.statistics.evidence import Decided, Difference, decide, exceeds
from rankgan.report.statistics.results import Results
from rankgan.report.verdicts.failures import broken, overlap

PLAIN = "the same training with no adversary"
Leads = Callable[[str, str | None], list[Difference]]  # of a method, over another or over MLE


class Contest(NamedTuple):
    measure: str  # as it begins a sentence
    rival: str
    against_mle: dict[str, Decided]
    against_controls: dict[str, Decided]  # empty if none was run
    against_plain: dict[str, Decided]  # of the methods that also learn from something else


def contests(results: Results) -> list[Contest]:
    """On the test split. The separate encoder shares CAL's loss, so it judges no recall here."""
    alike = results.alike
    if results.kind == "captions":
        measures = {"cider": "In accuracy (CIDEr)"}
        if results.measured("judge_recall_1"):
            measures["judge_recall_1"] = "In telling pictures apart (judge's recall at 1)"
        found = [_contest(alike, measures[key], "MLE", _by_score(alike, key)) for key in measures]
    else:
        lengths = " and length" * any(axes.matched for axes in temperature_curves.axes_of(results))
        found = [
            _contest(alike, f"At equal variety{lengths}", "cooled MLE", _cooled(alike, "test"))
        ]
    for method, decided in found[0].against_mle.items():
        if broken(results, method) and decided.verdict != "does not hold":
            gap = exceeds(alike, overlap(alike), method, "mle")
            found[0].against_mle[method] = Decided("does not hold", nan, [gap])
    return found


def own_contests(results: Results) -> dict[str, Contest]:
    """By each of the project's own metrics. They take no part in the verdict."""
    return {
        key: _contest(results.alike, f"In {key}", "MLE", _by_score(results.alike, key))
        for key in results.own
    }


def against_cooled_mle(results: Results, split: str) -> dict[str, Decided]:
    return _decided({m: _cooled(results, split)(m, None) for m in results.contenders})


def _by_score(alike: Results, metric: str) -> Leads:
    if alike.metric(metric).direction == LOWER:
        return lambda method, rival: [exceeds(alike, metric, rival or "mle", method)]
    return lambda method, rival: [exceeds(alike, metric, method, rival or "mle")]


def _cooled(results: Results, split: str) -> Leads:
    return lambda method, rival: [
        temperature_curves.lead(results, method, axes, split, rival)
        for axes in temperature_curves.axes_of(results, method)
    ]


def _contest(results: Results, measure: str, rival: str, leads: Leads) -> Contest:
    def over(method: str, rivals: list[str]) -> list[Difference]:
        return [difference for other in rivals for difference in leads(method, other)]

    plain = {
        method: over(method, parts) or [Difference(f"Lead over {PLAIN}")]
        for method in results.contenders
        if (parts := results.plain_parts(method)) is not None
    }
    against_mle = {method: leads(method, None) for method in results.contenders}
    controls = {method: over(method, results.controls) for method in results.contenders}
    return Contest(measure, rival, _decided(against_mle), _decided(controls), _decided(plain))


def _decided(claims: dict[str, list[Difference]]) -> dict[str, Decided]:
    claims = {method: differences for method, differences in claims.items() if differences}
    return dict(zip(claims, decide(list(claims.values())), strict=True))
