"""The settings of one adversarial run: its method's own, and the loop's."""

from typing import Literal, NamedTuple

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from rankgan.core.config.overrides import Block, merge
from rankgan.core.errors import UserError
from rankgan.core.jobs.job import Job
from rankgan.core.kinds import KINDS, Kind
from rankgan.core.settings import Settings
from rankgan.methods.registry import METHODS, Method, Methods, OwnFiles
from rankgan.training.likelihood import PretrainSettings
from rankgan.training.policy_gradient import Baseline


class AdversarialSettings(Settings):
    start: Literal["mle", "mle_best"] = Field(
        "mle", description="mle is the last epoch, mle_best the best on validation"
    )
    rounds: NonNegativeInt = Field(100, description="0 trains the adversary alone")
    keep: Literal["last", "best"] = Field("last", description="or the best round on validation")
    generator_steps: PositiveInt = Field(1, description="updates a round")
    batch_size: int = Field(64, ge=2)
    draws: PositiveInt = Field(1, description="sentences for each prompt or picture of a batch")
    rollouts: NonNegativeInt = Field(16, description="0 gives every token its sentence's reward")
    baseline: Baseline = Field("none", description="none, mean, greedy or group")
    mle_weight: NonNegativeFloat = Field(0.0, description="a likelihood term in the loss")
    kl_weight: NonNegativeFloat = Field(0.0, description="holds the generator near its start")
    lr: PositiveFloat = 0.01
    lr_decay: bool = Field(False, description="true lowers it linearly to zero")
    clip: PositiveFloat = 5.0
    adversary_pretrain_steps: NonNegativeInt = 500
    adversary_pretrain_samples: int | None = Field(
        None, ge=2, description="drawn once for those; null draws new ones for each"
    )
    stop_at_chance: bool = Field(False, description="true: no rounds if it has learned nothing")
    adversary_steps: NonNegativeInt = Field(5, description="updates a round")
    adversary_batch_size: int = Field(64, ge=2, description="human ones; as many are generated")
    adversary_lr: PositiveFloat = 1e-4
    monitor_every: PositiveInt = Field(10, description="rounds")
    monitor_samples: PositiveInt = 1000


class MethodRun(NamedTuple):
    method: Method
    own: Settings
    loop: AdversarialSettings

    def start(self, kind: Kind) -> str:
        """The pretrained model that it continues. A captioner has only one."""
        return self.loop.start if self.loop.start in KINDS[kind].pretrained else "mle"


def method_run(job: Job, run: str) -> MethodRun:
    """Later wins: the shared loop, a followed method, the method, and last the variant.

    At each step the experiment's block wins over the shared one. Settings that cannot work are
    refused here, since the pipeline asks for every run's before anything trains.
    """
    methods = Methods(job.params, job.experiment)
    method = methods[methods.name_of(run)]
    job.uses_code(methods.sources(method.name))  # before anything imports it
    job.require_kind(*method.kinds)

    section, own, loop = f"methods.{method.name}", [], job.blocks("adversarial")
    part, name = method.follows.get(job.kind, ("", ""))
    if followed := METHODS.get(name):
        theirs = job.params.settings(followed.settings, _own(job, followed))
        own.append(Block(section, {part: theirs.model_dump(mode="json")}))
        loop += _loop(job, followed)
    name = job.params.grid_of(job.experiment, run)
    job.blocks(f"variants.{name}", f"variants.{name}.adversarial")  # so that an edit is noticed
    varied = job.params.variant(job.experiment, run)
    own += _own(job, method) + _without([*varied], "method")
    loop += _loop(job, method)
    loop += [Block(f"{key}.adversarial", v.get("adversarial") or {}) for key, v in varied]
    chosen = MethodRun(
        method,
        job.settings(method.settings, section, own),
        job.settings(AdversarialSettings, "adversarial", loop),
    )
    require_workable(job, run, chosen)
    if followed:
        require_workable(job, run, MethodRun(followed, getattr(chosen.own, part), chosen.loop))
    return chosen


def watch_deps(job: Job, method: Method) -> None:
    for path in method.deps:
        if not path.exists():
            raise UserError(f"methods.{method.name}.deps: {path}: no such file or folder")
        job.uses_own_data(path)


def require_workable(job: Job, name: str, run: MethodRun) -> None:
    # Not through the job: these reach the stage only by way of the pretrained model.
    pretrain = job.params.settings(PretrainSettings, job.params.blocks(job.experiment, "pretrain"))
    needed, network = run.method.generator, pretrain.generator.network
    try:
        if needed not in (None, network) and not pretrain.start_from:
            raise UserError(
                f"it needs pretrain.generator.network: {needed}, and this generator is {network}"
            )
        run.method.check_settings(run.own, run.loop)
    except UserError as error:
        raise UserError(f"{name} on {job.experiment}: {error}") from None


def _own(job: Job, method: Method) -> list[Block]:
    files = OwnFiles.model_fields if method.own else ()
    return _without(job.blocks(f"methods.{method.name}"), *files)


def _without(blocks: list[Block], *names: str) -> list[Block]:
    return [
        Block(key, {k: v for k, v in values.items() if k not in ("adversarial", *names)})
        for key, values in blocks
    ]


def _loop(job: Job, method: Method) -> list[Block]:
    """The method's own loop settings hold wherever its blocks are silent."""
    shared, *overrides = job.blocks(f"methods.{method.name}.adversarial")
    return [Block(shared.key, merge(method.loop, shared.values)), *overrides]
