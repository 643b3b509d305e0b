"""The report's tables of numbers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rankgan.core.params import Kind
from rankgan.core.runs import HUMAN
from rankgan.report import names
from rankgan.report.cautions import collapsed
from rankgan.report.document import Block, Cell, Group, Paragraph, Table
from rankgan.report.evidence import Judged
from rankgan.report.failures import broken
from rankgan.report.papers import PUBLISHED, SOURCES, Paper
from rankgan.report.results import Results

_BLEU, _RECALL = ("bleu_2", "bleu_3", "bleu_4"), ("recall_1", "recall_3", "recall_5", "recall_10")
_OLD_BLEU = tuple(f"{name}_nltk324" for name in _BLEU)
_ACCURACY = ("cider", "bleu_4", "meteor", "rouge_l", "spice")
_SEVERAL = ("div_1", "div_2", "mbleu_4", "self_cider", "oracle_cider")
_FIRST: dict[Kind, tuple[str, ...]] = {
    "oracle": ("oracle_nll", "heldout_nll", "self_bleu_2", "distinct_3", "entropy"),
    "text": ("bleu_2", "self_bleu_2", "heldout_nll", "lm_nll", "mauve", "length", "cut", "copied"),
    "captions": ("cider", "bleu_4", "judge_recall_1", "recall_1", "unique", "vendi", "length"),
}
_MORE: dict[Kind, tuple[tuple[str, ...], ...]] = {  # a table each
    "oracle": (),
    "text": ((*_BLEU[1:], *_OLD_BLEU), ("self_bleu_4", "distinct_3", "entropy", "bits_per_byte")),
    "captions": (
        (*_ACCURACY[2:], "heldout_nll", "diversity", "novel", "words_used"),
        (*_RECALL[1:], *(f"judge_{key}" for key in _RECALL[1:])),
    ),
}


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
    return "collapsed" if collapsed(results, method) else "broken" * broken(results, method)


def _column(results: Results, key: str, paper: Paper | None) -> list[Cell]:
    """The best model that is not flawed is marked, unless all are equal as shown."""
    metric = names.metric(key)
    texts = {method: spread(results.test[key][method], metric.digits) for method in results.methods}
    means = {
        method: metric.better * float(text.split()[0])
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
    explained: bool = True,
) -> Iterator[Block]:
    """A table of those of `keys` that were measured, and what each means."""
    keys = [key for key in keys if key in results.test and results.test[key].notna().any()]
    if not keys:
        return
    methods = [method_cell(results, m, (notes or {}).get(m, "")) for m in results.methods]
    rows = zip(methods, *(_column(results, key, paper) for key in keys), strict=True)
    metrics = [names.metric(key) for key in keys]
    yield Table(["Model", *(metric.heading for metric in metrics)], list(rows))
    if explained:
        yield meanings(keys)


def meanings(keys: Sequence[str]) -> Block:
    metrics = map(names.metric, keys)
    return Group("meanings", [Paragraph(f"{m.meaning}.", f"{m.name}:", "aside") for m in metrics])


def headline(results: Results) -> Iterator[Block]:
    count, how = len(results.seeds), results.decoding_words(results.common_decoding)
    over = f"the mean and standard deviation over {count} seeds" if count > 1 else "one seed"
    yield Paragraph(
        f"On the test split, with every model decoded by {how}: {over}. Arrows point the better "
        "way. Bold is the best figure of a model that is neither collapsed nor broken, and need "
        "not be a clear lead; n/a is not measured."
    )
    naming = [key for key in results.test.columns if key.startswith("names_")]
    notes = {method: _flaw(results, method) for method in results.models}
    yield from _scores(results.alike, (*_FIRST[results.kind], *naming), notes=notes)


def more_scores(results: Results) -> Iterator[Block]:
    for keys in _MORE[results.kind]:
        yield from _scores(results.alike, keys)
    if several := list(_scores(results, _SEVERAL)):
        yield Paragraph("Several captions of each picture, drawn from every model in the same way:")
        yield from several


def papers_protocol(results: Results, paper: Paper | None) -> Iterator[Block]:
    source = f"Figures marked 'paper' are from {SOURCES[paper]}." if paper else ""
    if results.kind != "captions":
        if paper:
            yield Paragraph(source)
            old = (f"{key}_nltk324" for key in PUBLISHED[paper])
            yield from _scores(results, (*PUBLISHED[paper], *old), paper)
        return
    yield Paragraph(
        "As in the CAL paper, each model has a decoding of its own here, named below it, so a gap "
        f"may be the decoding's. The metrics file holds these figures. {source}",
        "Not like against like.",
    )
    notes = {m: results.decoding_label(results.own_decoding(m)) for m in results.models}
    yield from _scores(
        results, (*_ACCURACY, "vendi", "diversity", results.key_scores[1]), paper, notes
    )
    yield Paragraph("The paper also lets the discriminators judge:")
    yield from _scores(results, [f"{key}_paper" for key in ("diversity", *_RECALL)], paper, notes)


def verdicts(
    first: str, rows: Sequence[tuple[Cell | str, Judged]], words: Mapping[str, str] | None = None
) -> Table:
    def row(subject: Cell | str, judged: Judged) -> list[Cell | str]:
        style = {"holds": "holds", "does not hold": "fails"}.get(judged.verdict, "")
        verdict = Cell((words or {}).get(judged.verdict, judged.verdict), style=style)
        p = "" if np.isnan(judged.p) else f"{judged.p:.3f}" if judged.p >= 0.001 else "under 0.001"
        return [subject, verdict, p, "\n".join(map(str, judged.differences))]

    header = [first, "Verdict", "Corrected p", "Differences (95% interval)"]
    return Table(header, [row(*pair) for pair in rows], "words")


def decodings(results: Results) -> Iterator[Block]:
    for name in results.rows("decodings").decoding.unique():
        yield Paragraph(f"{results.decoding_words(name)}.", f"{name}:")
        yield from _scores(results.under(name), (*_FIRST["captions"], "diversity"), explained=False)
    if not results.ablation.empty:
        yield Paragraph("The ablation of CAL's Table 3, on the validation split:")
        scores = ("diversity", "diversity_paper")
        rows: list[list[Cell | str]] = []
        for _, runs in results.ablation.groupby("row"):
            how = {str(key): value for key, value in runs.iloc[0].items()}
            method = Cell(
                results.name(how["method"]), colour=results.colours.get(how["method"], "")
            )
            rows.append([method, names.decoding_words(how), *(spread(runs[key]) for key in scores)])
        yield Table(["Model", "Decoding", *(names.metric(key).heading for key in scores)], rows)


def clusters_by_paper_protocol(results: Results) -> Iterator[Block]:
    rows: list[list[Cell | str]] = []
    for method in results.methods:
        values = [results.runs[method, seed].get("clusters_paper") for seed in results.seeds]
        if all(values):
            figures = (spread(pd.Series(cluster)) for cluster in np.array(values, float).T)
            rows.append([method_cell(results, method), *figures])
    if rows:
        yield Paragraph("The same clusters under CAL's text encoder, as in the paper's Table 2:")
        yield Table(["Model", *(f"Cluster {n}" for n in range(1, len(rows[0])))], rows)


def conventions(results: Results) -> Iterator[Block]:
    def meaning(method: str) -> str:
        if method in names.METHODS:
            return names.METHODS[method].meaning
        base = results.base(method)
        return (
            "This project's own method" if base == method else f"A variant of {results.name(base)}"
        )

    rows = [[method_cell(results, m), Cell(m), Cell(meaning(m))] for m in results.methods]
    yield Table(["Model", "In files and commands", "What it is"], rows, "words")
    signatures = results.first("mle")["signatures"]
    listed = [[key, text] for key, text in signatures.items() if key != "decoding"]
    yield Table(["Metric", "Signature"], listed, "words")
