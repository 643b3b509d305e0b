"""Carrying DVC's record of each run through a rewrite of the pipeline, so that none is lost."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from rankgan.core.files import remove, replace_text
from rankgan.core.layout import PIPELINE_FILE, WORK, Layout
from rankgan.core.params import Params
from rankgan.core.runs import runs_of
from rankgan.project import graph
from rankgan.project.dvc_files import (
    Entry,
    as_yaml,
    read_yaml,
    stages_in,
    users_stages,
)
from rankgan.project.graph import Stage, name_of, parts_of

# Outputs that no stage makes any more. With this file, DVC still keeps, pushes and restores them.
UNLISTED_FILE = Path("unlisted.dvc")
# Where the release that had a `plan` stage kept the records of unlisted runs.
EARLIER_LOCKS = WORK / "locks"
# DVC does not notice a key or an input that a stage has lost, but it does notice another command.
_OUTDATED = "  # outdated"


class Records:
    """All that the locks of `files` hold, by command."""

    def __init__(self, params: Params, files: list[Path]) -> None:
        self.params = params
        self._records = dict(_records(files))
        self.kept = {out["path"]: out for out in read_yaml(UNLISTED_FILE).get("outs", ())}

    def __contains__(self, command: str) -> bool:
        return command in self._records

    def of(self, experiment: str) -> list[Entry]:
        found = self._records.items()
        return [entry for cmd, (_, entry) in found if parts_of(cmd)[1] == experiment]

    def has_unlisted_seeds(self, experiment: str) -> bool:
        """Listing one through `${...}` would give its output two owners, which DVC refuses."""
        runs, paths = runs_of(self.params, experiment), Layout(experiment)
        rows = runs.rows(self.params.kind(experiment))
        folders = {place(row, "") for row in rows for place in (paths.model, paths.scores)}
        earlier = _outputs(entry for entry in self.of(experiment) if _is_earlier(entry))
        return any(
            path.parent in folders and path.name not in map(str, runs.seeds)
            for path in map(Path, (*self.kept, *earlier))
        )

    def lock(self, file: Path, stages: list[Stage], theirs: Collection[str]) -> dict[str, Entry]:
        """A record follows its command, whichever file that is in now."""
        before, lock = stages_in(file.with_suffix(".lock")), {}
        runs = {name: run for stage in stages for name, run in stage.instances()}
        for name, run in runs.items():
            kept = [self.kept[out] for out in run.outs if out in self.kept]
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

    def unlisted(self, locks: Iterable[dict[str, Entry]]) -> dict[str, Any]:
        """The outputs that DVC knows now, and would not with only these locks."""
        recorded = _outputs(entry for lock in locks for entry in lock.values())
        orphans = {
            path: out
            for path, out in _outputs(entry for _, entry in self._records.values()).items()
            if path.startswith(("runs/", "data/")) and path not in recorded and _is_here(out)
        }
        return {path: out for path, out in self.kept.items() if path not in recorded} | orphans


def write_unlisted(outs: dict[str, Any]) -> None:
    if not outs:
        remove(UNLISTED_FILE)
    elif list(outs.values()) != read_yaml(UNLISTED_FILE).get("outs"):
        about = "# Runs that params.yaml no longer lists. Delete this to let `dvc gc` free them.\n"
        replace_text(UNLISTED_FILE, about + as_yaml({"outs": list(outs.values())}))


def _outputs(entries: Iterable[Entry]) -> dict[str, Any]:
    return {out["path"]: out for entry in entries for out in entry.get("outs", ())}


def _is_earlier(entry: Entry) -> bool:
    paths = (dep["path"] for dep in entry.get("deps", ()))
    return any(path.startswith((f"{WORK}/plan", "package-version.txt")) for path in paths)


def _records(files: list[Path]) -> Iterator[tuple[str, tuple[str, Entry]]]:
    """Each run of a stage of ours, by its command. Of two records, the later counts."""
    locks = [(lock, PIPELINE_FILE) for lock in sorted(EARLIER_LOCKS.glob("*.yaml"))]
    for lock, file in locks + [(file.with_suffix(".lock"), file) for file in reversed(files)]:
        theirs = users_stages(file)
        for name, entry in stages_in(lock).items():
            if name.partition("@")[0] not in theirs and name_of(entry.get("cmd")):
                yield entry["cmd"].removesuffix(_OUTDATED), (name, entry)


def _unseeded(cmd: str) -> str:
    return cmd.partition(" --seed ")[0]


def _is_here(out: dict[str, Any]) -> bool:
    """A clone of a project with no remote has records of outputs that it can never get."""
    if Path(out["path"]).exists():
        return True
    from rankgan.project.tracker import is_kept  # slow to import

    return is_kept(out["md5"])
