"""The settings of one adversarial run: its method's own, and the loop's."""

from typing import Any, NamedTuple

from rankgan.core.job import Job
from rankgan.core.overrides import Block
from rankgan.core.settings import Settings
from rankgan.rewards.registry import Method, load_method, method_of, method_sources, require_method
from rankgan.training.adversarial import AdversarialSettings


class MethodRun(NamedTuple):
    method: Method
    own: Settings
    loop: AdversarialSettings


def loop_defaults(method: Method) -> dict[str, Any]:
    return dict(getattr(method, "LOOP", {}))


def method_run(job: Job, run: str) -> MethodRun:
    """Later wins: the shared loop, a followed method, the method, and last the variant.

    At each step the experiment's block wins over the shared one.
    """
    name = method_of(run, job.params.variants(job.experiment))
    for block in job.params.blocks(job.experiment, "methods"):
        for key in block.values:
            require_method(key)  # a misspelt block would be ignored in silence
    method = load_method(name)
    job.require_kind(*method.KINDS)
    job.uses_code(method_sources(name))

    own, loop = [], job.blocks("adversarial")
    follows = getattr(method, "FOLLOWS", {})
    # The first release wrote every such field out, and its dvc.yaml watches no other method.
    written = job.blocks(f"methods.{name}")[0].values
    if follows and not all(part in written for part, _ in follows.values()):
        part, followed = follows[job.kind]
        theirs = job.params.settings(load_method(followed).MethodSettings, _own(job, followed))
        own.append(Block(f"methods.{name}", {part: theirs.model_dump(mode="json")}))
        loop += _loop(job, followed)
    own += _own(job, name, f"variants.{run}")
    loop += _loop(job, name) + job.blocks(f"variants.{run}.adversarial")
    return MethodRun(
        method,
        job.settings(method.MethodSettings, f"methods.{name}", own),
        job.settings(AdversarialSettings, "adversarial", loop),
    )


def _own(job: Job, name: str, *more: str) -> list[Block]:
    return [
        Block(key, {k: v for k, v in values.items() if k not in ("adversarial", "method")})
        for key, values in job.blocks(f"methods.{name}", *more)
    ]


def _loop(job: Job, name: str) -> list[Block]:
    """A method's shared block is its defaults written out, so it takes their place."""
    key, written = f"methods.{name}.adversarial", job.params.get(f"methods.{name}") is not None
    return [Block(key, {} if written else loop_defaults(load_method(name))), *job.blocks(key)]
