"""params.yaml: shared defaults at the top level, overridden by an experiment's block.

That block is under `experiments` there, or is the whole of experiments/NAME/params.yaml. Either
way, its keys are `experiments.NAME...` here.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, reduce
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent

from rankgan.core.config.grid import combinations
from rankgan.core.config.overrides import Block, leaves, merge, pruned, shadowed
from rankgan.core.console import say
from rankgan.core.errors import UserError, suggest
from rankgan.core.files import read_text
from rankgan.core.git import ask_git, has_conflicts
from rankgan.core.kinds import KINDS, Kind
from rankgan.core.layout import EXPERIMENTS
from rankgan.core.settings import S, describe

PARAMS_FILE = Path("params.yaml")
# Beside it, the blocks that `init` sized for methods that no run lists yet. They lie under its own.
UNLISTED_METHODS = Path("unlisted-methods.yaml")
SECTIONS = (
    *("oracle", "data", "vocabulary", "features", "pretrain", "adversarial"),
    *("methods", "encoder", "evaluate", "compare", "report", "run", "runtime", "cluster"),
)
_EXPERIMENT_KEYS = ("kind", "extends", "variants", "download", *SECTIONS)
# Settings that releases have had. `rankgan pipeline` takes them out of a project's params.
RETIRED = ("data.merge_copies",)
MAX_PARAMS_MB = 1
MAX_NESTING = 20


def check_name(
    name: str, of: str = "an experiment", taken: Sequence[str] = ("metrics", "curves")
) -> None:
    """It goes into commands and paths, beside the folders named `taken`."""
    if not re.fullmatch(r"\w[\w-]*", name) or name.lower() in taken:
        raise UserError(
            f"'{name}': {of}'s name holds only letters, digits, _ and -, "
            f"and is not {' or '.join(taken)}"
        )


class Params:
    def __init__(self, path: Path = PARAMS_FILE, values: dict[str, Any] | None = None) -> None:
        """With `values`, no file is read, and `path` only names them in messages."""
        if values is None and not path.exists():
            raise UserError(f"{path}: no such file; run this in a project (see `rankgan init`)")
        self.path = path
        self._documents = {path: values} if values else {}
        self._committed: dict[Path, Any] = {}
        self._warned: set[str] = set()
        self._own: dict[str, Path] = {}
        self._grids: dict[str, dict[str, dict[str, dict[str, Any]]]] = {}
        self.unlisted_file = path.parent / UNLISTED_METHODS
        has_unlisted = values is None and self.unlisted_file.exists()
        self.unlisted = self.document(self.unlisted_file) if has_unlisted else {}
        self.require_known("", ("demo", "experiments", *SECTIONS))
        inside = [str(name) for name in self.block("experiments").values]
        if values is None:
            files = sorted((path.parent / EXPERIMENTS).glob(f"*/{PARAMS_FILE}"))
            self._own = {file.parent.name: file for file in files}
        for name in self._own.keys() & inside:
            raise UserError(f"{name} is in both {path} and {self._own[name]}; keep one of them")
        self.experiments = [*inside, *self._own]

    def place(self, key: str) -> tuple[Path, str]:
        """The file that has a key, or would, and the key's name in that file."""
        section, name, inner = [*key.split(".", 2), "", ""][:3]
        own = section == "experiments" and name in self._own
        return (self._own[name], inner) if own else (self.path, key)

    def where(self, key: str) -> str:
        """How a message names a key."""
        if key and not self.has(key) and value_at(self.unlisted, key):
            return f"{self.unlisted_file}: {key}"
        return ": ".join(filter(None, map(str, self.place(key))))

    def get(self, key: str) -> Any:
        """The value at a dotted key; None where there is none."""
        file, inner = self.place(key)
        return value_at(self.document(file), inner)

    def document(self, file: Path) -> Any:
        if file not in self._documents:
            self._documents[file] = _load_yaml(file, read_text(file, MAX_PARAMS_MB))
        return self._documents[file]

    def has(self, key: str) -> bool:
        """Whether the key is written, even as null."""
        parent, _, name = key.rpartition(".")
        return isinstance(block := self.get(parent), dict) and name in block

    def kind(self, experiment: str) -> Kind:
        """Check the outline of an experiment's block, and return its kind."""
        if experiment not in self.experiments:
            known = suggest(experiment, self.experiments)
            raise UserError(f"{self.path}: no experiments.{experiment}; {known}")
        check_name(experiment)
        for name in self.lineage(experiment):
            self.require_known(f"experiments.{name}", _EXPERIMENT_KEYS)
        key = self.nearest(experiment, "kind") or f"experiments.{experiment}.kind"
        kind: Kind = self.get(key)
        if not isinstance(kind, str) or kind not in KINDS:
            raise UserError(f"{self.where(key)}: {suggest(kind, KINDS)}")
        return kind

    def lineage(self, experiment: str) -> list[str]:
        """The experiments that it `extends`, from the furthest, and then itself."""
        names = [experiment]
        while (parent := self.get(key := f"experiments.{names[0]}.extends")) is not None:
            if parent not in self.experiments:
                known = suggest(parent, self.experiments)
                raise UserError(f"{self.where(key)}: no experiment is named {parent}; {known}")
            if parent in names:
                raise UserError(f"{self.where(key)}: {parent} would extend itself")
            names.insert(0, parent)
        return names

    def overrides(self, experiment: str, section: str) -> list[str]:
        """The keys that override a shared section for an experiment. Later ones win."""
        return [f"experiments.{name}.{section}" for name in self.lineage(experiment)]

    def nearest(self, experiment: str, key: str) -> str | None:
        """The last of those that is written."""
        return next(filter(self.has, reversed(self.overrides(experiment, key))), None)

    def variants(self, experiment: str) -> dict[str, str]:
        """The method that each of an experiment's variants runs. A grid's runs stand for it."""
        key, blocks = self.inherited(experiment, "variants")
        found, grids = {}, self.grids(experiment)
        for name, block in blocks.items():
            if not isinstance(block, dict) or not isinstance(block.get("method"), str):
                raise UserError(f"{self.where(f'{key}.{name}')}: needs `method: NAME`")
            for run in grids.get(str(name), [str(name)]):
                if run in found:
                    raise UserError(f"{self.where(key)}: two runs would be named {run}; rename one")
                found[run] = block["method"]
        return found

    def grids(self, experiment: str) -> dict[str, dict[str, dict[str, Any]]]:
        """By variant and then by run, the settings that a grid gives."""
        if experiment not in self._grids:
            key, blocks = self.inherited(experiment, "variants")
            self._grids[experiment] = {
                str(name): combinations(str(name), block, self.where(f"{key}.{name}.grid"))
                for name, block in blocks.items()
                if isinstance(block, dict) and "grid" in block
            }
        return self._grids[experiment]

    def grid_of(self, experiment: str, run: str) -> str:
        """The variant whose grid has this run. Any other run is its own."""
        return next((name for name, runs in self.grids(experiment).items() if run in runs), run)

    def variant(self, experiment: str, run: str) -> tuple[Block, Block]:
        """What a run's variant sets, and what its place in a grid does. Either may be empty."""
        name = self.grid_of(experiment, run)
        key, values = self.inherited(experiment, f"variants.{name}")
        point = self.grids(experiment).get(name, {}).get(run, {})
        fixed = {k: v for k, v in values.items() if k != "grid"}
        return Block(key, fixed), Block(f"{key}.grid", point)

    def block(self, key: str) -> Block:
        unlisted, own = value_at(self.unlisted, key), self.get(key)
        if not isinstance(own, dict | None if key else dict):
            raise UserError(f"{self.where(key)}: must be a block of keys (got {own!r:.60})")
        if not isinstance(unlisted, dict | None):
            raise UserError(f"{self.unlisted_file}: {key or 'it'} must be a block of keys")
        return Block(key, merge(unlisted or {}, own or {}))

    def blocks(self, experiment: str, *sections: str) -> list[Block]:
        """Each section's shared block, then the experiment's overrides."""
        found = []
        for section in sections:
            found.append(self.block(section))
            for name, values in self._layers(experiment).items():
                key = self.block(f"experiments.{name}.{section}").key  # refuses what is no block
                found.append(Block(key, value_at(values, section) or {}))
        return found

    def _layers(self, experiment: str) -> dict[str, dict[str, Any]]:
        """Each block of its lineage, without what a later one takes back with a null."""
        layers: dict[str, dict[str, Any]] = {}
        for name in self.lineage(experiment):
            own = self.block(f"experiments.{name}").values
            inherited = reduce(merge, layers.values(), dict[str, Any]())
            # A whole section with nothing under it is only empty.
            nulls = [key for key, value in leaves(own).items() if value is None and "." in key]
            taken = [key for key in nulls if value_at(inherited, key) is not None]
            layers = {parent: pruned(values, taken) for parent, values in layers.items()}
            # Over a shared value, null is a value too, as in `patience: null`.
            shared = self.block("").values
            layers[name] = pruned(own, [key for key in taken if value_at(shared, key) is None])
        return layers

    def inherited(self, experiment: str, section: str) -> Block:
        """A section that has no shared block, merged, under the nearest key that has any of it."""
        key = self.nearest(experiment, section) or f"experiments.{experiment}.{section}"
        return Block(key, self.merged(experiment, section))

    def merged(self, experiment: str, section: str) -> dict[str, Any]:
        """As written, with no defaults and no checks. A section's class may import torch."""
        return reduce(merge, (block.values for block in self.blocks(experiment, section)))

    def settings(self, model: type[S], blocks: Sequence[Block]) -> S:
        """Merge the blocks over the class's defaults, later ones winning, and validate them."""
        merged: dict[str, Any] = {}
        for block in blocks:
            merged = merge(merged, block.values)
        try:
            settings = model.model_validate(merged)
        except ValidationError as error:
            path, message = describe(error)
            owners = [b for b in blocks if value_at(b.values, ".".join(path[:2])) is not None]
            raise UserError(f"{self.where((owners or blocks)[-1].key)}{message}") from None
        for key, winner, value in shadowed(blocks):
            if self.has(key) and self.edited(key):  # any other override is what its author meant
                file, inner = self.place(winner)
                there = "" if file == self.place(key)[0] else f" in {file}"
                written = self.has(winner) or ".grid." in winner
                there += "" if written else ", which the method sets itself,"
                self.warn(
                    f"{self.where(key)} is {self.get(key)}, but {inner}{there} overrides it with "
                    f"{value}. To change that too, set it there"
                )
        return settings

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            say(f"warning: {message}")

    def require_known(self, key: str, valid: Sequence[str]) -> None:
        for name in self.block(key).values:
            if name not in valid:
                where = self.where(f"{key}.{name}".lstrip("."))
                raise UserError(f"{where}: unknown key; {suggest(name, valid)}")

    def is_as_committed(self, file: Path) -> bool:
        """Whether it is a file of params in which only empty blocks or comments have changed."""
        file = self.path if file == self.unlisted_file else file
        if file not in (self.path, *self._own.values()):
            return False
        now = self.block("").values if file == self.path else self.document(file)
        return leaves(now) == leaves(_as_committed(file, "HEAD"))

    def edited(self, key: str) -> bool:
        """Since the last commit, or since the last one that recorded a run."""
        file, inner = self.place(key)
        if file not in self._committed:
            run = ask_git(
                "log", "-1", "--format=%H", "--", ":(glob)**/dvc.lock", folder=self.path.parent
            )
            self._committed[file] = [_as_committed(file, at) for at in ("HEAD", *run.split())]
        return any(
            then and value_at(then, inner) != self.get(key) for then in self._committed[file]
        )


