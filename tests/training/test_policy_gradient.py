"""Rollouts and the estimator, against exact enumeration."""

import ctypes
import mmap
import platform
import time

import pytest
import torch

from benchmarks import textbook
from rankgan.core.randomness import Key
from rankgan.data.condition import Condition
from rankgan.data.sequences import Batch, Space
from rankgan.methods.base import Reward
from rankgan.models.decoding import heap
from rankgan.models.decoding.rollouts import rollout_scores
from rankgan.models.decoding.sampling import sample
from rankgan.training.likelihood import PretrainSettings, learning_rate
from rankgan.training.loop import Loop
from rankgan.training.policy_gradient import advantages, generate, log_pi, policy_loss, repeated
from rankgan.training.step import Learner
from tests.helpers import (
    RUNTIME,
    all_sentences,
    cli,
    edit_params,
    random_batch,
    refused,
    runtime,
    tiny_generator,
)


class Arbitrary(Reward):
    """A fixed number for each sentence, to which every position matters."""

    def score(self, candidates, rows=None):
        trend = ((candidates - 1) * torch.tensor([1.0, -0.6, 0.8, 0.5])).sum(-1)
        return (trend + (candidates * torch.tensor([1.0, 2.3, 3.7, 5.1])).sum(-1).sin()) / 2

    def bind(self, real):
        return self.score


@pytest.mark.parametrize("has_end", [True, False])
@pytest.mark.parametrize("feature_size", [0, 3])
@torch.no_grad()
def test_rollout_values_equal_the_exact_expectation(has_end, feature_size):
    space = Space(3, 4, has_end)
    generator, every, reward = (
        tiny_generator(space, feature_size),
        all_sentences(space),
        Arbitrary(),
    )
    fake = generate(generator, random_batch(8, space, feature_size), Key(0))
    exact = torch.zeros(8, 4)
    for b in range(8):
        rows = torch.full((len(every),), b)
        p = generator(every, fake.condition[rows]).sum(1).exp()
        for t in range(4):
            weights = p * (every[:, : t + 1] == fake.tokens[b, : t + 1]).all(1)
            exact[b, t] = weights @ reward.score(every) / weights.sum()
    values, own = advantages(generator, reward, fake, fake, 4000, "none", Key(1), RUNTIME)
    torch.testing.assert_close(values, exact, atol=0.04, rtol=0)
    torch.testing.assert_close(own, reward.score(fake.tokens))
    torch.manual_seed(0)
    torch.testing.assert_close(
        textbook.values(generator, fake, reward.score, 200), exact, atol=0.2, rtol=0
    )


@pytest.mark.parametrize("has_end", [True, False])
@pytest.mark.parametrize(("rollouts", "baseline"), [(2, "none"), (2, "mean"), (0, "greedy")])
def test_the_estimated_gradient_equals_the_exact_one(has_end, rollouts, baseline):
    space, count = Space(3, 4, has_end), 30_000
    generator, every, reward = tiny_generator(space), all_sentences(space), Arbitrary()
    expectation = generator(every).sum(1).exp() @ reward.score(every)
    fake = generate(generator, Batch(torch.zeros(count, 4).long()), Key(0))
    values, _ = advantages(generator, reward, fake, fake, rollouts, baseline, Key(1), RUNTIME)
    exact, estimate = (
        torch.cat([g.flatten() for g in torch.autograd.grad(objective, generator.parameters())])
        for objective in (expectation, -policy_loss(log_pi(generator, fake), values / count))
    )
    assert (estimate - exact).norm() < 0.06 * exact.norm()


@pytest.mark.parametrize("has_end", [True, False])
@pytest.mark.parametrize("chunk", [1, 9, 10_000])
def test_every_reward_reaches_its_own_sentence_and_token(has_end, chunk):
    space = Space(40, 5, has_end)
    generator, fake = tiny_generator(space, std=0.01), random_batch(7, space)
    fake.tokens[2, 2:] = 0

    def scorer(candidates, rows):
        """Which sentence this is, and how many of its leading tokens the candidate kept."""
        kept = (candidates == fake.tokens[rows, None]).cumprod(2).sum(2)
        return 100.0 * rows[:, None] + kept

    scores = rollout_scores(generator, fake, scorer, 6, Key(0), chunk)
    kept = torch.where(space.words(fake.tokens), torch.arange(1, 6), 5)
    assert torch.equal(scores.amin(2), 100.0 * torch.arange(7)[:, None] + kept)


def test_the_mean_baseline_leaves_out_the_sentence_itself_and_padding():
    space = Space(3, 4, True)
    fake = Batch(torch.tensor([[1, 1, 1, 1], [2, 2, 0, 0], [0, 0, 0, 0]]))
    a, b, c = Arbitrary().score(fake.tokens).tolist()
    values, _ = advantages(
        tiny_generator(space), Arbitrary(), fake, fake, 0, "mean", Key(0), RUNTIME
    )
    assert values[0].tolist() == pytest.approx([a - (b + c) / 2, a - b, a - b, a - (b + c) / 2])
    assert values[2, 0].item() == pytest.approx(c - (a + b) / 2)


class EasyPictures(Arbitrary):
    """Each picture has a reward of its own, and a bonus that no caption changes."""

    def bind(self, real):
        scale, bonus = real.features[:, :2].T[..., None]
        return lambda candidates, rows: scale[rows] * self.score(candidates) + 50 * bonus[rows]


