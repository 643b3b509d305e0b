"""Finding a method by its name. It is a file in this folder that defines `build`."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from rankgan.core.errors import UserError, suggest
from rankgan.core.params import Kind, check_name
from rankgan.core.runs import baselines
from rankgan.core.settings import Settings

if TYPE_CHECKING:
    from rankgan.data.corpus import Corpus
    from rankgan.rewards.base import Reward


class Method(Protocol):
    KINDS: tuple[Kind, ...]
    MethodSettings: type[Settings]
    build: Callable[[Any, "Corpus"], "Reward"]


def method_files() -> dict[str, Path]:
    files = sorted(Path(__file__).parent.glob("*.py"))
    return {file.stem: file for file in files if b"\ndef build(" in file.read_bytes()}


def method_file(name: str) -> Path:
    files = method_files()
    if name not in files:
        raise UserError(f"unknown adversarial method '{name}'; {suggest(name, files)}")
    return files[name]


def method_of(run: str, variants: dict[str, str]) -> str:
    """The method that a run uses: its own name, unless that is a variant's."""
    files = method_files()
    for name in variants:
        check_name(name, "a variant", (*baselines("text"), *files))
    if run not in (known := [*files, *variants]):
        raise UserError(f"unknown adversarial method '{run}'; {suggest(run, known)}")
    return variants.get(run, run)


def load_method(name: str) -> Method:
    return cast(Method, import_module(f"rankgan.rewards.{method_file(name).stem}"))
