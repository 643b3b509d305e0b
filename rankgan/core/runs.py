"""Which runs an experiment has. Reports list them from here, never from the disk."""

from collections.abc import Iterator

from pydantic import Field

from rankgan.core.errors import UserError
from rankgan.core.overrides import Block
from rankgan.core.params import Kind, Params
from rankgan.core.settings import Seed, Settings

HUMAN = "human"
PRETRAINED: dict[Kind, tuple[str, ...]] = {
    "oracle": ("mle", "mle_best"),
    "text": ("mle", "mle_best"),
    "captions": ("mle",),
}


class RunSettings(Settings):
    experiments: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    seeds: tuple[Seed, ...] = Field((0,), min_length=1)

    @property
    def trained(self) -> tuple[str, ...]:
        return *self.methods, *self.variants

    def rows(self, kind: Kind) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*baselines(kind), *self.trained)))


def baselines(kind: Kind) -> tuple[str, ...]:
    """The rows of a report that need no adversarial run."""
    return (HUMAN, *PRETRAINED[kind])


def listed_runs(params: Params, kind: Kind) -> RunSettings:
    """What `dvc repro` runs."""
    return params.settings(RunSettings, [params.block(f"run.{kind}")])


def own_runs(params: Params, experiment: str) -> RunSettings:
    """What `rankgan run` runs: the lists in the experiment's block, over those of its kind."""
    listed = listed_runs(params, params.kind(experiment))
    own = params.block(f"experiments.{experiment}.run")
    if "experiments" in own.values:
        raise UserError(f"{params.path}: {own.key} holds only methods, variants and seeds")
    values = listed.model_dump() | {"experiments": [experiment]}
    values["variants"] = list(params.variants(experiment))
    return params.settings(RunSettings, [Block(own.key, values | own.values)])


def gathered_runs(params: Params, experiment: str) -> RunSettings:
    """What a report covers: the lists that DVC is running, if they name the experiment."""
    listed = listed_runs(params, params.kind(experiment))
    return listed if experiment in listed.experiments else own_runs(params, experiment)


def checked_listing(params: Params, kind: Kind) -> Iterator[tuple[str, RunSettings]]:
    """Each experiment that `run` lists under a kind, with those lists."""
    runs = listed_runs(params, kind)
    for name in runs.experiments:
        if (actual := params.kind(name)) != kind:
            raise UserError(f"{params.path}: run.{kind} lists {name}, which is of kind {actual}")
        own = own_runs(params, name)
        differ = (own.trained, own.seeds) != (runs.trained, runs.seeds)
        if differ and params.get(f"experiments.{name}.run"):
            params.warn(
                f"DVC runs the lists in run.{kind}, and not those in experiments.{name}.run; "
                f"`rankgan run {name}` runs those"
            )
        yield name, runs
