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
from rankgan.training.learner import Learner
from rankgan.training.loop import Curve, Loop
from rankgan.training.monitor import Monitor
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
    learner = Learner(generator, settings.lr, settings.clip, settings.weight_decay)
    size, count = settings.batch_size, len(corpus.train)
    per_epoch = -(-count // size)

    def done(steps: int) -> str:
        return f"{round(steps / per_epoch, 2):g} of {settings.epochs} epochs"

    loop = Loop([learner], key, runtime, workspace, done)
    model, monitor = synchronised(generator), Monitor(generator, corpus, settings.monitor_samples)
    order = lru_cache(1)(lambda epoch: _shuffled(corpus.train, generator, key / "order" / epoch))

    steps = settings.epochs * per_epoch
    for step in loop.steps("pretrain", steps):
        learner.lr = learning_rate(settings, step, steps)
        epoch, index = divmod(step, per_epoch)
        real = corpus.train.batch(order(epoch)[index * size : (index + 1) * size])
        batch = Batch(real.tokens, generator.with_noise(real.condition, key / step))
        with runtime.autocast():
            loss = likelihood_loss(model, corpus.space, batch, settings.dropout)
            imitation = generator.imitation_loss(batch)
        loop.update(learner, loss + imitation)
        loop.log("train_nll", loss)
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
