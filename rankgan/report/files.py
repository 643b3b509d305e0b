"""Everything that `rankgan report` writes for an experiment."""

import base64
import hashlib
from collections.abc import Collection
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import quote

import pandas as pd
from matplotlib.figure import Figure

from rankgan.core.files import atomic, json_text, write_json, write_text
from rankgan.core.layout import PAGE_FILE, Layout
from rankgan.report.figures import plots as figures
from rankgan.report.figures.drawing import Drawn, drawing
from rankgan.report.outputs import sweep_name
from rankgan.report.pages import gallery, tables
from rankgan.report.pages.examples import WITHHELD, Examples, image_file
from rankgan.report.pages.latex import as_latex
from rankgan.report.pages.sheets import write_sheet
from rankgan.report.pages.templates import as_markdown, as_page
from rankgan.report.settings import ReportSettings
from rankgan.report.statistics.evidence import RULE, basis
from rankgan.report.statistics.results import Results
from rankgan.report.stored import ABOUT_FILE, ABOUT_VERSION, README_FILE, VERDICT_FILE
from rankgan.report.verdicts.papers import SOURCES
from rankgan.report.verdicts.verdict import Findings

_NOTHING = "These runs give nothing to show here."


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
    results = found.results
    drawn = figures.draw_all(found, words=bool(shown.texts))
    with TemporaryDirectory() as scratch:
        _write_tables(found, folder := Path(scratch))
        found.save(folder)
        files = {file.name: file.read_bytes() for file in sorted(folder.iterdir())}
    files |= {f"{name.removesuffix('.svg')}.pdf": figure.pdf for name, figure in drawn.items()}
    files[figures.key_figure(results)] = drawn[figures.key_figure(results)].svg.encode()
    files |= _pages(found, shown, settings, drawn, rest)
    if cached is not None:
        in_git = (VERDICT_FILE, README_FILE, figures.key_figure(results))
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
    part = "decodings" if results.kind == "captions" else "sweep"
    write_sheet(folder / f"{part}.csv", results.rows(part))
    latex = {"table": tables.headline(results)}
    latex |= {sweep_name(sweep.method): tables.swept(sweep) for sweep in found.sweeps}
    for name, table in latex.items():
        if table:
            write_text(folder / f"{name}.tex", as_latex(table))


def _nothing_to_show(name: str) -> bytes:
    """In the place of a table or a figure that the settings promised, and the runs do not give."""
    return _notice().pdf if name.endswith(".pdf") else f"% {_NOTHING}\n".encode()


@cache
@drawing
def _notice() -> Figure:
    (figure := Figure(figsize=(5, 1))).text(0.5, 0.5, _NOTHING, ha="center", va="center")
    return figure


def _with_settings(results: Results, scores: pd.DataFrame) -> pd.DataFrame:
    """After the columns that name a run, one for each setting in which a method's runs differ."""
    table = scores.reset_index()
    settings = {run: results.settings(run) for run in results.methods}
    keys = (key for runs in results.differences.values() for own in runs.values() for key in own)
    for place, key in enumerate(dict.fromkeys(keys), scores.index.nlevels):
        values = pd.Series([settings[run].get(key) for run in table.method], dtype=object)
        table.insert(place, f"setting.{key}" if key in table else key, values)
    return table


def _pages(
    found: Findings,
    shown: Examples,
    settings: ReportSettings,
    drawn: dict[str, Drawn],
    rest: Rest | None,
) -> dict[str, bytes]:
    results = found.results
    images = {name: _embedded("svg+xml", figure.svg.encode()) for name, figure in drawn.items()}
    for image, content in shown.pictures.items():
        source = _linked(results.paths, content) if rest else _embedded("jpeg", content)
        images[image_file(image)] = source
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
    readme, page = as_markdown("report.j2", **values), as_page("report.j2", images=images, **values)
    return {README_FILE: readme.encode(), PAGE_FILE: page.encode()}


def _embedded(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _linked(paths: Layout, thumbnail: bytes) -> str:
    """Outside the page, which `dvc push` sends. Named by its bytes, for older pages' sake."""
    file = paths.thumbnails / f"{hashlib.sha256(thumbnail).hexdigest()[:16]}.jpg"
    with atomic(file) as partial:
        partial.write_bytes(thumbnail)
    return f"../../{quote(file.as_posix())}"
