"""Carrying DVC's record of each run through a rewrite of the pipeline, so that none is lost."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from rankgan.core.config.params import Params
from rankgan.core.files import edit_text, remove
from rankgan.core.layout import PIPELINE_FILE, WORK
from rankgan.pipeline import graph
from rankgan.pipeline.files.dvc_files import Entry, as_yaml, read_yaml, stages_in, users_stages
from rankgan.pipeline.files.marks import ON_OUTPUTS, Marks, marks_of, marks_on, stands_for
from rankgan.pipeline.stage import Stage, StageId

# Outputs that no stage makes any more. With this file, DVC still keeps, pushes and restores them.
UNLISTED_FILE = Path("unlisted.dvc")
# Where the release that had a `plan` stage kept the records of unlisted runs.
EARLIER_LOCKS = WORK / "locks"
_ABOUT = "# Runs that params.yaml no longer lists. Delete this to let `dvc gc` free them.\n"
Place = tuple[Path, str]  # a file of params, and a key in it


class Records:
    """All that the project knows of runs of our stages, and what its user has marked on them."""

    def __init__(self, params: Params, files: list[Path]) -> None:
        self.params, self._stored = params, read_yaml(UNLISTED_FILE)
        self._kept = {out["path"]: out for out in self._stored.get("outs", ())}
        self._entries = dict(_entries(files))
        self._marks: dict[str, Any] = dict(self._stored.get("meta", {}).get("marks", {}))
        for file in files:
            ours = stages_in(file).keys() - users_stages(file).keys()
            self._marks |= {name: marks_of(stages_in(file)[name]) for name in ours}

    def __contains__(self, which: StageId) -> bool:
        return which in self._entries

    def of(self, experiment: str) -> list[Entry]:
        return [entry for which, entry in self._entries.items() if which.experiment == experiment]

    def marks(self, stage: Stage) -> Marks:
        return dict(self._marks.get(stage.id.name, {}))

    def lock(self, file: Path, stages: list[Stage], theirs: Collection[str]) -> dict[str, Entry]:
        """A record follows its stage, whichever file that is in now. The lock keeps its order."""
        before, lock = stages_in(file.with_suffix(".lock")), {}
        for name, run in (instance for stage in stages for instance in stage.instances()):
            paths = (out.as_posix() for out in run.outs)
            kept = [_without_marks(self._kept[path]) for path in paths if path in self._kept]
            here = before.get(name, {})
            if _id_of(here) == run.id:
                lock[name] = self._carried(here, run, file)
            elif run.id in self._entries:
                lock[name] = self._carried(self._entries[run.id], run, file)
            elif kept:  # by a release that kept the outputs alone
                lock[name] = {"cmd": run.id.command, "outs": kept}
        lock |= {name: own for name, own in before.items() if name.partition("@")[0] in theirs}
        return {name: lock[name] for name in before if name in lock} | lock

    def _carried(self, entry: Entry, run: Stage, file: Path) -> Entry:
        """The entry, such that DVC finds it current if and only if the run is."""
        marker = graph.marker(file)
        deps = [
            dep | {"path": marker.as_posix()} if dep["path"].endswith(marker.name) else dep
            for dep in entry.get("deps", ())
        ]
        recorded = recorded_params(entry)
        keys = {self.params.place(key): self.params.get(key) for key in run.keys}
        if _differs_unseen(run, {dep["path"] for dep in deps}, recorded, keys):
            # To DVC, a dependency that the entry lacks is new. The rest is there for `--keep`.
            deps = [dep for dep in deps if Path(dep["path"]) not in (run.code or run.deps)[:1]]
        for place, value in keys.items():
            if place not in recorded and value in ({}, None):
                recorded[place] = value  # an empty block overrides nothing
            elif run.id.method and _differs_in_grid_alone(recorded.get(place), value):
                recorded[place] = value  # this run's own values in a grid are in its name
            elif place[1].rpartition(".")[2] == "runtime" and place in recorded:
                same = _deciding(recorded[place]) == _deciding(value)
                recorded[place] = value if same else recorded[place]
        params: dict[str, Any] = {}
        for (path, key), value in sorted(recorded.items(), key=lambda item: item[0][1]):
            params.setdefault(path.as_posix(), {})[key] = value
        carried = {"cmd": run.id.command, "deps": deps, "params": params, "outs": entry.get("outs")}
        return {field: value for field, value in carried.items() if value}

    def unlisted(self, stages: Iterable[Stage]) -> dict[str, Any]:
        """What unlisted.dvc must hold, if these are all the stages of ours."""
        listed = {out.as_posix() for s in stages for _, run in s.instances() for out in run.outs}
        outs = {path: out for path, out in self._kept.items() if path not in listed}
        runs, marks = [], dict[str, Any]()
        for which, entry in self._entries.items():
            paths = (out for out in entry.get("outs", ()) if out["path"] not in listed)
            # Whether or not this clone has them, since another may.
            if own := [out for out in paths if out["path"].startswith(("runs/", "data/"))]:
                runs.append(entry)
                name = which.name
                marks |= {name: self._marks[name]} if self._marks.get(name) else {}
                for out in own:  # a mark that the user made in unlisted.dvc stays too
                    marked = self._kept.get(out["path"], {}) | out
                    outs[out["path"]] = marked | marks_on(out["path"], marks.get(name, {}))
        meta = {key: value for key, value in (("runs", runs), ("marks", marks)) if value}
        return {"outs": [*outs.values()]} | ({"meta": meta} if meta else {}) if outs else {}

    def with_stored(self, unlisted: dict[str, Any]) -> dict[str, Any]:
        """Also the runs that are listed again, for as long as no lock has them."""
        meta = [document.get("meta", {}) for document in (self._stored, unlisted)]
        outs = self._kept | {out["path"]: out for out in unlisted["outs"]}
        runs = [entry for own in meta for entry in own.get("runs", ())]
        return {"outs": [*outs.values()], "meta": {"runs": runs, "marks": self._marks}}

    def newly_unlisted(self, unlisted: dict[str, Any]) -> list[str]:
        return [out["path"] for out in unlisted.get("outs", ()) if out["path"] not in self._kept]

    def marked_while_unlisted(self, out: Path) -> dict[str, Any]:
        """The marks in unlisted.dvc on any output that a stage's `out` stands for."""
        found = (kept for path, kept in self._kept.items() if stands_for(out.as_posix(), path))
        return {key: kept[key] for kept in found for key in ON_OUTPUTS if key in kept}


