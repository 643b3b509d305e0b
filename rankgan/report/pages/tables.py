"""Each of a report's tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rankgan.core.config.grid import as_written
from rankgan.core.config.runs import HUMAN
from rankgan.metrics import registry
from rankgan.report import names
from rankgan.report.pages.cells import Cell, Row, Table, mean_text, method_cell, table
from rankgan.report.papers import PUBLISHED, Paper
from rankgan.report.statistics.results import Results
from rankgan.report.verdicts.contests import PLAIN, own_contests
from rankgan.report.verdicts.findings import Findings
from rankgan.report.verdicts.flaws import flaw, unsound
from rankgan.report.verdicts.outcomes import outcome_words
from rankgan.report.verdicts.rule import Decided
from rankgan.report.verdicts.sweeps import Sweep

_RECALL = ("recall_1", "recall_3", "recall_5", "recall_10")
_OWN_METHOD = "This project's own method"
_ACCURACY = ("cider", "bleu_4", "meteor", "rouge_l", "spice")
_SEVERAL = ("div_1", "div_2", "mbleu_4", "self_cider", "oracle_cider")


def _column(results: Results, key: str, paper: Paper | None) -> list[Cell]:
    """The best model that is not flawed is marked, unless all are equal as shown."""
    metric = results.metric(key)
    texts = {m: mean_text(results.test[key][m], metric.digits) for m in results.methods}
    means = {
        method: metric.direction * float(text.split()[0])
        for method, text in texts.items()
        if method != HUMAN and text != "n/a"
    }
    sound = {method: mean for method, mean in means.items() if not flaw(results, method)}
    best = max(sound.values(), default=np.nan) if len(set(means.values())) > 1 else np.nan
    published = PUBLISHED[paper].get(key.removesuffix("_nltk324"), {}) if paper else {}
    cells = []
    for method, text in texts.items():
        theirs = published.get(method.removesuffix("_authors"))
        style = "best" if sound.get(method) == best else ""
        cells.append(Cell(text, f"paper: {theirs:g}" if theirs else "", style=style))
    return cells


def _scores(
    results: Results,
    keys: Sequence[str],
    paper: Paper | None = None,
    notes: Mapping[str, str] | None = None,
) -> Table | None:
    """Of those of `keys` that were measured, if any was."""
    keys = [key for key in keys if key in results.test and results.test[key].notna().any()]
    models = [method_cell(results, m, (notes or {}).get(m, "")) for m in results.methods]
    rows = zip(models, *(_column(results, key, paper) for key in keys), strict=True)
    header = ["Model", *(results.metric(key).heading for key in keys)]
    return table(header, rows, "numbers")._replace(metrics=keys) if keys else None


def headline(results: Results) -> Table | None:
    naming = [key for key in results.test.columns if key.startswith("names_")]
    notes = {method: flaw(results, method) for method in results.models}
    if results.kind.has_prompts:
        notes = {m: "; ".join(filter(None, (results.own_words(m, True), notes[m]))) for m in notes}
    return _scores(results.alike, _first_table(results, *naming), notes=notes)


def _first_table(results: Results, *more: str) -> list[str]:
    keys = (results.objective, *registry.first_table(results.kind.name), *more, *results.own)
    return [*dict.fromkeys(keys)]


def swept(sweep: Sweep) -> Table:
    """The pick is marked."""
    results = sweep.results
    metrics = [results.metric(key) for key in sweep.scores.columns]
    rows: list[Row] = []
    for run, own in sweep.settings.items():
        figures = [Cell(mean_text(sweep.scores[m.key][run], m.digits)) for m in metrics]
        if [run] == sweep.ranking[:1]:
            figures[0] = figures[0]._replace(style="best")
        note = "collapsed or reciting" if unsound(results, run) else ""
        note = "adversary died" if results.ended_dead(run) else note
        rows.append([method_cell(results, run, note), *map(as_written, own.values()), *figures])
    return table(["Model", *sweep.keys, *(m.heading for m in metrics)], rows, "numbers")


def other_runs(results: Results, scores: Mapping[tuple[str, int], dict[str, Any]]) -> Table:
    keys = results.headline
    rows = (
        [method, str(seed), *("" if own.get(k) is None else f"{own[k]:.3f}" for k in keys)]
        for (method, seed), own in scores.items()
    )
    return table(["Model", "Seed", *(results.metric(key).label for key in keys)], rows, "numbers")


def more_scores(results: Results) -> list[Table]:
    return [found for keys in results.kind.more_tables if (found := _scores(results.alike, keys))]


def several_captions(results: Results) -> Table | None:
    return _scores(results, _SEVERAL)


def papers_protocol(results: Results, paper: Paper | None) -> Table | None:
    if results.kind.has_images:
        keys = (*_ACCURACY, "vendi", "diversity", results.key_scores[1])
        return _scores(results, keys, paper, _own_decodings(results))
    published = PUBLISHED[paper] if paper else {}
    return _scores(results, (*published, *(f"{key}_nltk324" for key in published)), paper)


def by_discriminators(results: Results, paper: Paper | None) -> Table | None:
    keys = [f"{key}_paper" for key in ("diversity", *_RECALL)]
    return _scores(results, keys, paper, _own_decodings(results))


def _own_decodings(results: Results) -> dict[str, str]:
    return {m: results.decoding_label(results.first(m).decoding) for m in results.models}


def evidence(found: Findings) -> Iterator[tuple[str, Table]]:
    """For each measure and rival, a row a model."""
    won_lost = outcome_words(found.results)
    contests = [(contest, won_lost) for contest in found.contests]
    for key, contest in own_contests(found.results).items():
        directed = found.results.metric(key).direction
        contests.append((contest, won_lost if directed else ("higher", "lower")))
    label = found.results.metric(found.results.objective).label
    questions = [
        (f"{how}, in {label}", own, won_lost) for how, own in found.gains.questions.items()
    ]
    for contest, outcomes in contests:
        rivals = {contest.rival: contest.against_mle, PLAIN: contest.against_plain}
        questions.append(
            (contest.measure, rivals | {"the controls": contest.against_controls}, outcomes)
        )
    for measure, rivals, outcomes in questions:
        words = dict(zip(("holds", "does not hold"), outcomes, strict=True))
        words |= dict.fromkeys(("inconclusive", "not run"), "cannot be told")
        for rival, decided in rivals.items():
            if rows := [(method_cell(found.results, m), own) for m, own in decided.items()]:
                yield f"{measure}, against {rival}", _verdicts("Model", rows, words)


def claims(found: Findings) -> list[Table]:
    families = zip(("The paper's claim", "Our question"), found.claims, strict=True)
    return [_verdicts(title, own.items(), {}) for title, own in families if own]


def _verdicts(
    first: str, rows: Iterable[tuple[Cell | str, Decided]], words: Mapping[str, str]
) -> Table:
    def row(subject: Cell | str, decided: Decided) -> Row:
        style = {"holds": "holds", "does not hold": "fails"}.get(decided.verdict, "")
        verdict = Cell(words.get(decided.verdict, decided.verdict), style=style)
        p = decided.p
        shown = "" if np.isnan(p) else f"{p:.3f}" if p >= 0.001 else "under 0.001"
        return [subject, verdict, shown, "\n".join(map(str, decided.differences))]

    header = [first, "Verdict", "Corrected p", "Differences (95% interval)"]
    return table(header, [row(*pair) for pair in rows])


def decodings(results: Results) -> dict[str, Table | None]:
    keys = _first_table(results, "diversity")
    every = results.rows("decodings").decoding.unique()
    return {name: _scores(results.under(name), keys) for name in every}


def ablation(results: Results) -> Table:
    keys = ("diversity", "diversity_paper")
    rows: list[Row] = []
    for _, runs in results.ablation.groupby("row"):
        how = {str(key): value for key, value in runs.iloc[0].items()}
        method = Cell(results.name(how["method"]), colour=results.colours.get(how["method"], ""))
        rows.append([method, names.decoding_words(how), *(mean_text(runs[key]) for key in keys)])
    header = ["Model", "Decoding", *(registry.metric(key).heading for key in keys)]
    return table(header, rows, "numbers")


def clusters_by_paper_protocol(results: Results) -> Table | None:
    rows: list[Row] = []
    for method in results.methods:
        values = [results.runs[method, seed].clusters_paper for seed in results.seeds]
        if all(values):
            figures = (mean_text(pd.Series(cluster)) for cluster in np.array(values, float).T)
            rows.append([method_cell(results, method), *figures])
    if not rows:
        return None
    return table(["Model", *(f"Cluster {n}" for n in range(1, len(rows[0])))], rows, "numbers")


def methods(results: Results) -> Table:
    def row(method: str) -> Row:
        base = results.base(method)
        own = f"A variant of {results.name(base)}" if base != method else _OWN_METHOD
        known = names.METHODS.get(method)
        return [method_cell(results, method), method, known.meaning if known else own]

    return table(["Model", "In files and commands", "What it is"], map(row, results.methods))


def signatures(results: Results) -> Table:
    signed = results.first("mle").signatures.items()
    return table(["Metric", "Signature"], [pair for pair in signed if pair[0] != "decoding"])
