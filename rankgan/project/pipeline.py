"""Writing dvc.yaml from params.yaml, so that no run's record and no user's stage is lost.

The root file holds the listed experiments. Any other has its own, once it has been run.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rankgan.core.console import say
from rankgan.core.errors import UserError, some
from rankgan.core.files import remove, replace_text
from rankgan.core.layout import EXPERIMENTS, PIPELINE_FILE
from rankgan.core.params import PARAMS_FILE, Params
from rankgan.core.runs import list_key, listed_experiments, runs_of
from rankgan.project import graph
from rankgan.project.dvc_files import (
    Entry,
    editing,
    is_earlier,
    pipeline_text,
    read_yaml,
    stages_in,
    users_stages,
    write_lock,
)
from rankgan.project.graph import Stage, name_of, parts_of
from rankgan.project.records import UNLISTED_FILE, Records, write_unlisted

PLOT_TEMPLATE = Path("reports/curves.vl.json")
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


class Pipelines:
    """What a project's pipeline files should hold, with a place for each `requested` experiment."""

    def __init__(self, params: Params, requested: Collection[str] = ()) -> None:
        self.params = params
        found = [PIPELINE_FILE, *sorted(EXPERIMENTS.glob(f"*/{PIPELINE_FILE}"))]
        self._records = Records(params, found)
        self.homes = dict.fromkeys(listed_experiments(params), PIPELINE_FILE)
        for name in params.experiments:
            if name not in self.homes and (name in requested or self._has_run(name)):
                self.homes[name] = own_file(name)
        files = dict.fromkeys([*found, *self.homes.values()])
        self.files = {file: self._pipeline(file) for file in files}

    def write(self) -> bool:
        """Say whether any stage changed. Each step leaves every output with a record."""
        changed, kept = False, self._records.kept
        unlisted = self._records.unlisted(pipeline.lock for pipeline in self.files.values())
        write_unlisted(kept | unlisted)
        for pipeline in sorted(self.files.values(), key=lambda p: len(p.stages), reverse=True):
            changed |= _write(pipeline)
        write_unlisted(unlisted)
        if new := [path for path in unlisted if path not in kept]:
            say(f"{UNLISTED_FILE} keeps {some(new, 2)}, which no listed run makes")
        return changed

    def _has_run(self, experiment: str) -> bool:
        if name_of(f"rankgan report {experiment}") in stages_in(own_file(experiment)):
            return True
        own = self._records.of(experiment)
        if not own or any(graph.MARKER in str(entry.get("deps")) for entry in own):
            return bool(own)
        # One from an earlier release must be whole, or `dvc commit` would stop at its gaps.
        stages = self._stages(own_file(experiment), experiment)
        return all(run.cmd in self._records for stage in stages for _, run in stage.instances())

    def _stages(self, file: Path, experiment: str) -> list[Stage]:
        runs, by_seed = (
            runs_of(self.params, experiment),
            self._records.has_unlisted_seeds(experiment),
        )
        return graph.experiment_stages(self.params, experiment, runs, file, by_seed)

    def _pipeline(self, file: Path) -> Pipeline:
        experiments = [name for name, home in self.homes.items() if home == file]
        stages = [stage for name in experiments for stage in self._stages(file, name)]
        if file == PIPELINE_FILE and any(graph.is_demo(self.params, e) for e in self.homes):
            stages.insert(0, graph.demo_stage())
        if experiments or file == PIPELINE_FILE:
            stages.insert(0, graph.check_stage(self.params, file, experiments))
        before, theirs = read_yaml(file), users_stages(file)
        names = [*theirs, *(stage.name for stage in stages)]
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
        entries = {}
        for stage in stages:
            entry = self._entry(stage, file, document)
            entries[stage.name] = _with_additions(entry, stages_in(file).get(stage.name, {}))
        document["stages"] = entries | theirs
        return Pipeline(file, stages, document, self._records.lock(file, stages, theirs))

    def _entry(self, stage: Stage, file: Path, document: dict[str, Any]) -> dict[str, Any]:
        matrix: dict[str, Any] = {name: list(values) for name, values in stage.matrix.items()}
        if "seed" in matrix:
            matrix["seed"] = self._seeds(parts_of(stage.cmd)[1], file, document) or matrix["seed"]
        entry = {
            "matrix": matrix,
            "wdir": "" if file == PIPELINE_FILE else "../..",
            "cmd": stage.cmd,
            "params": params_entry(self.params, stage),
            "deps": list(stage.deps),
            "outs": [{out: dict(stage.flags)} if stage.flags else out for out in stage.outs],
        }
        return {name: value for name, value in entry.items() if value}

    def _seeds(self, experiment: str, file: Path, document: dict[str, Any]) -> str | None:
        """The list by its name, so that an edit to it needs no new dvc.yaml."""
        key = list_key(self.params, experiment, "seeds")
        if key is None or self._records.has_unlisted_seeds(experiment):
            return None
        source, inner = self.params.place(key)
        if source.parent != file.parent:
            if file == PIPELINE_FILE:
                return None
            wanted = f"../../{PARAMS_FILE}:run,experiments"
            wanted = wanted if self.params.has("experiments") else wanted.partition(",")[0]
            wanted = wanted if self.params.has("run") else wanted.replace("run,", "")
            others = [v for v in document.get("vars", ()) if f"../../{PARAMS_FILE}" not in str(v)]
            document["vars"] = [wanted, *others]
        return f"${{{inner}}}"


