"""Checking every setting that an experiment's stages will read, before the first of them runs."""

from typing import Any

from rankgan.core.config.params import Params
from rankgan.core.config.runs import RunSettings, list_key, listed_experiments, runs_of
from rankgan.core.jobs.job import Job
from rankgan.evaluation.own_metrics import open_own_metrics
from rankgan.evaluation.settings import evaluation_settings
from rankgan.models.generators.building import require_own_tower
from rankgan.pipeline.graph import experiment_stages
from rankgan.pipeline.running.cluster_settings import resources
from rankgan.pipeline.sections import CLASSES
from rankgan.preparation.vocabularies import vocabulary_settings
from rankgan.report.settings import checked_objective
from rankgan.training.likelihood import PretrainSettings
from rankgan.training.method_settings import method_run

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


def settings_of(params: Params, experiment: str, runs: RunSettings) -> dict[str, Any]:
    """By stage, and for the adversarial stage by method."""
    found = {}
    for entry in experiment_stages(params, experiment, runs):
        stage, method = entry.id.stage, entry.id.method
        job = Job(experiment, stage, method, params)
        if job.method:
            method_run(job, method)
        for section in _SECTIONS[stage]:
            job.settings(CLASSES[section], section)
        if stage == "vocabulary":
            vocabulary_settings(job)
        if stage == "features":  # before hours of encoding
            pretrain = params.settings(PretrainSettings, params.blocks(experiment, "pretrain"))
            if not pretrain.start_from:
                require_own_tower(pretrain.generator, job.used["features"]["backbone"])
        if stage in ("evaluate", "compare"):
            evaluation_settings(job)
        if stage == "evaluate":
            open_own_metrics(job)
        if stage == "report":
            checked_objective(job)
        resources(params, entry.id)
        found[f"{stage} {job.method}".strip()] = job.used
    return found


def validate(params: Params, experiment: str) -> None:
    runs = runs_of(params, experiment)
    settings_of(params, experiment, runs)
    for name in ("methods", "seeds") if experiment in listed_experiments(params) else ():
        own, shared = list_key(params, experiment, name), f"run.{params.kind(experiment)}.{name}"
        if own and params.get(own) != params.get(shared) and params.edited(shared):
            params.warn(
                f"{params.where(shared)} has changed, but {experiment} takes its {name} from "
                f"{params.where(own)}. To change that too, set it there"
            )
    key = list_key(params, experiment, "variants")
    running = {params.grid_of(experiment, run) for run in runs.trained}
    for name in (params.grid_of(experiment, run) for run in params.variants(experiment)):
        if key and name not in running:
            params.warn(f"{params.where(key)} leaves out the variant {name}, so it does not run")
