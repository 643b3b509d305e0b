"""Finding out before training, and not after it, that its models could not be scored."""

from rankgan.core.jobs.job import Job
from rankgan.metrics.monitored.java import ScoringSettings, require_java
from rankgan.metrics.monitored.language_model import LanguageModelSettings


def check_scorers(job: Job) -> None:
    """These settings are no input of the stage."""
    if job.kind == "captions":
        blocks = job.params.blocks(job.experiment, "evaluate.captions.scoring")
        require_java(job.params.settings(ScoringSettings, blocks))
    elif job.kind == "text":
        blocks = job.params.blocks(job.experiment, "evaluate.text.judge")
        job.params.settings(LanguageModelSettings, blocks).require_available()
