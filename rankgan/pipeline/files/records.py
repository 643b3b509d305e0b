"""Carrying DVC's record of each run through a rewrite of the pipeline, so that none is lost."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from rankgan.core.config.params import Params
from rankgan.core.files import edit_text, remove
from rankgan.core.layout import PIPELINE_FILE, WORK
from rankgan.pipeline import graph
from rankgan.pipeline.files.dvc_files import Entry, as_yaml, read_yaml, stages_in, users_stages
from rankgan.pipeline.stage import Stage, StageId

# Outputs that no stage makes any more. With this file, DVC still keeps, pushes and restores them.
UNLISTED_FILE = Path("unlisted.dvc")
# Where the release that had a `plan` stage kept the records of unlisted runs.
EARLIER_LOCKS = WORK / "locks"
_OUT_MARKS = ("push", "remote")
_ABOUT = "# Runs that params.yaml no longer lists. Delete this to let `dvc gc` free them.\n"


class Records:
    """All that the project knows of runs of our stages, and what its user has marked on them."""

    def __init__(self, params: Params, files: list[Path]) -> None:
        self.params, self._stored = params, read_yaml(UNLISTED_FILE)
        self._kept = {out["path"]: out for out in self._stored.get("outs", ())}
        self._entries = dict(_entries(files))
        self._marks: dict[str, Any] = dict(self._stored.get("meta", {}).get("marks", {}))
        for file in files:
            ours = stages_in(file).keys() - users_stages(file).keys()
            self._marks |= {name: _marks_of(stages_in(file)[name]) for name in ours}

    def __contains__(self, which: StageId) -> bool:
        return which in self._entries

    def of(self, experiment: str) -> list[Entry]:
        return [entry for which, entry in self._entries.items() if which.experiment == experiment]

    def marks(self, stage: Stage) -> dict[str, Any]:
        """Its `frozen`, `desc` and `meta`, and under `outs` each output's `push` and `remote`."""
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
        recorded = {
            (Path(path), key): value
            for path, own in entry.get("params", {}).items()
            for key, value in own.items()
        }
        keys = {self.params.place(key): self.params.get(key) for key in run.keys}
        for place, value in keys.items():
            old = recorded.get(place)
            if not value and place not in recorded:
                recorded[place] = value  # an empty block overrides nothing
            elif run.id.method and _without_grid(old) == _without_grid(value) and old:
                recorded[place] = value  # this run's own values in a grid are in its name
        paths = {path.as_posix() for path in (*run.deps, *run.code)}
        lost = {dep["path"] for dep in deps} - paths
        if lost or any(value for place, value in recorded.items() if place not in keys):
            # DVC does not notice a key or an input that a stage has lost. It does a new input.
            deps = [dep for dep in deps if Path(dep["path"]) not in (run.code or run.deps)[:1]]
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
            own = [out for out in paths if out["path"].startswith(("runs/", "data/"))]
            if own := [out for out in own if out["path"] in self._kept or _is_available(out)]:
                runs.append(entry)
                name = which.name
                marks |= {name: self._marks[name]} if self._marks.get(name) else {}
                for out in own:  # a mark that the user made in unlisted.dvc stays too
                    marked = self._kept.get(out["path"], {}) | out
                    outs[out["path"]] = marked | _marks_on(out["path"], marks.get(name, {}))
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
        found = (kept for path, kept in self._kept.items() if _matches(out.as_posix(), path))
        return {key: kept[key] for kept in found for key in _OUT_MARKS if key in kept}


def write_unlisted(document: dict[str, Any]) -> None:
    if not document:
        remove(UNLISTED_FILE)
    elif document != read_yaml(UNLISTED_FILE):
        edit_text(UNLISTED_FILE, _ABOUT + as_yaml(document))


def _marks_of(stage: dict[str, Any]) -> dict[str, Any]:
    """What a user may add to a stage of ours. With `push: false` she keeps an output at home."""
    marks = {key: stage[key] for key in ("frozen", "desc", "meta") if key in stage}
    if graph.is_our_description(marks.get("desc")):
        del marks["desc"]
    flagged = (
        item for out in stage.get("outs", ()) if isinstance(out, dict) for item in out.items()
    )
    outs = {path: {k: own[k] for k in _OUT_MARKS if k in (own or ())} for path, own in flagged}
    outs = {path: own for path, own in outs.items() if own}
    return marks | ({"outs": outs} if outs else {})


def _marks_on(path: str, marks: dict[str, Any]) -> dict[str, Any]:
    found = (own for template, own in marks.get("outs", {}).items() if _matches(template, path))
    return next(found, {})


def _matches(template: str, path: str) -> bool:
    parts = re.split(r"\$\{item\.\w+\}", template)
    return bool(re.fullmatch("[^/]+".join(map(re.escape, parts)), path))


def _without_marks(out: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in out.items() if key not in _OUT_MARKS}


def _without_grid(block: Any) -> Any:
    return block | {"grid": None} if isinstance(block, dict) and "grid" in block else block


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


def _is_available(out: dict[str, Any]) -> bool:
    """A clone of a project with no remote has records of outputs that it can never get."""
    if Path(out["path"]).exists():
        return True
    from rankgan.pipeline.repository import is_cached  # slow to import

    return is_cached(out["md5"])
