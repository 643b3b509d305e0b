"""Finding a method by its name. It is a file in this folder that defines `build`."""

import inspect
from collections.abc import Callable, Collection, Iterable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol, cast

from rankgan.core.errors import UserError, suggest
from rankgan.core.params import Kind, check_name
from rankgan.core.runs import baselines
from rankgan.core.settings import Settings

if TYPE_CHECKING:
    from rankgan.data.corpus import Corpus
    from rankgan.rewards.base import Reward


class Method(Protocol):
    """A method's module. It may also have `LOOP` and `FOLLOWS` (docs/adding-a-method.md)."""

    KINDS: tuple[Kind, ...]
    MethodSettings: type[Settings]
    build: Callable[[Any, "Corpus"], "Reward"]


def method_files() -> dict[str, Path]:
    files = sorted(Path(__file__).parent.glob("*.py"))
    return {file.stem: file for file in files if b"\ndef build(" in file.read_bytes()}


def require_method(name: str, also: Iterable[str] = ()) -> str:
    """`name`, if it is a method's or one of the names `also`."""
    if name not in (known := [*method_files(), *also]):
        raise UserError(f"unknown method '{name}'; {suggest(name, known)}")
    return name


def method_of(run: str, variants: dict[str, str]) -> str:
    """The method that a run uses: its own name, unless that is a variant's."""
    for name in variants:
        check_name(name, "a variant", (*baselines("text"), *method_files()))
    return require_method(variants.get(require_method(run, variants), run))


def load_method(name: str) -> Method:
    return cast(Method, import_module(f"{__package__}.{require_method(name)}"))


def method_sources(name: str) -> list[Path]:
    """The method's own file, and the files of this folder that it builds on."""

    def reach(module: ModuleType, seen: Collection[ModuleType]) -> set[ModuleType]:
        used = {inspect.getmodule(value) for value in vars(module).values()}
        near = {m for m in used if m and m.__package__ == __package__ and m not in seen}
        return {module}.union(*(reach(other, {*seen, module}) for other in near - {module}))

    return sorted(Path(inspect.getfile(m)) for m in reach(cast(ModuleType, load_method(name)), ()))
