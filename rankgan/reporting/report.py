"""Everything that `rankgan report` writes for an experiment."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

from rankgan.core.files import write_json
from rankgan.reporting import examples, figures, tables
from rankgan.reporting.document import Block, Heading, Paragraph, Picture, write_document
from rankgan.reporting.examples import Examples
from rankgan.reporting.results import Results
from rankgan.reporting.settings import ReportSettings
from rankgan.reporting.sheets import write_sheet


def write_metrics(results: Results, metrics: Path, curves: Path) -> None:
    write_json(metrics, results.summary())
    write_sheet(curves, results.curves().query("metric not in ('collapsed', 'duplicates')"))


def write_brief(results: Results, folder: Path) -> None:
    """A file a method, since `dvc metrics show` gives each file a row."""
    folder.mkdir()
    for method, scores in results.brief().items():
        write_json(folder / f"{method}.json", scores)


def write_report(results: Results, shown: Examples, settings: ReportSettings, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    splits = {split: results.by_run(split).dropna(how="all") for split in ("validation", "test")}
    write_sheet(folder / "runs.csv", pd.concat(splits, names=["split"]).reset_index())
    summary = pd.DataFrame.from_dict(results.summary(), orient="index")
    write_sheet(folder / "table.csv", summary.reset_index(names="method"))
    part = "decodings" if results.kind == "captions" else "sweep"
    write_sheet(folder / f"{part}.csv", results.rows(part))
    first = {method: results.runs[method, results.seeds[0]] for method in results.methods}
    about = {"format": "report", "version": 1, "seeds": results.seeds}
    about |= {
        key: {m: run.get(key) for m, run in first.items()} for key in ("signatures", "settings")
    }
    write_json(folder / "about.json", about)
    write_document(folder, results.paths.experiment, list(_blocks(results, shown, settings)))


def _blocks(results: Results, shown: Examples, settings: ReportSettings) -> Iterator[Block]:
    def figure(draw: Callable[[Results], str], title: str, text: str) -> Iterator[Block]:
        yield Heading(title)
        yield Paragraph(text)
        yield Picture(f"{draw.__name__}.svg", title, draw(results).encode())

    if settings.note:
        yield Paragraph(settings.note)
    yield from tables.headline(results, settings.paper)
    if settings.paper:
        yield from tables.claims_table(results, settings.paper)
    yield from figure(
        figures.learning_curves,
        "Learning curves",
        "On validation data, in the mean over seeds. An adversary with an AUC of 0.5 cannot tell "
        "held-out human sentences from generated ones.",
    )
    if results.kind == "captions":
        yield from tables.decodings(results)
        yield from figure(
            figures.cluster_diversity, "Diversity by cluster", "Under the independent encoder."
        )
        yield from tables.clusters_by_paper_protocol(results)
        yield from figure(figures.word_use, "Word use", "By position. * is all words under 0.5%.")
        yield from examples.gallery(results, shown, settings.samples)
    else:
        yield from figure(
            figures.quality_diversity,
            "Quality and diversity",
            "Cooling an MLE model trades variety for quality at no cost. A method gains something "
            "only where it lies beyond those curves.",
        )
        yield from examples.samples(shown, settings.samples)
    yield from tables.conventions(results)
