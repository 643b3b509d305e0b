"""Writing dvc.yaml from params.yaml, so that no run's record and no user's stage is lost.

The root file holds the listed experiments. Any other has its own, once it has been run.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml.comments import CommentedMap

from rankgan.core.console import say
from rankgan.core.errors import UserError, some
from rankgan.core.files import atomic, remove, write_text
from rankgan.core.layout import EXPERIMENTS, PIPELINE_FILE, WORK, Layout
from rankgan.core.params import PARAMS_FILE, Params
from rankgan.core.runs import list_key, listed_experiments, runs_of
from rankgan.core.sources import LAYERS
from rankgan.project import graph
from rankgan.project.graph import Stage, name_of, parts_of
from rankgan.project.locks import Entry, as_yaml, editing, read_yaml, stages_in, write_lock
from rankgan.project.yaml_text import dumped, on_one_line, parsed

# Outputs that no stage makes any more. With this file, DVC still keeps, pushes and restores them.
UNLISTED_FILE = Path("unlisted.dvc")
PLOT_TEMPLATE = Path("reports/curves.vl.json")
# Where the release that had a `plan` stage kept the records of unlisted runs.
EARLIER_LOCKS = WORK / "locks"
# DVC does not notice a key or an input that a stage has lost, but it does notice another command.
_OUTDATED = "  # outdated"
_HEADER = """\
# `rankgan pipeline` writes this file from params.yaml. Stages of your own are kept.
"""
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
        self._records = dict(_records(found))
        self._kept = {out["path"]: out for out in read_yaml(UNLISTED_FILE).get("outs", ())}
        self._earlier = {
            out["path"]: out
            for _, entry in self._records.values()
            for out in entry.get("outs", ())
            if out["path"].startswith(("runs/", "data/"))
        }
        self.homes = dict.fromkeys(listed_experiments(params), PIPELINE_FILE)
        for name in params.experiments:
            if name not in self.homes and (name in requested or self._has_run(name)):
                self.homes[name] = own_file(name)
        files = dict.fromkeys([*found, *self.homes.values()])
        self.files = {file: self._pipeline(file) for file in files}

    def write(self) -> bool:
        """Say whether any stage changed. Each step leaves every output with a record."""
        changed, unlisted = False, self._unlisted()
        _write_unlisted(self._kept | unlisted)
        for pipeline in sorted(self.files.values(), key=lambda p: len(p.stages), reverse=True):
            changed |= _write(pipeline)
        _write_unlisted(unlisted)
        if new := [path for path in unlisted if path not in self._kept]:
            say(f"{UNLISTED_FILE} keeps {some(new, 2)}, which no listed run makes")
        return changed

    def _has_run(self, experiment: str) -> bool:
        if name_of(f"rankgan report {experiment}") in stages_in(own_file(experiment)):
            return True
        own = [entry for cmd, (_, entry) in self._records.items() if parts_of(cmd)[1] == experiment]
        if not own or any(".params-checked" in str(entry.get("deps")) for entry in own):
            return bool(own)
        # One from an earlier release must be whole, or `dvc commit` would stop at its gaps.
        stages = self._stages(own_file(experiment), experiment)
        return all(run.cmd in self._records for stage in stages for _, run in stage.instances())

    def _stages(self, file: Path, experiment: str) -> list[Stage]:
        runs = runs_of(self.params, experiment)
        return graph.experiment_stages(
            self.params, experiment, runs, file, self._has_unlisted_seeds(experiment)
        )

    def _has_unlisted_seeds(self, experiment: str) -> bool:
        """Listing one through `${...}` would give its output two owners, which DVC refuses."""
        runs, paths = runs_of(self.params, experiment), Layout(experiment)
        rows = runs.rows(self.params.kind(experiment))
        folders = {place(row, "") for row in rows for place in (paths.model, paths.scores)}
        earlier = [
            out["path"]
            for _, entry in self._records.values()
            for out in entry.get("outs", ())
            if _is_earlier(entry)
        ]
        return any(
            path.parent in folders and path.name not in map(str, runs.seeds)
            for path in map(Path, (*self._kept, *earlier))
        )

    def _pipeline(self, file: Path) -> Pipeline:
        experiments = [name for name, home in self.homes.items() if home == file]
        stages = [stage for name in experiments for stage in self._stages(file, name)]
        if file == PIPELINE_FILE and any(graph.is_demo(self.params, e) for e in self.homes):
            stages.insert(0, graph.demo_stage())
        if experiments or file == PIPELINE_FILE:
            stages.insert(0, graph.check_stage(self.params, file, experiments))
        before, theirs = read_yaml(file), _users_stages(file)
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
            added = stages_in(file).get(stage.name, {})
            entries[stage.name] = self._entry(stage, file, document)
            entries[stage.name] |= {k: added[k] for k in ("frozen", "desc", "meta") if k in added}
        document["stages"] = entries | theirs
        return Pipeline(file, stages, document, self._lock(file, stages, theirs))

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
        if key is None or self._has_unlisted_seeds(experiment):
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

    def _lock(self, file: Path, stages: list[Stage], theirs: Collection[str]) -> dict[str, Entry]:
        """A record follows its command, whichever file that is in now."""
        before, lock = stages_in(file.with_suffix(".lock")), {}
        runs = {name: run for stage in stages for name, run in stage.instances()}
        for name, run in runs.items():
            kept = [self._kept[out] for out in run.outs if out in self._kept]
            here = before.get(name, {})
            if here.get("cmd", "").removesuffix(_OUTDATED) == run.cmd:
                lock[name] = self._checked(here, run, file)
            elif run.cmd in self._records:
                lock[name] = self._checked(self._records[run.cmd][1], run, file)
            elif kept:
                lock[name] = {"cmd": run.cmd + _OUTDATED, "outs": kept}
        # A seed that has left its list keeps its record, as under any matrix of DVC's.
        unseeded = {_unseeded(run.cmd): run for run in runs.values() if " --seed " in run.cmd}
        for cmd, (name, entry) in self._records.items():
            if _unseeded(cmd) in unseeded and not _is_earlier(entry):
                lock.setdefault(name, entry)
        return lock | {k: v for k, v in before.items() if k.partition("@")[0] in theirs}

    def _checked(self, entry: Entry, run: Stage, file: Path) -> Entry:
        marker = graph.marker(file)
        deps = [
            dep | {"path": marker.as_posix()} if dep["path"].endswith(marker.name) else dep
            for dep in entry.get("deps", ())
        ]
        keys = {(Path(path), key) for path, own in entry.get("params", {}).items() for key in own}
        lost = keys - {*map(self.params.place, run.keys)} or {d["path"] for d in deps} - {*run.deps}
        outdated = lost or (not deps and not keys)
        return (
            entry | {"cmd": run.cmd + _OUTDATED * bool(outdated)} | ({"deps": deps} if deps else {})
        )

    def _unlisted(self) -> dict[str, Any]:
        recorded = {
            out["path"]
            for pipeline in self.files.values()
            for entry in pipeline.lock.values()
            for out in entry.get("outs", ())
        }
        orphans = {path: out for path, out in self._earlier.items() if path not in recorded}
        kept = {path: out for path, out in self._kept.items() if path not in recorded}
        return kept | {path: out for path, out in orphans.items() if _is_here(out)}


def own_file(experiment: str) -> Path:
    return Layout(experiment).folder / PIPELINE_FILE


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


def is_earlier(file: Path) -> bool:
    """Whether a release that had one dvc.yaml for every project wrote it."""
    return any(_is_earlier_stage(stage) for stage in stages_in(file).values())


def _is_earlier_stage(stage: dict[str, Any]) -> bool:
    first = rf"rankgan (plan$|version --output|({'|'.join(LAYERS)}) \$\{{item\.exp)"
    return bool(re.match(first, str(stage.get("cmd"))))


def _is_earlier(entry: Entry) -> bool:
    paths = (dep["path"] for dep in entry.get("deps", ()))
    return any(path.startswith((f"{WORK}/plan", "package-version.txt")) for path in paths)


def _users_stages(file: Path) -> dict[str, Any]:
    return {
        name: stage
        for name, stage in stages_in(file).items()
        if name != name_of(stage.get("cmd")) and not _is_earlier_stage(stage)
    }


def _records(files: list[Path]) -> Iterator[tuple[str, tuple[str, Entry]]]:
    """Each run of a stage of ours, by its command. Of two records, the later counts."""
    locks = [(lock, PIPELINE_FILE) for lock in sorted(EARLIER_LOCKS.glob("*.yaml"))]
    for lock, file in locks + [(file.with_suffix(".lock"), file) for file in reversed(files)]:
        theirs = _users_stages(file)
        for name, entry in stages_in(lock).items():
            if name.partition("@")[0] not in theirs and name_of(entry.get("cmd")):
                yield entry["cmd"].removesuffix(_OUTDATED), (name, entry)


def _unseeded(cmd: str) -> str:
    return cmd.partition(" --seed ")[0]


def _is_here(out: dict[str, Any]) -> bool:
    """A fresh clone has records of outputs that it never had."""
    if Path(out["path"]).exists():
        return True
    from rankgan.project.tracker import is_cached  # slow to import

    return is_cached(out["md5"])


def _write_unlisted(outs: dict[str, Any]) -> None:
    if not outs:
        remove(UNLISTED_FILE)
    elif list(outs.values()) != read_yaml(UNLISTED_FILE).get("outs"):
        about = "# Runs that params.yaml no longer lists. Delete this to let `dvc gc` free them.\n"
        _replace(UNLISTED_FILE, about + as_yaml({"outs": list(outs.values())}))


def _write(pipeline: Pipeline) -> bool:
    file, lock_file = pipeline.file, pipeline.file.with_suffix(".lock")
    before = stages_in(lock_file)
    marks = [
        {n: e.get("cmd") for n, e in lock.items() if n in before and n in pipeline.lock}
        for lock in (before, pipeline.lock)
    ]
    changed = pipeline.document != read_yaml(file) or marks[0] != marks[1]
    if not pipeline.document["stages"]:
        for path in (file, lock_file, graph.marker(file)):
            remove(path)
        if not any(file.parent.iterdir()):
            file.parent.rmdir()
        return changed
    if pipeline.stages and not graph.marker(file).exists():
        _replace(
            graph.marker(file), "DVC runs `rankgan pipeline --check` before this file's readers.\n"
        )
    if pipeline.lock != before:
        write_lock(lock_file, pipeline.lock)
    if pipeline.document != read_yaml(file):
        _replace(file, _text(pipeline))
    return changed


def _text(pipeline: Pipeline) -> str:
    """Ours have a line for each field. What the user wrote keeps its layout and comments."""
    before = pipeline.file.read_text("utf-8-sig") if pipeline.file.exists() else ""
    written, plain = parsed(before) or {}, read_yaml(pipeline.file)
    ours, parts = {stage.name for stage in pipeline.stages}, [_HEADER, "stages:\n"]
    for name, entry in pipeline.document["stages"].items():
        if name in ours:
            node = CommentedMap({field: on_one_line(value) for field, value in entry.items()})
        else:
            node, above = written["stages"][name], before.splitlines(True)
            above = above[: written["stages"].lc.key(name)[0]]
            comment = re.search(r"(?m)(^ *#.*\n)*\Z", "".join(above))
            if comment and not parts[-1].endswith(comment[0]):
                parts.append(comment[0])
        parts.append(dumped({"stages": {name: node}}).removeprefix("stages:\n"))
    for key, value in pipeline.document.items():
        if key != "stages":
            parts.append(
                dumped({key: written[key] if plain.get(key) == value else on_one_line(value)})
            )
    return "".join(parts)


def _replace(path: Path, text: str) -> None:
    with atomic(path) as partial:
        write_text(partial, text)
