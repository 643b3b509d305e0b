"""The sections of params.yaml, written out from their classes: `-S` reaches only written keys."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from rankgan.core.config.overrides import merge, pruned
from rankgan.core.config.params import PARAMS_FILE
from rankgan.core.files import write_text
from rankgan.core.kinds import KINDS, Kind
from rankgan.core.settings import Settings, plain
from rankgan.methods.registry import METHODS
from rankgan.pipeline.files.yaml_text import dumped, laid_out
from rankgan.pipeline.sections import CLASSES

MARK = "# ---- The defaults. `make params` writes them from the settings classes. ----\n"
_NOTES = {
    "methods": "a method's `adversarial` block overrides the loop's for it alone",
    "cluster": "each job of `rankgan run --cluster slurm`",
    "data": "paths are relative to data/raw/EXPERIMENT",
    "encoder": "measures diversity and recall, and takes part in no method",
}


def shared_values(
    kind: Kind | None, changes: dict[str, Any], notes: dict[str, str] | None = None
) -> dict[str, Any]:
    """Every section that `kind` reads, with `changes`. Each key's comment goes into `notes`."""
    values: dict[str, Any] = {}
    notes = {} if notes is None else notes
    for section, model in CLASSES.items():
        values[section] = _fields(model(), section, notes)
        if section == "adversarial":
            values["methods"] = dict(_methods(kind, notes))
    return pruned(merge(values, changes), (*KINDS[kind].unread_sections, "demo") if kind else ())


def shared_sections(
    kind: Kind | None = None, changes: dict[str, Any] | None = None, without: Collection[str] = ()
) -> str:
    """The same as YAML, `without` some dotted keys."""
    notes = dict(_NOTES)
    sections = pruned(shared_values(kind, changes or {}, notes), without).items()
    return "\n".join(dumped(laid_out({name: block}, notes)) for name, block in sections)


def _methods(kind: Kind | None, notes: dict[str, str]) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, method in METHODS.items():
        block = _fields(method.settings(), f"methods.{name}", notes)
        block |= {"adversarial": method.loop} if method.loop else {}
        if kind in (None, *method.kinds):
            yield name, block


def _fields(settings: Settings, key: str, notes: dict[str, str]) -> dict[str, Any]:
    """Its values, but for the long ones that `repr=False` marks. Descriptions go into `notes`."""
    values = {}
    for name, field in type(settings).model_fields.items():
        value = getattr(settings, name)
        if field.description:
            notes[f"{key}.{name}"] = field.description
        if field.repr:
            nested = isinstance(value, Settings)
            values[name] = _fields(value, f"{key}.{name}", notes) if nested else plain(value)
    return values


def refreshed(path: Path) -> str:
    """The repository's params.yaml, with the defaults of now below its mark."""
    return f"{path.read_text(encoding='utf-8').partition(MARK)[0]}{MARK}\n{shared_sections()}"


if __name__ == "__main__":
    write_text(PARAMS_FILE, refreshed(PARAMS_FILE))
