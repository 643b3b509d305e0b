"""Writing dvc.yaml from params.yaml, so that no run's record and no user's stage is lost.

The root file holds the listed experiments. Any other has its own, once it has been run.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rankgan.core.config.params import PARAMS_FILE, Params
from rankgan.core.config.runs import listed_experiments, runs_of
from rankgan.core.console import say
from rankgan.core.errors import UserError, some
from rankgan.core.files import edit_text, remove, replace_text
from rankgan.core.git import ask_git
from rankgan.core.layout import EXPERIMENTS, PIPELINE_FILE, Layout
from rankgan.pipeline import graph
from rankgan.pipeline.files.dvc_files import (
    Entry,
    editing,
    is_earlier,
    pipeline_text,
    read_yaml,
    stages_in,
    users_stages,
    write_lock,
)
from rankgan.pipeline.files.marks import privacy
from rankgan.pipeline.files.params_file import add_missing
from rankgan.pipeline.files.records import UNLISTED_FILE, Records, write_unlisted
from rankgan.pipeline.raw_data import data_owner, share_data
from rankgan.pipeline.stage import Stage, StageId

PLOT_TEMPLATE = Path("reports/curves.vl.json")
_QUOTED = ("vocabulary", "evaluate")  # the stages whose outputs a report shows
_SHOWN: dict[str, list[Any]] = {
    "params": [PARAMS_FILE.name],
    "metrics": ["reports/brief"],
    "plots": [
        {"reports/curves": {"template": PLOT_TEMPLATE.as_posix(), "x": "step", "y": "value"}}
    ],
}


@dataclass(frozen=True)
class Pipeline:
    """A dvc.yaml and its lock, as they should be."""

    file: Path
    stages: list[Stage]  # ours
    document: dict[str, Any]
    lock: dict[str, Entry]


class Plan:
    """What a project's pipeline files should hold, with a place for each `requested` experiment."""

    def __init__(self, params: Params, requested: Collection[str] = ()) -> None:
        self.params = params
        found = pipeline_files()
        self._records = Records(params, found)
        self.homes = dict.fromkeys(listed_experiments(params), PIPELINE_FILE)
        for name in params.experiments:
            if name not in self.homes and (name in requested or self._has_run(name)):
                self.homes[name] = own_file(name)
        files = dict.fromkeys([*found, *self.homes.values()])
        stages = [stage for file in files for stage in self._stages(file)]
        self.keys = [key for stage in stages for key in stage.keys]
        self._unlisted = self._records.unlisted(stages)
        self.pipelines = [self._pipeline(file) for file in files]

    def write(self) -> bool:
        """Say whether any stage changed. Each step leaves every output with a record."""
        if self._records.newly_unlisted(self._unlisted):
            write_unlisted(self._records.with_stored(self._unlisted))
        changed = False
        for pipeline in sorted(self.pipelines, key=lambda p: len(p.stages), reverse=True):
            changed |= _write(pipeline)
        write_unlisted(self._unlisted)
        for name in self.homes:  # now, since a queued experiment's copy would keep its own
            paths = Layout(name)
            if not (ignore := paths.report / ".gitignore").exists():
                replace_text(ignore, paths.ignored_in_report(self.params.kind(name)))
        if new := self._records.newly_unlisted(self._unlisted):
            say(f"{UNLISTED_FILE} keeps {some(new, 2)}, which no listed run makes")
        return changed

    def adds_only_figures(self) -> bool:
        """Whether the pipeline on the disk would run the same stages, and only keep fewer files."""
        for pipeline in self.pipelines:
            before = stages_in(pipeline.file)
            for name, entry in pipeline.document["stages"].items():
                old = before.get(name, {})
                kept = all(out in entry.get("outs", ()) for out in old.get("outs", ()))
                if not kept or old | {"outs": None} != entry | {"outs": None}:
                    return False
            if before.keys() != pipeline.document["stages"].keys():
                return False
        return True

    def _has_run(self, experiment: str) -> bool:
        if StageId("report", experiment).name in stages_in(own_file(experiment)):
            return True
        own = self._records.of(experiment)
        if not own or any(graph.MARKER in str(entry.get("deps")) for entry in own):
            return bool(own)
        # One from an earlier release must be whole, or `dvc commit` would stop at its gaps.
        stages = graph.experiment_stages(self.params, experiment, runs_of(self.params, experiment))
        return all(run.id in self._records for stage in stages for _, run in stage.instances())

    def _stages(self, file: Path, unlisted: Collection[Path] = ()) -> list[Stage]:
        params, stages = self.params, []
        experiments = [name for name, home in self.homes.items() if home == file]
        if experiments or file == PIPELINE_FILE:
            stages.append(graph.check_stage(params, file, experiments))
        if file == PIPELINE_FILE and any(graph.is_demo(params, name) for name in self.homes):
            stages.append(graph.demo_stage())
        for name in experiments:
            stages += graph.experiment_stages(params, name, runs_of(params, name), file, unlisted)
        return stages

    def _pipeline(self, file: Path) -> Pipeline:
        unlisted = [Path(out["path"]) for out in self._unlisted.get("outs", ())]
        # A dry run adds no empty blocks to params.yaml, and DVC knows only keys that are there.
        stages = [
            replace(stage, keys=[*filter(self.params.has, stage.keys)])
            for stage in self._stages(file, unlisted)
        ]
        before, theirs = read_yaml(file), users_stages(file)
        names = [*theirs, *(stage.id.name for stage in stages)]
        if twice := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
            raise UserError(
                f"two stages of {file} would be named {twice[0]}; rename the experiment, method, "
                "variant or stage of your own that gives that name"
            )
        document = {key: value for key, value in before.items() if key != "stages"}
        if file == PIPELINE_FILE and (not before or is_earlier(file)):
            for key, ours in _SHOWN.items():
                own = re.compile(r"reports/(metrics|brief|curves)\b|^params.yaml$")
                document[key] = ours + [x for x in before.get(key, ()) if not own.search(str(x))]
        # Release 542ffcc read its seeds through one entry there. Any other is the user's.
        if not theirs and all(f"../../{PARAMS_FILE}:" in str(v) for v in before.get("vars", ())):
            document.pop("vars", None)
        document["stages"] = {s.id.name: self._entry(s, file, stages) for s in stages} | theirs
        return Pipeline(file, stages, document, self._records.lock(file, stages, theirs))

    def _outputs(self, stage: Stage) -> dict[str, dict[str, Any]]:
        """Each with our flags and the user's marks."""
        marked = self._records.marks(stage).get("outs", {})
        return {
            out: ours | self._records.marked_while_unlisted(path) | marked.get(out, {})
            for path, ours in stage.outs.items()
            for out in [path.as_posix()]
        }

    def _report_outputs(self, report: Stage, stages: list[Stage]) -> dict[str, dict[str, Any]]:
        """They quote the data and the samples, so they are as private as any of those."""
        experiment, inherited = report.id.experiment, dict[str, Any]()
        for stage in stages:
            if stage.id.experiment == experiment and stage.id.stage in _QUOTED:
                for flags in self._outputs(stage).values():
                    inherited |= privacy(flags)
        # A user may have added one to git, for a paper's sake. DVC then refuses to cache it.
        in_git = ask_git("ls-files", "-z", "--", Layout(experiment).report.as_posix()).split("\0")
        outs = self._outputs(report)
        for out, flags in outs.items():
            if "cache" not in flags:
                outs[out] = {"cache": False} if out in in_git else inherited | flags
        return outs

    def _entry(self, stage: Stage, file: Path, stages: list[Stage]) -> dict[str, Any]:
        is_report = stage.id.stage == "report"
        outputs = self._report_outputs(stage, stages) if is_report else self._outputs(stage)
        outs = [{out: flags} if flags else out for out, flags in outputs.items()]
        marks = {key: value for key, value in self._records.marks(stage).items() if key != "outs"}
        entry = {
            "desc": stage.desc,
            # Written out: under `${...}`, `dvc gc` would free a seed as soon as it is unlisted.
            "matrix": {name: list(values) for name, values in stage.matrix.items()},
            "wdir": "" if file == PIPELINE_FILE else "../..",
            "cmd": stage.id.command,
            "params": params_entry(self.params, stage),
            "deps": deps_entry(stage),
            "outs": outs,
        }
        return {name: value for name, value in entry.items() if value} | marks