def _as_committed(file: Path, commit: str) -> dict[str, Any]:
    """With the unlisted methods, since a block's move from there is no edit."""
    values: dict[str, Any] = {}
    for name in (UNLISTED_METHODS, file.name):
        with suppress(UserError):
            then = _load_yaml(file, ask_git("show", f"{commit}:./{name}", folder=file.parent))
            values = merge(values, then) if isinstance(then, dict) else values
    return values


def value_at(value: Any, key: str) -> Any:
    for part in filter(None, key.split(".")):
        value = value.get(part) if isinstance(value, dict) else None
    return value


@lru_cache(64)
def _load_yaml(path: Path, text: str) -> Any:
    """YAML 1.2, as DVC reads it: `5e-4` is a number."""
    if has_conflicts(text):
        raise UserError(f"{path}: resolve its merge conflicts, and then run `rankgan pipeline`")
    depth = 0
    try:
        for event in YAML(typ="safe").parse(text):
            depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
            if depth > MAX_NESTING:
                raise UserError(f"{path}: nested deeper than the limit of {MAX_NESTING} levels")
            if isinstance(event, AliasEvent):
                raise UserError(
                    f"{path}: line {event.start_mark.line + 1}: write the value out; "
                    "`dvc exp run -S` does not follow YAML anchors"
                )
        return YAML(typ="safe").load(text)
    except DuplicateKeyError as error:
        line = error.problem_mark.line + 1
        key = text.splitlines()[line - 1].strip()[:40]
        raise UserError(f"{path}: line {line} ({key}) repeats a key; merge the two") from None
    except YAMLError as error:
        raise UserError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
