"""The `features` stage."""

from rankgan.cli.common import Device, Experiment, launch, run


def features(experiment: Experiment, device: Device = None) -> None:
    """Write the pictures' features to HDF5, or take precomputed ones."""
    from rankgan.core.job import Job

    job = Job(experiment, "features")

    from rankgan.core.runtime import RuntimeSettings, start
    from rankgan.data.images.extractor import FeatureSettings
    from rankgan.data.images.feature_files import Pictures

    settings = job.settings(FeatureSettings, "features")
    machine = job.settings(RuntimeSettings, "runtime")
    pictures, target = Pictures(job), job.paths.features
    if precomputed := pictures.source["precomputed"]:
        with job.publish(target) as outputs:
            pictures.take(precomputed, settings, outputs)
        return
    launch(machine.processes, f"{__package__}.features", device, experiment)
    with start(machine, device) as runtime, job.publish(target, on=runtime) as outputs:
        pictures.extract(settings, runtime, target, outputs)


if __name__ == "__main__":
    run(features)