def recorded_params(entry: Entry) -> dict[Place, Any]:
    """The settings that a run had, as its entry in a lock holds them."""
    by_file = entry.get("params", {}).items()
    return {(Path(file), key): value for file, own in by_file for key, value in own.items()}


def write_unlisted(document: dict[str, Any]) -> None:
    if not document:
        remove(UNLISTED_FILE)
    elif document != read_yaml(UNLISTED_FILE):
        edit_text(UNLISTED_FILE, _ABOUT + as_yaml(document))


def _without_marks(out: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in out.items() if key not in ON_OUTPUTS}


def _differs_unseen(
    run: Stage, deps: set[str], recorded: dict[Place, Any], now: dict[Place, Any]
) -> bool:
    """DVC does not notice a lost key or input, or another order of the variants."""
    if deps - {path.as_posix() for path in (*run.deps, *run.code)}:
        return True
    for place, value in recorded.items():
        lists_runs = place[1].rpartition(".")[2] == "variants"
        if value and (place not in now or (lists_runs and [*value] != [*(now[place] or ())])):
            return True
    return False


def _differs_in_grid_alone(old: Any, new: Any) -> bool:
    grids = all(isinstance(block, dict) and "grid" in block for block in (old, new))
    return grids and old | {"grid": None} == new | {"grid": None}


def _deciding(runtime: dict[str, Any] | None) -> dict[str, Any]:
    """Of an experiment's own `runtime` block, which DVC can only watch whole."""
    return {key: v for key, v in (runtime or {}).items() if f"runtime.{key}" in graph.SINGLE_KEYS}


def _id_of(entry: Entry) -> StageId | None:
    # Release 542ffcc wrote a comment after the command of a run that was out of date.
    return StageId.read(str(entry.get("cmd")).partition("  #")[0])


def _entries(files: list[Path]) -> Iterator[tuple[StageId, Entry]]:
    """Each run of a stage of ours. Of two records, the later counts."""
    entries = list(read_yaml(UNLISTED_FILE).get("meta", {}).get("runs", ()))
    locks = [(lock, PIPELINE_FILE) for lock in sorted(EARLIER_LOCKS.glob("*.yaml"))]
    for lock, file in locks + [(file.with_suffix(".lock"), file) for file in reversed(files)]:
        theirs = users_stages(file)
        entries += [
            e for name, e in stages_in(lock).items() if name.partition("@")[0] not in theirs
        ]
    return ((which, entry) for entry in entries if (which := _id_of(entry)))
