"""What the `evaluate` stage asks of a kind's evaluator."""

from abc import ABC, abstractmethod
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

from rankgan.core.jobs.job import Job
from rankgan.core.kinds import KINDS
from rankgan.core.randomness import Key
from rankgan.data.corpus import Corpus
from rankgan.evaluation.own_metrics import OwnMetrics
from rankgan.models.model_file import ModelParts


class Evaluator(ABC):
    @staticmethod
    @abstractmethod
    def checked_settings(job: Job) -> Any:
        """Its section of params.yaml. This runs before training too, so mistakes show early."""

    @classmethod
    @abstractmethod
    def open(cls, job: Job, corpus: Corpus, settings: Any, own: OwnMetrics) -> Self:
        """With whatever else it needs from earlier stages."""

    @abstractmethod
    def __call__(
        self, model: ModelParts | None, method: str, key: Key, folder: Path
    ) -> dict[str, Any]:
        """Write the outputs into `folder`, and return the scores. No model means the human row."""


def evaluator_of(job: Job) -> type[Evaluator]:
    evaluator: type[Evaluator] = resolve_name(KINDS[job.kind].evaluator)
    return evaluator
