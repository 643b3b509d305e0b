"""The settings of one adversarial run: its method's own, and the loop's."""

from typing import NamedTuple

from rankgan.core.errors import UserError
from rankgan.core.job import Job
from rankgan.core.overrides import Block, merge
from rankgan.core.params import Kind
from rankgan.core.runs import PRETRAINED
from rankgan.core.settings import Settings
from rankgan.methods.registry import Method, Methods
from rankgan.training.adversarial import AdversarialSettings
from rankgan.training.likelihood import PretrainSettings


class MethodRun(NamedTuple):
    method: Method
    own: Settings
    loop: AdversarialSettings

    def start(self, kind: Kind) -> str:
        """The pretrained model that it continues. A captioner has only one."""
        return self.loop.start if self.loop.start in PRETRAINED[kind] else "mle"


def method_run(job: Job, run: str) -> MethodRun:
    """Later wins: the shared loop, a followed method, the method, and last the variant.

    At each step the experiment's block wins over the shared one. Settings that cannot work are
    refused here, since the pipeline asks for every run's before anything trains.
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
    chosen = MethodRun(
        method,
        job.settings(method.settings, f"methods.{name}", own),
        job.settings(AdversarialSettings, "adversarial", loop),
    )
    require_workable(job, run, chosen)
    if method.follows:
        part, followed = method.follows[job.kind]
        controlled = MethodRun(methods.load(followed), getattr(chosen.own, part), chosen.loop)
        require_workable(job, run, controlled)
    return chosen


def require_workable(job: Job, name: str, run: MethodRun) -> None:
    # Not through the job: these reach the stage only by way of the pretrained model.
    pretrain = job.params.settings(PretrainSettings, job.params.blocks(job.experiment, "pretrain"))
    needed, network = run.method.generator, pretrain.generator.network
    try:
        if run.loop.draws > 1 and job.kind != "captions":
            raise UserError("adversarial.draws is for captions; for text, raise its batch_size")
        if needed not in (None, network) and not pretrain.start_from:
            raise UserError(
                f"it needs pretrain.generator.network: {needed}, and this generator is {network}"
            )
        run.method.check_settings(run.own, run.loop)
    except UserError as error:
        raise UserError(f"{name} on {job.experiment}: {error}") from None


def _own(job: Job, name: str) -> list[Block]:
    return _without(job.blocks(f"methods.{name}"), "module")


def _without(blocks: list[Block], name: str) -> list[Block]:
    return [
        Block(key, {k: v for k, v in values.items() if k not in ("adversarial", name)})
        for key, values in blocks
    ]


def _loop(job: Job, methods: Methods, name: str) -> list[Block]:
    """The method's own loop settings hold wherever its blocks are silent."""
    shared, experiment = job.blocks(f"methods.{name}.adversarial")
    return [Block(shared.key, merge(methods.load(name).loop, shared.values)), experiment]
