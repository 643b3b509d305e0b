"""An experiment as the list of commands that DVC runs for it, and which of them are out of date."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from rankgan.core.files import digest, sha256, tracked_files
from rankgan.core.job import Job
from rankgan.core.layout import Layout
from rankgan.core.params import Params
from rankgan.core.receipts import Receipt, contents, keep, listing, receipts_of, still_valid
from rankgan.core.runs import HUMAN, PRETRAINED, RunSettings, baselines
from rankgan.evaluation.settings import evaluation_settings
from rankgan.preparation.vocabularies import vocabulary_settings
from rankgan.project.sections import CLASSES
from rankgan.training.methods import method_run
from rankgan.vision.pictures import EXTENSIONS

UNRECORDED = "no record here of how it was made"
# Under DVC each stage checks that it read exactly these.
_SECTIONS = {
    "oracle": ("oracle", "runtime"),
    "vocabulary": ("data",),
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
    needs: list[Path]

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
        if stage == "vocabulary":
            vocabulary_settings(job)
        if stage in ("evaluate", "compare"):
            evaluation_settings(job)
        if stage in ("compare", "report"):
            job.covers(runs)
        return job

    first = "oracle" if kind == "oracle" else "vocabulary"
    found, data = [Step(job(first), "", [paths.prepared], [paths.raw])], [paths.prepared]
    judged = data
    if kind == "captions":
        found.append(Step(job("features"), "", [paths.features], [paths.raw, *data]))
        data = [*data, paths.features]
        found.append(Step(job("encoder"), "", [paths.encoder], [paths.raw, *data]))
        judged = [*data, paths.encoder]
    for seed in runs.seeds:
        flag, pretrained = f"--seed {seed}", [paths.model(m, seed) for m in PRETRAINED[kind]]
        found.append(Step(job("pretrain"), flag, pretrained, data))
        for name in runs.trained:
            model = [paths.model(name, seed)]
            found.append(Step(job("adversarial", name), f"{name} {flag}", model, data + pretrained))
        for names in (baselines(kind), *((name,) for name in runs.trained)):
            scores = [paths.scores(name, seed) for name in names]
            models = [paths.model(name, seed) for name in names if name != HUMAN]
            found.append(
                Step(job("evaluate"), f"{' '.join(names)} {flag}", scores, judged + models)
            )
    if kind == "captions":
        found.append(Step(job("compare"), "", [paths.comparison], _outputs(found)))
    return [*found, Step(job("report"), "", list(paths.reported), _outputs(found))]


def _outputs(planned: list[Step]) -> list[Path]:
    return [output for step in planned for output in step.outputs]


def vouch_for(planned: list[Step]) -> None:
    """After DVC has found every step current: receipts for the outputs that it made elsewhere."""
    for step in (step for step in planned if step.problem):
        files = [file for path in step.needs for file in tracked_files(path)]
        inputs = {str(f): sha256(f) for f in files if not f.name.lower().endswith(EXTENSIONS)}
        for output in filter(Path.exists, step.outputs):
            receipt = Receipt(
                plan=digest(step.job.plan()),
                inputs=inputs,
                folders={str(path): listing(path) for path in step.needs},
                output=contents(output),
                seconds=None,
                resumed=False,
                hardware={},
            )
            keep(output, receipt)


def pending(planned: list[Step]) -> Iterator[tuple[Step, str]]:
    """The steps that would run, each with the reason."""
    changing: list[Path] = []
    for step in planned:
        follows = any(path in changing for path in step.needs)
        if reason := step.problem or ("after an earlier step" if follows else ""):
            changing += step.outputs
            yield step, reason
