"""Asking DVC what is out of date, and telling it what has run. No other file imports DVC.

DVC has no parallel `repro`, so this takes the steps of its `Stage.run` one by one. They are not
its public interface, which is why pyproject.toml bounds its version.
"""

import copy
import logging
import os
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any
from unittest.mock import patch

from dvc import rwlock
from dvc.dependency import Dependency, ParamsDependency, param
from dvc.dvcfile import ProjectFile
from dvc.exceptions import DvcException, NotDvcRepoError
from dvc.repo import Repo
from dvc.repo.graph import build_graph
from dvc.repo.index import Index
from dvc.stage import Stage as DvcStage
from dvc.stage.cache import RunCacheNotFoundError
from dvc.stage.run import _make_cmd, get_executable
from dvc.stage.serialize import to_lockfile
from dvc.utils import serialize

from rankgan.core.errors import UserError, some
from rankgan.core.files import atomic, digest
from rankgan.project.dvc_files import editing, stages_in, write_lock
from rankgan.project.graph import MARKER, name_of, parts_of
from rankgan.project.pipeline import Pipeline
from rankgan.project.records import UNLISTED_FILE
from rankgan.project.worker import Task, signature

__all__ = ["DvcStage", "Tracker", "is_kept", "tracking"]


class Tracker:
    """The project's stages, with those of `pipelines` as they are given and not as on the disk."""

    def __init__(self, repo: Repo, pipelines: Iterable[Pipeline]) -> None:
        self._repo = repo
        self._held: dict[DvcStage, ExitStack] = {}
        ours = {str(pipeline.file.absolute()): pipeline for pipeline in pipelines}
        # A run that is listed again is still in that file, until the pipelines are written.
        unlisted, load = str(UNLISTED_FILE.absolute()), Index.from_file

        def unless_ours(repo: Repo, path: str) -> Index:
            return Index(repo) if path in (*ours, unlisted) else load(repo, path)

        with patch.object(Index, "from_file", unless_ours):
            self.stages: list[DvcStage] = list(repo.index.stages)
        for path, pipeline in ours.items():
            file = ProjectFile(repo, path)
            file.contents = copy.deepcopy(pipeline.document)
            for stage in pipeline.stages:  # in a dry run, params.yaml lacks the added seeds
                if "seed" in stage.matrix:
                    file.contents["stages"][stage.name]["matrix"]["seed"] = [*stage.matrix["seed"]]
            file.validate(file.contents, path)
            file.lockfile_contents = {"stages": pipeline.lock}
            self.stages += file.stages.values()
        self._graph = build_graph(self.stages)
        self._places = {stage: place for place, stage in enumerate(self.stages)}

    def running(self, commands: Iterable[str]) -> list[DvcStage]:
        by_command = {str(stage.cmd): stage for stage in self.stages if is_ours(stage)}
        return [by_command[command] for command in commands]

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
            # A check's output never changes.
            follows = any(s in reasons and parts_of(s.cmd)[0] != "pipeline" for s in earlier)
            if self.is_stale(stage):
                reasons[stage] = self._why(stage)
            elif follows:
                reasons[stage] = "after an earlier stage"
        return reasons

    def task(self, stage: DvcStage) -> Task:
        """The stage's work, named by all that decides its result."""
        commands = [stage.cmd] if isinstance(stage.cmd, str) else stage.cmd
        if not is_ours(stage) and (shell := get_executable()):  # each in its own, as DVC runs them
            commands = [shlex.join(_make_cmd(shell, command)) for command in commands]
        with self._locked():
            key = self._key(stage)
        inputs = [dep.fs_path for dep in stage.deps]
        outputs = [out.fs_path for out in stage.outs]
        return Task(stage.name, " && ".join(commands), stage.wdir, key, inputs, outputs)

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
            try:
                return not force and self._repo.stage_cache.restore(stage) is None
            except RunCacheNotFoundError:
                return False

    def record(self, stage: DvcStage, task: Task) -> None:
        with self._locked():
            if self._key(stage) != task.key:
                raise UserError("its settings or inputs changed while it ran; run it again")
            plain = [out for out in stage.outs if not (out.is_metric or out.is_plot)]
            stage.save(run_cache=all(out.use_cache for out in plain))
            stage.commit()
            stage.cmd_changed = False
            lock = Path(os.path.relpath(stage.path)).with_suffix(".lock")
            with editing():  # in the file's order, whichever finished first
                entries = stages_in(lock) | to_lockfile(stage)
                names = [each.name for each in self.stages if each.path == stage.path]
                write_lock(
                    lock, {name: entries[name] for name in names if name in entries} | entries
                )

    def adopt(self, stages: Iterable[DvcStage]) -> list[DvcStage]:
        """Record those that are whole, as `dvc commit` would, and return the others."""
        lacking: list[DvcStage] = []
        for stage, earlier in self.needs(stages).items():
            if not is_ours(stage) or parts_of(stage.cmd)[0] == "pipeline":
                continue
            whole = all(item.exists for item in (*stage.deps, *stage.outs))
            if not whole or any(other in lacking for other in earlier):
                lacking.append(stage)
            elif self.is_stale(stage):
                self.record(stage, self.task(stage))
        return lacking

    def verify(self, stage: DvcStage) -> None:
        """For what runs no command: data under `dvc add`, and frozen stages."""
        with self._locked():
            if stage.reproduce():
                stage.dump(update_pipeline=False)

    def _key(self, stage: DvcStage) -> str:
        if absent := [str(dep) for dep in stage.deps if not dep.exists]:
            raise UserError(f"{some(absent)}: no such file or folder")
        return digest([stage.cmd, [repr(dep.get_hash().value) for dep in stage.deps]])

    def _why(self, stage: DvcStage) -> str:
        if not all(out.hash_info for out in stage.outs):
            return "not run yet"
        changed = []
        with self._locked():
            if not any(out.exists for out in stage.outs):
                return "its outputs are not here"
            for item in (*stage.deps, *stage.outs):
                for name, how in item.status().items():
                    changed += (
                        list(how)
                        if isinstance(item, ParamsDependency) and isinstance(how, dict)
                        else [name]
                    )
        return f"{some(changed, 3)} changed" if changed else "it has lost a setting or an input"

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Briefly, so that `dvc status` and other runs can go on beside this one."""
        with _refusals(), self._repo.lock, self._repo.scm_context(quiet=True):
            yield


@contextmanager
def tracking(pipelines: Iterable[Pipeline]) -> Iterator[Tracker]:
    with ExitStack() as stack:
        # DVC reads a file anew for each key and stage that names it, which would take minutes.
        load = _once_for_each_state(serialize.load_path)
        stack.enter_context(patch.object(serialize, "load_path", load))
        stack.enter_context(patch.object(param, "load_path", load))
        stack.enter_context(patch.object(param, "read_param_file", _by_key(param.read_param_file)))
        stack.enter_context(patch.object(Dependency, "_build", _hash_once(Dependency._build)))
        stack.enter_context(patch.object(rwlock, "_edit_rwlock", _whole(rwlock._edit_rwlock)))
        yield Tracker(stack.enter_context(_repository()), pipelines)


def start_dvc(root: Path) -> None:
    """`dvc init`, for a project that sends DVC's makers nothing."""
    with _refusals(), Repo.init(str(root)) as repo, repo.config.edit() as config:
        config["core"] |= {"analytics": False, "check_update": False}


