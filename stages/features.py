"""The `features` stage."""

from rankgan.cli.common import Device, Experiment, launch, run


def features(experiment: Experiment, device: Device = None) -> None:
    """Write the pictures' features to HDF5, or take precomputed ones."""
    from rankgan.core.jobs.job import Job

    job = Job(experiment, "features")

    from rankgan.core.runtime import RuntimeSettings, start
    from rankgan.features.extraction import FeatureWriter
    from rankgan.features.settings import FeatureSettings

    settings = job.settings(FeatureSettings, "features")
    machine = job.settings(RuntimeSettings, "runtime")
    writer, target = FeatureWriter(job), job.paths.features
    if precomputed := writer.source["precomputed"]:
        with job.publish(target) as outputs:
            writer.take(precomputed, settings, outputs)
        return
    launch(machine.processes, f"{__package__}.features", device, experiment)
    with start(machine, device) as runtime, job.publish(target, on=runtime) as outputs:
        writer.extract(settings, runtime, target, outputs)


if __name__ == "__main__":
    run(features)
