"""Each fast path against its textbook version."""

import copy

import pytest
import torch
import torch.nn.functional as F

from benchmarks import textbook
from rankgan.core.randomness import Key
from rankgan.core.runtime import initialising
from rankgan.data.sequences import Space
from rankgan.models import products
from rankgan.models.text_cnn import TextCNN, TextCNNSettings
from rankgan.rewards.rankgan import RankGAN, RankSettings
from rankgan.training import adversarial
from rankgan.training.adversarial import AdversarialSettings, train_adversarially
from rankgan.training.policy_gradient import generate
from tests.helpers import RUNTIME, random_batch, tiny_generator


@pytest.fixture(autouse=True)
def every_product_is_large(monkeypatch):
    monkeypatch.setattr(products, "_WORTHWHILE", 1)


def tiny_ranker(space):
    settings = TextCNNSettings(embedding=5, filters=((1, 3), (3, 4), (8, 2)), dropout=0)
    with initialising(Key(0)):
        return RankGAN(RankSettings(), TextCNN(settings, space))


@pytest.mark.parametrize("layout", ["rows", "columns", "strided"])
@pytest.mark.parametrize("biased", [True, False])
def test_a_product_equals_torchs(layout, biased):
    torch.manual_seed(0)
    weight = {
        "rows": torch.randn(7, 5),
        "columns": torch.randn(5, 7).T,
        "strided": torch.randn(7, 10)[:, ::2],
    }[layout]
    given = [torch.randn(3, 4, 6)[..., :5], weight, *[torch.randn(7)] * biased]
    given, weights = [tensor.requires_grad_() for tensor in given], torch.randn(3, 4, 7)
    ours, theirs = (
        (result := linear(*given), torch.autograd.grad(result, given, weights))
        for linear in (products.linear, F.linear)
    )
    torch.testing.assert_close(ours, theirs)


# Padding makes windows tie. 300 places do not fit the byte in which shorter ones are sorted.
@pytest.mark.parametrize("space", [Space(5, 12, True), Space(50, 6, False), Space(80, 300, False)])
def test_the_rankers_loss_and_gradient_equal_the_textbooks(space):
    ranker, real, fake = tiny_ranker(space), random_batch(9, space), random_batch(9, space, seed=1)
    plain = textbook.rank_loss(ranker.network, real.tokens, fake.tokens, ranker.settings.gamma)
    ours, theirs = (
        (loss, torch.autograd.grad(loss, ranker.parameters()))
        for loss in (ranker(real, fake), plain)
    )
    assert all(gradient.abs().max() > 1e-5 for gradient in theirs[1])
    torch.testing.assert_close(ours, theirs, atol=1e-6, rtol=1e-4)


def test_negatives_drawn_ahead_are_those_drawn_in_turn(corpora, monkeypatch):
    monkeypatch.setattr(adversarial, "_NEGATIVES_AT_ONCE", 12)
    corpus, seen = corpora["t"], []
    generator, ranker = tiny_generator(corpus.space), tiny_ranker(corpus.space)
    ranker.register_forward_pre_hook(lambda _, pair: seen.append((copy.deepcopy(generator), *pair)))
    settings = AdversarialSettings(
        rounds=2,
        rollouts=1,
        lr=0.3,
        adversary_pretrain_steps=4,
        adversary_steps=5,
        adversary_batch_size=4,
        monitor_samples=4,
    )
    train_adversarially(generator, ranker, corpus, settings, 0, RUNTIME)
    key = Key(0) / "adversarial"
    keys = [key / "warm-up" / step for step in range(4)]
    keys += [key / finished / turn for finished in range(2) for turn in range(1, 6)]
    for key, (then, real, fake) in zip(keys, seen, strict=True):
        assert torch.equal(real.tokens, corpus.train.draw(4, key / "real").tokens)
        assert torch.equal(fake.tokens, generate(then, real, key).tokens)
