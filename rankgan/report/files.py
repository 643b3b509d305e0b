"""Everything that `rankgan report` writes for an experiment."""

from pathlib import Path

import pandas as pd

from rankgan.core.files import write_json
from rankgan.report.document import write_document
from rankgan.report.examples import Examples
from rankgan.report.page import Rest, page, summary
from rankgan.report.results import Results
from rankgan.report.settings import ReportSettings
from rankgan.report.sheets import write_sheet
from rankgan.report.stored import ABOUT_FILE, ABOUT_VERSION
from rankgan.report.verdict import Findings


def write_metrics(results: Results, metrics: Path, curves: Path) -> None:
    write_json(metrics, results.summary())
    write_sheet(curves, results.curves().query("metric not in ('collapsed', 'duplicates')"))


def write_brief(results: Results, folder: Path) -> None:
    """A file a method, since `dvc metrics show` gives each file a row."""
    folder.mkdir()
    for method, scores in results.brief().items():
        write_json(folder / f"{method}.json", scores)


def write_report(
    found: Findings,
    shown: Examples,
    settings: ReportSettings,
    folder: Path,
    rest: Rest | None = None,
) -> None:
    """A publication has no `rest`, and its README is the whole page."""
    results = found.results
    folder.mkdir(exist_ok=True)
    splits = {split: results.by_run(split).dropna(how="all") for split in ("validation", "test")}
    write_sheet(folder / "runs.csv", pd.concat(splits, names=["split"]).reset_index())
    means = pd.DataFrame.from_dict(results.summary(), orient="index")
    write_sheet(folder / "table.csv", means.reset_index(names="method"))
    part = "decodings" if results.kind == "captions" else "sweep"
    write_sheet(folder / f"{part}.csv", results.rows(part))
    first = {method: results.first(method) for method in results.methods}
    about = {"format": "report", "version": ABOUT_VERSION, "seeds": results.seeds}
    about |= {
        key: {m: run.get(key) for m, run in first.items()} for key in ("signatures", "settings")
    }
    write_json(folder / ABOUT_FILE, about)
    found.save(folder)
    whole = list(page(found, shown, settings, rest or Rest({}, [])))
    write_document(folder, results.paths.experiment, whole, summary(whole) if rest else whole)
