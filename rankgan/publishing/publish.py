"""`rankgan publish`: check that an experiment is finished, and record where it came from."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

from rankgan.core.config.params import Params
from rankgan.core.config.runs import RunSettings, baselines, runs_of
from rankgan.core.errors import UserError, some
from rankgan.core.files import read_json, sha256, tracked_files
from rankgan.core.layout import Layout
from rankgan.pipeline.checks import require_this_release
from rankgan.pipeline.departures import departures
from rankgan.pipeline.files.plan import Plan
from rankgan.pipeline.graph import experiment_stages
from rankgan.pipeline.partial_report import compare_outside_dvc
from rankgan.pipeline.running.run import ExperimentStages
from rankgan.pipeline.tracker import tracking
from rankgan.pipeline.validation import settings_of
from rankgan.publishing.provenance import code_in, cost, provenance, require_same_own_code
from rankgan.publishing.publication import add_seeds, write_publication
from rankgan.report.statistics.results import Results
from rankgan.report.stored import ABOUT_FILE, read_about, read_record


def publish_experiment(params: Params, experiment: str, add: bool, force: bool) -> None:
    """With `add`, its new seeds join those that are published. With `force`, runs may be lost."""
    kind, paths = params.kind(experiment), Layout(experiment)
    runs = _reported_runs(params, experiment)
    earlier = read_record(paths.published) if paths.published.exists() and not force else None
    if earlier and not add:
        _require_none_dropped(earlier, runs, paths)
    elif earlier:
        if not (seeds := tuple(seed for seed in runs.seeds if seed not in earlier["seeds"])):
            raise UserError(
                f"{paths.published} has seed {some([*map(str, runs.seeds)])} already. "
                f"Run a new one first: `rankgan run {experiment} --seed N`"
            )
        runs = runs.model_copy(update={"seeds": seeds})
    settings = settings_of(params, experiment, runs)
    if not _require_current(params, experiment, runs):
        compare_outside_dvc(params, experiment, runs)
    results = Results.load(paths, kind, runs)
    # `dvc commit` can make any output look current.
    if changed := _unlike(params, experiment, settings, _stored_settings(results)):
        raise UserError(f"out of date: {some(changed)} changed since its models were trained")
    done = [run for s in experiment_stages(params, experiment, runs) for _, run in s.instances()]
    done = [run for run in done if run.id.stage != "report"]  # the publication writes its own
    record = provenance(params, done) | cost(done) | {"settings": settings}
    files = (file for run in done for out in run.outs for file in tracked_files(out))
    record["outputs"] = {file.as_posix(): sha256(file) for file in files}
    require_same_own_code(record["code"] | (code_in(earlier) if earlier and add else {}), done)
    if earlier and add:
        if changed := _unlike(params, experiment, settings, earlier["settings"].items()):
            raise UserError(f"{paths.published} was made with another {some(changed)}")
        add_seeds(results, record)
    else:
        write_publication(results, record)


def _require_none_dropped(earlier: dict[str, Any], runs: RunSettings, paths: Layout) -> None:
    dropped = [f"seed {seed}" for seed in earlier["seeds"] if seed not in runs.seeds]
    dropped += [name for name in earlier["methods"] if name not in runs.rows(earlier["kind"])]
    if dropped:
        raise UserError(
            f"{paths.published} has {some(dropped)}, which the last report lacks. `--add` joins "
            "new seeds to the published ones; `--force` replaces them, and loses those runs"
        )


def _require_current(params: Params, experiment: str, runs: RunSettings) -> bool:
    """Ask DVC about the runs. Say whether what the report takes from them all is current too."""
    require_this_release()
    listed, again = runs_of(params, experiment), f"Run `rankgan run {experiment}` first"
    if {*runs.trained} - {*listed.trained} or {*runs.seeds} - {*listed.seeds}:
        raise UserError(f"the last report has runs that are no longer listed. {again}")
    with tracking(Plan(params, [experiment])) as tracker:
        stages = ExperimentStages(tracker, params, experiment)
        pending = tracker.pending(stages.scoring(runs).values()).items()
        stale = [f"{s.addressing} ({why})" for s, why in pending if not tracker.is_check(s)]
        if stale:
            raise UserError(f"out of date: {some(stale, 3)}. {again}")
        waiting = map(tracker.id_of, tracker.pending([stages.report]))
        return not any(which and which.stage == "compare" for which in waiting)


def _stored_settings(results: Results) -> Iterator[tuple[str, Any]]:
    """What the outputs themselves say that they were made with, each with its stage."""
    prepared = read_json(results.paths.prepared / "vocabulary.json")["provenance"]["settings"]
    yield results.kind.stages[0], prepared
    for method, seed in product(results.models, results.seeds):
        stage = "pretrain" if method in baselines(results.kind.name) else f"adversarial {method}"
        yield stage, results.runs[method, seed].settings


def _unlike(
    params: Params, experiment: str, now: dict[str, Any], stored: Iterable[tuple[str, Any]]
) -> list[str]:
    found = (departures(params, experiment, now.get(stage, {}), own) for stage, own in stored)
    return list(dict.fromkeys(key for keys in found for key in keys))


def _reported_runs(params: Params, experiment: str) -> RunSettings:
    """The methods and seeds of the last report, however they were chosen."""
    path = Layout(experiment).report / ABOUT_FILE
    if not path.exists():
        raise UserError(f"{experiment} has no report yet; run `rankgan run {experiment}` first")
    about = read_about(path.parent)
    trained = [m for m in about["signatures"] if m not in baselines(params.kind(experiment))]
    return RunSettings.parse(str(path), {"methods": trained, "seeds": about["seeds"]})
