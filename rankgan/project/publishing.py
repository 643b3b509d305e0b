"""`rankgan publish`: check that an experiment is finished, and record where it came from."""

from collections.abc import Iterable, Iterator
from itertools import product
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rankgan.core.console import say
from rankgan.core.errors import UserError, some
from rankgan.core.files import read_json, sha256, tracked_files
from rankgan.core.git import ask_git
from rankgan.core.layout import Layout
from rankgan.core.overrides import leaves
from rankgan.core.params import Params
from rankgan.core.runs import RunSettings, baselines, runs_of
from rankgan.core.sources import version_line
from rankgan.core.timings import timing_of
from rankgan.project.graph import MARKER, Stage, experiment_stages, parts_of
from rankgan.project.pipeline import Pipelines
from rankgan.project.running import Runs
from rankgan.project.tracker import tracking
from rankgan.project.upgrade import require_this_release
from rankgan.report.stored import ABOUT_FILE, read_about, read_record

if TYPE_CHECKING:
    from rankgan.report.results import Results


def publish_experiment(params: Params, experiment: str, add: bool, force: bool) -> None:
    """With `add`, its new seeds join those that are published. With `force`, runs may be lost."""
    # Slow to import, and `rankgan run` needs only `changed_settings`.
    from rankgan.project.reports import compare_outside_dvc
    from rankgan.project.validation import settings_of
    from rankgan.report.published import add_seeds, write_publication
    from rankgan.report.results import Results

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
    record = _origin(done) | _cost(done[:-1]) | {"settings": settings}
    files = (file for run in done[:-1] for out in run.outs for file in tracked_files(Path(out)))
    record["outputs"] = {file.as_posix(): sha256(file) for file in files}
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
    with tracking(Pipelines(params, [experiment]).files.values()) as tracker:
        stages = Runs(tracker, params, experiment)
        pending = tracker.pending(stages.scoring(runs).values()).items()
        stale = [
            f"{stage.addressing} ({why})"
            for stage, why in pending
            if parts_of(stage.cmd)[0] != "pipeline"
        ]
        if stale:
            raise UserError(f"out of date: {some(stale, 3)}. {again}")
        return all(
            parts_of(stage.cmd)[0] != "compare" for stage in tracker.pending([stages.report])
        )


def changed_settings(params: Params, experiment: str) -> list[str]:
    """The keys in which the last run departs from the published one, but for the machine's."""
    paths = Layout(experiment)
    if not paths.published.exists():
        return []
    theirs, trained = read_record(paths.published)["settings"], read_about(paths.report)["settings"]
    ours = {
        stage: trained.get(stage.partition(" ")[2]) or {}
        if stage.startswith("adversarial ")
        else {section: params.merged(experiment, section) for section in sections}
        for stage, sections in theirs.items()
    }
    a, b = leaves(ours), leaves(theirs)
    differing = (key for key in a if key in b and _differ(a[key], b[key]))
    keys = (key.partition(".")[2] for key in differing)
    return [key for key in dict.fromkeys(keys) if not key.startswith(("runtime.", "report."))]


def _stored_settings(results: "Results") -> Iterator[tuple[str, Any]]:
    """What the outputs themselves say that they were made with, each with its stage."""
    prepared = read_json(results.paths.prepared / "vocabulary.json")["provenance"]["settings"]
    yield "oracle" if results.kind == "oracle" else "vocabulary", prepared
    for method, seed in product(results.models, results.seeds):
        stage = "pretrain" if method in baselines(results.kind) else f"adversarial {method}"
        yield stage, results.runs[method, seed].settings


def _unlike(
    params: Params, experiment: str, now: dict[str, Any], stored: Iterable[tuple[str, Any]]
) -> list[str]:
    from rankgan.project.changed_settings import departures  # slow to import

    found = (departures(params, experiment, now.get(stage, {}), own) for stage, own in stored)
    return list(dict.fromkeys(key for keys in found for key in keys))


def _differ(one: Any, other: Any) -> bool:
    """Settings as written lack their defaults, inside a list of blocks too."""
    if isinstance(one, dict) and isinstance(other, dict):
        return any(_differ(one[key], other[key]) for key in one.keys() & other.keys())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) != len(other) or any(map(_differ, one, other))
    return bool(one != other)


def _reported_runs(params: Params, experiment: str) -> RunSettings:
    """The methods and seeds of the last report, however they were chosen."""
    path = Layout(experiment).report / ABOUT_FILE
    if not path.exists():
        raise UserError(f"{experiment} has no report yet; run `rankgan run {experiment}` first")
    about = read_about(path.parent)
    trained = [m for m in about["signatures"] if m not in baselines(params.kind(experiment))]
    return RunSettings.parse(str(path), {"methods": trained, "seeds": about["seeds"]})


def _origin(runs: list[Stage]) -> dict[str, Any]:
    commit = ask_git("rev-parse", "--verify", "HEAD").strip()
    edited = ask_git(
        "diff", "--name-only", "HEAD", "--", ".", ":!reports", ":!*dvc.lock"
    ).splitlines()
    # Such as a method's own file. What git ignores is DVC's to keep.
    read = {dep for run in runs for dep in run.deps if not Path(dep).is_absolute()}
    read = {dep for dep in read if not dep.startswith(("..", "data/", "runs/"))} - {MARKER}
    edited += ask_git("ls-files", "--others", "--exclude-standard", "--", *read).splitlines()
    if not commit:
        say("warning: git has no commit here, so the record names none")
    elif edited:
        say(f"warning: the commit lacks changes to {some(edited)}; the record says so")
    return {"commit": commit or None, "uncommitted": edited, "package": version_line()}


def _cost(runs: list[Stage]) -> dict[str, Any]:
    """`seconds` is the sum over the stages, rounded up, if all of them ran here."""
    found = [(run.cmd, timing_of(Path(out))) for run in runs for out in run.outs]
    known = [(cmd.removeprefix("rankgan "), timing) for cmd, timing in found if timing]
    machines = {tuple(t["hardware"].items()): t["hardware"] for _, t in known if t["hardware"]}
    if elsewhere := [*dict.fromkeys(f"`{cmd}`" for cmd, timing in found if not timing)]:
        say(f"warning: the record gives no time, since {some(elsewhere, 3)} ran elsewhere")
    return {
        "hardware": list(machines.values()),
        "seconds": None if elsewhere else ceil(sum(timing["seconds"] for _, timing in known)),
        "resumed": [*dict.fromkeys(cmd for cmd, timing in known if timing["resumed"])],
    }
