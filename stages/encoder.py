"""The `encoder` stage."""

from rankgan.cli.common import Device, Experiment, run


def encoder(experiment: Experiment, device: Device = None) -> None:
    """Train the encoder that measures diversity and recall, and the judge if there is one."""
    from rankgan.core.jobs.job import Job

    job = Job(experiment, "encoder")

    from rankgan.core.runtime import RuntimeSettings, start
    from rankgan.judging.setup import add_judge
    from rankgan.models.model_file import ModelParts
    from rankgan.models.stage_inputs import open_corpus
    from rankgan.training.encoder import EncoderSettings, train_encoder
    from rankgan.training.loop import save_run
    from rankgan.training.scorers import check_scorers
    from rankgan.training.workspace import Workspace

    settings = job.settings(EncoderSettings, "encoder")
    check_scorers(job)
    with (
        start(job.settings(RuntimeSettings, "runtime"), device) as runtime,
        job.publish(job.paths.encoder, on=runtime) as (folder,),
    ):
        corpus = open_corpus(job, runtime.device)
        folder.mkdir()
        add_judge(job, corpus, settings, runtime, folder)
        checkpoint = job.checkpoint(job.paths.encoder, runtime.identity)
        workspace = Workspace(checkpoint, job.paths.events("encoder", ""))
        network, curve = train_encoder(corpus, settings, runtime, workspace)
        model = ModelParts(corpus.vocabulary, None, network, corpus.extractor, job.provenance())
        save_run(folder, model, curve)


if __name__ == "__main__":
    run(encoder)
