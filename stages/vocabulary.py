"""The `vocabulary` stage."""

from pkgutil import resolve_name

from rankgan.cli.common import Experiment, run


def vocabulary(experiment: Experiment) -> None:
    """Split the text or captions, build a vocabulary from the training part, and encode all."""
    from rankgan.core.jobs.job import Job

    job = Job(experiment, "vocabulary")

    from rankgan.core.console import say
    from rankgan.core.kinds import KINDS
    from rankgan.data.splits import DataSettings
    from rankgan.preparation.prepared import write_prepared
    from rankgan.preparation.vocabularies import vocabulary_settings

    data = job.settings(DataSettings, "data")
    settings = vocabulary_settings(job)
    files = [job.watch(job.raw(name)) for name in data.files()]
    for name in filter(None, (settings.start_from, settings.source)):
        if (job.paths.raw / name).exists():  # so that new weights there rerun `pretrain`
            files.append(job.watch(job.raw(name)))
    kind, source = KINDS[job.kind], None
    if kind.has_images:
        job.watch(job.raw())
        source = {"images": data.images, "precomputed": data.precomputed}
    prepared = resolve_name(kind.reader)(job.paths.raw, data, settings)
    for file in files:  # hashed only now, so that a file over the limits is refused at once
        job.read(file)
    with job.publish(job.paths.prepared) as (folder,):
        provenance = job.provenance(held_out_is_new=prepared.held_out_is_new)
        write_prepared(folder, prepared, provenance, source)
    say("\n".join(prepared.summary()))


if __name__ == "__main__":
    run(vocabulary)
