"""The generator's update and the adversary's."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from rankgan.core.devices import cpu_path, to_device
from rankgan.core.parallel import synchronised
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime
from rankgan.data.condition import Condition
from rankgan.data.corpus import Split
from rankgan.data.sequences import Batch
from rankgan.methods.base import Adversary, LossInputs, Reward
from rankgan.models.generators.policy import Policy
from rankgan.training.method_settings import AdversarialSettings
from rankgan.training.policy_gradient import (
    advantages,
    divergence,
    generate,
    generate_many,
    log_pi,
    policy_loss,
    repeated,
)
from rankgan.training.step import Learner, Logged, Step

_NEGATIVES_AT_ONCE, _HEAVY_NEGATIVES_AT_ONCE, _NEGATIVES_OFF_A_CPU = 512, 256, 8192
_FEATURES_AT_ONCE = 2**27  # numbers, of those negatives' images
_KNOWN_PACKAGES = ("rankgan", "torch", "transformers")
Pair = tuple[Batch, Batch, LossInputs]  # human and generated


class Valued(NamedTuple):
    real: Batch
    fake: Batch
    learned: Batch  # `fake`, and after it `real` if there is a likelihood term
    values: Tensor  # (B, T): each generated token's advantage
    logged: Logged
    own: LossInputs


class GeneratorStep(Step[Valued]):
    name = "the generator's update"

    def __init__(
        self,
        generator: Policy,
        reward: Reward,
        train: Split,
        settings: AdversarialSettings,
        runtime: Runtime,
    ) -> None:
        self.generator, self.reward, self.train = generator, reward, train
        self.settings, self.runtime, self.model = settings, runtime, synchronised(generator)
        self.learner = Learner(generator, settings.lr, settings.clip)
        self.reference = generator.copy().requires_grad_(False) if settings.kl_weight else None
        self.also_reads = reward, self.reference
        self.keeps_the_rules = _is_built_in(reward) or not _joins_the_loss(reward)

    def prepare(self, key: Key, number: int) -> Valued:
        """Draw sentences for round `number`, and value each token. A reward may read text."""
        generator, reward, settings = self.generator, self.reward, self.settings
        done = number / settings.rounds if settings.lr_decay else 0
        self.learner.lr.fill_(settings.lr * (1 - done))
        reward.before_generating()
        real = self.train.draw(settings.batch_size, key / "real")
        paired = repeated(real, settings.draws)
        fake = generator.prepare(generate(generator, paired, key))
        learned = generator.prepare(_with_real(fake, paired)) if settings.mle_weight else fake
        values, logged = torch.zeros_like(fake.tokens, dtype=torch.float32), {}
        if reward.policy_gradient:
            how = settings.rollouts, settings.baseline, key / "rollouts", self.runtime
            values, rewards = advantages(generator, reward, real, fake, *how)
            logged["reward"] = rewards.mean()
        return Valued(paired, fake, learned, values, logged, reward.generator_loss_inputs(fake))

    def loss(self, inputs: Valued) -> tuple[Tensor, Logged]:
        """The policy gradient's, with the reward's own loss, the KL and the likelihood terms."""
        (real, fake, learned, values, logged, own), settings = inputs, self.settings
        with self.runtime.autocast():
            own_loss = self.reward.generator_loss(real, fake, values, **own)
            values = self.reward.token_values(fake, values)
        if own_loss is not None:
            logged = logged | {"generator_loss": own_loss}
        with self.runtime.autocast():
            log_p = log_pi(self.model, learned)
            if self.reference:
                kl = divergence(log_p[: len(fake)], self.reference, fake)
                values, logged = values - settings.kl_weight * kl, logged | {"kl": kl[:, 0].mean()}
        if settings.mle_weight:  # every human token has this value
            values = torch.cat([values, torch.full_like(values, settings.mle_weight)])
        loss = policy_loss(log_p, values / len(real))
        return loss if own_loss is None else loss + own_loss, logged


def _is_built_in(reward: Reward) -> bool:
    """Not a user's subclass, nor one of ours around a user's network."""
    parts = reward.modules() if isinstance(reward, nn.Module) else [reward]
    return all(type(part).__module__.partition(".")[0] in _KNOWN_PACKAGES for part in parts)


def _joins_the_loss(reward: Reward) -> bool:
    """Whether the generator's update runs code of the reward's. Its scores come before that."""
    hooks = reward.generator_loss, reward.token_values
    return any(hook.__module__ != Reward.__module__ for hook in hooks)


def _with_real(fake: Batch, real: Batch) -> Batch:
    return Batch(torch.cat([fake.tokens, real.tokens]), Condition.joined([fake.condition] * 2))


class AdversaryStep(Step[Pair]):
    """Its own loss, on human and generated sentences. Dropout is on only here."""

    name = "the adversary's update"

    def __init__(
        self,
        generator: Policy,
        adversary: Adversary,
        train: Split,
        settings: AdversarialSettings,
        runtime: Runtime,
    ) -> None:
        self.generator, self.adversary, self.train = generator, adversary, train
        self.settings, self.runtime, self.model = settings, runtime, synchronised(adversary)
        self.learner = Learner(adversary, settings.adversary_lr, settings.clip)
        self.also_reads, self.keeps_the_rules = (generator,), _is_built_in(adversary)
        self._drawn: dict[Key, tuple[Batch, Batch]] = {}
        self._pool: Batch | None = None

    def prepare(self, key: Key, number: int) -> Pair:
        """`number` counts the run's updates of both players, with the pretraining's first."""
        settings, warm_up = self.settings, self.settings.adversary_pretrain_steps
        if number >= warm_up:
            per_round = settings.generator_steps + settings.adversary_steps
            finished, turn = divmod(number - warm_up, per_round)
            real, fake = self._fresh(
                key / finished, range(settings.generator_steps, per_round), turn
            )
        elif settings.adversary_pretrain_samples:
            real, fake = self._from_pool(key, key / "warm-up" / number)
        else:
            real, fake = self._fresh(key / "warm-up", range(warm_up), number)
        with self.runtime.autocast():
            return real, fake, self.adversary.loss_inputs(real, fake)

    def loss(self, inputs: Pair) -> tuple[Tensor, Logged]:
        real, fake, own = inputs
        with self.runtime.autocast():
            loss = self.model.train()(real, fake, **own)
        return loss, {"adversary_loss": loss}

    def update(self, inputs: Pair) -> tuple[Tensor, Logged]:
        result = super().update(inputs)
        self.model.eval()  # not before the backward pass, which cuDNN would refuse
        return result

    def _from_pool(self, run: Key, key: Key) -> tuple[Batch, Batch]:
        size, rng = self.settings.adversary_batch_size, key.rng()
        if self._pool is None:
            count = max(size, self.settings.adversary_pretrain_samples or 0)
            reals = self.train.draw(count, run / "pool" / "real")
            self._pool = generate(self.generator, reals, run / "pool")
        rows = to_device(rng.permutation(len(self._pool))[:size], self.runtime.device)
        fake = self._pool[rows]
        if (groups := fake.condition.groups) is None:
            return self.train.draw(len(fake), key / "real"), fake
        return self.train.batch(self.train.sentence_of(groups.cpu().numpy(), rng)), fake

    def _fresh(self, key: Key, turns: range, turn: int) -> tuple[Batch, Batch]:
        """The generator rests during `turns`, so a group of them shares one pass of the sampler.

        The groups are fixed, so that a resumed run rounds as an unbroken one does.
        """
        if key / turn not in self._drawn:
            rows, draws = self.settings.adversary_batch_size, self.adversary.draws
            size = max(1, _negatives_at_once(self.generator) // (rows * draws))
            keys = [key / own for own in turns[turns.index(turn) // size * size :][:size]]
            reals = [self.train.draw(rows, own / "real") for own in keys]
            fakes = generate_many(self.generator, [repeated(real, draws) for real in reals], keys)
            self._drawn = dict(zip(keys, zip(reals, fakes, strict=True), strict=True))
        return self._drawn[key / turn]


def _negatives_at_once(generator: Policy) -> int:
    """A GPU draws thousands in the time of one. A CPU would waste those that an early stop left."""
    if cpu_path(generator.output.weight):
        return _HEAVY_NEGATIVES_AT_ONCE if generator.is_heavy else _NEGATIVES_AT_ONCE
    images = _FEATURES_AT_ONCE // max(1, generator.feature_size * (1 + generator.cells))
    return generator.rows_at_once(min(_NEGATIVES_OFF_A_CPU, images))
