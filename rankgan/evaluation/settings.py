"""The `evaluate` section of params.yaml."""

from typing import Any

from pydantic import Field

from rankgan.core.jobs.job import Job
from rankgan.core.settings import Settings
from rankgan.evaluation.captions import CaptionEvaluation
from rankgan.evaluation.evaluator import evaluator_of
from rankgan.evaluation.responses import ResponseEvaluation
from rankgan.evaluation.text import TextEvaluation
from rankgan.metrics.own import OwnMetric


class EvaluateSettings(Settings):
    text: TextEvaluation = TextEvaluation()
    captions: CaptionEvaluation = CaptionEvaluation()
    responses: ResponseEvaluation = ResponseEvaluation()
    metrics: dict[str, OwnMetric | None] = Field(
        {}, description="NAME: {module: FILE} adds the number that its score(sentences) gives"
    )


def evaluation_settings(job: Job) -> Any:
    """The part for the job's kind, so that an edit to another part reruns nothing."""
    job.params.settings(EvaluateSettings, job.params.blocks(job.experiment, "evaluate"))
    return evaluator_of(job).checked_settings(job)
