"""`rankgan run`: from what was asked to DVC's stages, and to a report of what is finished."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.files import alone
from rankgan.core.layout import PAGE_FILE, PIPELINE_FILE, WORK, Layout
from rankgan.core.params import Params
from rankgan.core.runs import RunSettings, baselines, listed_experiments, runs_of
from rankgan.project.graph import parts_of
from rankgan.project.listing import asked_runs, longer_lists, set_keys, with_keys
from rankgan.project.pipeline import Pipelines, write_pipelines
from rankgan.project.raw_data import missing_data
from rankgan.project.runner import Runner, Workers
from rankgan.project.tracker import DvcStage, Tracker, tracking
from rankgan.project.upgrade import check_pipeline, require_this_release


@dataclass(frozen=True)
class Request:
    """With no experiment, all that `dvc repro` would run."""

    experiment: str | None
    methods: list[str]
    seeds: list[int]


class Runs:
    """An experiment's stages in DVC's graph."""

    def __init__(self, tracker: Tracker, params: Params, experiment: str) -> None:
        self.tracker, self.params, self.experiment = tracker, params, experiment
        self.kind, self.listed = params.kind(experiment), runs_of(params, experiment)
        (self.report,) = tracker.running([f"rankgan report {experiment}"])

    def scoring(self, runs: RunSettings) -> dict[tuple[str, int], DvcStage]:
        """The last stage of each method and seed."""
        always = baselines(self.kind)
        commands = {
            (name, seed): f"rankgan evaluate {self.experiment} "
            f"{' '.join(always) if name in always else name} --seed {seed}"
            for name in runs.rows(self.kind)
            for seed in runs.seeds
        }
        return dict(zip(commands, self.tracker.running(commands.values()), strict=True))

    def targets(self, asked: RunSettings) -> list[DvcStage]:
        stages = self.scoring(asked)
        return [self.report] if stages == self.scoring(self.listed) else list(stages.values())

    def finished(self) -> list[tuple[str, int]]:
        stages = self.scoring(self.listed)
        pending = self.tracker.pending(stages.values())
        return [run for run, stage in stages.items() if stage not in pending]


def dry_run(request: Request) -> list[str]:
    """The commands that would run, each with the reason. Nothing is written."""
    with _prepared(request, write=False) as (tracker, params, asked):
        pending = tracker.pending(_targets(tracker, params, request, asked))
        if any(parts_of(stage.cmd)[0] == "pipeline" for stage in pending):
            _validate(params, list(asked))
        for missing in _missing(tracker, params, list(asked)):
            say(missing)
        return [f"{stage.cmd or stage.relpath}  # {why}" for stage, why in pending.items()]


def run(request: Request, workers: Workers) -> list[str]:
    """Return the experiments whose reports are now in place."""
    with _prepared(request, write=True) as (tracker, params, asked):
        if missing := _missing(tracker, params, list(asked)):
            raise UserError("\n".join(missing))
        runner = Runner(tracker, params, workers)
        runner.run(_targets(tracker, params, request, asked))
        for name, chosen in asked.items():
            runs = Runs(tracker, params, name)
            if runs.targets(chosen) != [runs.report]:
                if len(finished := runs.finished()) < len(runs.scoring(runs.listed)):
                    _report_part(runs, chosen, finished)
                    continue
                runner.run([runs.report])
            if not _has_page(name):
                runner.run([runs.report], force=[runs.report])
        _check_the_others(tracker)
        return list(asked)


def _check_the_others(tracker: Tracker) -> None:
    """Any edit to params.yaml stales the check of every pipeline, and not only of those run."""
    for stage in tracker.stages:
        name, experiment, _ = parts_of(stage.cmd)
        if name == "pipeline" and tracker.is_stale(stage):
            with suppress(UserError):  # it stays stale, and its own run will say why
                task = tracker.task(stage)
                check_pipeline(experiment or None)
                tracker.record(stage, task)


@contextmanager
def _prepared(
    request: Request, write: bool
) -> Iterator[tuple[Tracker, Params, dict[str, RunSettings]]]:
    params = Params()
    names = [request.experiment] if request.experiment else listed_experiments(params)
    asked = {name: asked_runs(params, name, request.methods, request.seeds) for name in names}
    require_this_release()
    with ExitStack() as stack:
        for name in names if write else ():
            busy = f"another `rankgan run` is at work on {name}"
            stack.enter_context(alone(WORK / "running" / name, busy))
        for name in names:
            if changes := longer_lists(params, name, asked[name]):
                _validate(longer := with_keys(params, changes), [name])
                if write:
                    set_keys(params, changes)
                for key, values in changes.items() if write else ():
                    say(f"{params.where(key)} is now [{', '.join(map(str, values))}]")
                params = longer
        pipelines = Pipelines(params, names)
        with tracking(pipelines.files.values()) as tracker:
            # So that an experiment which cannot run leaves no stages for `dvc status` to list.
            if write and not _missing(tracker, params, names):
                write_pipelines(params, names)
            yield tracker, params, asked


def _targets(
    tracker: Tracker, params: Params, request: Request, asked: dict[str, RunSettings]
) -> list[DvcStage]:
    if name := request.experiment:
        return Runs(tracker, params, name).targets(asked[name])
    return tracker.stages_of(PIPELINE_FILE)


def _missing(tracker: Tracker, params: Params, names: list[str]) -> list[str]:
    return [*filter(None, (missing_data(params, name, tracker.makes) for name in names))]


def _validate(params: Params, names: list[str]) -> None:
    from rankgan.project.validation import validate  # it imports torch

    for name in names:
        validate(params, name)


def _has_page(experiment: str) -> bool:
    """Git does not keep the page, so a clone has none, and after a checkout it is another's."""
    folder = Layout(experiment).report
    page = folder / PAGE_FILE
    newest = max(file.stat().st_mtime_ns for file in folder.iterdir() if file.name[0] != ".")
    return page.exists() and page.stat().st_mtime_ns >= newest


def _report_part(runs: Runs, asked: RunSettings, finished: list[tuple[str, int]]) -> None:
    """Of the runs asked for, and of as many others as have every method on every seed."""
    from rankgan.project.reports import report_outside_dvc  # slow to import

    done, listed = set(finished), runs.listed
    methods = [m for m in listed.trained if all((m, seed) in done for seed in asked.seeds)]
    rows = [*baselines(runs.kind), *methods]
    seeds = [seed for seed in listed.seeds if all((row, seed) in done for row in rows)]
    if not seeds:
        raise UserError(f"{runs.experiment} has changed since this run began; run it again")
    covered = RunSettings(methods=tuple(methods), seeds=tuple(seeds))
    report_outside_dvc(runs.params, runs.experiment, covered, finished)
    waiting = len(runs.scoring(listed)) - len(done)
    say(f"Listed runs not done: {waiting}. `rankgan run {runs.experiment}` runs them")
