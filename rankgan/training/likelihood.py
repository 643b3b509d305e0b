"""Maximum-likelihood pretraining."""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from rankgan.core.console import say
from rankgan.core.parallel import rank, sharded, synchronised
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime
from rankgan.core.settings import Dropout, Settings
from rankgan.data.corpus import Corpus, Rows, Split
from rankgan.data.sequences import Batch, Space
from rankgan.models.generators.policy import GeneratorSettings, Policy
from rankgan.training.loop import Curve, Loop
from rankgan.training.monitor import monitor_of
from rankgan.training.step import Learner, Logged, Step
from rankgan.training.workspace import Workspace


class PretrainSettings(Settings):
    generator: GeneratorSettings = GeneratorSettings()
    start_from: str | None = Field(None, description="a model in data/raw/EXPERIMENT, to fine-tune")
    epochs: PositiveInt = 20
    patience: PositiveInt | None = Field(
        None, description="stop after so many epochs with no gain on validation"
    )
    batch_size: PositiveInt = 64
    lr: PositiveFloat = 0.01
    lr_decay: bool = Field(False, description="true lowers it linearly to zero")
    warmup_steps: NonNegativeInt = Field(0, description="lr rises over these")
    weight_decay: NonNegativeFloat = Field(0.0, description="as in AdamW")
    clip: PositiveFloat = 5.0
    dropout: Dropout = 0.0
    monitor_samples: PositiveInt = Field(1000, description="for each point of the curve")
    language_model: str | None = Field(
        None, description="text is stored to be sampled as fluently as people's is to this"
    )


class Pretrained(NamedTuple):
    last: Policy
    best: Policy  # by validation NLL for text, by validation CIDEr-D for captions
    curve: Curve


def likelihood_loss(model: nn.Module, space: Space, batch: Batch, dropout: float = 0.0) -> Tensor:
    """Minus the mean log-probability of the global batch's tokens."""
    log_p = sharded(partial(model, dropout=dropout), batch.tokens, batch.condition)
    return -log_p.sum() / space.actions(batch.tokens).sum()


def learning_rate(settings: PretrainSettings, step: int, steps: int) -> float:
    rising = min(1.0, (step + 1) / (settings.warmup_steps + 1))
    return settings.lr * rising * (1 - step / steps if settings.lr_decay else 1)


class LikelihoodStep(Step[Batch]):
    name = "the likelihood's update"

    def __init__(
        self, generator: Policy, train: Split, settings: PretrainSettings, runtime: Runtime
    ) -> None:
        self.generator, self.train, self.settings = generator, train, settings
        self.learner = Learner(generator, settings.lr, settings.clip, settings.weight_decay)
        self.model, self.runtime = synchronised(generator), runtime
        self.per_epoch = -(-len(train) // settings.batch_size)
        self._order = lru_cache(1)(partial(_shuffled, train, generator))

    def prepare(self, key: Key, number: int) -> Batch:
        settings, size = self.settings, self.settings.batch_size
        self.learner.lr.fill_(learning_rate(settings, number, settings.epochs * self.per_epoch))
        epoch, index = divmod(number, self.per_epoch)
        real = self.train.batch(self._order(key / "order" / epoch)[index * size :][:size])
        condition = self.generator.with_noise(real.condition, key / number)
        return self.generator.prepare(Batch(real.tokens, condition))

    def loss(self, batch: Batch) -> tuple[Tensor, Logged]:
        with self.runtime.autocast():
            nll = likelihood_loss(self.model, self.generator.space, batch, self.settings.dropout)
            return nll + self.generator.imitation_loss(batch), {"train_nll": nll}


def pretrain(
    generator: Policy,
    corpus: Corpus,
    settings: PretrainSettings,
    seed: int,
    runtime: Runtime,
    workspace: Workspace | None = None,
) -> Pretrained:
    key = Key(seed) / "pretrain"
    generator.place(runtime.device)
    update = LikelihoodStep(generator, corpus.train, settings, runtime)
    per_epoch, steps = update.per_epoch, settings.epochs * update.per_epoch

    def done(steps: int) -> str:
        return f"{round(steps / per_epoch, 2):g} of {settings.epochs} epochs"

    loop = Loop([update.learner], key, runtime, workspace, done)
    monitor = monitor_of(generator, corpus, settings.monitor_samples)
    for step in loop.steps("pretrain", steps):
        loop.update(update, key, step)
        epoch, index = divmod(step, per_epoch)
        if index < per_epoch - 1:
            continue
        if not rank():
            measured = monitor()
            loop.mark("pretrain", epoch + 1, measured)
            loop.keep_if_best(_merit(measured), generator)
        if settings.patience:
            loop.stop_if(epochs_without_gain(loop.curve) >= settings.patience)
    if loop.step < steps:
        say(f"pretrain: stopped early, with no gain on validation in {settings.patience} epochs")
    loop.load_best(best := generator.copy())
    return Pretrained(generator, best, loop.curve)


def _shuffled(train: Split, generator: Policy, key: Key) -> Rows:
    if not (generator.shares_prefixes and train.is_conditioned):
        return key.rng().permutation(len(train))
    items = key.rng().permutation(train.items)
    return np.concatenate([np.arange(*train.offsets[item : item + 2]) for item in items])


def _merit(point: dict[str, Any]) -> list[float]:
    return [point.get("cider", 0), -point["heldout_nll"]]


def best_epoch(curve: Curve) -> int:
    """The epoch whose weights `pretrain` returns as the best."""
    return int(max(curve, key=_merit)["step"]) if curve else 0


def epochs_without_gain(curve: Curve) -> int:
    """Since held-out NLL or CIDEr last set a record. Captions often improve after the NLL turns."""
    epochs = range(len(curve))
    likeliest = min(epochs, key=lambda epoch: curve[epoch]["heldout_nll"], default=0)
    closest = max(epochs, key=lambda epoch: curve[epoch].get("cider", 0), default=0)
    return len(curve) - 1 - max(likeliest, closest)
