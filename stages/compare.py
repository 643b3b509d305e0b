"""The `compare` stage."""

from rankgan.cli.common import Device, Experiment, Methods, Seeds, run


def compare(
    experiment: Experiment, method: Methods = None, seed: Seeds = None, device: Device = None
) -> None:
    """Measure diversity and recall in the CAL paper's protocol, and run its Table 3 ablation."""
    from rankgan.core.jobs.job import Job

    job = Job(experiment, "compare")

    from rankgan.core.config.runs import HUMAN
    from rankgan.core.console import tracked
    from rankgan.core.files import read_json, write_json
    from rankgan.core.layout import CAPTIONS_FILE
    from rankgan.core.randomness import Key
    from rankgan.core.runtime import RuntimeSettings, start
    from rankgan.evaluation.captions import CaptionEvaluation
    from rankgan.evaluation.comparison import CompareSettings, ablation, paper_protocol
    from rankgan.models.stage_inputs import open_corpus, open_encoder, open_model

    settings = job.settings(CompareSettings, "compare")
    clusters = job.settings(CaptionEvaluation, "evaluate.captions").clusters
    runs = job.covers(method, seed)
    methods = runs.rows(job.kind)
    with (
        start(job.settings(RuntimeSettings, "runtime"), device) as runtime,
        job.publish(job.paths.comparison, on=runtime) as (path,),
    ):
        corpus = open_corpus(job, runtime.device)
        encoder, seeds = open_encoder(job, corpus), {}
        for number in tracked("compare", runs.seeds):
            models = {m: open_model(job, corpus, m, number) for m in methods if m != HUMAN}
            captions = {}
            for name in methods:
                made_by = f"evaluate {experiment} {name} --seed {number}"
                rows = read_json(job.read(job.paths.scores(name, number) / CAPTIONS_FILE, made_by))
                captions[name] = [row["caption"] for row in rows]
            seeds[number] = {
                "methods": paper_protocol(corpus, models, captions, clusters),
                "ablation": ablation(corpus, models, encoder, settings, Key(number) / "ablation"),
            }
        write_json(path, {"format": "comparison", "version": 1, "seeds": seeds})


if __name__ == "__main__":
    run(compare)
