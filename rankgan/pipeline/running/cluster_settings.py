"""The `cluster` section: what each stage's job asks of Slurm."""

from typing import Any

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from rankgan.core.config.overrides import Block
from rankgan.core.config.params import Params
from rankgan.core.errors import UserError, suggest
from rankgan.core.jobs.sources import STAGE_CODE
from rankgan.core.settings import Settings
from rankgan.methods.registry import Methods
from rankgan.pipeline.stage import StageId


class Resources(Settings):
    partition: str | None = None
    minutes: PositiveInt = Field(240, description="a job that needs more goes on in another")
    cpus: PositiveInt = 4
    gpus: NonNegativeInt = 0
    memory_gb: PositiveFloat | None = None
    options: dict[str, str | int | bool] = Field({}, description="for sbatch, as {account: ours}")


class ClusterSettings(Resources):
    stages: dict[str, dict[str, Any]] = Field(
        {}, description="the keys above for a stage or a method, as {pretrain: {gpus: 1}}"
    )


def resources(params: Params, which: StageId | None) -> Resources:
    """Later wins: the section, the stage's block, then the method's. A user's stage has no id."""
    stage, experiment, run = (
        (which.stage, which.experiment, which.method) if which else ("", "", "")
    )
    blocks = params.blocks(experiment, "cluster") if experiment else [params.block("cluster")]
    settings = params.settings(ClusterSettings, blocks)
    known = [*STAGE_CODE]
    if experiment and settings.stages:
        known += (
            name for e in params.experiments for name in (*params.variants(e), *params.grids(e))
        )
        known += Methods(params, experiment).names
        for name in settings.stages.keys() - known:
            raise UserError(f"cluster.stages.{name}: no such stage; {suggest(name, known)}")
    shared = settings.model_dump(exclude={"stages"})
    if which and not which.uses_device:
        shared["gpus"] = 0
    names = [stage, params.grid_of(experiment, run), run] if stage == "adversarial" else [stage]
    own = [Block(f"cluster.stages.{name}", settings.stages.get(name, {})) for name in names]
    return params.settings(Resources, [Block("cluster", shared), *own])
