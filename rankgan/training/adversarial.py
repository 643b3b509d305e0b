"""The one adversarial loop, for every method of both papers."""

import copy
from functools import lru_cache
from pathlib import Path
from typing import Literal

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from rankgan.core.parallel import rank, synchronised
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime, initialising
from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch
from rankgan.methods.base import Adversary, Coach, Insider, Reward, Turn
from rankgan.models.image_input import centre
from rankgan.models.policy import Policy
from rankgan.training.learner import Learner
from rankgan.training.loop import Curve, Loop
from rankgan.training.monitor import Monitor
from rankgan.training.policy_gradient import (
    Baseline,
    advantages,
    divergence,
    generate,
    generate_many,
    policy_loss,
    repeated,
)

_NEGATIVES_AT_ONCE = 512


class AdversarialSettings(Settings):
    start: Literal["mle", "mle_best"] = Field(
        "mle", description="mle is the last epoch, mle_best the best on validation"
    )
    rounds: NonNegativeInt = Field(100, description="0 trains the adversary alone")
    generator_steps: PositiveInt = Field(1, description="updates a round")
    batch_size: int = Field(64, ge=2)
    draws: PositiveInt = Field(1, description="captions for each picture of a batch")
    rollouts: NonNegativeInt = Field(16, description="0 gives every token its sentence's reward")
    baseline: Baseline = Field("none", description="none, mean or greedy")
    mle_weight: NonNegativeFloat = Field(0.0, description="a likelihood term in the loss")
    kl_weight: NonNegativeFloat = Field(0.0, description="holds the generator near its start")
    lr: PositiveFloat = 0.01
    lr_decay: bool = Field(False, description="true lowers it linearly to zero")
    clip: PositiveFloat = 5.0
    adversary_pretrain_steps: NonNegativeInt = 500
    adversary_steps: NonNegativeInt = Field(5, description="updates a round")
    adversary_batch_size: int = Field(64, ge=2, description="human ones; as many are generated")
    adversary_lr: PositiveFloat = 1e-4
    monitor_every: PositiveInt = Field(10, description="rounds")
    monitor_samples: PositiveInt = 1000


