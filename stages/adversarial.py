"""The `adversarial` stage."""

from typing import Annotated

import typer

from rankgan.cli.common import Device, Experiment, Seed, launch, run


def adversarial(
    experiment: Experiment,
    method: Annotated[str, typer.Argument(help="rankgan, seqgan, cal, ..., or a variant.")],
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Pretrain the method's adversary, then train the generator by policy gradient."""
    from rankgan.core.jobs.job import Job

    job = Job(experiment, "adversarial", method)

    from rankgan.core.runtime import RuntimeSettings, start
    from rankgan.metrics.monitored.objective import KEY, objective_of
    from rankgan.models.stage_inputs import open_corpus, open_model
    from rankgan.training.loop import save_run
    from rankgan.training.method_settings import method_run, watch_deps
    from rankgan.training.phases import adversarial_model, build_reward
    from rankgan.training.scorers import check_scorers
    from rankgan.training.workspace import adversarial_workspace

    chosen = method_run(job, method)
    watch_deps(job, chosen.method)
    machine = job.settings(RuntimeSettings, "runtime")
    check_scorers(job)
    launch(
        machine.processes,
        f"{__package__}.adversarial",
        device,
        experiment,
        method,
        f"--seed={seed}",
    )
    target = job.paths.model(method, seed)
    with start(machine, device) as runtime, job.publish(target, on=runtime) as outputs:
        corpus = open_corpus(job, runtime.device)
        model = open_model(job, corpus, chosen.start(job.kind), seed)
        reward = build_reward(chosen, corpus, seed)
        is_used = job.value(KEY) or chosen.loop.keep == "best" or corpus.kind.has_prompts
        objective = objective_of(job, corpus) if is_used else None
        workspace = adversarial_workspace(job, reward, seed, runtime)
        how = chosen.loop, seed, runtime, workspace, objective
        curve = adversarial_model(model, reward, corpus, *how)
        epoch = model.provenance.get("epoch")  # of pretraining
        model.provenance = job.provenance(method=method, seed=seed, epoch=epoch)
        for folder in outputs:
            save_run(folder, model, curve)


if __name__ == "__main__":
    run(adversarial)
