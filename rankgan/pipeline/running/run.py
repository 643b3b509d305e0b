"""`rankgan run`: from what was asked to DVC's stages, and to a report of what is finished."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from rankgan.core.config.params import Params
from rankgan.core.config.runs import RunSettings, baselines, listed_experiments, runs_of
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.files import exclusive_lock
from rankgan.core.layout import PAGE_FILE, PIPELINE_FILE, WORK, Layout
from rankgan.pipeline.checks import check_pipeline, require_this_release
from rankgan.pipeline.files.params_file import asked_runs, longer_lists, set_keys, with_keys
from rankgan.pipeline.files.plan import Plan, write_plan
from rankgan.pipeline.raw_data import missing_data
from rankgan.pipeline.running.hardware import Workers
from rankgan.pipeline.running.scheduler import Scheduler
from rankgan.pipeline.stage import GATHERING, StageId
from rankgan.pipeline.tracker import DvcStage, Tracker, tracking


@dataclass(frozen=True)
class Request:
    """With no experiment, all that `dvc repro` would run."""

    experiment: str | None
    methods: list[str]
    seeds: list[int]

    def experiments(self, params: Params) -> list[str]:
        return [self.experiment] if self.experiment else listed_experiments(params)


class ExperimentStages:
    """An experiment's stages in DVC's graph."""

    def __init__(self, tracker: Tracker, params: Params, experiment: str) -> None:
        self.tracker, self.params, self.experiment = tracker, params, experiment
        self.kind, self.listed = params.kind(experiment), runs_of(params, experiment)
        self.report = tracker[StageId("report", experiment)]

    def scoring(self, runs: RunSettings) -> dict[tuple[str, int], DvcStage]:
        """The last stage of each method and seed."""
        always = baselines(self.kind)
        return {
            (name, seed): self.tracker[
                StageId(
                    "evaluate", self.experiment, always if name in always else (name,), f"{seed}"
                )
            ]
            for name in runs.rows(self.kind)
            for seed in runs.seeds
        }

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
        if any(map(tracker.is_check, pending)):
            _validate(params, list(asked))
        for missing in _missing(tracker, params, list(asked)):
            say(missing)
        return [f"{stage.cmd or stage.relpath}  # {why}" for stage, why in pending.items()]


def run_pipeline(request: Request, workers: Workers) -> list[str]:
    """Return the experiments whose reports are now in place, and current."""
    with _prepared(request, write=True) as (tracker, params, asked):
        if missing := _missing(tracker, params, list(asked)):
            raise UserError("\n".join(missing))
        scheduler = Scheduler(tracker, params, workers)
        scheduler.run(targets := _targets(tracker, params, request, asked))
        tracker.require_unedited(tracker.needs(targets))
        for name, chosen in asked.items():
            stages = ExperimentStages(tracker, params, name)
            if stages.targets(chosen) != [stages.report]:
                if len(finished := stages.finished()) < len(stages.scoring(stages.listed)):
                    _report_part(stages, chosen, finished)
                    continue
                scheduler.run([stages.report])
            if _lacks_thumbnails(name):
                scheduler.run([stages.report], force=[stages.report])
        _check_the_others(tracker)
        return list(asked)


def _check_the_others(tracker: Tracker) -> None:
    """Any edit to params.yaml stales the check of every pipeline, and not only of those run."""
    for stage, ours in tracker.ours.items():
        if tracker.is_check(stage) and tracker.is_stale(stage):
            with suppress(UserError):  # it stays stale, and its own run will say why
                key = tracker.task(stage).key
                check_pipeline(ours.id.experiment or None)
                tracker.record(stage, key)


@contextmanager
def _prepared(
    request: Request, write: bool
) -> Iterator[tuple[Tracker, Params, dict[str, RunSettings]]]:
    params = Params()
    names = request.experiments(params)
    asked = {name: asked_runs(params, name, request.methods, request.seeds) for name in names}
    require_this_release()
    with ExitStack() as stack:
        for name in names if write else ():
            busy = f"another `rankgan run` is at work on {name}"
            stack.enter_context(exclusive_lock(WORK / "running" / name, busy))
        for name in names:
            if changes := longer_lists(params, name, asked[name]):
                _validate(longer := with_keys(params, changes), [name])
                if write:
                    set_keys(params, changes)
                for key, values in changes.items() if write else ():
                    say(f"{params.where(key)} is now [{', '.join(map(str, values))}]")
                params = longer
        plan = Plan(params, names)
        tracker = stack.enter_context(tracking(plan))
        # So that an experiment which cannot run leaves no stages for `dvc status` to list.
        if write and not _missing(tracker, params, names):
            written, _ = write_plan(names)
            if written.pipelines != plan.pipelines:  # params.yaml has gained empty blocks
                tracker, params = stack.enter_context(tracking(written)), written.params
        yield tracker, params, asked


def _targets(
    tracker: Tracker, params: Params, request: Request, asked: dict[str, RunSettings]
) -> list[DvcStage]:
    if name := request.experiment:
        return ExperimentStages(tracker, params, name).targets(asked[name])
    return tracker.stages_of(PIPELINE_FILE)


def _missing(tracker: Tracker, params: Params, names: list[str]) -> list[str]:
    return [*filter(None, (missing_data(params, name, tracker.makes) for name in names))]


def _validate(params: Params, names: list[str]) -> None:
    from rankgan.pipeline.validation import validate  # it imports torch

    for name in names:
        validate(params, name)


def _lacks_thumbnails(experiment: str) -> bool:
    """`dvc pull` brings the page, but never the user's images."""
    paths = Layout(experiment)
    page = (paths.report / PAGE_FILE).read_text("utf-8")
    shown = re.findall(rf"/{paths.thumbnails.name}/(\w+\.jpg)\"", page)
    return not all((paths.thumbnails / name).exists() for name in shown)


def _report_part(
    stages: ExperimentStages, asked: RunSettings, finished: list[tuple[str, int]]
) -> None:
    """Of the runs asked for, and of as many others as have every method on every seed."""
    from rankgan.pipeline.partial_report import report_outside_dvc  # slow to import

    done, listed = set(finished), stages.listed
    methods = [m for m in listed.trained if all((m, seed) in done for seed in asked.seeds)]
    rows = [*baselines(stages.kind), *methods]
    seeds = [seed for seed in listed.seeds if all((row, seed) in done for row in rows)]
    if not seeds:
        raise UserError(f"{stages.experiment} has changed since this run began; run it again")
    covered = RunSettings(methods=tuple(methods), seeds=tuple(seeds))
    report_outside_dvc(stages.params, stages.experiment, covered, finished)
    for stage, ours in stages.tracker.ours.items():
        if ours.id.experiment == stages.experiment and ours.id.stage in GATHERING:
            stages.tracker.cache_outputs(stage)
    waiting = len(stages.scoring(listed)) - len(done)
    say(f"Listed runs not done: {waiting}. `rankgan run {stages.experiment}` runs them")
