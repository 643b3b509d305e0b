"""Finding out before training, and not after it, that its models could not be scored."""

from rankgan.core.jobs.job import Job
from rankgan.core.kinds import KINDS
from rankgan.metrics.monitored.java import ScoringSettings, require_java
from rankgan.metrics.monitored.language_model import LanguageModelSettings


def check_scorers(job: Job) -> None:
    """These settings are no input of the stage."""
    kind = KINDS[job.kind]
    if kind.has_references:
        blocks = job.params.blocks(job.experiment, f"{kind.evaluation}.scoring")
        require_java(job.params.settings(ScoringSettings, blocks))
    elif kind.is_language:
        blocks = job.params.blocks(job.experiment, f"{kind.evaluation}.judge")
        job.params.settings(LanguageModelSettings, blocks).require_available()
