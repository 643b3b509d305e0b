"""Asking DVC what is out of date, and telling it what has run.

DVC has no parallel `repro`, so this takes the steps of its `Stage.run` one by one. They are not
its public interface, which is why pyproject.toml bounds its version.
"""

import copy
import itertools
import os
import shlex
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from dvc import rwlock
from dvc.dependency import ParamsDependency
from dvc.dvcfile import ProjectFile
from dvc.lock import LockError
from dvc.repo import Repo
from dvc.repo.graph import build_graph
from dvc.repo.index import Index
from dvc.stage import Stage as DvcStage
from dvc.stage.cache import RunCacheNotFoundError
from dvc.stage.run import _enforce_cmd_list, _make_cmd, get_executable
from dvc.stage.serialize import to_lockfile

from rankgan.core.console import say
from rankgan.core.errors import Stopped, UserError, some
from rankgan.core.files import digest
from rankgan.core.git import ask_git
from rankgan.core.layout import PIPELINE_FILE
from rankgan.pipeline.dvc_patches import patched
from rankgan.pipeline.files.dvc_files import Entry, editing, stages_in, write_lock
from rankgan.pipeline.files.plan import Plan
from rankgan.pipeline.files.records import UNLISTED_FILE
from rankgan.pipeline.graph import MARKER
from rankgan.pipeline.repository import dvc_errors, repository
from rankgan.pipeline.running.worker import Task, signature
from rankgan.pipeline.stage import CHECK, Stage, StageId

__all__ = ["DvcStage", "Tracker", "tracking"]


