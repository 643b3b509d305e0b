"""A published experiment: a folder that holds its page, and all that the page is made from."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rankgan.core.files import atomic, check_format, read_json, write_json
from rankgan.core.layout import SCORES_FILE, Layout
from rankgan.core.runs import RunSettings, baselines
from rankgan.reporting.examples import Examples
from rankgan.reporting.report import write_metrics, write_report
from rankgan.reporting.results import Results
from rankgan.reporting.settings import ReportSettings
from rankgan.reporting.verdict import Findings

RECORD_FILE, METRICS_FILE, CURVES_FILE = "record.json", "metrics.json", "curves.csv"
FORMAT_VERSION = 2


@dataclass(frozen=True)
class _Stored(Layout):
    folder: Path

    def scores(self, method: str, seed: int | str) -> Path:
        return self.folder / "scores" / method / str(seed)

    @property
    def comparison(self) -> Path:
        return self.folder / super().comparison.name


def read_record(folder: Path) -> dict[str, Any]:
    record: dict[str, Any] = read_json(folder / RECORD_FILE)
    check_format(folder / RECORD_FILE, record, "publication", FORMAT_VERSION)
    return record


def write_publication(results: Results, record: dict[str, Any], folder: Path) -> None:
    """`record` says where the results came from, and holds their settings."""
    paths, stored = results.paths, _Stored(results.paths.experiment, folder)
    for run in results.runs:
        stored.scores(*run).mkdir(parents=True)
        shutil.copyfile(paths.scores(*run) / SCORES_FILE, stored.scores(*run) / SCORES_FILE)
    if results.kind == "captions":
        shutil.copyfile(paths.comparison, stored.comparison)
    head = {"format": "publication", "version": FORMAT_VERSION, "experiment": paths.experiment}
    runs = {"kind": results.kind, "methods": results.methods, "seeds": results.seeds}
    write_json(folder / RECORD_FILE, head | runs | record)
    settings = ReportSettings.parse(RECORD_FILE, record["settings"]["report"]["report"])
    found = _findings(results, record, settings)
    shown = Examples.gather(results, settings, found.choice)
    shown.save(folder)
    _write_page(found, shown, settings, folder)


def rebuild(folder: Path) -> None:
    """Write the page, tables and figures again with today's code. It reads nothing elsewhere."""
    record = read_record(folder)
    where, kind = str(folder / RECORD_FILE), record["kind"]
    trained = [name for name in record["methods"] if name not in baselines(kind)]
    runs = RunSettings.parse(where, {"methods": trained, "seeds": record["seeds"]})
    results = Results.load(_Stored(record["experiment"], folder), kind, runs)
    settings = ReportSettings.parse(where, record["settings"]["report"]["report"])
    shown = Examples.load(folder)
    with atomic(folder) as partial:
        shutil.copytree(folder, partial)
        _write_page(_findings(results, record, settings), shown, settings, partial)


def _findings(results: Results, record: dict[str, Any], settings: ReportSettings) -> Findings:
    """Scores of version 1 do not say how they were decoded, and the record does."""
    recorded = record["settings"]["evaluate"].get("evaluate.captions", {}).get("decodings", {})
    return Findings(replace(results, decoded_by=results.decoded_by or recorded), settings.paper)


def _write_page(found: Findings, shown: Examples, settings: ReportSettings, folder: Path) -> None:
    write_report(found, shown, settings, folder)
    write_metrics(found.results, folder / METRICS_FILE, folder / CURVES_FILE)
