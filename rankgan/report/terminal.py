"""What `rankgan run` ends with: the headline scores, and how they stand to the published ones."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

from rankgan.core.config.params import Params
from rankgan.core.errors import some
from rankgan.core.files import read_json
from rankgan.core.kinds import KINDS, Kind
from rankgan.core.layout import PAGE_FILE, Layout
from rankgan.metrics.own import own_metrics
from rankgan.report.stored import METRICS_FILE, read_record, read_verdict

Summary = dict[str, dict[str, Any]]  # reports/metrics/EXP.json
RULE = (
    "Figures agree if their difference is within the 95% t interval that the spread of seeds "
    "gives, ours and the published pooled."
)
_ROUNDING = 1e-4  # processors differ by this much, as a share, with no seed to blame


def outcome(experiment: str, changed: list[str]) -> tuple[str, str]:
    """The scores, and the verdict. `changed` are the settings that are not the published ones."""
    paths = Layout(experiment)
    summary, verdict = read_json(paths.metrics), read_verdict(paths.report)
    seeds, kind = ", ".join(map(str, verdict["seeds"])), verdict["kind"]
    alike = f", every model with {verdict['decoding']}" if verdict["scores"] else ""
    parts = [
        f"{experiment} on the test split (seeds: {seeds}){alike}. See {paths.report / PAGE_FILE}",
        headline_table(verdict["scores"] or summary, kind, _also_shown(experiment)),
    ]
    if paths.published.exists():
        record = read_record(paths.published)
        code = f"commit {record['commit'][:7]}" if record["commit"] else record["package"]
        own = ", each model in its own decoding" if alike else ""
        parts.append(f"Beside {paths.published}, of {code}{own}:")
        if changed:
            parts.append(f"These settings are not the published ones: {some(changed)}")
        parts.append(beside_published(summary, read_json(paths.published / METRICS_FILE), kind))
    return "\n\n".join(parts), verdict_lines(verdict)


def _also_shown(experiment: str) -> list[str]:
    objective = (params := Params()).merged(experiment, "report").get("objective")
    return [*own_metrics(params, experiment), *filter(None, [objective])]


def _headline(summary: Summary, kind: Kind) -> list[str]:
    labelled = ["right_label"] if "right_label" in summary["mle"] else []
    return [*labelled, *KINDS[kind].headline]


def _figure(scores: dict[str, Any], metric: str) -> str:
    mean, deviation = scores.get(metric), scores.get(f"{metric}_std")
    if mean is None:
        return "n/a"
    return f"{mean:.3f}" + ("" if deviation is None else f" +/- {deviation:.3f}")


def agreement(ours: dict[str, Any], theirs: dict[str, Any], metric: str) -> str:
    """Student's two-sample test, which needs two seeds on only one of the sides."""
    if math.isclose(ours[metric], theirs[metric], rel_tol=_ROUNDING, abs_tol=1e-6):
        return "agrees"
    n, m = ours["seeds"], theirs["seeds"]
    if n + m == 2:
        return "cannot tell: one seed each"
    from scipy.special import stdtrit  # scipy.stats takes a second to import

    squares = sum((s["seeds"] - 1) * (s[f"{metric}_std"] or 0) ** 2 for s in (ours, theirs))
    error = math.sqrt(squares / (n + m - 2) * (1 / n + 1 / m))
    within = abs(ours[metric] - theirs[metric]) <= stdtrit(n + m - 2, 0.975) * error
    return "agrees" if within else "differs"


def headline_table(summary: Summary, kind: Kind, own: Iterable[str] = ()) -> str:
    # The verdict rests on the pretrained judge's recall, where there is one.
    recall = "recall_1" if summary["mle"].get("judge_recall_1") is None else "judge_recall_1"
    keys = [recall if key == "recall_1" else key for key in _headline(summary, kind)]
    rows = [
        {"method": method, **{metric: _figure(scores, metric) for metric in (*keys, *own)}}
        for method, scores in summary.items()
    ]
    return _table(rows)


def verdict_lines(verdict: dict[str, Any]) -> str:
    advice, *answers = verdict["answers"]
    warnings = (f"Warning. {warning}" for warning in verdict["warnings"])
    return "\n".join(["", advice, f"  {verdict['command']}", *answers, *warnings])


def beside_published(summary: Summary, published: Summary, kind: Kind) -> str:
    rows = []
    for method, ours in summary.items():
        theirs = published.get(method, {})
        for metric in (name for name in _headline(summary, kind) if ours.get(name) is not None):
            known = theirs.get(metric) is not None
            verdict = agreement(ours, theirs, metric) if known else "not published"
            figures = {"this run": _figure(ours, metric), "published": _figure(theirs, metric)}
            rows.append({"method": method, "metric": metric, **figures, "verdict": verdict})
    counts = Counter(row["verdict"] for row in rows).most_common()
    tally = "; ".join(f"{verdict} ({count} of {len(rows)})" for verdict, count in counts)
    return f"{_table(rows)}\n\n{RULE}\nIn all: {tally}."


def _table(rows: list[dict[str, str]]) -> str:
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
