"""The `pretrain` stage."""

from rankgan.cli.common import Device, Experiment, Seed, launch, run


def pretrain(experiment: Experiment, seed: Seed = 0, device: Device = None) -> None:
    """Train the generator by maximum likelihood. Every adversarial method starts from it."""
    from rankgan.core.jobs.job import Job

    job = Job(experiment, "pretrain")

    from rankgan.core.kinds import KINDS
    from rankgan.core.runtime import RuntimeSettings, start
    from rankgan.models.stage_inputs import open_corpus
    from rankgan.training.likelihood import PretrainSettings, best_epoch
    from rankgan.training.loop import save_run
    from rankgan.training.phases import pretrained_models
    from rankgan.training.scorers import check_scorers
    from rankgan.training.workspace import Workspace

    settings = job.settings(PretrainSettings, "pretrain")
    machine = job.settings(RuntimeSettings, "runtime")
    check_scorers(job)
    launch(machine.processes, f"{__package__}.pretrain", device, experiment, f"--seed={seed}")
    methods = KINDS[job.kind].pretrained
    targets = [job.paths.model(method, seed) for method in methods]
    with start(machine, device) as runtime, job.publish(*targets, on=runtime) as outputs:
        corpus = open_corpus(job, runtime.device)
        checkpoint = job.checkpoint(targets[0], runtime.identity)
        workspace = Workspace(checkpoint, job.paths.events("mle", seed))
        models, curve = pretrained_models(corpus, settings, seed, runtime, job.paths.raw, workspace)
        for folder, method in zip(outputs, methods, strict=False):
            epoch = best_epoch(curve) if method == methods[-1] else len(curve)
            models[method].provenance = job.provenance(method=method, seed=seed, epoch=epoch)
            save_run(folder, models[method], curve)


if __name__ == "__main__":
    run(pretrain)
