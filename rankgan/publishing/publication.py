"""A published experiment: its record, and one compressed file of all that its page is made from.

Git keeps those two, the metrics, the README and the key figure. `rebuild` writes the rest.
"""

import gzip
import json
import shutil
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from rankgan.core.console import say
from rankgan.core.errors import UserError, some
from rankgan.core.files import (
    atomic,
    check_format,
    parse_json,
    read_json,
    remove,
    require_file,
    sha256,
    write_json,
    write_text,
)
from rankgan.core.layout import Layout
from rankgan.metrics.own import SECTION, OwnMetric
from rankgan.report.contents import report_files, write_metrics
from rankgan.report.pages.examples import WITHHELD, Examples
from rankgan.report.settings import ReportSettings
from rankgan.report.statistics.results import Results
from rankgan.report.statistics.scores import Stored, read_comparison, read_runs
from rankgan.report.stored import (
    METRICS_FILE,
    README_FILE,
    RECORD_FILE,
    RECORD_VERSION,
    read_record,
    written_in,
)
from rankgan.report.verdicts.findings import Findings

RESULTS_FILE = "results.json.gz"


@dataclass(frozen=True)
class Publication:
    record: dict[str, Any]  # where the results came from, and their settings
    scores: Stored
    comparison: dict[str, Any]
    examples: Examples

    @cached_property
    def results(self) -> Results:
        paths, kind = Layout(self.record["experiment"]), self.record["kind"]
        results = Results.of(paths, kind, self.scores, self.comparison)
        # Scores of version 1 do not say how they were decoded, and the record does.
        sections, prefix = self.record["settings"]["evaluate"], f"{SECTION}."
        decodings = results.decoded_by or sections.get("evaluate.captions", {}).get("decodings", {})
        own = {
            key.removeprefix(prefix): OwnMetric.parse(key, values)
            for key, values in sections.items()
            if key.startswith(prefix)
        }
        objective = self.record["settings"]["report"]["report"].get("objective")
        return replace(results, decoded_by=decodings).with_own(own, objective)


def open_publication(folder: Path) -> Results:
    """The results that a publication of any version holds."""
    return read_publication(folder).results


def read_publication(folder: Path) -> Publication:
    record = read_record(folder)
    if record["version"] < 4:
        return upgrade(folder, record)
    require_file(path := folder / RESULTS_FILE)
    try:
        stored = parse_json(path, gzip.decompress(path.read_bytes()))
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UserError(f"{path}: the file is damaged; restore it from git") from None
    check_format(path, stored, "publication", RECORD_VERSION)
    return Publication(
        record, stored["scores"], stored["comparison"], Examples.parse(stored["examples"])
    )


def upgrade(folder: Path, record: dict[str, Any]) -> Publication:
    """Versions 1 to 3 have a file for each run and image. Those are left where they are."""

    class Unpacked(Layout):
        def scores(self, method: str, seed: int | str) -> Path:
            return folder / "scores" / method / str(seed)

        @property
        def comparison(self) -> Path:
            return folder / "comparison.json"

    paths, shown = Unpacked(record["experiment"]), read_json(folder / "examples.json")
    methods = list(shown["texts"])
    in_version_1 = {
        "decoded": {method: {} for method in methods},
        "worst_of": "cal" if "cal" in methods else "".join(methods[-1:]),
    }
    files = {n: (folder / f"picture-{n}.jpg").read_bytes() for n in shown["pictures"]}
    examples = replace(Examples.parse(in_version_1 | shown | {"pictures": {}}), thumbnails=files)
    scores = read_runs(paths, record["methods"], record["seeds"])
    return Publication(record, scores, read_comparison(paths, record["kind"], scores), examples)


def write_publication(results: Results, record: dict[str, Any]) -> None:
    """In place of any earlier one. Files of the user's in its folder stay."""
    paths = results.paths
    settings = _settings(paths.published, record)
    head = {"format": "publication", "version": RECORD_VERSION, "experiment": paths.experiment}
    runs = {"kind": results.kind.name, "methods": results.methods, "seeds": results.seeds}
    scores = _shared_scores(results, settings)
    comparison = read_comparison(paths, results.kind.name, results.methods)
    published = Publication(head | runs | record, scores, comparison, Examples())
    if settings.share_examples:
        examples = Examples.gather(published.results, settings, Findings(published.results).choice)
        published = replace(published, examples=examples)
    else:
        say(WITHHELD)
    with atomic(paths.published) as partial:
        _copy(paths.published, partial)
        for name in (RESULTS_FILE, *_unpacked_files(paths.published)):
            remove(partial / name)
        _write(published, settings, partial)