def test_a_captions_baseline_is_the_mean_of_its_pictures_other_draws():
    space = Space(3, 4, False)
    real = Batch(torch.zeros(2, 4).long(), Condition(torch.tensor([[1.0, 3.0], [2.0, -1.0]])))
    generator = tiny_generator(space, 2)
    fake = generate(generator, repeated(real, 3), Key(0))
    assert torch.equal(fake.features[:, 0], torch.tensor([1.0, 2, 1, 2, 1, 2]))
    a, x, b, y, c, z = Arbitrary().score(fake.tokens).tolist()
    values, own = advantages(generator, EasyPictures(), real, fake, 0, "mean", Key(0), RUNTIME)
    assert own[:2].tolist() == pytest.approx([a + 150, 2 * x - 50])
    expected = [a - (b + c) / 2, 2 * x - y - z, b - (a + c) / 2, 2 * y - x - z]
    assert values[:4, 0].tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("rollouts", [0, 2])
def test_several_draws_of_a_picture_estimate_the_exact_gradient(rollouts):
    space, count = Space(3, 4, True), 16_000
    generator, every, reward = tiny_generator(space, 2), all_sentences(space), EasyPictures()
    pictures = torch.tensor([[1.0, 3.0], [2.0, -1.0]])
    real = Batch(torch.zeros(count, 4).long(), Condition(pictures.repeat(count // 2, 1)))
    paired = repeated(real, 3).condition
    fake = Batch(sample(generator, 3 * count, Key(0), paired), paired)
    chances = [
        generator(every, Condition(row.expand(len(every), -1))).sum(1).exp() for row in pictures
    ]
    expectation = (chances[0] + 2 * chances[1]) @ reward.score(every) / 2
    values, _ = advantages(generator, reward, real, fake, rollouts, "mean", Key(1), RUNTIME)
    exact, estimate = (
        torch.cat([g.flatten() for g in torch.autograd.grad(objective, generator.parameters())])
        for objective in (expectation, -policy_loss(log_pi(generator, fake), values / len(fake)))
    )
    assert (estimate - exact).norm() < 0.06 * exact.norm()


@pytest.mark.parametrize("decay", [0.0, 0.5])
def test_a_learner_takes_the_steps_of_torchs_adamw(decay):
    space = Space(9, 5, True)
    ours, theirs, tokens = (
        tiny_generator(space),
        tiny_generator(space),
        random_batch(6, space).tokens,
    )
    groups = [{"params": [w], "weight_decay": decay * (w.dim() > 1)} for w in theirs.parameters()]
    learner, optimiser = Learner(ours, 0.01, 5.0, decay), torch.optim.AdamW(groups, 0.01)
    for _ in range(4):
        for network, step in ((ours, learner.step), (theirs, optimiser.step)):
            network.zero_grad()
            network(tokens).sum().backward()
            step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize(
    ("changes", "rates"),
    [
        ({}, [6, 6, 6, 6]),
        ({"warmup_steps": 2}, [2, 4, 6, 6]),
        ({"warmup_steps": 1, "lr_decay": True}, [3, 4.5, 3, 1.5]),
    ],
)
def test_the_learning_rate_rises_and_falls(changes, rates):
    settings = PretrainSettings(lr=6, **changes)
    assert [learning_rate(settings, step, 4) for step in range(4)] == pytest.approx(rates)


@pytest.mark.parametrize(
    ("command", "step", "said"),
    [
        # Three steps of the adversary alone, and then two a round.
        ("adversarial t rankgan", 2, "2 of the adversary's 3 pretraining steps"),
        ("adversarial t rankgan", 7, "round 2 of 3"),
        ("adversarial t pg_bleu", 1, "round 1 of 3"),
        ("pretrain t", 9, "1.5 of 3 epochs"),  # 96 sentences, in batches of 16
    ],
)
def test_a_resumed_run_says_where_it_is_in_the_units_of_params(
    project, monkeypatch, command, step, said
):
    def save_and_stop(loop, save=Loop._save):
        save(loop)
        if loop.step == step:
            raise KeyboardInterrupt

    edit_params(project, {"runtime": {"checkpoint_seconds": 0}})
    monkeypatch.setattr(Loop, "_save", save_and_stop)
    refused(project, *command.split())
    assert f"resuming after {said} from" in cli(project, *command.split()).stderr


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's heap is trimmed")
def test_memory_that_a_reward_has_freed_does_not_stay_over_the_budget(corpora):
    class Wasteful(Reward):
        """Holds 40 MB at a time, but leaves the first 40 as holes in the heap."""

        def bind(self, real):
            return self.score

        def score(self, candidates, rows):
            kept = [b"x" * 100_000 for _ in range(400)][::-50]
            with mmap.mmap(-1, 40_000_000) as fresh:
                fresh[:: mmap.PAGESIZE] = bytes(len(fresh[:: mmap.PAGESIZE]))
                for _ in range(500):
                    if (grown := heap.resident_mb() - before) < 64:
                        break
                    time.sleep(0.01)
            assert kept and grown < 64
            return torch.ones(candidates.shape[:2])

    real = corpora["t"].train.draw(2, Key(0))
    generator = tiny_generator(corpora["t"].space)
    ctypes.CDLL(None).malloc_trim(0)
    before = heap.resident_mb()
    advantages(generator, Wasteful(), real, real, 0, "none", Key(0), runtime(rollout_memory_mb=100))
