"""The one adversarial loop, for every method of both papers."""

from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.files import exclusive_lock
from rankgan.core.parallel import rank, synchronised
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime, initialising
from rankgan.core.settings import Settings
from rankgan.data.condition import Condition
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch
from rankgan.methods.base import Adversary, Reward, Turn
from rankgan.metrics.monitored.dead_adversary import dead_rounds
from rankgan.models.generators.policy import Policy
from rankgan.models.image_input import centre
from rankgan.training.learner import Learner
from rankgan.training.loop import Curve, Loop
from rankgan.training.monitor import Monitor, held_out_auc
from rankgan.training.policy_gradient import (
    Baseline,
    advantages,
    divergence,
    generate,
    generate_many,
    log_pi,
    policy_loss,
    repeated,
)
from rankgan.training.ranker_choice import KeptRanker, RankerChoice, is_due
from rankgan.training.workspace import Workspace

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
    adversary_pretrain_samples: int | None = Field(
        None, ge=2, description="drawn once for those; null draws new ones for each"
    )
    stop_at_chance: bool = Field(False, description="true: no rounds if it has learned nothing")
    adversary_steps: NonNegativeInt = Field(5, description="updates a round")
    adversary_batch_size: int = Field(64, ge=2, description="human ones; as many are generated")
    adversary_lr: PositiveFloat = 1e-4
    monitor_every: PositiveInt = Field(10, description="rounds")
    monitor_samples: PositiveInt = 1000


class Trained(NamedTuple):
    curve: Curve
    kept: KeptRanker | None  # of a text adversary, for the model file


def train_adversarially(
    generator: Policy,
    reward: Reward,
    corpus: Corpus,
    settings: AdversarialSettings,
    seed: int,
    runtime: Runtime,
    workspace: Workspace | None = None,
) -> Trained:
    """RankGAN's and CAL's algorithm. The generator and the reward change in place.

    A step is one update, so that a run can stop and resume after any of them.
    """
    game = _Game(generator, reward, corpus, settings, seed, runtime, workspace)
    loop, key, warm_up, per_round = game.loop, game.loop.key, game.warm_up, game.per_round

    # Pretrain the adversary on the likelihood model's sentences.
    for step in loop.steps("adversary", warm_up):
        game.begin(step, 0)
        game.update_adversary(*game.pretraining_batches(step))
        if is_due(step + 1):
            game.keep_ranker_if_best(0)
    if loop.step == warm_up:
        game.end_pretraining()

    # Then, in each round, update the generator and after it the adversary.
    for step in loop.steps("adversarial", warm_up + settings.rounds * per_round, warm_up):
        finished, turn = divmod(step - warm_up, per_round)
        game.begin(step, finished)
        # Keyed by round, so that all methods see the same batches and the same random numbers.
        if turn < settings.generator_steps:
            game.update_generator(key / finished / turn, finished)
        else:
            turns = range(settings.generator_steps, per_round)
            game.update_adversary(*game.fresh_batches(key / finished, turns, turn))
        if turn == per_round - 1 and (finished + 1) % settings.monitor_every == 0:
            game.measure(finished + 1)
            game.keep_ranker_if_best(finished + 1)

    # After the last checkpoint, since a longer run that goes on from there has no such point.
    if loop.step > warm_up and settings.rounds % settings.monitor_every:
        game.begin(loop.step - 1, settings.rounds - 1)
        game.measure(settings.rounds)
    return Trained(loop.curve, game.final_ranker())


