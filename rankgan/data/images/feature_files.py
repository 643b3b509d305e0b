"""Writing a job's feature file, from pictures or from features that the user brings."""

from collections.abc import Iterable
from pathlib import Path

from rankgan.core.files import read_json
from rankgan.core.job import Job
from rankgan.core.runtime import Runtime
from rankgan.data.feature_store import FeatureFile, write_features
from rankgan.data.images.extractor import FeatureSettings


class Pictures:
    """Those of every split. Only the first rank has `outputs`."""

    def __init__(self, job: Job) -> None:
        path = job.read(job.paths.prepared / "images.json", f"vocabulary {job.experiment}")
        listing = read_json(path)
        self.job, self.source = job, listing["source"]
        self.names = [name for split in listing["names"].values() for name in split]

    def take(self, file: str, settings: FeatureSettings, outputs: Iterable[Path]) -> None:
        given = FeatureFile(self.job.read(self.job.raw(file)))
        described = settings.describe(given).model_dump()
        for path in outputs:
            blocks = given.blocks(self.names)
            write_features(path, self.names, blocks, described, self.job.provenance())

    def extract(
        self, settings: FeatureSettings, runtime: Runtime, target: Path, outputs: Iterable[Path]
    ) -> None:
        """Finished pictures are kept with the other work toward `target`."""
        from rankgan.data.images.extraction import Extraction
        from rankgan.data.images.opening import open_backbone  # slow to import; `take` needs none

        job = self.job
        remedy = f"Put it in {job.paths.raw} and set features.weights to its name"
        backbone = open_backbone(settings.extractor(), job.paths.raw, remedy, runtime)
        extractor = backbone.extractor.model_dump()
        parts = job.checkpoint(target, extractor, runtime.identity, inputs=False)
        folder = job.watch(job.raw()) / self.source["images"]
        extraction = Extraction(folder, self.names, job.reuse(parts))
        extraction.run(backbone, settings)
        for path in outputs:
            provenance = job.provenance(pictures_sha256=extraction.digest())
            write_features(path, self.names, extraction.blocks(), extractor, provenance)