def is_ours(stage: DvcStage) -> bool:
    return bool(stage.cmd) and stage.name.partition("@")[0] == name_of(stage.cmd)


def is_kept(md5: str) -> bool:
    """Whether the cache has this output, or a remote may."""
    with _repository() as repo:
        return bool(repo.config["remote"] or repo.cache.local.exists(md5))


@contextmanager
def _repository() -> Iterator[Repo]:
    with _refusals(), Repo(_wait_for_lock=True) as repo:
        yield repo


@contextmanager
def _refusals() -> Iterator[None]:
    """DVC says nothing itself, and what it refuses is one message."""
    logging.getLogger("dvc").setLevel(logging.ERROR)
    try:
        yield
    except NotDvcRepoError:
        raise UserError("this is no DVC project; run `dvc init`, or see `rankgan init`") from None
    except DvcException as error:
        raise UserError(f"DVC: {error}") from None


def _whole(edit: Callable[..., Any]) -> Callable[..., Any]:
    """DVC rewrites its list of busy files in place, and a kill then would block every command."""

    class Files:
        join = staticmethod(os.path.join)

        @contextmanager
        def open(self, path: str, mode: str = "r", **options: Any) -> Iterator[Any]:
            place = atomic(Path(path)) if mode == "w" else nullcontext(Path(path))
            with place as where, where.open(mode, **options) as file:
                yield file

    return lambda folder, _, hardlink: edit(folder, Files(), hardlink)


def _once_for_each_state(load: Callable[..., Any]) -> Callable[..., Any]:
    @cache
    def loaded(path: str, fs: Any, content: bytes) -> Any:
        return load(path, fs)

    return lambda path, fs: loaded(path, fs, Path(path).read_bytes())


def _by_key(read: Callable[..., Any]) -> Callable[..., Any]:
    @cache
    def value(fs: Any, path: str, key: str, content: bytes) -> Any:
        return read(fs, path, [key], flatten=True)

    def values(fs: Any, path: str, keys: list[str] | None = None, flatten: bool = False) -> Any:
        if not (keys and flatten):
            return read(fs, path, keys, flatten)
        content = Path(path).read_bytes()
        return {k: v for key in keys for k, v in value(fs, path, key, content).items()}

    return values


def _hash_once(build: Callable[..., Any]) -> Callable[..., Any]:
    known: dict[tuple[str, str | None, str], Any] = {}

    def hashed(dep: Dependency, *arguments: Any, **options: Any) -> Any:
        if dep.protocol != "local":
            return build(dep, *arguments, **options)
        key = dep.fs_path, dep.hash_name, signature([dep.fs_path])
        if key not in known:
            known[key] = build(dep, *arguments, **options | {"no_progress_bar": True})
        return known[key]

    return hashed
