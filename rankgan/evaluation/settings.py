"""The `evaluate` section of params.yaml."""

from rankgan.core.job import Job
from rankgan.core.settings import Settings
from rankgan.evaluation.captions import CaptionEvaluation
from rankgan.evaluation.text import TextEvaluation
from rankgan.methods.registry import Methods


class EvaluateSettings(Settings):
    text: TextEvaluation = TextEvaluation()
    captions: CaptionEvaluation = CaptionEvaluation()


def evaluation_settings(job: Job) -> TextEvaluation | CaptionEvaluation:
    """The half for the job's kind, so that an edit to the other half reruns nothing."""
    job.params.settings(EvaluateSettings, job.params.blocks(job.experiment, "evaluate"))
    if job.kind == "captions":
        return job.settings(CaptionEvaluation, "evaluate.captions")
    settings = job.settings(TextEvaluation, "evaluate.text")
    for name in settings.candidates:  # a misspelt one would be scored unfiltered, in silence
        Methods(job.params, job.experiment).require(name)
    return settings