def own_file(experiment: str) -> Path:
    return EXPERIMENTS / experiment / PIPELINE_FILE


def write_pipelines(params: Params, requested: Collection[str] = ()) -> tuple[Pipelines, bool]:
    """Also says whether any stage changed."""
    with editing():
        pipelines = Pipelines(params, requested)
        return pipelines, pipelines.write()


def params_entry(params: Params, stage: Stage) -> list[Any]:
    by_file: dict[Path, list[str]] = {}
    for file, key in map(params.place, stage.keys):
        by_file.setdefault(file, []).append(key)
    return [*by_file.pop(params.path, ()), *({f.as_posix(): keys} for f, keys in by_file.items())]


def _with_additions(entry: dict[str, Any], before: dict[str, Any]) -> dict[str, Any]:
    """What a user may add to a stage of ours. With `push: false` she keeps an output at home."""
    flags = {
        path: {key: own[key] for key in ("push", "remote") if key in (own or ())}
        for out in before.get("outs", ())
        if isinstance(out, dict)
        for path, own in out.items()
    }
    outs = []
    for out in entry["outs"]:
        own = out if isinstance(out, dict) else {out: {}}
        (path,) = own
        outs.append({path: own[path] | flags[path]} if flags.get(path) else out)
    return (
        entry | {"outs": outs} | {k: before[k] for k in ("frozen", "desc", "meta") if k in before}
    )


def _write(pipeline: Pipeline) -> bool:
    file, lock_file = pipeline.file, pipeline.file.with_suffix(".lock")
    if not pipeline.stages and stages_in(file) == pipeline.document["stages"]:
        return False  # all of it is the user's
    before = stages_in(lock_file)
    marks = [
        {n: e.get("cmd") for n, e in lock.items() if n in before and n in pipeline.lock}
        for lock in (before, pipeline.lock)
    ]
    changed = pipeline.document != read_yaml(file) or marks[0] != marks[1]
    if not any(value for key, value in pipeline.document.items() if key != "vars"):
        for path in (file, lock_file, graph.marker(file)):
            remove(path)
        if not any(file.parent.iterdir()):
            file.parent.rmdir()
        return changed
    if pipeline.stages and not graph.marker(file).exists():
        about = "DVC runs `rankgan pipeline --check` before this file's readers.\n"
        replace_text(graph.marker(file), about)
    if pipeline.lock != before:
        write_lock(lock_file, pipeline.lock)
    if pipeline.document != read_yaml(file):
        replace_text(
            file, pipeline_text(file, pipeline.document, {s.name for s in pipeline.stages})
        )
    return changed
