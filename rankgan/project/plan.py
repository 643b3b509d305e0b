"""An experiment as the list of commands that DVC runs for it, and which of them are out of date."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from rankgan.core.files import digest
from rankgan.core.job import Job
from rankgan.core.layout import Layout
from rankgan.core.params import Params
from rankgan.core.receipts import Receipt, receipts_of, still_valid
from rankgan.core.runs import PRETRAINED, RunSettings, baselines
from rankgan.evaluation.settings import evaluation_settings
from rankgan.project.sections import CLASSES
from rankgan.training.methods import method_run

UNRECORDED = "no record here of how it was made"
# Under DVC each stage checks that it read exactly these.
_SECTIONS = {
    "oracle": ("oracle", "runtime"),
    "vocabulary": ("data", "vocabulary"),
    "features": ("features", "runtime"),
    "pretrain": ("pretrain", "runtime"),
    "adversarial": ("runtime",),
    "encoder": ("encoder", "runtime"),
    "evaluate": ("runtime",),
    "compare": ("compare", "runtime"),
    "report": ("report",),
}


@dataclass(frozen=True)
class Step:
    job: Job
    arguments: str
    outputs: list[Path]

    @property
    def command(self) -> str:
        return f"{self.job.stage} {self.job.experiment} {self.arguments}".strip()

    @cached_property
    def known(self) -> list[list[Receipt]]:
        return [receipts_of(output) for output in self.outputs]

    @cached_property
    def receipts(self) -> list[Receipt]:
        """One for each output that is up to date."""
        valid = (still_valid(receipts, digest(self.job.plan())) for receipts in self.known)
        return [receipt for receipt in valid if receipt]

    @property
    def problem(self) -> str:
        """Why it would run; empty if it would not, unless an earlier step does."""
        if not all(output.exists() for output in self.outputs):
            return "not run yet"
        if not all(self.known):
            return UNRECORDED
        if len(self.receipts) == len(self.outputs):
            return ""
        plans = {receipt["plan"] for receipts in self.known for receipt in receipts}
        return (
            "its data changed" if digest(self.job.plan()) in plans else "settings or code changed"
        )


def steps(params: Params, experiment: str, runs: RunSettings) -> list[Step]:
    """In an order in which they can run. Every setting that they will read is validated."""
    kind, paths = params.kind(experiment), Layout(experiment)

    @cache
    def job(stage: str, method: str = "") -> Job:
        job = Job(experiment, stage, method, params)
        if method:
            method_run(job, method)
        for section in _SECTIONS[stage]:
            job.settings(CLASSES[section], section)
        if stage in ("evaluate", "compare"):
            evaluation_settings(job)
        if stage in ("compare", "report"):
            job.covers(runs)
        return job

    found = [Step(job("oracle" if kind == "oracle" else "vocabulary"), "", [paths.prepared])]
    if kind == "captions":
        found.append(Step(job("features"), "", [paths.features]))
        found.append(Step(job("encoder"), "", [paths.encoder]))
    for seed in runs.seeds:
        flag, pretrained = f"--seed {seed}", [paths.model(m, seed) for m in PRETRAINED[kind]]
        found.append(Step(job("pretrain"), flag, pretrained))
        for name in runs.trained:
            found.append(
                Step(job("adversarial", name), f"{name} {flag}", [paths.model(name, seed)])
            )
        for names in (baselines(kind), *((name,) for name in runs.trained)):
            scores = [paths.scores(name, seed) for name in names]
            found.append(Step(job("evaluate"), f"{' '.join(names)} {flag}", scores))
    if kind == "captions":
        found.append(Step(job("compare"), "", [paths.comparison]))
    return [*found, Step(job("report"), "", list(paths.reported))]


def pending(planned: list[Step]) -> Iterator[tuple[Step, str]]:
    """The steps that would run, each with the reason."""
    changing: list[Path] = []
    for step in planned:
        read = {Path(path) for receipt in step.receipts for path in receipt["inputs"]}
        follows = any(path.is_relative_to(output) for path in read for output in changing)
        if reason := step.problem or ("after an earlier step" if follows else ""):
            changing += step.outputs
            yield step, reason
