"""A published experiment: a folder that holds its page, and all that the page is made from."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rankgan.core.console import say
from rankgan.core.errors import UserError, some
from rankgan.core.files import atomic, files_under, read_json, sha256, write_json
from rankgan.core.layout import SCORES_FILE, Layout
from rankgan.core.runs import RunSettings, baselines
from rankgan.report.examples import WITHHELD, Examples
from rankgan.report.files import write_metrics, write_report
from rankgan.report.results import Results
from rankgan.report.settings import ReportSettings
from rankgan.report.stored import METRICS_FILE, RECORD_FILE, RECORD_VERSION, read_record
from rankgan.report.verdict import Findings

CURVES_FILE = "curves.csv"


@dataclass(frozen=True)
class _Stored(Layout):
    root: Path

    def scores(self, method: str, seed: int | str) -> Path:
        return self.root / "scores" / method / str(seed)

    @property
    def comparison(self) -> Path:
        return self.root / super().comparison.name


def write_publication(results: Results, record: dict[str, Any], folder: Path) -> None:
    """`record` says where the results came from, and holds their settings."""
    paths, stored = results.paths, _Stored(results.paths.experiment, folder)
    settings = _settings(folder, record)
    _copy_scores(results, stored, settings)
    if results.kind == "captions":
        shutil.copyfile(paths.comparison, stored.comparison)
    head = {"format": "publication", "version": RECORD_VERSION, "experiment": paths.experiment}
    runs = {"kind": results.kind, "methods": results.methods, "seeds": results.seeds}
    write_json(folder / RECORD_FILE, head | runs | record)
    found, shown = _findings(results, record, settings), Examples()
    if settings.share_examples:
        shown = Examples.gather(results, settings, found.choice)
    else:
        say(WITHHELD)
    shown.save(folder)
    _write_page(found, shown, settings, folder)


def add_seeds(results: Results, record: dict[str, Any], earlier: dict[str, Any]) -> None:
    """Join runs to published ones of the same methods and data. The page keeps its examples."""
    paths, folder = results.paths, results.paths.published
    _require_alike(results, record["outputs"], _results(folder, earlier), earlier["outputs"])
    origin = {key: record[key] for key in ("commit", "uncommitted", "package")}
    times, known = (earlier["seconds"], record["seconds"]), earlier["hardware"]
    joined: dict[str, Any] = earlier | {
        "version": RECORD_VERSION,
        "seeds": [*earlier["seeds"], *results.seeds],
        "hardware": known + [machine for machine in record["hardware"] if machine not in known],
        "seconds": None if None in times else sum(times),
        "resumed": list(dict.fromkeys(earlier["resumed"] + record["resumed"])),
        "settings": record["settings"],
        "outputs": earlier["outputs"] | record["outputs"],
        "added": [*earlier.get("added", ()), {"seeds": results.seeds} | origin],
    }
    with atomic(folder) as partial:
        stored = _Stored(paths.experiment, _copy(folder, partial))
        _copy_scores(results, stored, _settings(folder, record))
        if results.kind == "captions":
            comparison, more = read_json(stored.comparison), read_json(paths.comparison)["seeds"]
            comparison["seeds"] |= {s: more[s] for s in more if int(s) in results.seeds}
            write_json(stored.comparison, comparison)
            joined["outputs"][paths.comparison.as_posix()] = sha256(stored.comparison)
        write_json(partial / RECORD_FILE, joined)
        _write_again(partial, joined, partial)


def rebuild(folder: Path) -> None:
    """Write the page, tables and figures again with today's code. It reads nothing elsewhere."""
    record = read_record(folder)
    with atomic(folder) as partial:
        _write_again(folder, record, _copy(folder, partial))


def _copy(folder: Path, into: Path) -> Path:
    """`shutil.copytree` would go on after a failure, and raise them all as one list."""
    for file in files_under(folder):
        (copy := into / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return into


def _copy_scores(results: Results, stored: _Stored, settings: ReportSettings) -> None:
    for run in results.runs:
        source, copy = (paths.scores(*run) / SCORES_FILE for paths in (results.paths, stored))
        copy.parent.mkdir(parents=True)
        if settings.share_examples or results.kind != "captions":
            shutil.copyfile(source, copy)
        else:
            write_json(copy, _without_words(read_json(source)))


def _without_words(scores: dict[str, Any]) -> dict[str, Any]:
    """Draws may repeat the user's captions, and a small test set's word use spells them out."""
    rare = [row for row in scores["word_use"] if not row["word"]]
    return {key: value for key, value in scores.items() if key != "draws"} | {"word_use": rare}


def _require_alike(
    ours: Results, outputs: dict[str, str], theirs: Results, published: dict[str, str]
) -> None:
    """The page's intervals pair every run's scores, item by item."""
    paths, where = ours.paths, ours.paths.published
    if odd := sorted({*ours.methods} ^ {*theirs.methods}):
        raise UserError(f"{some(odd)} must be in both {where} and the last report, or in neither")
    if ours.first("mle").version != theirs.first("mle").version:
        raise UserError(f"{where} has scores of another version; run and publish every seed again")
    common = (paths.prepared, paths.features, paths.encoder)
    shared = [file for file in outputs if any(map(Path(file).is_relative_to, common))]
    # These name their release and settings. The splits' texts and tokens stand for them.
    shared = [f for f in shared if Path(f).name not in ("vocabulary.json", "oracle.safetensors")]
    if changed := [file for file in shared if outputs[file] != published.get(file)]:
        raise UserError(
            f"{where} was made with another {some(changed)}. Get those with `dvc pull`, "
            "or run and publish every seed again"
        )


def _results(folder: Path, record: dict[str, Any]) -> Results:
    trained = [name for name in record["methods"] if name not in baselines(record["kind"])]
    listed = {"methods": trained, "seeds": record["seeds"]}
    runs = RunSettings.parse(str(folder / RECORD_FILE), listed)
    return Results.load(_Stored(record["experiment"], folder), record["kind"], runs)


def _settings(folder: Path, record: dict[str, Any]) -> ReportSettings:
    return ReportSettings.parse(str(folder / RECORD_FILE), record["settings"]["report"]["report"])


def _write_again(folder: Path, record: dict[str, Any], into: Path) -> None:
    results, settings = _results(folder, record), _settings(folder, record)
    _write_page(_findings(results, record, settings), Examples.load(folder), settings, into)


def _findings(results: Results, record: dict[str, Any], settings: ReportSettings) -> Findings:
    """Scores of version 1 do not say how they were decoded, and the record does."""
    recorded = record["settings"]["evaluate"].get("evaluate.captions", {}).get("decodings", {})
    return Findings(replace(results, decoded_by=results.decoded_by or recorded), settings.paper)


def _write_page(found: Findings, shown: Examples, settings: ReportSettings, folder: Path) -> None:
    write_report(found, shown, settings, folder)
    write_metrics(found.results, folder / METRICS_FILE, folder / CURVES_FILE)
