"""The contents of a report's files: the sheets and metrics here, and the rest gathered."""

from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from rankgan.core.files import json_text, write_json, write_text
from rankgan.report.figures.catalogue import draw_all
from rankgan.report.figures.details import notice
from rankgan.report.outputs import sweep_name
from rankgan.report.pages import tables
from rankgan.report.pages.examples import Examples
from rankgan.report.pages.latex import as_latex
from rankgan.report.pages.report import Rest, report_pages
from rankgan.report.pages.sheets import write_sheet
from rankgan.report.settings import ReportSettings
from rankgan.report.statistics.results import Results
from rankgan.report.stored import ABOUT_FILE, ABOUT_VERSION, README_FILE, VERDICT_FILE
from rankgan.report.verdicts.findings import Findings

_NOTHING = "These runs give nothing to show here."


def write_metrics(results: Results, metrics: Path, curves: Path) -> None:
    write_json(metrics, results.summary())
    write_sheet(curves, results.curves().query("metric not in ('collapsed', 'duplicates', 'kept')"))


def write_brief(results: Results, folder: Path) -> None:
    """A file a method, since `dvc metrics show` gives each file a row."""
    folder.mkdir()
    for method, scores in results.brief().items():
        write_json(folder / f"{method}.json", scores)


def report_files(
    found: Findings,
    shown: Examples,
    settings: ReportSettings,
    rest: Rest | None = None,
    cached: Collection[str] | None = None,
) -> dict[str, bytes]:
    """The files of a report's folder, by name.

    A publication has no `rest`, and only its README may show examples. An experiment's report has
    exactly the `cached` files that DVC expects of it, besides those for git.
    """
    results, key_figure = found.results, found.results.kind.key_figure
    drawn = draw_all(found, words=bool(shown.texts))
    with TemporaryDirectory() as scratch:
        _write_tables(found, folder := Path(scratch))
        write_json(folder / VERDICT_FILE, found.as_json())
        files = {file.name: file.read_bytes() for file in sorted(folder.iterdir())}
    files |= {f"{name.removesuffix('.svg')}.pdf": figure.pdf for name, figure in drawn.items()}
    files[key_figure] = drawn[key_figure].svg.encode()
    files |= report_pages(found, shown, settings, drawn, rest)
    if cached is not None:
        in_git = (VERDICT_FILE, README_FILE, key_figure)
        files = {name: files.get(name) or _nothing_to_show(name) for name in (*in_git, *cached)}
    first = {method: results.first(method) for method in results.methods}
    about: dict[str, Any] = {"format": "report", "version": ABOUT_VERSION, "seeds": results.seeds}
    about["signatures"] = {method: run.signatures for method, run in first.items()}
    about["settings"] = {method: run.settings or None for method, run in first.items()}
    return files | {ABOUT_FILE: json_text(about | {"files": [*files]}).encode()}


def _write_tables(found: Findings, folder: Path) -> None:
    results = found.results
    splits = {split: results.by_run(split).dropna(how="all") for split in ("validation", "test")}
    write_sheet(folder / "runs.csv", _with_settings(results, pd.concat(splits, names=["split"])))
    means = pd.DataFrame.from_dict(results.summary(), orient="index")
    write_sheet(folder / "table.csv", means.reset_index(names="method"))
    part = "decodings" if results.kind.has_references else "sweep"
    write_sheet(folder / f"{part}.csv", results.rows(part))
    latex = {"table": tables.headline(results)}
    latex |= {sweep_name(sweep.method): tables.swept(sweep) for sweep in found.sweeps}
    for name, table in latex.items():
        if table:
            write_text(folder / f"{name}.tex", as_latex(table))


def _nothing_to_show(name: str) -> bytes:
    """In the place of a table or a figure that the settings promised, and the runs do not give."""
    return notice(_NOTHING).pdf if name.endswith(".pdf") else f"% {_NOTHING}\n".encode()


def _with_settings(results: Results, scores: pd.DataFrame) -> pd.DataFrame:
    """After the columns that name a run, one for each setting in which a method's runs differ."""
    table = scores.reset_index()
    settings = {run: results.settings(run) for run in results.methods}
    keys = (key for runs in results.differences.values() for own in runs.values() for key in own)
    for place, key in enumerate(dict.fromkeys(keys), scores.index.nlevels):
        values = pd.Series([settings[run].get(key) for run in table.method], dtype=object)
        table.insert(place, f"setting.{key}" if key in table else key, values)
    return table
