"""The settings of one adversarial run: its method's own, and the loop's."""

from typing import NamedTuple

from rankgan.core.job import Job
from rankgan.core.overrides import Block
from rankgan.core.params import Kind
from rankgan.core.runs import PRETRAINED
from rankgan.core.settings import Settings
from rankgan.rewards.registry import Method, Methods
from rankgan.training.adversarial import AdversarialSettings


class MethodRun(NamedTuple):
    method: Method
    own: Settings
    loop: AdversarialSettings

    def start(self, kind: Kind) -> str:
        """The pretrained model that it continues. A captioner has only one."""
        return self.loop.start if self.loop.start in PRETRAINED[kind] else "mle"


def method_run(job: Job, run: str) -> MethodRun:
    """Later wins: the shared loop, a followed method, the method, and last the variant.

    At each step the experiment's block wins over the shared one.
    """
    methods = Methods(job.params, job.experiment)
    method = methods.load(name := methods.name_of(run))
    job.require_kind(*method.kinds)
    job.uses_code(methods.sources(name))

    own, loop = [], job.blocks("adversarial")
    # The first release wrote every such field out, and its dvc.yaml watches no other method.
    written = job.blocks(f"methods.{name}")[0].values
    if method.follows and not all(part in written for part, _ in method.follows.values()):
        part, followed = method.follows[job.kind]
        theirs = job.params.settings(methods.load(followed).settings, _own(job, followed))
        own.append(Block(f"methods.{name}", {part: theirs.model_dump(mode="json")}))
        loop += _loop(job, methods, followed)
    own += _own(job, name) + _without(job.blocks(f"variants.{run}"), "method")
    loop += _loop(job, methods, name) + job.blocks(f"variants.{run}.adversarial")
    return MethodRun(
        method,
        job.settings(method.settings, f"methods.{name}", own),
        job.settings(AdversarialSettings, "adversarial", loop),
    )


def _own(job: Job, name: str) -> list[Block]:
    return _without(job.blocks(f"methods.{name}"), "module")


def _without(blocks: list[Block], name: str) -> list[Block]:
    return [
        Block(key, {k: v for k, v in values.items() if k not in ("adversarial", name)})
        for key, values in blocks
    ]


def _loop(job: Job, methods: Methods, name: str) -> list[Block]:
    """A built-in method's shared block is its defaults written out, so it takes their place."""
    written = name not in methods.own and job.params.get(f"methods.{name}") is not None
    key = f"methods.{name}.adversarial"
    return [Block(key, {} if written else methods.load(name).loop), *job.blocks(key)]