class Tracker:
    """The project's stages, with those of the `plan` as it has them and not as on the disk."""

    def __init__(self, repo: Repo, plan: Plan) -> None:
        self._repo = repo
        self._held: dict[DvcStage, ExitStack] = {}
        self.stopping = threading.Event()  # set by Ctrl-C
        # A run that is listed again is still in unlisted.dvc, until the plan is written.
        planned = {UNLISTED_FILE, *(pipeline.file for pipeline in plan.pipelines)}
        others = (
            Index.from_file(repo, str(f.absolute())) for f in _dvc_files() if f not in planned
        )
        self.stages: list[DvcStage] = [stage for index in others for stage in index.stages]
        self.ours: dict[DvcStage, Stage] = {}
        for pipeline in plan.pipelines:
            file = ProjectFile(repo, str(pipeline.file.absolute()))
            file.contents = copy.deepcopy(pipeline.document)
            file.validate(file.contents, file.path)
            file.lockfile_contents = {"stages": pipeline.lock}
            runs = dict(instance for stage in pipeline.stages for instance in stage.instances())
            self.stages += (loaded := list(file.stages.values()))
            self.ours |= {stage: runs[stage.name] for stage in loaded if stage.name in runs}
        self._by_id = {run.id: stage for stage, run in self.ours.items()}
        self._graph = build_graph(self.stages)
        self._places = {stage: place for place, stage in enumerate(self.stages)}

    def __getitem__(self, which: StageId) -> DvcStage:
        return self._by_id[which]

    def id_of(self, stage: DvcStage) -> StageId | None:
        """None for a stage of the user's."""
        return self.ours[stage].id if stage in self.ours else None

    def is_check(self, stage: DvcStage) -> bool:
        return stage in self.ours and self.ours[stage].id.stage == CHECK

    def stages_of(self, file: Path) -> list[DvcStage]:
        return [stage for stage in self.stages if stage.path == str(file.absolute())]

    def makes(self, path: Path) -> bool:
        """Whether some stage's command writes the path, or something inside it."""
        outs = (Path(out.fs_path) for stage in self.stages if stage.cmd for out in stage.outs)
        whole = path.absolute()
        return any(whole.is_relative_to(out) or out.is_relative_to(whole) for out in outs)

    def needs(self, targets: Iterable[DvcStage]) -> dict[DvcStage, list[DvcStage]]:
        """The targets and all that they wait for, in an order in which they can run."""
        found: dict[DvcStage, list[DvcStage]] = {}
        waiting = list(targets)
        while waiting:
            if (stage := waiting.pop()) not in found:
                found[stage] = [] if stage.frozen else list(self._graph.successors(stage))
                waiting += found[stage]
        ordered = {stage: found[stage] for stage in sorted(found, key=self._places.__getitem__)}
        return {stage: found[stage] for stage in TopologicalSorter(ordered).static_order()}

    def is_stale(self, stage: DvcStage) -> bool:
        with self._locked():
            return bool(stage.changed())

    def pending(self, targets: Iterable[DvcStage]) -> dict[DvcStage, str]:
        """The stages that would run, each with the reason."""
        reasons: dict[DvcStage, str] = {}
        for stage, earlier in self.needs(targets).items():
            if self.is_stale(stage):
                reasons[stage] = self._why(stage)
            elif any(s in reasons and not self.is_check(s) for s in earlier):
                reasons[stage] = "after an earlier stage"  # a check's output never changes
        return reasons

    def before(self, stage: DvcStage) -> list[DvcStage]:
        return [earlier for earlier in self.needs([stage]) if earlier is not stage]

    def require_unedited(self, stages: Iterable[DvcStage]) -> None:
        """After an edit between two stages, a verdict would compare runs from before and after."""
        edited = []
        for stage in stages:
            if stage not in self.ours or self.is_check(stage) or stage.frozen:
                continue
            if changed := _changes(dep for dep in stage.deps if dep.exists):
                edited.append(f"{stage.addressing} ({some(changed, 3)} changed)")
        if edited:
            raise UserError(f"out of date, so there is no verdict: {some(edited, 3)}")

    def task(self, stage: DvcStage) -> Task:
        """The stage's work, named by all that decides its result."""
        commands = _enforce_cmd_list(stage.cmd)
        inputs = []  # a stage of ours leaves a receipt of its own
        if stage not in self.ours:
            inputs = [dep.fs_path for dep in stage.deps if not isinstance(dep, ParamsDependency)]
            if shell := get_executable():  # each line in its own, as DVC runs them
                commands = [shlex.join(_make_cmd(shell, command)) for command in commands]
        as_given = signature(inputs)
        with self._locked():
            key = self._key(stage)
        outputs = [out.fs_path for out in stage.outs]
        command, which = " && ".join(commands), self.id_of(stage)
        return Task(stage.name, command, stage.wdir, key, inputs, as_given, outputs, which)

    def claim(self, stage: DvcStage) -> None:
        """Until `release`, other DVC commands keep off the stage's files."""
        # Two runs may check params.yaml at once, since the check's output never changes.
        paths = [
            [item.fs_path for item in items if Path(item.fs_path).name != MARKER]
            for items in (stage.deps, stage.outs)
        ]
        hard = self._repo.config["core"].get("hardlink_lock", False)
        lock = rwlock.rwlock(self._repo.tmp_dir, self._repo.fs, " ".join(sys.argv), *paths, hard)
        with self._locked():
            self._held.setdefault(stage, ExitStack()).enter_context(lock)

    def release(self, stage: DvcStage) -> None:
        self._held.pop(stage, ExitStack()).close()

    def restore(self, stage: DvcStage, force: bool = False) -> bool:
        """Clear the outputs, and say whether the run cache had them."""
        with self._locked():
            stage.remove_outs()
            # DVC hashes the inputs into the stage here, which would then pass for its record.
            recorded = [(dep, dep.hash_info) for dep in stage.deps]
            try:
                return not force and self._repo.stage_cache.restore(stage) is None
            except RunCacheNotFoundError:
                return False
            finally:
                for dep, hash_info in recorded:
                    dep.hash_info = hash_info

    def record(self, stage: DvcStage, key: str | None = None) -> None:
        """As `dvc commit` does, unless the stage's inputs no longer have this `key`."""
        with self._locked():
            stage.save_deps()
            if key not in (None, _key_of(stage, (dep.hash_info for dep in stage.deps))):
                raise UserError("its settings or inputs changed while it ran; run it again")
            stage.save_outs()
            stage.md5, stage.cmd_changed = stage.compute_md5(), False
            if all(out.use_cache for out in stage.outs if not (out.is_metric or out.is_plot)):
                self._repo.stage_cache.save(stage)
            stage.commit()
            self._write(stage, to_lockfile(stage)[stage.name])

    def cache_outputs(self, stage: DvcStage, record: bool = False) -> None:
        """Put them in the cache, since `dvc checkout` replaces only what it could bring back.

        With `record` they enter the lock, beside the inputs that it has. The stage stays stale.
        """
        with self._locked():
            for out in (out for out in stage.outs if out.exists):
                out.save()
                out.commit()
            if record:
                before = stages_in(_lock_file(stage)).get(stage.name, {"cmd": stage.cmd})
                self._write(stage, before | {"outs": to_lockfile(stage)[stage.name]["outs"]})

    def _write(self, stage: DvcStage, entry: Entry) -> None:
        """A new entry takes its place in dvc.yaml, whichever stage finished first."""
        with editing():
            entries = stages_in(_lock_file(stage))
            in_file = (each.name for each in self.stages if each.path == stage.path)
            names = list(entries if stage.name in entries else in_file)
            entries = entries | {stage.name: entry}
            ordered = {name: entries[name] for name in names if name in entries}
            write_lock(_lock_file(stage), ordered | entries)

    def verify(self, stage: DvcStage) -> None:
        """For what runs no command: data under `dvc add`, and frozen stages."""
        with self._locked():
            if stage.reproduce():
                stage.dump(update_pipeline=False)

    def _key(self, stage: DvcStage) -> str:
        if absent := [str(dep) for dep in stage.deps if not dep.exists]:
            raise UserError(f"{some(absent)}: no such file or folder")
        return _key_of(stage, (dep.get_hash() for dep in stage.deps))

    def _why(self, stage: DvcStage) -> str:
        if not any(out.hash_info for out in stage.outs):
            return "not run yet"
        with self._locked():
            if not any(out.exists for out in stage.outs):
                return "its outputs are not here"
            changed = _changes([*stage.deps, *stage.outs])
        return f"{some(changed, 3)} changed" if changed else "it runs every time"

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Briefly, so that `dvc status` and other runs can go on beside this one."""
        with dvc_errors(), ExitStack() as stack:
            for attempt in itertools.count():
                try:
                    stack.enter_context(self._repo.lock)  # it tries for three seconds
                    break
                except LockError:
                    if self.stopping.is_set():
                        raise Stopped from None
                    if not attempt:
                        say("waiting for another DVC command in this project to end")
            with self._repo.scm_context(quiet=True):
                yield


@contextmanager
def tracking(plan: Plan) -> Iterator[Tracker]:
    with patched(), repository() as repo:
        yield Tracker(repo, plan)


def _dvc_files() -> list[Path]:
    """As DVC finds them: those that git does not ignore."""
    patterns = ("*.dvc", f":(glob)**/{PIPELINE_FILE}")
    listed = ask_git("ls-files", "-z", "--cached", "--others", "--exclude-standard", *patterns)
    return [path for path in map(Path, dict.fromkeys(listed.split("\0"))) if path.is_file()]


def _lock_file(stage: DvcStage) -> Path:
    return Path(os.path.relpath(stage.path)).with_suffix(".lock")


def _key_of(stage: DvcStage, hashes: Iterable[Any]) -> str:
    return digest([stage.cmd, [repr(hash_info.value) for hash_info in hashes]])


def _changes(items: Iterable[Any]) -> list[str]:
    """The files and the keys of params that are not as DVC has recorded them."""
    changed = []
    for item in items:
        for name, how in item.status().items():
            changed += list(how) if isinstance(how, dict) else [name]
    return changed
