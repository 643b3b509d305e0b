"""Editing params.yaml, with its comments and layout left as they are."""

import copy
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml.comments import CommentedMap

from rankgan.core.config.params import MAX_PARAMS_MB, Params, value_at
from rankgan.core.config.runs import RunSettings, baselines, expanded, kind_runs, list_key, runs_of
from rankgan.core.files import edit_text, read_text
from rankgan.core.jobs.sources import SHIPPED_PARAMS
from rankgan.methods.registry import Methods
from rankgan.pipeline.files.yaml_text import dumped, on_one_line, parsed
from rankgan.pipeline.graph import SINGLE_KEYS


def asked_runs(
    params: Params, experiment: str, methods: list[str], seeds: list[int]
) -> RunSettings:
    """The experiment's lists, or those given in their place. The baselines always run."""
    chosen = runs_of(params, experiment).model_dump()
    if methods:
        known, always = Methods(params, experiment), baselines(params.kind(experiment))
        names = [known.require(name, always) for name in expanded(params, experiment, methods)]
        chosen["methods"] = [name for name in names if name not in (*always, *known.variants)]
        chosen["variants"] = [name for name in names if name in known.variants]
    chosen["seeds"] = [*dict.fromkeys(seeds or chosen["seeds"])]
    return RunSettings.parse("options", chosen)


def longer_lists(params: Params, experiment: str, asked: RunSettings) -> dict[str, list[Any]]:
    """The keys to set so that `asked` is listed, for this experiment and no other."""
    listed, kind = runs_of(params, experiment), params.kind(experiment)
    own = f"experiments.{experiment}.run"
    only_one = kind_runs(params, kind).experiments == (experiment,)
    changes = {}
    for name in ("methods", "variants", "seeds"):
        have = getattr(listed, name)
        known = listed.trained if name != "seeds" else have
        if new := [item for item in getattr(asked, name) if item not in known]:
            key = list_key(params, experiment, name)
            others = [e for e in params.experiments if e != experiment and params.kind(e) == kind]
            shared = any(list_key(params, other, name) == key for other in others)
            for grid, runs in params.grids(experiment).items():
                if runs.keys() <= {*new}:  # by its name, so that a value added later runs too
                    new = [*(item for item in new if item not in runs), grid]
            written = params.get(key) if key else have
            in_place = key == f"run.{kind}.{name}" and only_one and not shared
            changes[f"run.{kind}.{name}" if in_place else f"{own}.{name}"] = [*written, *new]
    return changes


def with_keys(params: Params, changes: dict[str, list[Any]]) -> Params:
    """As `set_keys` would leave them, with nothing written."""
    changed = copy.deepcopy(params)
    for key, value in changes.items():
        file, inner = changed.place(key)
        _set(changed.document(file), inner, value)
    return changed


def set_keys(params: Params, changes: dict[str, Any]) -> None:
    with _editing(params) as place:
        for key, value in changes.items():
            _set(*place(key), on_one_line(value))


def add_missing(params: Params, keys: Collection[str]) -> bool:
    """Write those that are not there, and say if any was.

    An unlisted method's block moves here. Any other is empty, and a single key has its default.
    """
    moved = [key for key in dict.fromkeys(keys) if value_at(params.unlisted, key) is not None]
    missing = [key for key in dict.fromkeys(keys) if not params.has(key) and key not in moved]
    defaults = Params(SHIPPED_PARAMS)
    set_keys(params, {key: defaults.get(key) if key in SINGLE_KEYS else {} for key in missing})
    if moved:
        unlisted = _read(params.unlisted_file)
        with _editing(params) as place:
            for key in moved:
                _fill(*place(key), _pop(unlisted, key))
        edit_text(params.unlisted_file, dumped(unlisted))
    return bool(missing or moved)


def remove_keys(params: Params, keys: Iterable[str]) -> None:
    with _editing(params) as place:
        for document, key in map(place, filter(params.has, keys)):
            _pop(document, key)


@contextmanager
def _editing(params: Params) -> Iterator[Callable[[str], tuple[Any, str]]]:
    """Yield a function from a key to its file's document and its name there."""
    documents: dict[Path, Any] = {}

    def place(key: str) -> tuple[Any, str]:
        file, inner = params.place(key)
        if file not in documents:
            documents[file] = _read(file)
        return documents[file], inner

    yield place
    for file, document in documents.items():
        edit_text(file, dumped(document))


def _read(file: Path) -> Any:
    return parsed(read_text(file, MAX_PARAMS_MB).replace("\r\n", "\n"))


def _pop(document: Any, key: str) -> Any:
    parent, _, name = key.rpartition(".")
    return value_at(document, parent).pop(name)


def _fill(document: Any, key: str, value: Any) -> None:
    """Set the key, but keep whatever the user has written under it."""
    parent, _, name = key.rpartition(".")
    block, written = value_at(document, parent), value_at(document, key)
    if isinstance(value, dict) and isinstance(written, dict) and written:
        for inner in value:
            _fill(document, f"{key}.{inner}", value[inner])
    elif block == {}:
        block.fa.set_block_style()  # or all that follows would go on its one line
        block[name] = value
    elif name not in (block or ()) or (isinstance(value, dict) and not written):
        _set(document, key, value)


def _set(document: Any, key: str, value: Any) -> None:
    name, _, rest = key.partition(".")
    if rest and document.get(name):
        return _set(document[name], rest, value)
    for part in reversed(rest.split(".")) if rest else ():
        value = on_one_line({part: value})
    last = dumped(document).splitlines()[-1].strip()
    if name not in document and isinstance(document, CommentedMap) and last[:1] in ("", "#"):
        # The comments and blank lines below a block hang on its last key, which must stay last.
        document.insert(len(document) - 1, name, value)
    else:
        document[name] = value
