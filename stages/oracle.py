"""The `oracle` stage."""

from rankgan.cli.common import Device, Experiment, run


def oracle(experiment: Experiment, device: Device = None) -> None:
    """Draw train, validation and test sequences from a random LSTM or SeqGAN's published one."""
    from rankgan.core.jobs.job import Job

    job = Job(experiment, "oracle")

    from rankgan.core.runtime import RuntimeSettings, start
    from rankgan.models.generators.oracle import (
        ORACLE_FILE,
        OracleSettings,
        published_oracle,
        random_oracle,
    )
    from rankgan.preparation.prepared import write_prepared
    from rankgan.training.oracle_data import draw_splits

    settings = job.settings(OracleSettings, "oracle")
    if settings.weights:
        model = published_oracle(job.read(job.raw(settings.weights)), settings.length)
    else:
        model = random_oracle(settings)
    model.provenance = job.provenance()
    with (
        start(job.settings(RuntimeSettings, "runtime"), device) as runtime,
        job.publish(job.paths.prepared, on=runtime) as (folder,),
    ):
        model.require_generator().to(runtime.device)
        write_prepared(folder, draw_splits(model, settings), model.provenance)
        model.save(folder / ORACLE_FILE)


if __name__ == "__main__":
    run(oracle)
