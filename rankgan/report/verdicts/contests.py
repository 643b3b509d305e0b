"""Each trained method against MLE and against the controls, like against like."""

from collections.abc import Callable
from math import nan
from typing import Any, NamedTuple

from rankgan.metrics.registry import LOWER
from rankgan.report.statistics import temperature_curves
from rankgan.report.statistics.differences import Difference, exceeds
from rankgan.report.statistics.results import Results
from rankgan.report.verdicts.flaws import broken, overlap
from rankgan.report.verdicts.rule import Decided, decide

PLAIN = "the same training with no adversary"
Leads = Callable[[str, str | None], list[Difference]]  # of a method, over another or over MLE


class Contest(NamedTuple):
    measure: str  # as it begins a sentence
    rival: str
    against_mle: dict[str, Decided]
    against_controls: dict[str, Decided]  # empty if none was run
    against_plain: dict[str, Decided]  # of the methods that also learn from something else


def contests(results: Results) -> list[Contest]:
    """On the test split. The separate encoder shares CAL's loss, so its recall is left out."""
    alike = results.alike
    if results.kind.has_prompts:  # `gains` compares those
        return []
    if results.kind.has_references:
        measures = {results.objective: f"In {results.metric(results.objective).label}"}
        measures["cider"] = "In accuracy (CIDEr)"
        if results.measured("judge_recall_1"):
            measures["judge_recall_1"] = "In telling pictures apart (judge's recall at 1)"
        found = [_contest(alike, measures[key], "MLE", _by_score(alike, key)) for key in measures]
    else:
        matched = any(axes.matched for axes in temperature_curves.axes_of(results))
        measure = "At equal variety and length" if matched else "At equal variety"
        found = [_contest(alike, measure, "cooled MLE", _cooled(alike, "test"))]
    for method, decided in found[0].against_mle.items():
        if broken(results, method) and decided.verdict != "does not hold":
            gap = exceeds(alike, overlap(alike), method, "mle")
            found[0].against_mle[method] = Decided("does not hold", nan, [gap])
    return found


def own_contests(results: Results) -> dict[str, Contest]:
    """By each of the project's own metrics that the verdict does not rest on."""
    return {
        key: _contest(results.alike, f"In {key}", "MLE", _by_score(results.alike, key))
        for key in results.own
        if not (key == results.objective and results.kind.has_references)
    }


def against_cooled_mle(results: Results, split: str, quality: str = "") -> dict[str, Decided]:
    """By every measure of `quality`, or by that one alone."""
    return _decided({m: _cooled(results, split, quality)(m, None) for m in results.contenders})


def plain_parts(results: Results, method: str) -> list[str] | None:
    """The runs that train as a mixed method does, less its adversary. None if it is not mixed.

    Besides its adversary, a method may learn from CIDEr and from a likelihood term.
    """

    def loop(run: str) -> dict[str, Any]:
        own = results.first(run).settings.get("adversarial", {})
        return {k: v for k, v in own.items() if not k.startswith(("adversary_", "monitor_"))}

    sections = results.first(method).settings.values()
    likelihood = loop(method).get("mle_weight", 0)
    if any(section.get("cider_weight") for section in sections):
        parts = [run for run in results.contenders if results.base(run) == "scst"]
    elif likelihood and results.adversary_aucs(method):
        parts = results.controls
    else:
        return None
    parts = [run for run in parts if loop(run).get("mle_weight", 0) == likelihood]
    return [run for run in parts if loop(run) == loop(method)] or parts


def _by_score(alike: Results, metric: str) -> Leads:
    if alike.metric(metric).direction == LOWER:
        return lambda method, rival: [exceeds(alike, metric, rival or "mle", method)]
    return lambda method, rival: [exceeds(alike, metric, method, rival or "mle")]


def _cooled(results: Results, split: str, quality: str = "") -> Leads:
    return lambda method, rival: [
        temperature_curves.lead(results, method, axes, split, rival)
        for axes in temperature_curves.axes_of(results, method, quality)
    ]


def _contest(results: Results, measure: str, rival: str, leads: Leads) -> Contest:
    def over(method: str, rivals: list[str]) -> list[Difference]:
        return [difference for other in rivals for difference in leads(method, other)]

    plain = {
        method: over(method, parts) or [Difference(f"Lead over {PLAIN}")]
        for method in results.contenders
        if (parts := plain_parts(results, method)) is not None
    }
    against_mle = {method: leads(method, None) for method in results.contenders}
    controls = {method: over(method, results.controls_of(method)) for method in results.contenders}
    return Contest(measure, rival, _decided(against_mle), _decided(controls), _decided(plain))


def _decided(claims: dict[str, list[Difference]]) -> dict[str, Decided]:
    claims = {method: differences for method, differences in claims.items() if differences}
    return dict(zip(claims, decide(list(claims.values())), strict=True))
