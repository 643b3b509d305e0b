"""The report's tables of numbers."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rankgan.reporting.caption_claims import caption_claims
from rankgan.reporting.document import Block, Heading, Paragraph, Table
from rankgan.reporting.evidence import RULE, verdict
from rankgan.reporting.papers import PUBLISHED, SOURCES, Paper
from rankgan.reporting.results import Results
from rankgan.reporting.text_claims import oracle_claims, text_claims

_BLEU, _RECALL = ("bleu_2", "bleu_3", "bleu_4"), ("recall_1", "recall_3", "recall_5", "recall_10")


def spread(values: "pd.Series[Any]") -> str:
    """The mean over seeds, with the standard deviation if there are several."""
    values = values.astype(float)
    if values.isna().any():
        return "n/a"
    digits = 3 if abs(values.mean()) < 10 else 1
    deviation = f" \N{PLUS-MINUS SIGN} {values.std():.{digits}f}" if len(values) > 1 else ""
    return f"{values.mean():.{digits}f}{deviation}"


def _metrics(results: Results, metrics: Sequence[str], paper: Paper | None) -> Table:
    published = PUBLISHED[paper] if paper else {}
    test = results.test.reindex(columns=list(metrics))
    rows = []
    for method in results.methods:
        row = [method]
        for metric in metrics:
            column = published.get(metric.removesuffix("_nltk324"), {})
            theirs = column.get(method.removesuffix("_authors"))
            row.append(spread(test[metric][method]) + (f" (paper: {theirs:g})" if theirs else ""))
        rows.append(row)
    return Table(["method", *metrics], rows)


def headline(results: Results, paper: Paper | None) -> Iterator[Block]:
    yield Heading("Results")
    count = len(results.seeds)
    over = f"the mean and standard deviation over {count} seeds" if count > 1 else "one seed"
    source = f" Figures marked 'paper' are from {SOURCES[paper]}." if paper else ""
    yield Paragraph(f"On the test split: {over}. n/a is not measured.{source}")
    if results.kind == "oracle":
        yield _metrics(results, ("oracle_nll", "heldout_nll", "entropy", "self_bleu_2"), paper)
        yield Paragraph(
            "Oracle NLL also falls when a generator loses variety, so read it with held-out NLL."
        )
    elif results.kind == "text":
        likelihoods = [name for name in ("heldout_nll", "bits_per_byte") if name in results.test]
        yield _metrics(
            results, (*_BLEU, "self_bleu_2", "self_bleu_4", "copied", *likelihoods), paper
        )
        yield Paragraph(
            "The same samples under NLTK 3.2.4's rule, which skips orders with no match:"
        )
        yield _metrics(results, [f"{name}_nltk324" for name in _BLEU], paper)
    else:
        yield _metrics(results, ("bleu_4", "meteor", "rouge_l", "cider", "spice"), paper)
        yield Paragraph("Diversity and retrieval under the independent encoder:")
        naming = [name for name in results.test.columns if name.startswith("names_")]
        yield _metrics(results, ("diversity", *_RECALL, *naming), paper)
        yield Paragraph("The same in the paper's protocol, where the discriminators judge:")
        yield _metrics(results, [f"{name}_paper" for name in ("diversity", *_RECALL)], paper)
    if collapsed := [m for m in results.methods if results.test["collapsed"][m].max() > 0]:
        yield Paragraph(f"Warning: the generator collapsed in {', '.join(collapsed)}.")


def claims_table(results: Results, paper: Paper) -> Iterator[Block]:
    yield Heading("Claims")
    yield Paragraph(RULE)
    by_paper = {"coco": caption_claims, "oracle": oracle_claims}
    claims = by_paper.get(paper, partial(text_claims, paper=paper))
    rows = [
        [text, verdict(differences), "\n".join(map(str, differences))]
        for text, differences in claims(results)
    ]
    yield Table(["claim", "verdict", "differences (95% interval)"], rows)


def decodings(results: Results) -> Iterator[Block]:
    yield Heading("Decoding")
    seed = results.seeds[0]
    used = ", ".join(
        f"{m}: {results.runs[m, seed]['signatures']['decoding']}" for m in results.methods[1:]
    )
    yield Paragraph(
        f"The results above decode as follows: {used}. Here every model is under each decoding."
    )
    metrics = ["bleu_4", "cider", "diversity", "recall_1", "length"]
    test = results.rows("decodings").query("split == 'test'")
    rows = [
        [name, str(method), *(spread(runs[metric]) for metric in metrics)]
        for name in test.decoding.unique()
        for method, runs in test[test.decoding == name].groupby("method", sort=False)
    ]
    yield Table(["decoding", "method", *metrics], rows)
    if not results.ablation.empty:
        yield Paragraph("The ablation of CAL's Table 3, on the validation split:")
        setup, scores = (
            ["method", "strategy", "noise", "candidates"],
            ["diversity", "diversity_paper"],
        )
        rows = [
            [*(str(runs[key].iloc[0]) for key in setup), *(spread(runs[key]) for key in scores)]
            for _, runs in results.ablation.groupby("row")
        ]
        yield Table([*setup, *scores], rows)


def clusters_by_paper_protocol(results: Results) -> Iterator[Block]:
    rows = []
    for method in results.methods:
        values = [results.runs[method, seed].get("clusters_paper") for seed in results.seeds]
        if all(values):
            rows.append([method, *(spread(pd.Series(c)) for c in np.array(values, float).T)])
    if rows:
        yield Paragraph("The same clusters under CAL's text encoder, as in the paper's Table 2:")
        yield Table(["method", *(f"cluster {n}" for n in range(1, len(rows[0])))], rows)


def conventions(results: Results) -> Iterator[Block]:
    yield Heading("Conventions")
    signatures = results.runs["mle", results.seeds[0]]["signatures"]
    yield Table(["metric", "signature"], [[k, v] for k, v in signatures.items() if k != "decoding"])
