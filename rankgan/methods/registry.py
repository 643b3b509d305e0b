"""Finding a method by its name. It is a file that defines `build`, here or in the project."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self, get_args

from rankgan.core.errors import UserError, suggest
from rankgan.core.params import Kind, Params, check_name
from rankgan.core.runs import baselines
from rankgan.core.settings import Settings
from rankgan.methods.own import files_used, import_file, written_value

if TYPE_CHECKING:
    from rankgan.data.corpus import Corpus
    from rankgan.methods.base import Reward

# A project from before these were built in may have a method or a variant of the name.
_SHADOWABLE = ("cot", "leakgan", "maligan", "relgan")


@dataclass(frozen=True)
class Method:
    """What a method's module defines (docs/adding-a-method.md)."""

    build: Callable[[Any, "Corpus"], "Reward"]
    settings: type[Settings] = Settings
    kinds: tuple[Kind, ...] = get_args(Kind)
    loop: dict[str, Any] = field(default_factory=dict)
    follows: dict[Kind, tuple[str, str]] = field(default_factory=dict)
    generator: str | None = None  # the only network that it can train
    check_settings: Callable[[Any, Any], None] = lambda settings, loop: None

    @classmethod
    def of(cls, module: ModuleType) -> Self:
        names = {"MethodSettings": "settings", "KINDS": "kinds", "LOOP": "loop"}
        names |= {"FOLLOWS": "follows", "build": "build"}
        names |= {"NEEDS_NETWORK": "generator", "check_settings": "check_settings"}
        given = {ours: vars(module)[name] for name, ours in names.items() if name in vars(module)}
        return cls(**given)


@cache
def method_files() -> dict[str, Path]:
    """The built-in methods."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return {file.stem: file for file in files if b"\ndef build(" in file.read_bytes()}


def load_method(name: str) -> Method:
    return Method.of(import_module(f"{__package__}.{name}"))


class Methods:
    """The names that an experiment can run: built-in methods, its own, and variants of either."""

    def __init__(self, params: Params, experiment: str) -> None:
        self.own: dict[str, Path] = {}
        self.variants, built_in = params.variants(experiment), method_files()
        taken = [*baselines("text"), *(name for name in built_in if name not in _SHADOWABLE)]
        blocks = params.blocks(experiment, "methods")
        named = [(f"{key}.{name}", str(name)) for key, values in blocks for name in values]
        for key, name in named:
            if (file := params.block(key).values.get("module")) is not None:
                check_name(name, "your own method", tuple(taken))
                self.own[name] = Path(str(file))
        self.names = [*(built_in | self.own)]
        for name in self.variants:
            check_name(name, "a variant", (*taken, *self.own))
        for _, name in named:  # a misspelt block would be ignored in silence
            _require(name, self.names)

    def require(self, run: str, also: Iterable[str] = ()) -> str:
        return _require(run, [*self.names, *self.variants, *also])

    def name_of(self, run: str) -> str:
        """The method that a run uses: its own name, unless that is a variant's."""
        return _require(self.variants.get(self.require(run), run), self.names)

    def load(self, name: str) -> Method:
        if name not in self.own:
            return load_method(_require(name, self.names))
        module = import_file(path := self.own[name])
        if not callable(getattr(module, "build", None)):
            raise UserError(f"{path} must define build(settings, corpus)")
        if not issubclass(getattr(module, "MethodSettings", Settings), Settings):
            raise UserError(f"{path}: MethodSettings must be a subclass of rankgan.Settings")
        return Method.of(module)

    def sources(self, name: str) -> set[Path]:
        """Its file, and the other methods' and the user's that it imports. Nothing is run."""
        return files_used(self.own.get(name) or method_files()[_require(name, self.names)])

    def followed(self, name: str, kind: Kind) -> list[str]:
        """The methods whose settings it takes, found without the wait for torch."""
        tables = (written_value(file, "FOLLOWS") or {} for file in sorted(self.sources(name)))
        return [table[kind][1] for table in tables if kind in table]


def _require(name: str, known: list[str]) -> str:
    if name not in known:
        raise UserError(
            f"unknown method '{name}'; {suggest(name, known)} "
            f"(a method of your own needs methods.{name}.module in params.yaml)"
        )
    return name
