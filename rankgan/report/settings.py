"""The `report` section of params.yaml."""

from pydantic import Field, NonNegativeInt

from rankgan.core.errors import UserError, suggest
from rankgan.core.jobs.job import Job
from rankgan.core.kinds import KINDS
from rankgan.core.settings import Settings
from rankgan.metrics import registry
from rankgan.metrics.own import SECTION, own_metrics
from rankgan.report.papers import Paper


class ReportSettings(Settings):
    objective: str | None = Field(
        None, description="the metric that decides what is best; null is the kind's own"
    )
    paper: Paper | None = Field(None, description="whose table to show, and whose claims to judge")
    note: str = Field("", description="how this experiment differs from the paper's")
    samples: NonNegativeInt = 8
    pictures: bool = Field(True, description="thumbnails in the gallery, which git ignores")
    share_examples: bool = Field(False, description="lets `publish` keep samples and pictures")


def checked_objective(job: Job) -> str | None:
    """This runs before training too, so that a misspelt name costs no run."""
    params, experiment, kind = job.params, job.experiment, KINDS[job.kind]
    if (name := job.settings(ReportSettings, "report").objective) is None:
        return None
    where = params.where(params.nearest(experiment, "report.objective") or "report.objective")
    own = own_metrics(params, experiment)
    if name in own and own[name].better == "neither":
        raise UserError(f"{where}: set {SECTION}.{name}.better to higher or lower")
    keywords = params.merged(experiment, kind.evaluation).get("keywords") or ()
    tables = (registry.first_table(job.kind), *kind.more_tables, [f"names_{k}" for k in keywords])
    known = [*own, *(key for keys in tables for key in keys if registry.metric(key).direction)]
    if name not in known:
        raise UserError(
            f"{where}: '{name}' cannot rank models of {job.kind}; {suggest(name, known)}"
        )
    return name
