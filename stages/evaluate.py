"""The `evaluate` stage."""

from collections import Counter
from typing import Annotated, Any

import typer

from rankgan.cli.common import Device, Experiment, Seed, run


def evaluate(
    experiment: Experiment,
    methods: Annotated[list[str], typer.Argument(help="Trained methods, or `human`.")],
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Score models on the validation and test splits, and write what they generate."""
    from rankgan.core.jobs.job import Job

    job = Job(experiment, "evaluate")

    from rankgan.core.config.runs import HUMAN, baselines
    from rankgan.core.console import tracked
    from rankgan.core.files import read_json, write_json
    from rankgan.core.kinds import KINDS
    from rankgan.core.layout import CURVE_FILE, SCORES_FILE, SCORES_VERSION
    from rankgan.core.randomness import Key
    from rankgan.core.runtime import RuntimeSettings, start
    from rankgan.evaluation.evaluator import evaluator_of
    from rankgan.evaluation.own_metrics import open_own_metrics, watch_own_metrics
    from rankgan.evaluation.settings import evaluation_settings
    from rankgan.methods.registry import Methods
    from rankgan.models.stage_inputs import open_corpus, open_model

    watch_own_metrics(job)
    settings, own = evaluation_settings(job), open_own_metrics(job)
    with start(job.settings(RuntimeSettings, "runtime"), device) as runtime:
        corpus = open_corpus(job, runtime.device)
        evaluator = evaluator_of(job).open(job, corpus, settings, own)
        for method in tracked("evaluate", methods):
            if not job.paths.model(method, seed).exists():  # one that is needs no block in params
                Methods(job.params, experiment).require(method, baselines(job.kind))
            with job.publish(job.paths.scores(method, seed), on=runtime) as (folder,):
                model = None if method == HUMAN else open_model(job, corpus, method, seed)
                if method not in baselines(job.kind):
                    evaluator.reuse(job, job.paths.scores("mle", seed))
                folder.mkdir()
                record: dict[str, Any] = {"format": "scores", "version": SCORES_VERSION}
                record |= evaluator(model, method, Key(seed) / "evaluate", folder)
                if model:
                    record["curve"] = read_json(job.paths.model(method, seed) / CURVE_FILE)
                    record["settings"] = model.provenance["settings"]
                    record["start_epoch"] = model.provenance.get("epoch")
                    if model.adversary:
                        record["adversary"] = model.adversary._asdict()
                    if corpus.vocabulary.settings.start_from and corpus.held_out_is_new:
                        record["signatures"]["held_out"] = "new-to-the-earlier-model"
                elif KINDS[job.kind].is_language:
                    counts = Counter(token for row in corpus.train.sentences() for token in row)
                    record["training_text"] = {"tokens": counts.total(), "distinct": len(counts)}
                write_json(folder / SCORES_FILE, record)


if __name__ == "__main__":
    run(evaluate)
