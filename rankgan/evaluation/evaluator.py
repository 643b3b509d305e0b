"""What the `evaluate` stage asks of a kind's evaluator."""

import hashlib
from abc import ABC, abstractmethod
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

import torch

from rankgan.core.jobs.job import Job
from rankgan.core.kinds import KINDS
from rankgan.core.randomness import Key
from rankgan.data.corpus import Corpus
from rankgan.evaluation.own_metrics import OwnMetrics
from rankgan.models.generators.policy import Policy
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

    def reuse(self, job: Job, baseline: Path) -> None:  # noqa: B027 (most have nothing to take)
        """Take from MLE's scores folder what a run with the same generator would work out again."""

    @abstractmethod
    def __call__(
        self, model: ModelParts | None, method: str, key: Key, folder: Path
    ) -> dict[str, Any]:
        """Write the outputs into `folder`, and return the scores. No model means the human row."""


def fingerprint(generator: Policy) -> str:
    digest = hashlib.sha256()
    for tensor in generator.state_dict().values():
        digest.update(tensor.cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def evaluator_of(job: Job) -> type[Evaluator]:
    evaluator: type[Evaluator] = resolve_name(KINDS[job.kind].evaluator)
    return evaluator
