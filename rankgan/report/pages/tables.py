"""The report's tables, as the cells that a template lays out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rankgan.core.config.grid import as_written
from rankgan.core.config.runs import HUMAN
from rankgan.core.kinds import KINDS, Kind
from rankgan.metrics import registry
from rankgan.report import names
from rankgan.report.statistics.comparisons import PLAIN, own_contests
from rankgan.report.statistics.evidence import Decided
from rankgan.report.statistics.results import Results
from rankgan.report.statistics.sweeps import Sweep
from rankgan.report.verdicts.cautions import collapsed, unsound
from rankgan.report.verdicts.failures import broken
from rankgan.report.verdicts.papers import PUBLISHED, Paper
from rankgan.report.verdicts.verdict import Findings

_BLEU, _RECALL = ("bleu_2", "bleu_3", "bleu_4"), ("recall_1", "recall_3", "recall_5", "recall_10")
_OLD_BLEU = tuple(f"{name}_nltk324" for name in _BLEU)
_ACCURACY = ("cider", "bleu_4", "meteor", "rouge_l", "spice")
_SEVERAL = ("div_1", "div_2", "mbleu_4", "self_cider", "oracle_cider")
_MORE: dict[Kind, tuple[tuple[str, ...], ...]] = {  # a table each
    "oracle": (),
    "text": ((*_BLEU[1:], *_OLD_BLEU), ("self_bleu_4", "distinct_3", "entropy", "bits_per_byte")),
    "captions": (
        (*_ACCURACY[2:], "heldout_nll", "diversity", "novel", "words_used"),
        (*_RECALL[1:], *(f"judge_{key}" for key in _RECALL[1:])),
    ),
}
# The notes beside a model's name, as a paper's footnotes.
FLAWS = {
    "adversary died": "The adversary's output became constant during training.",
    "collapsed": "Mode collapse: the samples repeat a few sentences or phrases.",
    "collapsed or reciting": "The samples repeat each other or the training data.",
    "broken": "Overlap with the references fell below two thirds of MLE's.",
}


class Cell(NamedTuple):
    text: str
    note: str = ""  # smaller, after the text
    colour: str = ""  # of a method
    style: str = ""  # a class of page.html.j2, as for a Table


class Table(NamedTuple):
    header: list[Cell]
    rows: list[list[Cell]]
    style: str
    metrics: Sequence[str] = ()  # those to explain below it


Row = Sequence[Cell | str]


def table(header: Row, rows: Iterable[Row], style: str = "words") -> Table:
    first, *rest = ([Cell(c) if isinstance(c, str) else c for c in row] for row in (header, *rows))
    return Table(first, rest, style)


def spread(values: "pd.Series[Any]", digits: int = 3) -> str:
    """The mean over seeds, with the standard deviation if there are several."""
    values = values.astype(float)
    if values.isna().any():
        return "n/a"
    deviation = f" \N{PLUS-MINUS SIGN} {values.std():.{digits}f}" if len(values) > 1 else ""
    return f"{values.mean():.{digits}f}{deviation}"


def method_cell(results: Results, method: str, note: str = "") -> Cell:
    return Cell(results.name(method), note, results.colours[method])


def _flaw(results: Results, method: str) -> str:
    if results.ended_dead(method):
        return "adversary died"
    if collapsed(results, method):
        return "collapsed"
    return "broken" if broken(results, method) else ""


def _column(results: Results, key: str, paper: Paper | None) -> list[Cell]:
    """The best model that is not flawed is marked, unless all are equal as shown."""
    metric = results.metric(key)
    texts = {method: spread(results.test[key][method], metric.digits) for method in results.methods}
    means = {
        method: metric.direction * float(text.split()[0])
        for method, text in texts.items()
        if method != HUMAN and text != "n/a"
    }
    sound = {method: mean for method, mean in means.items() if not _flaw(results, method)}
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
    notes = {method: _flaw(results, method) for method in results.models}
    keys = (*registry.first_table(results.kind), *naming, *results.own)
    return _scores(results.alike, keys, notes=notes)


def swept(sweep: Sweep) -> Table:
    """The pick is marked."""
    metrics = [sweep.results.metric(key) for key in sweep.scores.columns]
    rows: list[Row] = []
    for run, own in sweep.settings.items():
        figures = [Cell(spread(sweep.scores[m.key][run], m.digits)) for m in metrics]
        if [run] == sweep.ranking[:1]:
            figures[0] = figures[0]._replace(style="best")
        flaw = "collapsed or reciting" if unsound(sweep.results, run) else ""
        flaw = "adversary died" if sweep.results.ended_dead(run) else flaw
        rows.append(
            [method_cell(sweep.results, run, flaw), *map(as_written, own.values()), *figures]
        )
    return table(["Model", *sweep.keys, *(m.heading for m in metrics)], rows, "numbers")


def other_runs(results: Results, scores: Mapping[tuple[str, int], dict[str, Any]]) -> Table:
    keys = KINDS[results.kind].headline
    rows = (
        [method, str(seed), *("" if own.get(k) is None else f"{own[k]:.3f}" for k in keys)]
        for (method, seed), own in scores.items()
    )
    return table(["Model", "Seed", *(registry.metric(key).label for key in keys)], rows, "numbers")


def more_scores(results: Results) -> list[Table]:
    return [found for keys in _MORE[results.kind] if (found := _scores(results.alike, keys))]


def several_captions(results: Results) -> Table | None:
    return _scores(results, _SEVERAL)


def papers_protocol(results: Results, paper: Paper | None) -> Table | None:
    if results.kind == "captions":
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
    judged = [(contest, found.outcomes) for contest in found.contests]
    for key, contest in own_contests(found.results).items():
        directed = found.results.metric(key).direction
        judged.append((contest, found.outcomes if directed else ("higher", "lower")))
    for contest, outcomes in judged:
        words = dict(zip(("holds", "does not hold"), outcomes, strict=True))
        words |= dict.fromkeys(("inconclusive", "not run"), "cannot be told")
        rivals = {contest.rival: contest.against_mle, PLAIN: contest.against_plain}
        rivals["the controls"] = contest.against_controls
        for rival, decided in rivals.items():
            if rows := [(method_cell(found.results, m), own) for m, own in decided.items()]:
                yield f"{contest.measure}, against {rival}", _verdicts("Model", rows, words)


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
    keys = (*registry.first_table("captions"), "diversity", *results.own)
    every = results.rows("decodings").decoding.unique()
    return {name: _scores(results.under(name), keys) for name in every}


def ablation(results: Results) -> Table:
    keys = ("diversity", "diversity_paper")
    rows: list[Row] = []
    for _, runs in results.ablation.groupby("row"):
        how = {str(key): value for key, value in runs.iloc[0].items()}
        method = Cell(results.name(how["method"]), colour=results.colours.get(how["method"], ""))
        rows.append([method, names.decoding_words(how), *(spread(runs[key]) for key in keys)])
    return table(
        ["Model", "Decoding", *(registry.metric(k).heading for k in keys)], rows, "numbers"
    )


def clusters_by_paper_protocol(results: Results) -> Table | None:
    rows: list[Row] = []
    for method in results.methods:
        values = [results.runs[method, seed].clusters_paper for seed in results.seeds]
        if all(values):
            figures = (spread(pd.Series(cluster)) for cluster in np.array(values, float).T)
            rows.append([method_cell(results, method), *figures])
    if not rows:
        return None
    return table(["Model", *(f"Cluster {n}" for n in range(1, len(rows[0])))], rows, "numbers")


def methods(results: Results) -> Table:
    def row(method: str) -> Row:
        base = results.base(method)
        own = (
            "This project's own method" if base == method else f"A variant of {results.name(base)}"
        )
        known = names.METHODS.get(method)
        return [method_cell(results, method), method, known.meaning if known else own]

    return table(["Model", "In files and commands", "What it is"], map(row, results.methods))


def signatures(results: Results) -> Table:
    signed = results.first("mle").signatures.items()
    return table(["Metric", "Signature"], [pair for pair in signed if pair[0] != "decoding"])
