"""The `adversarial` stage."""

from typing import Annotated

import typer

from .common import Device, Experiment, Seed, launch, run


def adversarial(
    experiment: Experiment,
    method: Annotated[str, typer.Argument(help="rankgan, seqgan, cal, ..., or a variant.")],
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Pretrain the method's adversary, then train the generator by policy gradient."""
    from rankgan.core.job import Job
    from rankgan.rewards.registry import load_method, method_file, method_of

    job = Job(experiment, __file__)
    base = method_of(method, job.params.variants(experiment))
    job.uses_code(method_file(base))
    for key in job.keys("methods"):
        for name in job.params.get(key) or ():
            method_file(name)  # a misspelt block would be ignored in silence

    from rankgan.core.randomness import Key
    from rankgan.core.runtime import RuntimeSettings, initialising, start
    from rankgan.rewards.base import Adversary
    from rankgan.training.adversarial import AdversarialSettings, train_adversarially
    from rankgan.training.loop import save_run

    from .inputs import check_java, open_corpus, open_model

    module = load_method(base)
    job.require_kind(*module.KINDS)
    blocks = [f"methods.{base}", f"variants.{method}"]
    own = job.settings(module.MethodSettings, *blocks, without=("adversarial", "method"))
    loops = ["adversarial", *(f"{block}.adversarial" for block in blocks)]
    settings = job.settings(AdversarialSettings, *loops)
    machine = job.settings(RuntimeSettings, "runtime")
    check_java(job)
    launch(machine.processes, "adversarial", device, experiment, method, f"--seed={seed}")
    target = job.paths.model(method, seed)
    with start(machine, device) as runtime, job.publish(target) as outputs:
        corpus = open_corpus(job, runtime.device)
        # A captioner's `mle` is its best on validation already.
        model = open_model(job, corpus, "mle" if job.kind == "captions" else settings.start, seed)
        with initialising(Key(seed) / "adversary"):
            reward = module.build(own, corpus)
        checkpoint = job.checkpoint(target, runtime.identity)
        generator = model.require_generator()
        curve = train_adversarially(generator, reward, corpus, settings, seed, runtime, checkpoint)
        model.encoder = reward.reranker() if isinstance(reward, Adversary) else None
        model.provenance = job.provenance(method=method, seed=seed)
        for folder in outputs:
            save_run(folder, model, curve)


if __name__ == "__main__":
    run(adversarial)
