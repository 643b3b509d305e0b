"""Where a run keeps what DVC does not: its checkpoints, and its curves for TensorBoard."""

from pathlib import Path
from typing import NamedTuple

from rankgan.core.console import is_first_rank, say
from rankgan.core.files import digest, remove
from rankgan.core.jobs.job import Job
from rankgan.core.jobs.sources import PACKAGE, code_digest, source_files, stage_sources
from rankgan.core.layout import WORK
from rankgan.core.runtime import Runtime
from rankgan.methods.base import Adversary, Reward

# Of the loop's settings, all that an adversary's pretraining depends on.
_PRETRAINING = ("pretrain_steps", "pretrain_samples", "batch_size", "lr")


class Workspace(NamedTuple):
    checkpoint: Path
    events: Path | None = None
    shorter: Path | None = None  # the last state of this very run, with fewer rounds
    pretraining: Path | None = None  # the adversary after its pretraining, for every method


def adversarial_workspace(job: Job, reward: Reward, seed: int, runtime: Runtime) -> Workspace:
    target, loop = job.paths.model(job.method, seed), dict(job.used["adversarial"])
    checkpoint, rounds = job.checkpoint(target, runtime.identity), loop.pop("rounds")
    stem = job.work_key(job.used | {"adversarial": loop}, runtime.identity)
    job.keep(checkpoint, same := checkpoint.with_name(f"{stem}.{rounds}.kept"))
    kept = checkpoint.parent.glob(f"{stem}.*.kept")
    shorter = next((path for path in kept if int(path.suffixes[0][1:]) < rounds), None)
    if shorter and (loop["lr_decay"] or reward.has_schedule):
        cause = "the falling rate" if loop["lr_decay"] else "this method's schedule"
        say(f"{cause} depends on the number of rounds, so the run starts again")
        shorter = None
    job.resumed |= bool(shorter)
    shared = None
    if isinstance(reward, Adversary) and not same.exists():  # a forced run does all its work again
        shared = _shared(job, reward, seed, runtime)
    return Workspace(checkpoint, job.paths.events(job.method, seed), shorter, shared)


def _shared(job: Job, adversary: Adversary, seed: int, runtime: Runtime) -> Path | None:
    """Named by all that decides it. What other data or code left for this seed is deleted."""
    if (own := adversary.loss_settings()) is None:
        return None
    loop = job.used["adversarial"]
    settings = [loop["clip"], *(loop[f"adversary_{name}"] for name in _PRETRAINING)]
    code = code_digest(source_files(*stage_sources(job.stage), PACKAGE / "methods"))
    data = {path: hashed for path, hashed in job.inputs.items() if "/models/" not in path}
    folder = WORK / job.paths.model("", "").with_name("adversaries") / str(seed)
    folder /= digest([code, data])[:20]
    for stale in folder.parent.glob("*") if is_first_rank() else ():
        if stale != folder:
            remove(stale)
    # A user's class may change the loss anywhere, so it shares only with runs of the same method.
    files = job.own_files()
    methods = {name: own for name, own in job.used.items() if name.startswith("methods.")}
    is_own = any(file.endswith(".py") for file in files)
    loss = [type(adversary).forward.__qualname__, own, files, methods if is_own else None]
    key = digest([loss, settings, job.inputs, job.used["runtime"], runtime.identity])
    return folder / f"{key[:20]}.state"
