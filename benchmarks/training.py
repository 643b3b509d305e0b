"""The timed jobs that update a network."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import cast

import torch

from benchmarks import products, projects, synthetic, textbook
from benchmarks.harness import Comparison
from benchmarks.synthetic import BATCH
from rankgan.core.runtime import Runtime
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Space
from rankgan.models.rankers.text_cnn import TextCNN
from rankgan.training.adversarial import train_adversarially
from rankgan.training.likelihood import likelihood_loss
from rankgan.training.method_settings import AdversarialSettings
from rankgan.training.step import Learner


def _epoch(runtime: Runtime, width: int, space: Space, feature_size: int, steps: int) -> Comparison:
    batches = [synthetic.batch(BATCH, space, feature_size, runtime.device, s) for s in range(steps)]
    ours, theirs = (synthetic.generator(width, space, feature_size, runtime.device) for _ in "ab")
    learner = Learner(ours, 1e-3, 5.0)
    optimiser = torch.optim.Adam(theirs.parameters())

    def fast() -> None:
        for batch in batches:
            with runtime.autocast():
                loss = likelihood_loss(ours, space, batch)
            learner.descend(loss)

    def plain() -> None:
        for batch in batches:
            log_p = textbook.log_probabilities(theirs, batch)
            textbook.update(theirs, optimiser, -log_p.sum() / space.actions(batch.tokens).sum())

    return Comparison(fast, plain)


def mle(runtime: Runtime, scratch: Path) -> Comparison:
    """An epoch of the oracle's 10,000 sentences."""
    space, steps = synthetic.ORACLE_SPACE, 157
    token = products.token(synthetic.generator(32, space, 0, runtime.device))
    job = _epoch(runtime, 32, space, 0, steps)
    return replace(job, multiplications=3 * steps * BATCH * space.max_length * token)


def mle_captions(runtime: Runtime, scratch: Path) -> Comparison:
    """An epoch of Flickr8k's size: 30,000 captions, 2,532 words, width 256."""
    return _epoch(runtime, 256, Space(2532, 20, has_end=True), 2048, 469)


def adversary(runtime: Runtime, scratch: Path) -> Comparison:
    """30 updates of the 1,720-filter ranker, each on 64 human and 64 generated sentences."""
    space, device = synthetic.ORACLE_SPACE, runtime.device
    batches = [synthetic.batch(BATCH, space, 0, device, seed) for seed in range(60)]
    pairs = list(zip(batches[::2], batches[1::2], strict=True))
    ranker = synthetic.ranker(space, device)
    network = copy.deepcopy(cast(TextCNN, ranker.network))
    learner = Learner(ranker, 1e-4, 5.0)
    optimiser = torch.optim.Adam(network.parameters(), 1e-4)

    def fast() -> None:
        for real, fake in pairs:
            with runtime.autocast():
                loss = ranker(real, fake)
            learner.descend(loss)

    def plain() -> None:
        for real, fake in pairs:
            loss = textbook.rank_loss(network, real.tokens, fake.tokens, ranker.settings.gamma)
            textbook.update(network, optimiser, loss)

    needed = len(pairs) * 2 * BATCH * products.ranker_update(network)
    return Comparison(fast, plain, multiplications=needed)


def whole_round(runtime: Runtime, scratch: Path) -> Comparison:
    """A round of `paper_oracle`'s RankGAN, through the loop that the stage runs."""
    settings = AdversarialSettings(
        rounds=1, batch_size=32, adversary_pretrain_steps=0, adversary_steps=780, monitor_samples=64
    )
    projects.create(scratch, runtime, {"kind": "oracle", "oracle": {"validation": 64, "test": 64}})
    projects.stage(scratch, "oracle", "x")
    corpus = Corpus(scratch / "data/prepared/x", None, runtime.device)
    generator = synthetic.generator(32, corpus.space, 0, runtime.device)
    ranker = synthetic.ranker(corpus.space, runtime.device)
    theirs = copy.deepcopy(generator), copy.deepcopy(cast(TextCNN, ranker.network))
    part = settings.model_copy(
        update={"rollouts": 1, "adversary_steps": settings.adversary_steps // settings.rollouts}
    )
    token, length = products.token(generator), corpus.space.max_length
    pair = length * token + 2 * products.ranker_update(theirs[1])
    needed = settings.adversary_steps * settings.adversary_batch_size * pair
    needed += products.rollouts(generator, theirs[1], settings.batch_size * settings.rollouts)
    return Comparison(
        lambda: train_adversarially(generator, ranker, corpus, settings, 0, runtime),
        lambda: textbook.rankgan_round(*theirs, corpus.train, part, ranker.settings.gamma),
        baseline_share=1 / settings.rollouts,
        multiplications=needed,
    )
