"""A report in reading order: the verdict, the key figure, samples, and the details folded away."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from rankgan.core.layout import PAGE_FILE
from rankgan.core.runs import HUMAN
from rankgan.report import figures, gallery, names, tables
from rankgan.report.comparisons import PLAIN
from rankgan.report.document import Block, Command, Fold, Group, Paragraph, Picture, Table
from rankgan.report.evidence import RULE, basis
from rankgan.report.examples import Examples
from rankgan.report.index import scope
from rankgan.report.results import Results
from rankgan.report.settings import ReportSettings
from rankgan.report.verdict import Findings

WITHHELD = (
    "Samples and pictures are left out, since they can reveal the data. "
    "Set report.share_examples to true to publish them."
)

# What a README in git has of the folded sections. The others need figures that git does not keep.
_SUMMARY = (
    *("Scores", "Other finished runs", "More scores", "Evidence for the verdict", "Claims"),
    *("The paper's protocol", "Every decoding", "Names and conventions"),
)


class Rest(NamedTuple):
    """The listed runs that a report does not cover, each as a method and a seed."""

    finished: dict[tuple[str, int], dict[str, Any]]  # their test scores
    waiting: list[tuple[str, int]]


def page(found: Findings, shown: Examples, settings: ReportSettings, rest: Rest) -> Iterator[Block]:
    results, captions = found.results, found.results.kind == "captions"
    yield Paragraph(scope(results.kind, len(results.seeds)), style="aside")
    verdict, figure = list(_verdict(found)), list(_key_figure(found))
    note = [Paragraph(settings.note, "About this experiment.", "aside")] if settings.note else []
    if rest.waiting:
        note.append(Paragraph(_by_method(rest.waiting), "Listed, but not in this report.", "aside"))
    yield Group("top", [Group("verdict", verdict), Group("figure", figure), *note])
    if not shown.texts:
        yield Paragraph(WITHHELD, style="aside")
    elif settings.samples and captions:
        yield from gallery.gallery(results, shown, found.choice, settings.samples)
    elif settings.samples:
        yield from gallery.samples(results, shown, found.choice)
    yield Fold("Scores", list(tables.headline(results)), open=True)
    sections: dict[str, Iterable[Block]] = {
        "Other finished runs": _others(results, rest),
        "More scores": tables.more_scores(results),
        "Quality by other measures": _other_judges(found),
        "Evidence for the verdict": _evidence(found),
        "Claims": _claims(found),
        "The paper's protocol": tables.papers_protocol(results, settings.paper),
        "Every decoding": tables.decodings(results) if captions else (),
        "Learning curves": _learning(results),
        "Diversity and word use": _diversity(results, shown) if captions else (),
        "Names and conventions": tables.conventions(results),
    }
    for title, blocks in sections.items():
        if inside := list(blocks):
            yield Fold(title, inside)


def summary(whole: list[Block]) -> list[Block]:
    """The page without its samples, which may quote the data, and with only its key figure."""
    folds = [block for block in whole if isinstance(block, Fold) and block.title in _SUMMARY]
    more = (
        f"The samples and the other figures are in {PAGE_FILE}, which git does not keep. "
        "`rankgan run` writes it."
    )
    return [*whole[:2], Paragraph(more, style="aside"), *folds]


def _by_method(runs: list[tuple[str, int]]) -> str:
    seeds: dict[str, list[str]] = {}
    for method, seed in runs:
        seeds.setdefault(method, []).append(str(seed))
    return "; ".join(f"{method} (seed {', '.join(own)})" for method, own in seeds.items()) + "."


def _others(results: Results, rest: Rest) -> Iterator[Block]:
    keys = names.HEADLINE[results.kind]
    if rest.finished:
        yield Paragraph("Test scores. The verdict takes these in once every method has every seed.")
        rows = [
            [method, str(seed), *("" if own.get(k) is None else f"{own[k]:.3f}" for k in keys)]
            for (method, seed), own in rest.finished.items()
        ]
        yield Table(["Model", "Seed", *(names.metric(key).name for key in keys)], rows)


def _verdict(found: Findings) -> Iterator[Block]:
    yield Paragraph(found.advice.detail, found.advice.answer)
    yield Command(found.choice.command)
    for answer, detail in found.statements():
        yield Paragraph(detail, answer)
    if (results := found.results).contenders:
        how = results.decoding_words(results.common_decoding)
        alike = f"In these comparisons every model uses {how}. " * (results.kind == "captions")
        yield Paragraph(alike + basis(results), style="aside")
    for title, text in map(found.warning, found.cautions):
        yield Fold(title, [Paragraph(text)], "warning")


def _picture(draw: Callable[..., str], title: str, *arguments: Any, suffix: str = "") -> Picture:
    return Picture(f"{draw.__name__}{suffix}.svg", title, draw(*arguments).encode())


def _key_figure(found: Findings) -> Iterator[Block]:
    results = found.results
    if results.kind == "captions":
        yield _picture(figures.accuracy_recall, "Accuracy and recall", results, found.choice)
        text = (
            f"Test scores. Filled marks share {results.decoding_words(results.common_decoding)}, "
            "and the verdict compares those. Hollow marks are the same models decoded otherwise."
        )
    else:
        drawn = results, found.choice, results.key_scores[0]
        yield _picture(figures.quality_diversity, "Quality and variety", *drawn)
        text = (
            "Test scores. Cooled MLE is MLE sampled at a lower temperature, which trades variety "
            "for quality with no training. A method gains only where it lies beyond those curves, "
            "and further than the controls, whose rewards carry no signal."
        )
        tabled = results.mean(HUMAN, "self_bleu_2")
        if results.kind == "text" and results.human_sameness not in (None, tabled):
            text += (
                " Self-BLEU grows with the number of sentences, so the star's is over as many "
                "as a model's, and differs from the table's."
            )
    yield Paragraph(text, style="aside")
    yield tables.meanings(results.key_scores)


def _other_judges(found: Findings) -> Iterator[Block]:
    """The key figure again, by each measure of quality that a language model displaced or added."""
    results, draw = found.results, figures.quality_diversity
    if results.key_scores[0] == "lm_nll":
        for key in filter(results.measured, ("bleu_2", "mauve")):
            title = f"{names.metric(key).name} and variety"
            picture = _picture(draw, title, results, found.choice, key, suffix=f"_{key}")
            yield Group("figure", [picture, tables.meanings([key])])


def _evidence(found: Findings) -> Iterator[Block]:
    results = found.results
    if results.contenders:
        yield Paragraph(f"Each row claims that a model is ahead. {RULE} {basis(results)}")
    words = dict(zip(("holds", "does not hold"), found.outcomes, strict=True))
    words |= dict.fromkeys(("inconclusive", "not run"), "cannot be told")
    for contest in found.contests:
        rivals = {contest.rival: contest.against_mle, PLAIN: contest.against_plain}
        rivals["the controls"] = contest.against_controls
        for rival, judged in rivals.items():
            if rows := [(tables.method_cell(results, m), own) for m, own in judged.items()]:
                yield Paragraph("", f"{contest.measure}, against {rival}")
                yield tables.verdicts("Model", rows, words)


def _claims(found: Findings) -> Iterator[Block]:
    if found.paper:
        own = " The paper's claims are tested in its own protocol." * (found.paper == "coco")
        yield Paragraph(f"{RULE} {basis(found.results)}{own}")
    for title, claims in zip(("The paper's claim", "Our question"), found.claims, strict=True):
        if claims:
            yield tables.verdicts(title, list(claims.items()))


def _learning(results: Results) -> Iterator[Block]:
    yield Paragraph(
        "On validation data, in the mean over seeds. Each method's rounds begin at the epoch of "
        "the model that it starts from."
    )
    yield Group("wide", [_picture(figures.learning_curves, "Learning curves", results)])
    yield tables.meanings(figures.curve_metrics(results))


def _diversity(results: Results, shown: Examples) -> Iterator[Block]:
    yield Paragraph(
        "Each model is in its own decoding here, as in the paper. First, diversity inside groups "
        "of similar pictures, under the separate encoder:"
    )
    yield Group("wide", [_picture(figures.cluster_diversity, "Diversity by cluster", results)])
    yield from tables.clusters_by_paper_protocol(results)
    if shown.texts:
        yield Paragraph("Word use by position, for the first seed. * is all words under 0.5%.")
        yield Group("wide", [_picture(figures.word_use, "Word use", results)])
