"""Everything that `rankgan report` writes for an experiment."""

import base64
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from rankgan.core.files import write_json, write_text
from rankgan.core.layout import PAGE_FILE
from rankgan.report import figures, gallery, tables
from rankgan.report.evidence import RULE, basis
from rankgan.report.examples import WITHHELD, Examples, picture_file
from rankgan.report.latex import as_latex
from rankgan.report.papers import SOURCES
from rankgan.report.results import Results
from rankgan.report.settings import ReportSettings
from rankgan.report.sheets import write_sheet
from rankgan.report.stored import ABOUT_FILE, ABOUT_VERSION, README_FILE
from rankgan.report.templates import as_markdown, as_page
from rankgan.report.verdict import Findings


class Rest(NamedTuple):
    """The listed runs that a report does not cover."""

    finished: dict[tuple[str, int], dict[str, Any]]  # their test scores, by method and seed
    waiting: dict[str, list[int]]  # each method's seeds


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
    """A publication has no `rest`, and only its README may show examples."""
    results = found.results
    folder.mkdir(exist_ok=True)
    splits = {split: results.by_run(split).dropna(how="all") for split in ("validation", "test")}
    write_sheet(folder / "runs.csv", _with_settings(results, pd.concat(splits, names=["split"])))
    means = pd.DataFrame.from_dict(results.summary(), orient="index")
    write_sheet(folder / "table.csv", means.reset_index(names="method"))
    part = "decodings" if results.kind == "captions" else "sweep"
    write_sheet(folder / f"{part}.csv", results.rows(part))
    first = {method: results.first(method) for method in results.methods}
    about: dict[str, Any] = {"format": "report", "version": ABOUT_VERSION, "seeds": results.seeds}
    about["signatures"] = {method: run.signatures for method, run in first.items()}
    about["settings"] = {method: run.settings or None for method, run in first.items()}
    write_json(folder / ABOUT_FILE, about)
    found.save(folder)
    latex = {"table": tables.headline(results)}
    latex |= {f"sweep_{sweep.method}": tables.swept(sweep) for sweep in found.sweeps}
    for name, table in latex.items():
        if table:
            write_text(folder / f"{name}.tex", as_latex(table))
    _write_pages(found, shown, settings, folder, rest)


def _with_settings(results: Results, scores: pd.DataFrame) -> pd.DataFrame:
    """After the columns that name a run, one for each setting in which a method's runs differ."""
    table = scores.reset_index()
    settings = {run: results.settings(run) for run in results.methods}
    keys = (key for runs in results.differences.values() for own in runs.values() for key in own)
    for place, key in enumerate(dict.fromkeys(keys), scores.index.nlevels):
        values = pd.Series([settings[run].get(key) for run in table.method], dtype=object)
        table.insert(place, f"setting.{key}" if key in table else key, values)
    return table


def _write_pages(
    found: Findings, shown: Examples, settings: ReportSettings, folder: Path, rest: Rest | None
) -> None:
    def embedded(name: str) -> str:
        kind = "svg+xml" if name.endswith(".svg") else "jpeg"
        return f"data:image/{kind};base64,{base64.b64encode((folder / name).read_bytes()).decode()}"

    results = found.results
    for name, drawn in figures.draw_all(found, words=bool(shown.texts)).items():
        write_text(folder / name, drawn.svg)
        (folder / name).with_suffix(".pdf").write_bytes(drawn.pdf)
    for image, content in shown.pictures.items():
        (folder / picture_file(image)).write_bytes(content)
    values = {
        "title": results.paths.experiment,
        "found": found,
        "results": results,
        "shown": shown,
        "settings": settings,
        "rest": rest,
        "rule": RULE,
        "basis": basis(results),
        "sources": SOURCES,
        "withheld": WITHHELD,
        "tables": tables,
        "figures": figures,
        "gallery": gallery,
    }
    write_text(folder / README_FILE, as_markdown("report.j2", **values))
    # The page comes last, so that it is out of date if any file beside it is newer.
    write_text(folder / PAGE_FILE, as_page("report.j2", embedded=embedded, **values))
