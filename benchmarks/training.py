"""The timed jobs that update a network, each by the step and the loop that training uses."""

import copy
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, cast

import torch

from benchmarks import products, synthetic, textbook
from benchmarks.harness import Comparison
from benchmarks.synthetic import BATCH
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime
from rankgan.data.corpus import Split
from rankgan.data.sequences import Space
from rankgan.models.rankers.text_cnn import TextCNN
from rankgan.training.adversarial_steps import AdversaryStep, GeneratorStep
from rankgan.training.likelihood import LikelihoodStep, PretrainSettings
from rankgan.training.loop import Loop
from rankgan.training.method_settings import AdversarialSettings
from rankgan.training.step import Step

ENDLESS = 10**6


def updates(turns: list[Step[Any]], runtime: Runtime) -> Callable[[], None]:
    """Each call makes these updates of one run, which goes on where the last call ended."""
    loop = Loop([step.learner for step in dict.fromkeys(turns)], Key(0), runtime, None)
    numbers = loop.steps("updates", ENDLESS)  # one for all calls, since its end frees the graphs

    def run() -> None:
        for number in islice(numbers, len(turns)):
            step = turns[number % len(turns)]
            if isinstance(step, GeneratorStep):  # it counts rounds
                loop.update(step, loop.key / number, number // len(turns))
            else:
                loop.update(step, loop.key, number)

    return run


def _epoch(runtime: Runtime, width: int, space: Space, train: Split) -> Comparison:
    features = train.store.width if train.store else 0
    ours, theirs = (synthetic.generator(width, space, features, runtime.device) for _ in "ab")
    settings = PretrainSettings(epochs=ENDLESS, batch_size=BATCH, lr=1e-3)
    step = LikelihoodStep(ours, train, settings, runtime)
    optimiser = torch.optim.Adam(theirs.parameters())

    def plain() -> None:
        for batch in train.batches(BATCH):
            log_p = textbook.log_probabilities(theirs, batch)
            textbook.update(theirs, optimiser, -log_p.sum() / space.actions(batch.tokens).sum())

    return Comparison(updates([step] * step.per_epoch, runtime), plain)


def mle(runtime: Runtime, scratch: Path) -> Comparison:
    """An epoch of the oracle's 10,000 sentences."""
    space, count = synthetic.ORACLE_SPACE, 10_000
    token = products.token(synthetic.generator(32, space, 0, runtime.device))
    job = _epoch(runtime, 32, space, synthetic.split(count, space, runtime.device))
    return replace(job, multiplications=3 * count * space.max_length * token)


def mle_captions(runtime: Runtime, scratch: Path) -> Comparison:
    """An epoch of Flickr8k's size: 30,000 captions, 2,532 words, width 256."""
    space, images = Space(2532, 20, has_end=True), synthetic.images(scratch / "f.h5", 6000, 2048)
    return _epoch(runtime, 256, space, synthetic.split(30_000, space, runtime.device, images))


def adversary(runtime: Runtime, scratch: Path) -> Comparison:
    """30 updates of the 1,720-filter ranker, each on 64 human and 64 generated sentences."""
    space, device = synthetic.ORACLE_SPACE, runtime.device
    batches = [synthetic.batch(BATCH, space, 0, device, seed) for seed in range(60)]
    pairs = list(zip(batches[::2], batches[1::2], strict=True))
    ranker = synthetic.ranker(space, device)
    network = copy.deepcopy(cast(TextCNN, ranker.network))
    settings = AdversarialSettings(
        adversary_batch_size=BATCH,
        adversary_pretrain_steps=ENDLESS,
        adversary_pretrain_samples=len(pairs) * BATCH,
    )
    generator, train = (
        synthetic.generator(32, space, 0, device),
        synthetic.split(10_000, space, device),
    )
    step = AdversaryStep(generator, ranker, train, settings, runtime)
    step.prepare(Key(0), 0)  # draws the generated sentences, which the baseline is given too
    optimiser = torch.optim.Adam(network.parameters(), 1e-4)

    def plain() -> None:
        for real, fake in pairs:
            loss = textbook.rank_loss(network, real.tokens, fake.tokens, ranker.settings.gamma)
            textbook.update(network, optimiser, loss)

    needed = len(pairs) * 2 * BATCH * products.ranker_update(network)
    return Comparison(updates([step] * len(pairs), runtime), plain, multiplications=needed)


def whole_round(runtime: Runtime, scratch: Path) -> Comparison:
    """A round of `paper_oracle`'s RankGAN, without a point of the curve."""
    settings = AdversarialSettings(
        rounds=ENDLESS, batch_size=32, adversary_pretrain_steps=0, adversary_steps=780
    )
    space, device = synthetic.ORACLE_SPACE, runtime.device
    generator, train = (
        synthetic.generator(32, space, 0, device),
        synthetic.split(10_000, space, device),
    )
    ranker = synthetic.ranker(space, device).eval()
    turns: list[Step[Any]] = [GeneratorStep(generator, ranker, train, settings, runtime)]
    turns += [AdversaryStep(generator, ranker, train, settings, runtime)] * settings.adversary_steps
    network = cast(TextCNN, synthetic.ranker(space, device).network)
    theirs = synthetic.generator(32, space, 0, device), network
    part = settings.model_copy(
        update={"rollouts": 1, "adversary_steps": settings.adversary_steps // settings.rollouts}
    )
    token, length = products.token(generator), space.max_length
    pair = length * token + 2 * products.ranker_update(network)
    needed = settings.adversary_steps * settings.adversary_batch_size * pair
    needed += products.rollouts(generator, network, settings.batch_size * settings.rollouts)
    return Comparison(
        updates(turns, runtime),
        lambda: textbook.rankgan_round(*theirs, train, part, ranker.settings.gamma),
        baseline_share=1 / settings.rollouts,
        multiplications=needed,
    )
