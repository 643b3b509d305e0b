"""params.yaml: shared defaults at the top level, overridden by an experiment's block."""

import re
import subprocess
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent

from rankgan.core.console import say
from rankgan.core.errors import UserError, suggest
from rankgan.core.files import read_text
from rankgan.core.overrides import Block, merge, shadowed
from rankgan.core.settings import S, describe, plain

Kind = Literal["oracle", "text", "captions"]
PARAMS_FILE = Path("params.yaml")
SECTIONS = (
    *("oracle", "data", "vocabulary", "features", "pretrain", "adversarial"),
    *("methods", "encoder", "evaluate", "compare", "report", "run", "runtime"),
)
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
        self.values = values or _load_yaml(path, read_text(path, MAX_PARAMS_MB))
        self._require_known("", self.values, ("demo", "experiments", *SECTIONS))
        self._warned: set[str] = set()

    def get(self, key: str) -> Any:
        """The value at a dotted key; None where there is none."""
        return _at(self.values, key)

    def kind(self, experiment: str) -> Kind:
        """Check the outline of an experiment's block, and return its kind."""
        where = f"experiments.{experiment}"
        experiments = self.get("experiments") or {}
        if experiment not in experiments:
            raise UserError(f"{self.path}: no {where}; {suggest(experiment, experiments)}")
        check_name(experiment)
        self._require_known(f"{where}.", experiments[experiment], ("kind", "variants", *SECTIONS))
        kind: Kind = self.get(f"{where}.kind")
        if kind not in get_args(Kind):
            raise UserError(f"{self.path}: {where}.kind: {suggest(kind, get_args(Kind))}")
        return kind

    def variants(self, experiment: str) -> dict[str, str]:
        """The method that each of an experiment's variants runs."""
        where = f"experiments.{experiment}.variants"
        blocks = self.get(where) or {}
        if not isinstance(blocks, dict):
            raise UserError(f"{self.path}: {where}: must be a block of keys (got {blocks!r})")
        for name, block in blocks.items():
            if not isinstance(block, dict) or not isinstance(block.get("method"), str):
                raise UserError(f"{self.path}: {where}.{name}: needs `method: NAME`")
        return {str(name): block["method"] for name, block in blocks.items()}

    def block(self, key: str) -> Block:
        values = self.get(key)
        if not isinstance(values, dict | None):
            raise UserError(f"{self.path}: {key}: must be a block of keys (got {values!r})")
        return Block(key, values or {})

    def blocks(self, experiment: str, *sections: str) -> list[Block]:
        """Each section's shared block, then the experiment's override."""
        return [self.block(key) for s in sections for key in (s, f"experiments.{experiment}.{s}")]

    def settings(self, model: type[S], blocks: Sequence[Block]) -> S:
        """Merge the blocks over the class's defaults, later ones winning, and validate them."""
        merged: dict[str, Any] = {}
        for block in blocks:
            merged = merge(merged, block.values)
        try:
            settings = model.model_validate(merged)
        except ValidationError as error:
            path, message = describe(error)
            owners = [b for b in blocks if _at(b.values, ".".join(path[:2])) is not None]
            raise UserError(f"{self.path}: {(owners or blocks)[-1].key}{message}") from None
        blank = model.model_construct()
        defaults = blank.model_dump(mode="json")
        defaults |= {name: plain(rows) for name, rows in blank if isinstance(rows, tuple)}
        for warning in shadowed(blocks, defaults, self._edited):
            self.warn(warning)
        return settings

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            say(f"warning: {self.path}: {message}")

    def _edited(self, key: str) -> bool:
        return self._committed is not None and _at(self._committed, key) != self.get(key)

    @cached_property
    def _committed(self) -> Any:
        """The file as the last commit has it, which is what `dvc exp run -S` starts from."""
        try:
            command = ["git", "show", f"HEAD:./{self.path.name}"]
            shown = subprocess.run(command, cwd=self.path.parent, capture_output=True, check=True)
            return _load_yaml(self.path, shown.stdout.decode("utf-8-sig"))
        except (OSError, ValueError, UserError, subprocess.CalledProcessError):
            return None

    def _require_known(self, prefix: str, block: Any, valid: tuple[str, ...]) -> None:
        if not isinstance(block, dict):
            raise UserError(f"{self.path}: {prefix[:-1] or 'the file'} must be a block of keys")
        for key in block:
            if key not in valid:
                raise UserError(f"{self.path}: {prefix}{key}: unknown key; {suggest(key, valid)}")


def _at(value: Any, key: str) -> Any:
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


@lru_cache(4)
def _load_yaml(path: Path, text: str) -> Any:
    """YAML 1.2, as DVC reads it: `5e-4` is a number."""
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
    except YAMLError as error:
        raise UserError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
