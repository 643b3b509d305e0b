"""The timed jobs that value a batch by rollouts."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import cast

import torch
from torch import Tensor

from benchmarks import products, synthetic, textbook
from benchmarks.harness import Comparison
from benchmarks.synthetic import BATCH, ROLLOUTS
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime, initialising
from rankgan.data.sequences import Batch, Space
from rankgan.models.lstm import LSTMPolicy
from rankgan.models.text_cnn import TextCNN
from rankgan.rewards import cal, rankgan
from rankgan.rewards.base import Adversary
from rankgan.training.policy_gradient import advantages, generate


def ranker_setup(runtime: Runtime) -> tuple[LSTMPolicy, rankgan.RankGAN, Batch, Batch]:
    space = synthetic.ORACLE_SPACE
    generator = synthetic.generator(32, space, 0, runtime.device)
    real = synthetic.batch(BATCH, space, 0, runtime.device)
    ranker = synthetic.ranker(space, runtime.device).eval()
    return generator, ranker, real, generate(generator, real, Key(2))


def _rewards(
    runtime: Runtime,
    setup: tuple[LSTMPolicy, Adversary, Batch, Batch],
    plain: Callable[[Tensor], Tensor],
) -> Comparison:
    generator, _, _, fake = setup
    return Comparison(
        lambda: advantages(*setup, ROLLOUTS, "none", Key(3), runtime),
        lambda: textbook.values(generator, fake, plain, 4),
        baseline_share=4 / ROLLOUTS,
    )


@torch.no_grad()
def reward(runtime: Runtime, scratch: Path) -> Comparison:
    setup = generator, ranker, real, _ = ranker_setup(runtime)
    network = cast(TextCNN, ranker.network)
    plain = textbook.rank_scorer(network, real.tokens, ranker.settings.gamma)
    needed = products.rollouts(generator, network, BATCH * ROLLOUTS)
    return replace(_rewards(runtime, setup, plain), multiplications=needed)


@torch.no_grad()
def cal_reward(runtime: Runtime, scratch: Path) -> Comparison:
    space = Space(8791, 20, has_end=True)
    generator = synthetic.generator(512, space, 2048, runtime.device)
    with initialising(Key(1)):
        discriminator = cal.CAL(cal.MethodSettings(), space, 2048)
    discriminator.to(runtime.device).eval()
    real = synthetic.batch(BATCH, space, 2048, runtime.device)
    fake = generate(generator, real, Key(2))
    length = {"mean_length": float(space.words(fake.tokens).sum() / BATCH)}
    plain = textbook.cr_scorer(discriminator.network, real, discriminator.gamma)
    job = _rewards(runtime, (generator, discriminator, real, fake), plain)
    return replace(job, extra=lambda _: length)
