"""Which runs an experiment has. Reports list them from here, never from the disk."""

from collections.abc import Iterable
from typing import TypeVar

from pydantic import Field

from rankgan.core.config.overrides import Block
from rankgan.core.config.params import Params
from rankgan.core.errors import UserError
from rankgan.core.kinds import KINDS, Kind
from rankgan.core.settings import Seed, Settings

HUMAN = "human"
T = TypeVar("T")


class RunSettings(Settings):
    experiments: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    seeds: tuple[Seed, ...] = Field((0,), min_length=1)

    @property
    def trained(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.methods, *self.variants)))

    def rows(self, kind: Kind) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*baselines(kind), *self.trained)))


def baselines(kind: Kind) -> tuple[str, ...]:
    """The rows of a report that need no adversarial run."""
    return (HUMAN, *KINDS[kind].pretrained)


def kind_runs(params: Params, kind: Kind) -> RunSettings:
    return params.settings(RunSettings, [params.block(f"run.{kind}")])


def listed_experiments(params: Params) -> list[str]:
    """Those that `dvc repro` runs."""
    params.require_known("run", [*KINDS])
    listed = [(e, kind) for kind in KINDS for e in kind_runs(params, kind).experiments]
    for name, kind in listed:
        if (actual := params.kind(name)) != kind:
            raise UserError(f"{params.path}: run.{kind} lists {name}, which is of kind {actual}")
    return list(dict(listed))


def list_key(params: Params, experiment: str, name: str) -> str | None:
    """The key that gives an experiment its `methods`, `variants` or `seeds`, if any does."""
    kind = params.kind(experiment)
    shared = f"run.{kind}.{name}"
    if own := params.nearest(experiment, f"run.{name}"):
        return own
    # Variants belong to one experiment, so its kind's list can only choose among a listed one's.
    if name == "variants":
        runs = kind_runs(params, kind)
        return shared if runs.variants and experiment in runs.experiments else None
    return shared if params.has(shared) else None


def runs_of(params: Params, experiment: str) -> RunSettings:
    """Its own lists, or those of its kind. Unless a list chooses, every variant runs."""
    own = f"experiments.{experiment}.run"
    kind_runs(params, params.kind(experiment))  # so that a mistake there is named there
    for key in params.overrides(experiment, "run"):
        params.require_known(key, ("methods", "variants", "seeds"))
    values = {"variants": list(params.variants(experiment))}
    for name in ("methods", "variants", "seeds"):
        if listed := list_key(params, experiment, name):
            values[name] = params.get(listed)
    runs = params.settings(RunSettings, [Block(own, values)])
    if len(set(runs.seeds)) < len(runs.seeds):
        where = params.where(list_key(params, experiment, "seeds") or own)
        raise UserError(f"{where}: a seed is there twice")
    lists = {n: expanded(params, experiment, getattr(runs, n)) for n in ("methods", "variants")}
    return runs.model_copy(update=lists)


def expanded(params: Params, experiment: str, names: Iterable[str]) -> tuple[str, ...]:
    """With a grid's runs in the place of its name."""
    grids = params.grids(experiment)
    return tuple(dict.fromkeys(run for name in names for run in grids.get(name, [name])))


def by_run(params: Params, experiment: str, by_name: dict[str, T]) -> dict[str, T]:
    """A grid's entry holds for each of its runs that has none."""
    runs = ((name, run) for name in by_name for run in expanded(params, experiment, [name]))
    return {run: by_name.get(run, by_name[name]) for name, run in runs}


def is_compared(kind: Kind, methods: Iterable[str]) -> bool:
    """Whether the `compare` stage runs. With the baselines alone, there is no discriminator."""
    return "compare" in KINDS[kind].stages and bool({*methods} - {*baselines(kind), "untrained"})
