"""The `features` stage."""

from rankgan.commands.common import Device, Experiment, launch, run


def features(experiment: Experiment, device: Device = None) -> None:
    """Write the pictures' features to HDF5, or take precomputed ones."""
    from rankgan.core.job import Job

    job = Job(experiment, "features")
    job.require_kind("captions")

    from rankgan.core.files import read_json
    from rankgan.core.runtime import RuntimeSettings, start
    from rankgan.data.feature_store import FeatureFile, write_features
    from rankgan.vision.backbone import FeatureSettings

    settings = job.settings(FeatureSettings, "features")
    machine = job.settings(RuntimeSettings, "runtime")
    listing = read_json(job.read(job.paths.prepared / "images.json", f"vocabulary {experiment}"))
    names = [name for split in listing["names"].values() for name in split]
    if precomputed := listing["source"]["precomputed"]:
        given = FeatureFile(job.read(job.raw(precomputed)))
        described = settings.describe(given).model_dump()
        with job.publish(job.paths.features) as outputs:
            for path in outputs:
                write_features(path, names, given.blocks(names), described, job.provenance())
        return

    from rankgan.vision.backbones import open_backbone
    from rankgan.vision.extraction import Extraction

    remedy = f"Put it in {job.paths.raw} and set features.weights to its name"
    launch(machine.processes, f"{__package__}.features", device, experiment)
    with start(machine, device) as runtime, job.publish(job.paths.features, on=runtime) as outputs:
        backbone = open_backbone(settings.extractor(), job.paths.raw, remedy, runtime)
        extractor = backbone.extractor.model_dump()
        parts = job.checkpoint(job.paths.features, extractor, runtime.identity, inputs=False)
        folder = job.watch(job.raw()) / listing["source"]["images"]
        extraction = Extraction(folder, names, job.reuse(parts))
        extraction.run(backbone, settings)
        for path in outputs:
            provenance = job.provenance(pictures_sha256=extraction.digest())
            write_features(path, names, extraction.blocks(), extractor, provenance)


if __name__ == "__main__":
    run(features)
