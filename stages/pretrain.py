"""The `pretrain` stage."""

from rankgan.commands.common import Device, Experiment, Seed, launch, run


def pretrain(experiment: Experiment, seed: Seed = 0, device: Device = None) -> None:
    """Train the generator by maximum likelihood. Every adversarial method starts from it."""
    from rankgan.core.job import Job

    job = Job(experiment, "pretrain")

    from rankgan.core.runs import PRETRAINED
    from rankgan.core.runtime import RuntimeSettings, start
    from rankgan.models.model_file import Model
    from rankgan.project.inputs import check_java, open_corpus
    from rankgan.training import likelihood
    from rankgan.training.loop import save_run

    settings = job.settings(likelihood.PretrainSettings, "pretrain")
    machine = job.settings(RuntimeSettings, "runtime")
    check_java(job)
    launch(machine.processes, f"{__package__}.pretrain", device, experiment, f"--seed={seed}")
    methods = PRETRAINED[job.kind]
    targets = [job.paths.model(method, seed) for method in methods]
    with start(machine, device) as runtime, job.publish(*targets, on=runtime) as outputs:
        corpus = open_corpus(job, runtime.device)
        checkpoint = job.checkpoint(targets[0], runtime.identity)
        last, best, curve = likelihood.pretrain(corpus, settings, seed, runtime, checkpoint)
        generators = [best] if job.kind == "captions" else [last, best]
        extractor = corpus.store.extractor if corpus.store else None
        for folder, method, generator in zip(outputs, methods, generators, strict=False):
            provenance = job.provenance(method=method, seed=seed)
            save_run(
                folder, Model(corpus.vocabulary, generator, None, extractor, provenance), curve
            )


if __name__ == "__main__":
    run(pretrain)
