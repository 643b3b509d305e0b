"""Adding to the lists in params.yaml, with its comments and layout left as they are."""

import copy
from functools import reduce
from typing import Any

from rankgan.core.files import read_text, replace_text
from rankgan.core.params import MAX_PARAMS_MB, Params
from rankgan.core.runs import RunSettings, baselines, expanded, kind_runs, list_key, runs_of
from rankgan.methods.registry import Methods
from rankgan.project.yaml_text import dumped, on_one_line, parsed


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
    alone = kind_runs(params, kind).experiments == (experiment,)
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
            changes[key if key and alone and not shared else f"{own}.{name}"] = [*written, *new]
    return changes


def with_keys(params: Params, changes: dict[str, list[Any]]) -> Params:
    """As `set_keys` would leave them, with nothing written."""
    changed = copy.deepcopy(params)
    for key, value in changes.items():
        file, inner = changed.place(key)
        _set(changed.document(file), inner, value)
    return changed


def set_keys(params: Params, changes: dict[str, list[Any]]) -> None:
    for key, value in changes.items():
        file, inner = params.place(key)
        document = parsed(read_text(file, MAX_PARAMS_MB))
        _set(document, inner, on_one_line(value))
        replace_text(file.resolve(), dumped(document))  # a link stays a link


def _set(document: Any, key: str, value: Any) -> None:
    def inside(block: Any, name: str) -> Any:
        block[name] = block.get(name) or {}
        return block[name]

    *blocks, last = key.split(".")
    reduce(inside, blocks, document)[last] = value