def pipeline_files() -> list[Path]:
    return [PIPELINE_FILE, *sorted(EXPERIMENTS.glob(f"*/{PIPELINE_FILE}"))]


def own_file(experiment: str) -> Path:
    return EXPERIMENTS / experiment / PIPELINE_FILE


def write_plan(requested: Collection[str] = ()) -> tuple[Plan, bool]:
    """Write the pipeline, and add the blocks that it names to params. Say if a stage changed."""
    with editing():
        plan = Plan(Params(), requested)
        for name in plan.homes:
            share_data(name, data_owner(plan.params, name))
        if add_missing(plan.params, plan.keys):
            plan = Plan(Params(), requested)
        return plan, plan.write()


def params_entry(params: Params, stage: Stage) -> list[Any]:
    by_file: dict[Path, list[str]] = {}
    for file, key in map(params.place, stage.keys):
        by_file.setdefault(file, []).append(key)
    return [*by_file.pop(params.path, ()), *({f.as_posix(): keys} for f, keys in by_file.items())]


def deps_entry(stage: Stage) -> list[str]:
    return [*_escaped(stage.deps), *_escaped(stage.code)]


def _escaped(paths: Iterable[Path]) -> list[str]:
    """DVC would take a `${` in a file's name for a variable."""
    return [re.sub(r"\$\{(?!item\.(seed|method)\})", r"\\${", path.as_posix()) for path in paths]


def _write(pipeline: Pipeline) -> bool:
    file, lock_file = pipeline.file, pipeline.file.with_suffix(".lock")
    if not pipeline.stages and stages_in(file) == pipeline.document["stages"]:
        return False  # all of it is the user's
    changed = pipeline.document != read_yaml(file)
    if not any(pipeline.document.values()):
        for path in (file, lock_file, graph.marker(file)):
            remove(path)
        if not any(file.parent.iterdir()):
            file.parent.rmdir()
        return changed
    if pipeline.stages and not graph.marker(file).exists():
        about = "DVC runs `rankgan pipeline --check` before this file's readers.\n"
        replace_text(graph.marker(file), about)
    if pipeline.lock != stages_in(lock_file):
        write_lock(lock_file, pipeline.lock)
    if changed:
        ours = {stage.id.name for stage in pipeline.stages}
        edit_text(file, pipeline_text(file, pipeline.document, ours))
    return changed
