"""A user's own method or metric: a file that params.yaml names. No model file names one."""

import ast
import sys
import traceback
from functools import cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import cast

from rankgan.core.errors import UserError
from rankgan.core.files import digest, require_file, sha256
from rankgan.core.jobs.sources import PACKAGE

_entered: list[Path] = []


def import_file(path: Path) -> ModuleType:
    """As Python runs a script: the modules beside it can be imported."""
    contents = tuple(sha256(file) for file in sorted(files_used(path)))
    return _imported(path, path.resolve(), contents)


@cache
def _imported(named: Path, path: Path, contents: tuple[str, ...]) -> ModuleType:
    loader = SourceFileLoader(f"rankgan_method_{digest(str(path))[:12]}", str(path))
    spec = cast(ModuleSpec, spec_from_loader(loader.name, loader))
    module = sys.modules[loader.name] = module_from_spec(spec)
    _enter(path.parent)
    # Python's check of its bytecode misses an edit within the same second.
    wrote_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        loader.exec_module(module)
    except Exception as error:  # it is the user's code, and can raise anything
        raise UserError(raised_in(named, error)) from None
    finally:
        sys.dont_write_bytecode = wrote_none
    return module


def raised_in(path: Path, error: Exception) -> str:
    """With the last line of that file which ran."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path.resolve())]
    where = f", line {lines[-1]}" if lines else ""
    return f"{path}{where}: {type(error).__name__}: {error}"


def _enter(folder: Path) -> None:
    """Make its modules importable, in place of the last method's, which may have the same names."""
    if _entered:
        sys.path.remove(str(last := _entered.pop()))
        for name, module in list(sys.modules.items()):
            file, top = getattr(module, "__dict__", {}).get("__file__"), name.partition(".")[0]
            if (
                file
                and top != "rankgan"
                and any(map(Path(file).is_relative_to, (last / top, last / f"{top}.py")))
            ):
                del sys.modules[name]
    sys.path.append(str(folder))  # last, so that no file there hides a package
    _entered.append(folder)


def files_used(path: Path) -> set[Path]:
    """The file, and those beside it and of this folder that it imports, however indirectly."""
    require_file(path)
    found, waiting = set(), {path}
    while waiting:
        found.add(file := waiting.pop())
        for start, name in _imports(file, path.parent):
            for depth in range(1, len(parts := name.split(".")) + 1):
                base = start.joinpath(*parts[:depth])
                near = {base.with_suffix(".py"), base / "__init__.py"} - found
                waiting.update(filter(Path.is_file, near))
    return found


@cache
def _parsed(file: Path, source: bytes) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError as error:
        raise UserError(f"{file}, line {error.lineno}: SyntaxError: {error.msg}") from None


def _imports(file: Path, folder: Path) -> list[tuple[Path, str]]:
    """Each dotted name, with the folder that it starts from."""
    nodes = list(ast.walk(_parsed(file, file.read_bytes())))
    found = [(folder, a.name) for node in nodes if isinstance(node, ast.Import) for a in node.names]
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            start = file.parents[node.level - 1] if node.level else folder
            found += [(start, f"{node.module or ''}.{a.name}".lstrip(".")) for a in node.names]
    ours = "rankgan.methods."
    methods = [
        (PACKAGE / "methods", name.removeprefix(ours)) for _, name in found if name.startswith(ours)
    ]
    return methods + [(start, name) for start, name in found if name.partition(".")[0] != "rankgan"]