def train_adversarially(
    generator: Policy,
    reward: Reward,
    corpus: Corpus,
    settings: AdversarialSettings,
    seed: int,
    runtime: Runtime,
    checkpoint: Path | None = None,
) -> Curve:
    """Pretrain the adversary, if the reward is one, then alternate. Both change in place."""
    key = Key(seed) / "adversarial"
    learners = [Learner(generator, settings.lr, settings.clip)]
    warm_up, per_round = 0, settings.generator_steps
    if isinstance(reward, Insider):
        with initialising(key / "meeting"):
            reward.meet(generator)
    if isinstance(reward, Adversary):
        centre(reward, corpus)
        learners.append(Learner(reward.to(runtime.device), settings.adversary_lr, settings.clip))
        warm_up, per_round = settings.adversary_pretrain_steps, per_round + settings.adversary_steps
    # Copied before a checkpoint can overwrite it.
    origin = copy.deepcopy(generator).requires_grad_(False) if settings.kl_weight else None

    def done(steps: int) -> str:
        if steps < warm_up:
            return f"{steps} of the adversary's {warm_up} pretraining steps"
        return f"{(steps - warm_up) // per_round} of {settings.rounds} rounds"

    loop = Loop(learners, key, runtime, checkpoint, done)
    models = [synchronised(learner.network) for learner in learners]
    monitor = Monitor(generator, corpus, settings.monitor_samples)

    def lesson(real: Batch, fake: Batch, key: Key) -> tuple[Tensor, Tensor | float]:
        """The value of each generated token, and any loss that the method adds to theirs."""
        values = torch.zeros_like(fake.tokens, dtype=torch.float32)
        if not isinstance(reward, Coach):
            how = settings.rollouts, settings.baseline, key / "rollouts", runtime
            values, rewards = advantages(generator, reward, real, fake, *how)
            loop.log("reward", rewards.mean())
        if not isinstance(reward, Insider):
            return values, 0.0
        with runtime.autocast():
            values, loss = reward.lesson(repeated(real, settings.draws), fake, values)
        loop.log("generator_loss", loss)
        return values, loss

    def update_generator(key: Key) -> None:
        if isinstance(reward, Adversary):
            reward.eval()
        if isinstance(reward, Insider):
            reward.brief()
        real = corpus.train.draw(settings.batch_size, key / "real")
        paired = repeated(real, settings.draws)
        batch = generate(generator, paired, key)
        values, own_loss = lesson(real, batch, key)
        if origin:
            drift = divergence(generator, origin, batch)
            values = values - settings.kl_weight * drift
            loop.log("kl", drift[:, 0].mean())
        if settings.mle_weight:
            batch, values = _with_real(batch, values, paired, settings.mle_weight)
        with runtime.autocast():
            loss = policy_loss(models[0], batch, values / len(paired))
        loop.update(learners[0], loss + own_loss)

    @lru_cache(1)
    def examples(key: Key, turns: range) -> list[tuple[Batch, Batch]]:
        keys = [key / turn for turn in turns]
        reals = [corpus.train.draw(settings.adversary_batch_size, own / "real") for own in keys]
        return list(zip(reals, generate_many(generator, reals, keys), strict=True))

    def update_adversary(key: Key, turns: range, turn: int) -> None:
        # The generator rests during these turns, so several share a draw. The groups are fixed,
        # so that a resumed run rounds as an unbroken one does.
        size = max(1, _NEGATIVES_AT_ONCE // settings.adversary_batch_size)
        group, place = divmod(turns.index(turn), size)
        real, fake = examples(key, turns[group * size :][:size])[place]
        with runtime.autocast():
            loss = models[1].train()(real, fake)
        loop.update(learners[1], loss)
        loop.log("adversary_loss", loss)

    def begin(step: int, finished: int) -> None:
        if isinstance(reward, Insider):
            reward.turn = Turn(generator, key / "turn" / step, finished / max(1, settings.rounds))

    def measure(finished: int) -> None:
        if not rank():
            measured = monitor()
            if isinstance(reward, Adversary):
                measured["adversary_auc"] = monitor.auc(reward, settings.adversary_batch_size)
            loop.mark("adversarial", finished, measured)

    # Two counts, since a round's updates take far longer than the adversary's own.
    for step in loop.steps("adversary", warm_up):
        begin(step, 0)
        update_adversary(key / "warm-up", range(warm_up), step)
    for step in loop.steps("adversarial", warm_up + settings.rounds * per_round, warm_up):
        finished, turn = divmod(step - warm_up, per_round)
        begin(step, finished)
        if step == warm_up:
            measure(0)
        # Keyed by round, so that all methods see the same batches and the same random numbers.
        if turn < settings.generator_steps:
            learners[0].lr = settings.lr * (1 - settings.lr_decay * finished / settings.rounds)
            update_generator(key / finished / turn)
        else:
            update_adversary(key / finished, range(settings.generator_steps, per_round), turn)
        due = (finished + 1) % settings.monitor_every == 0 or finished + 1 == settings.rounds
        if turn == per_round - 1 and due:
            measure(finished + 1)
    if not settings.rounds:
        begin(warm_up, 0)
        measure(0)
    return loop.curve


def _with_real(fake: Batch, values: Tensor, real: Batch, weight: float) -> tuple[Batch, Tensor]:
    """Add a likelihood term: human sentences whose every token has the value `weight`."""
    features, noise = (None if t is None else t.repeat(2, 1) for t in (fake.features, fake.noise))
    batch = Batch(torch.cat([fake.tokens, real.tokens]), features, noise)
    return batch, torch.cat([values, torch.full_like(values, weight)])