class _Game:
    """The two players and their updates. A reward that does not learn gets no steps."""

    def __init__(
        self,
        generator: Policy,
        reward: Reward,
        corpus: Corpus,
        settings: AdversarialSettings,
        seed: int,
        runtime: Runtime,
        workspace: Workspace | None,
    ) -> None:
        self.generator, self.reward, self.train = generator, reward, corpus.train
        self.settings, self.runtime, key = settings, runtime, Key(seed) / "adversarial"
        with initialising(key / "meeting"):
            reward.on_start(generator)
        self.learners = [Learner(generator, settings.lr, settings.clip)]
        self.warm_up, self.per_round = 0, settings.generator_steps
        self.adversary = reward if isinstance(reward, Adversary) else None
        if self.adversary is not None:
            centre(self.adversary, corpus)
            self.adversary.to(runtime.device).eval()
            self.learners.append(Learner(self.adversary, settings.adversary_lr, settings.clip))
            self.warm_up = settings.adversary_pretrain_steps
            self.per_round += settings.adversary_steps
        # Copied before a checkpoint can overwrite it.
        self.reference = generator.copy().requires_grad_(False) if settings.kl_weight else None
        self.loop = Loop(self.learners, key, runtime, workspace, self._done)
        self.shared = workspace and workspace.pretraining
        self.networks = [synchronised(learner.network) for learner in self.learners]
        self.monitor = Monitor(generator, corpus, settings.monitor_samples)
        self.choice: RankerChoice | None = None
        if self.adversary is not None and not (corpus.is_conditioned or rank()):
            self.choice = RankerChoice(generator, self.adversary, corpus)
        self._keys: list[Key] = []
        self._drawn: list[tuple[Batch, Batch]] = []

    def begin(self, step: int, finished: int) -> None:
        progress = finished / max(1, self.settings.rounds)
        self.reward.on_turn(Turn(self.generator, self.loop.key / "turn" / step, progress))

    def update_generator(self, key: Key, finished: int) -> None:
        """Draw sentences, value each token by rollouts, and follow the policy gradient."""
        generator, reward, settings, loop = self.generator, self.reward, self.settings, self.loop
        reward.before_generating()
        real = self.train.draw(settings.batch_size, key / "real")
        paired = repeated(real, settings.draws)
        batch = generate(generator, paired, key)

        values = torch.zeros_like(batch.tokens, dtype=torch.float32)
        if reward.policy_gradient:
            how = settings.rollouts, settings.baseline, key / "rollouts", self.runtime
            values, rewards = advantages(generator, reward, real, batch, *how)
            loop.log("reward", rewards.mean())
        with self.runtime.autocast():
            own_loss = reward.generator_loss(paired, batch, values)
            values = reward.token_values(batch, values)
        if own_loss is not None:
            loop.log("generator_loss", own_loss)

        with self.runtime.autocast():
            scored = _with_real(batch, paired) if settings.mle_weight else batch
            log_p = log_pi(self.networks[0], scored)
            if self.reference:
                kl = divergence(log_p[: len(batch)], self.reference, batch)
                values = values - settings.kl_weight * kl
                loop.log("kl", kl[:, 0].mean())
        if settings.mle_weight:  # a likelihood term: every human token has this value
            values = torch.cat([values, torch.full_like(values, settings.mle_weight)])
        loss = policy_loss(log_p, values / len(paired))
        self.learners[0].lr = settings.lr * (1 - settings.lr_decay * finished / settings.rounds)
        loop.update(self.learners[0], loss if own_loss is None else loss + own_loss)

    def update_adversary(self, real: Batch, fake: Batch) -> None:
        """One step of its own loss, on human and generated sentences. Dropout is on only here."""
        with self.runtime.autocast():
            loss = self.networks[1].train()(real, fake)
        self.loop.update(self.learners[1], loss)
        self.loop.log("adversary_loss", loss)
        self.networks[1].eval()

    def end_pretraining(self) -> None:
        """Leave the adversary for other methods, and stop if it cannot tell the two apart."""
        if self.shared and self.warm_up and not (rank() or self.shared.exists()):
            with suppress(UserError), exclusive_lock(self.shared.with_suffix(".lock"), "", 0):
                self.loop.write_state(self.shared, first=1)  # unless another method is at it
        self.begin(self.warm_up, 0)
        self.keep_ranker_if_best(0)
        self.loop.stop_if(
            self.measure(0, self.settings.stop_at_chance and self.settings.rounds > 0)
        )

    def measure(self, finished: int, may_stop: bool = False) -> bool:
        """Add a point to the curve. The first rank says whether the run should stop."""
        if rank():
            return False
        measured, size = self.monitor(), self.settings.adversary_batch_size
        if self.adversary is not None:
            measured |= self.monitor.adversary(self.adversary, size)
            auc = measured["adversary_auc"]
            if may_stop and held_out_auc(auc, self.monitor.samples, self.monitor.corpus).is_chance:
                measured["stopped_at_chance"] = 1.0
                say(f"no rounds are run, since the adversary is at chance (an AUC of {auc:.2f})")
        self.loop.mark("adversarial", finished, measured)
        if finished in dead_rounds(self.loop.curve):
            say(
                f"warning: the adversary is dead at round {finished}: it gives every sentence the "
                "same score, so its reward is a constant. Lower adversarial.adversary_lr"
            )
        return "stopped_at_chance" in measured

    def keep_ranker_if_best(self, finished: int) -> None:
        if self.choice:
            self.loop.best = self.choice.better(self.loop.best, finished)

    def final_ranker(self) -> KeptRanker | None:
        finished = (self.loop.step - self.warm_up) // self.per_round
        return self.choice.final(self.loop.best, finished) if self.choice else None

    def pretraining_batches(self, step: int) -> tuple[Batch, Batch]:
        key, size = self.loop.key / "warm-up", self.settings.adversary_batch_size
        if not self.settings.adversary_pretrain_samples:
            return self.fresh_batches(key, range(self.warm_up), step)
        rng, device = (key / step).rng(), self.runtime.device
        fake = self._pool[torch.from_numpy(rng.permutation(len(self._pool))[:size]).to(device)]
        if (groups := fake.condition.groups) is None:
            return self.train.draw(len(fake), key / step / "real"), fake
        return self.train.batch(self.train.sentence_of(groups.cpu().numpy(), rng)), fake

    @cached_property
    def _pool(self) -> Batch:
        key, count = self.loop.key / "pool", self.settings.adversary_pretrain_samples or 0
        count = max(count, self.settings.adversary_batch_size)
        return generate(self.generator, self.train.draw(count, key / "real"), key)

    def fresh_batches(self, key: Key, turns: range, turn: int) -> tuple[Batch, Batch]:
        """The generator rests during `turns`, so a group of them shares one pass of the sampler.

        The groups are fixed, so that a resumed run rounds as an unbroken one does.
        """
        rows = self.settings.adversary_batch_size
        size = max(1, _NEGATIVES_AT_ONCE // rows)
        number, place = divmod(turns.index(turn), size)
        keys = [key / own for own in turns[number * size :][:size]]
        if keys != self._keys:
            reals = [self.train.draw(rows, own / "real") for own in keys]
            fakes = generate_many(self.generator, reals, keys)
            self._keys, self._drawn = keys, list(zip(reals, fakes, strict=True))
        return self._drawn[place]

    def _done(self, steps: int) -> str:
        if self.warm_up and steps <= self.warm_up:
            return f"{steps} of the adversary's {self.warm_up} pretraining steps"
        return f"round {(steps - self.warm_up) // self.per_round} of {self.settings.rounds}"


def _with_real(fake: Batch, real: Batch) -> Batch:
    both = Condition.joined([fake.condition, fake.condition])
    return Batch(torch.cat([fake.tokens, real.tokens]), both)
