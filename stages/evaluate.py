"""The `evaluate` stage."""

from typing import Annotated

import typer

from .common import Device, Experiment, Seed, run


def evaluate(
    experiment: Experiment,
    methods: Annotated[list[str], typer.Argument(help="Trained methods, or `human`.")],
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Score models on the validation and test splits, and write their samples or captions."""
    from rankgan.core.job import Job

    job = Job(experiment, __file__)

    from rankgan.core.console import tracked
    from rankgan.core.files import read_json, write_json
    from rankgan.core.layout import CURVE_FILE, SCORES_FILE
    from rankgan.core.randomness import Key
    from rankgan.core.runs import HUMAN
    from rankgan.core.runtime import RuntimeSettings, start
    from rankgan.evaluation.captions import CaptionEvaluator
    from rankgan.evaluation.settings import EvaluateSettings
    from rankgan.evaluation.text import TextEvaluator

    from .inputs import open_corpus, open_judge, open_model

    settings = job.settings(EvaluateSettings, "evaluate")
    with start(job.settings(RuntimeSettings, "runtime"), device) as runtime:
        corpus = open_corpus(job, runtime.device)
        evaluator: CaptionEvaluator | TextEvaluator
        if job.kind == "captions":
            evaluator = CaptionEvaluator(corpus, settings.captions, open_judge(job, corpus))
        else:
            evaluator = TextEvaluator(corpus, settings.text, runtime.device)
        for method in tracked("evaluate", methods):
            model = None if method == HUMAN else open_model(job, corpus, method, seed)
            with job.publish(job.paths.scores(method, seed)) as (folder,):
                folder.mkdir()
                record = {"format": "scores", "version": 1}
                record |= evaluator(model, method, Key(seed) / "evaluate", folder)
                if model:
                    record["curve"] = read_json(job.paths.model(method, seed) / CURVE_FILE)
                    record["settings"] = model.provenance["settings"]
                write_json(folder / SCORES_FILE, record)


if __name__ == "__main__":
    run(evaluate)
