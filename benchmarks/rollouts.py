"""The timed jobs that value a batch by rollouts."""

import copy
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor

from benchmarks import products, synthetic, textbook, textbook_attention
from benchmarks.harness import Comparison
from benchmarks.synthetic import BATCH, ROLLOUTS
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime, initialising
from rankgan.data.sequences import Batch, Space
from rankgan.methods import cal, rankgan
from rankgan.methods.base import Adversary
from rankgan.models.generators.hub.policy import HubPolicy
from rankgan.models.generators.policy import GeneratorSettings, Policy
from rankgan.models.rankers.joint_encoder import JointEncoder
from rankgan.models.rankers.text_cnn import TextCNN
from rankgan.training.policy_gradient import advantages, generate


def ranker_setup(
    runtime: Runtime, generator: Policy, count: int = BATCH
) -> tuple[Policy, rankgan.RankGAN, Batch, Batch]:
    real = synthetic.batch(count, generator.space, 0, runtime.device)
    ranker = synthetic.ranker(generator.space, runtime.device).eval()
    return generator, ranker, real, generate(generator, real, Key(2))


def _rewards(
    runtime: Runtime,
    setup: tuple[Policy, Adversary, Batch, Batch],
    plain: Callable[[Tensor], Tensor],
    finish: Callable[[Any, Batch], Tensor],
) -> Comparison:
    generator, _, _, fake = setup
    return Comparison(
        lambda: advantages(*setup, ROLLOUTS, "none", Key(3), runtime),
        lambda: textbook.values(generator, fake, plain, 4, finish),
        baseline_share=4 / ROLLOUTS,
    )


@torch.no_grad()
def _ranked(
    runtime: Runtime, generator: Policy, finish: Callable[[Any, Batch], Tensor]
) -> Comparison:
    setup = _, ranker, real, _ = ranker_setup(runtime, generator)
    network = cast(TextCNN, ranker.network)
    plain = textbook.rank_scorer(network, real.tokens, ranker.settings.gamma)
    needed = products.rollouts(generator, network, BATCH * ROLLOUTS)
    return replace(_rewards(runtime, setup, plain, finish), multiplications=needed)


def reward(runtime: Runtime, scratch: Path) -> Comparison:
    generator = synthetic.generator(32, synthetic.ORACLE_SPACE, 0, runtime.device)
    return _ranked(runtime, generator, textbook.finish)


def transformer_reward(runtime: Runtime, scratch: Path) -> Comparison:
    generator = synthetic.transformer(synthetic.ORACLE_SPACE, runtime.device)
    job = _ranked(runtime, generator, textbook_attention.finish)
    return replace(job, extra=lambda _: {"budget_mb": runtime.rollout_memory_mb})


@torch.no_grad()
def hub_reward(runtime: Runtime, scratch: Path) -> Comparison:
    """Batch 8, 4 rollouts and 20 tokens."""
    network, count, rollouts = synthetic.distilgpt2(runtime.device), 8, 4
    space = Space(network.config.vocab_size, 20, has_end=False)
    generator = HubPolicy(
        GeneratorSettings(network="gpt2"), space, copy.deepcopy(network), {"first": 0}
    )
    setup = _, ranker, real, fake = ranker_setup(runtime, generator, count)
    cnn = cast(TextCNN, ranker.network)
    plain = textbook.rank_scorer(cnn, real.tokens.repeat(rollouts, 1), ranker.settings.gamma)
    return Comparison(
        lambda: advantages(*setup, rollouts, "none", Key(3), runtime),
        lambda: textbook_attention.generated_values(network, fake.tokens, plain, rollouts),
        "generate",
        multiplications=products.rollouts(generator, cnn, count * rollouts),
        extra=lambda _: {"budget_mb": runtime.rollout_memory_mb},
    )


@torch.no_grad()
def cal_reward(runtime: Runtime, scratch: Path) -> Comparison:
    space = Space(8791, 20, has_end=True)
    generator = synthetic.generator(512, space, 2048, runtime.device)
    settings = cal.MethodSettings()
    with initialising(Key(1)):
        discriminator = cal.CAL(settings, JointEncoder(settings.network, space, 2048, "cosine"))
    discriminator.to(runtime.device).eval()
    real = synthetic.batch(BATCH, space, 2048, runtime.device)
    fake = generate(generator, real, Key(2))
    length = {"mean_length": float(space.words(fake.tokens).sum() / BATCH)}
    plain = textbook.cr_scorer(discriminator.network, real, discriminator.gamma)
    job = _rewards(runtime, (generator, discriminator, real, fake), plain, textbook.finish)
    return replace(job, extra=lambda _: length)
