"""Writing a feature file, from images or from features that the user brings."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from rankgan.core.console import progress, say
from rankgan.core.errors import UserError
from rankgan.core.files import atomic, digest, read_json, sha256, usable_archive
from rankgan.core.jobs.job import Job
from rankgan.core.parallel import barrier, rank, world_size
from rankgan.core.runtime import Runtime
from rankgan.data.feature_store import FeatureFile, write_features
from rankgan.data.image_files import open_image
from rankgan.features.settings import FeatureSettings

if TYPE_CHECKING:
    from rankgan.features.backbones import Backbone

_BATCHES_A_PART = 4


class Extraction:
    """Features for a list of images: sharded over ranks, and kept in parts so that none is lost.

    Finished images are known by name and content, so mending one file redoes only that one.
    """

    def __init__(self, folder: Path, names: Sequence[str], parts: Path) -> None:
        self.paths, self.parts = [folder / name for name in names], parts
        self.identity = cache(lambda index: digest([names[index], sha256(self.paths[index])])[:32])

    def run(self, backbone: "Backbone", settings: FeatureSettings) -> None:
        every = _chunks(range(len(self.paths)), settings.batch_size * _BATCHES_A_PART)
        mine = every[rank() :: world_size()]
        for part in () if rank() else self.parts.glob("*.npz"):
            if not usable_archive(part):
                part.unlink()
        barrier()
        done = self._finished()
        groups = [[index for index in group if self.identity(index) not in done] for group in mine]
        batches = [_chunks(group, settings.batch_size) for group in groups]
        total, left = sum(map(len, mine)), sum(map(len, groups))
        if left < total:
            say(f"resuming with {total - left:,} of {total:,} pictures done")
        workers = settings.workers
        if workers is None:  # on a CPU the network wants every core; a GPU waits for JPEG decoding
            workers = 0 if backbone.runtime.device.type == "cpu" else min(8, os.cpu_count() or 1)
        results = backbone(self.paths, [batch for group in batches for batch in group], workers)
        with progress("features", total, total - left) as advance:
            for group, its_batches in zip(groups, batches, strict=True):
                if group:
                    features, errors = [], list[str]()
                    for block, its_errors in islice(results, len(its_batches)):
                        features.append(block.half().cpu().numpy())
                        errors += its_errors
                        advance(len(block))
                    good = np.array([not error for error in errors])
                    identities = np.array([self.identity(index) for index in group])
                    self._save(identities[good], np.concatenate(features)[good])
        barrier()

    def blocks(self) -> Iterator[NDArray[np.float16]]:
        """All features in order. Refuses, naming them, if any images could not be read."""
        done = self._finished()
        missing = [
            path for index, path in enumerate(self.paths) if self.identity(index) not in done
        ]
        if missing:
            raise UserError(
                f"{len(missing):,} of the pictures cannot be read. Replace or delete them and run "
                "again; the others' features are kept.\n" + "\n".join(map(_problem, missing))
            )
        load = lru_cache(4)(lambda part: np.load(part)["features"])
        for block in _chunks(range(len(self.paths)), 256):
            places = (done[self.identity(index)] for index in block)
            yield np.stack([load(part)[row] for part, row in places])

    def digest(self) -> str:
        """One hash of every image's name and content."""
        return digest([self.identity(index) for index in range(len(self.paths))])

    def _save(self, identities: NDArray[np.str_], features: NDArray[np.float16]) -> None:
        if len(identities):
            with atomic(self.parts / f"{identities[0]}.npz") as path, path.open("wb") as file:
                np.savez(file, identities=identities, features=features)

    def _finished(self) -> dict[str, tuple[Path, int]]:
        return {
            identity: (part, row)
            for part in sorted(self.parts.glob("*.npz"))
            for row, identity in enumerate(np.load(part)["identities"].tolist())
        }


def _chunks(indices: Sequence[int], size: int) -> list[list[int]]:
    return [list(indices[start : start + size]) for start in range(0, len(indices), size)]


def _problem(path: Path) -> str:
    try:
        open_image(path)
    except UserError as error:
        return str(error)
    return f"{path}: no rank wrote its features; all machines must share the project's folder"


class FeatureWriter:
    """For the images of every split, and `more`. Only the first rank has `outputs`."""

    def __init__(self, job: Job, more: Iterable[str] = ()) -> None:
        path = job.read(job.paths.prepared / "images.json", f"vocabulary {job.experiment}")
        listing = read_json(path)
        self.job, self.source = job, listing["source"]
        self.names = [*chain(*listing["names"].values(), more)]
        self.copies = listing.get("copies", [])

    def take(self, file: str, settings: FeatureSettings, outputs: Iterable[Path]) -> None:
        given = FeatureFile(self.job.read(self.job.raw(file)))
        described = settings.describe(given).model_dump()
        for path in outputs:
            blocks = given.blocks(self.names)
            write_features(path, self.names, blocks, described, self.job.provenance())

    def extract(
        self, settings: FeatureSettings, runtime: Runtime, target: Path, outputs: Iterable[Path]
    ) -> None:
        """Finished images are kept with the other work toward `target`."""
        from rankgan.features.backbones import open_backbone  # torchvision is slow to import

        job = self.job
        remedy = f"Put it in {job.paths.raw} and set features.weights to its name"
        backbone = open_backbone(settings.extractor(), job.paths.raw, remedy, runtime)
        extractor = backbone.extractor.model_dump()
        parts = job.checkpoint(target, extractor, runtime.identity, inputs=False)
        folder = job.watch(job.raw()) / self.source["images"]
        # An experiment that takes this file has no pictures, and cannot tell which are equal.
        names = self.names + self.copies
        extraction = Extraction(folder, names, job.reuse(parts))
        extraction.run(backbone, settings)
        for path in outputs:
            provenance = job.provenance(pictures_sha256=extraction.digest())
            write_features(path, names, extraction.blocks(), extractor, provenance)
