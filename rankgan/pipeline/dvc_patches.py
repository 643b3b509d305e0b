"""The inner functions of DVC's that `rankgan run` replaces, each with its reason."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, reduce
from operator import getitem
from pathlib import Path
from typing import Any

from dvc import rwlock
from dvc.dependency import Dependency, param

from rankgan.core.files import atomic
from rankgan.pipeline.running.worker import signature

Function = Callable[..., Any]


@contextmanager
def patched() -> Iterator[None]:
    patches = (
        (rwlock, "_edit_rwlock", _written_whole),
        (param, "read_param_file", _parsed_once),
        (Dependency, "_build", _hashed_once),
    )
    originals = [(owner, name, getattr(owner, name)) for owner, name, _ in patches]
    try:
        for owner, name, wrap in patches:
            setattr(owner, name, wrap(getattr(owner, name)))
        yield
    finally:
        for owner, name, original in originals:
            setattr(owner, name, original)


def _written_whole(edit: Function) -> Function:
    """DVC rewrites its list of busy files in place, and a kill then would block every command."""

    class Files:
        join = staticmethod(os.path.join)

        @contextmanager
        def open(self, path: str, mode: str = "r", **options: Any) -> Iterator[Any]:
            place = atomic(Path(path)) if mode == "w" else nullcontext(Path(path))
            with place as where, where.open(mode, **options) as file:
                yield file

    return lambda folder, _, hardlink: edit(folder, Files(), hardlink)


def _parsed_once(read: Function) -> Function:
    """DVC parses params.yaml for each stage, and searches all of it for each key.

    On `shakespeare`'s 51 stages, a run with nothing to do takes 10 s without this, and 2 s with it.
    """

    @cache
    def document(fs: Any, path: str, content: bytes) -> Any:
        return read(fs, path)

    def values(fs: Any, path: str, keys: list[str] | None = None, flatten: bool = False) -> Any:
        if not (keys and flatten):
            return read(fs, path, keys, flatten)
        found, whole = {}, document(fs, path, Path(path).read_bytes())
        for key in keys:
            try:
                found[key] = reduce(getitem, key.split("."), whole)
            except (KeyError, TypeError):  # it is missing, or is a pattern or a list's index
                found |= read(fs, path, [key], flatten=True)
        return found

    return values


def _hashed_once(build: Function) -> Function:
    """DVC lists and hashes a folder again for each stage that depends on it.

    Recording those 51 stages takes 10 s without this, and 6 s with it.
    """
    known: dict[tuple[str, str | None, str], Any] = {}

    def hashed(dep: Dependency, *arguments: Any, **options: Any) -> Any:
        if dep.protocol != "local":
            return build(dep, *arguments, **options)
        key = dep.fs_path, dep.hash_name, signature([dep.fs_path])
        if key not in known:
            known[key] = build(dep, *arguments, **options | {"no_progress_bar": True})
        return known[key]

    return hashed
