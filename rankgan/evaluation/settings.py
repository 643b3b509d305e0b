"""The `evaluate` section of params.yaml, and the mistakes in it that show before training."""

from functools import reduce
from inspect import isabstract, isclass
from typing import Any

from pydantic import Field

from rankgan.core.config.overrides import leaves, merge
from rankgan.core.config.runs import by_run, expanded, runs_of
from rankgan.core.errors import UserError
from rankgan.core.hub import is_among
from rankgan.core.jobs.job import Job
from rankgan.core.kinds import KINDS
from rankgan.core.settings import Settings
from rankgan.evaluation.captions import CaptionEvaluation, nothing_to_rerank_with
from rankgan.evaluation.text import TextEvaluation, nothing_to_choose_with
from rankgan.methods.base import Adversary
from rankgan.methods.registry import Methods
from rankgan.metrics.own import OwnMetric


class EvaluateSettings(Settings):
    text: TextEvaluation = TextEvaluation()
    captions: CaptionEvaluation = CaptionEvaluation()
    metrics: dict[str, OwnMetric | None] = Field(
        {}, description="NAME: {module: FILE} adds the number that its score(sentences) gives"
    )


def evaluation_settings(job: Job) -> TextEvaluation | CaptionEvaluation:
    """The half for the job's kind, so that an edit to the other half reruns nothing.

    The evaluators check each model file again, since a user's method may tell less in advance.
    """
    job.params.settings(EvaluateSettings, job.params.blocks(job.experiment, "evaluate"))
    methods = Methods(job.params, job.experiment)
    if job.kind == "captions":
        captions = job.settings(CaptionEvaluation, "evaluate.captions")
        headline = by_run(job.params, job.experiment, captions.headline)
        only = {name: _known_runs(job, methods, runs) for name, runs in captions.only.items()}
        captions = captions.model_copy(update={"headline": headline, "only": only})
        _check_headlines(job, methods, captions)
        _require_independent_judge(job, methods)
        return captions
    text = job.settings(TextEvaluation, "evaluate.text")
    candidates = by_run(job.params, job.experiment, text.candidates)
    text = text.model_copy(update={"candidates": candidates})
    for run, count in text.candidates.items():
        method = methods.name_of(run)  # a misspelt run would be scored unfiltered, in silence
        if count > 1 and not _may_keep(methods, method, "ranker"):
            raise nothing_to_choose_with(run)
    if job.kind == "text" and text.judge.model:
        text.judge.require_independent(_hub_sources(job, methods))
    return text


def _known_runs(job: Job, methods: Methods, names: tuple[str, ...]) -> tuple[str, ...]:
    """With a grid's runs for its name. A misspelt one would be left out in silence."""
    runs = expanded(job.params, job.experiment, names)
    for run in runs:
        if run not in KINDS["captions"].pretrained:
            methods.name_of(run)
    return runs


def _check_headlines(job: Job, methods: Methods, settings: CaptionEvaluation) -> None:
    trained = {run: methods.name_of(run) for run in runs_of(job.params, job.experiment).trained}
    for run in (*KINDS["captions"].pretrained, *trained):
        name = settings.headline_of(run, trained.get(run, run))
        reranks = (how := settings.decodings[name]) and how.candidates > 1
        if reranks and not (run in trained and _may_keep(methods, trained[run], "reranker")):
            raise nothing_to_rerank_with(run, name)


def _require_independent_judge(job: Job, methods: Methods) -> None:
    reader = job.params.merged(job.experiment, "encoder.judge").get("text")
    if reader and is_among(reader, _hub_sources(job, methods)):
        raise UserError(
            f"encoder.judge.text: a discriminator uses {reader} too, so the judge would not be "
            "independent; name another"
        )


def _may_keep(methods: Methods, name: str, hook: str) -> bool:
    """False if `build` says which class it returns, and that class does not fill this hook."""
    made = methods[name].returns
    if not isclass(made) or isabstract(made):
        return True
    return getattr(made, hook, None) not in (None, getattr(Adversary, hook))


def _hub_sources(job: Job, methods: Methods) -> list[object]:
    """The generator's network, and the pretrained encoder of each listed run's adversary."""

    def written(section: str) -> dict[str, Any]:
        return job.params.merged(job.experiment, section)

    sources = [leaves(written("pretrain")).get("generator.network")]
    for run in runs_of(job.params, job.experiment).trained:
        varied = (block.values for block in job.params.variant(job.experiment, run))
        own = reduce(merge, varied, written(f"methods.{methods.name_of(run)}"))
        sources.append(leaves(own).get("network.pretrained"))
    return sources