def add_seeds(results: Results, record: dict[str, Any]) -> None:
    """Join runs to published ones of the same methods and data. The page keeps its examples."""
    paths, folder = results.paths, results.paths.published
    published, settings = read_publication(folder), _settings(folder, record)
    earlier = published.record
    _require_alike(results, record["outputs"], published.results, earlier["outputs"])
    made_by = {key: record[key] for key in ("commit", "uncommitted", "package")}
    times, known = (earlier["seconds"], record["seconds"]), earlier["hardware"]
    joined: dict[str, Any] = earlier | {
        "seeds": [*earlier["seeds"], *results.seeds],
        "hardware": known + [machine for machine in record["hardware"] if machine not in known],
        "seconds": None if None in times else sum(times),
        "resumed": list(dict.fromkeys(earlier["resumed"] + record["resumed"])),
        "settings": record["settings"],
        "outputs": earlier["outputs"] | record["outputs"],
        "code": earlier.get("code", {}) | record["code"],
        "added": [*earlier.get("added", ()), {"seeds": results.seeds} | made_by],
    }
    added = _shared_scores(results, settings)
    scores = {method: own | added[method] for method, own in published.scores.items()}
    comparison = published.comparison
    more = read_comparison(paths, results.kind.name, results.methods)["seeds"]
    comparison["seeds"] |= {seed: more[seed] for seed in more if int(seed) in results.seeds}
    with atomic(folder) as partial:
        _copy(folder, partial)
        if "compare" in results.kind.stages:  # the hash that one run of every seed would record
            write_json(whole := partial / "joined.json", comparison)
            joined["outputs"][paths.comparison.as_posix()] = sha256(whole)
            whole.unlink()
        _write(Publication(joined, scores, comparison, published.examples), settings, partial)


def rebuild(folder: Path) -> None:
    """Write the page, tables and figures again with today's code. It reads nothing elsewhere."""
    published = read_publication(folder)
    with atomic(folder) as partial:
        _copy(folder, partial)
        _write(published, _settings(folder, published.record), partial)


def _write(published: Publication, settings: ReportSettings, folder: Path) -> None:
    found, head = Findings(published.results, settings.paper), {"version": RECORD_VERSION}
    verdict = {"answers": found.answers, "warnings": found.warnings}  # for the index
    write_json(folder / RECORD_FILE, published.record | head | {"verdict": verdict})
    _write_results(published, folder / RESULTS_FILE)
    write_metrics(found.results, folder / METRICS_FILE, folder / "curves.csv")
    kept = (".gitignore", RECORD_FILE, RESULTS_FILE, METRICS_FILE, README_FILE)
    rules = "".join(f"!{name}\n" for name in (*kept, found.results.kind.key_figure))
    write_text(folder / ".gitignore", f"# `rankgan publish --rebuild` writes the rest.\n*\n{rules}")
    for name, content in report_files(found, published.examples, settings).items():
        (folder / name).write_bytes(content)


def _write_results(published: Publication, path: Path) -> None:
    """Each image's scores are most of the bytes, and a page reads only the first seed's."""
    first = str(published.record["seeds"][0])
    scores = {
        method: {
            seed: {k: v for k, v in run.items() if seed == first or k != "items_by_decoding"}
            for seed, run in by_seed.items()
        }
        for method, by_seed in published.scores.items()
    }
    stored: dict[str, Any] = {"format": "publication", "version": RECORD_VERSION, "scores": scores}
    stored |= {"comparison": published.comparison, "examples": published.examples.as_json()}
    text = json.dumps(stored, separators=(",", ":"), allow_nan=False).encode()
    # Another zlib packs the same text into other bytes, which git would see as a change.
    if not path.exists() or gzip.decompress(path.read_bytes()) != text:
        path.write_bytes(gzip.compress(text, mtime=0))


def _unpacked_files(folder: Path) -> set[str]:
    """What versions 1 to 3 have in the place of the one compressed file."""
    if not (folder / "examples.json").exists():
        return set()
    images = (file.name for file in folder.glob("picture-*.jpg"))
    return {"scores", "comparison.json", "examples.json", *images}


def _copy(folder: Path, into: Path) -> None:
    """All but the pages, tables and figures, which are written again."""
    into.mkdir()
    again = written_in(folder) - _unpacked_files(folder)
    # `shutil.copytree` would go on after a failure, and raise them all as one list.
    for path in sorted({*folder.rglob("*")} - {folder / name for name in again}):
        (copy := into / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir() and not path.is_symlink():
            copy.mkdir()
        else:
            shutil.copy(path, copy, follow_symlinks=False)


def _shared_scores(results: Results, settings: ReportSettings) -> Stored:
    """Draws may repeat the user's captions, and a small test set's word use spells them out."""
    stored = read_runs(results.paths, results.methods, results.seeds)
    for run in (run for by_seed in stored.values() for run in by_seed.values()):
        if not settings.share_examples:
            run.pop("draws", None)
            if "word_use" in run:
                run["word_use"] = [row for row in run["word_use"] if not row["word"]]
    return stored


def _settings(folder: Path, record: dict[str, Any]) -> ReportSettings:
    return ReportSettings.parse(str(folder / RECORD_FILE), record["settings"]["report"]["report"])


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
