"""Each fast path against its textbook version."""

import copy

import pytest
import torch
import torch.nn.functional as F

from benchmarks import textbook, textbook_attention
from rankgan.core import hub, products
from rankgan.core.randomness import Key
from rankgan.core.runtime import initialising
from rankgan.data.sequences import Space
from rankgan.methods.rankgan import RankGAN, RankSettings
from rankgan.models.decoding.rollouts import rollout_scores
from rankgan.models.decoding.sampling import sample
from rankgan.models.generators import cached
from rankgan.models.generators.hub.policy import HubPolicy
from rankgan.models.generators.policy import GeneratorSettings
from rankgan.models.generators.recurrent import lstm_step
from rankgan.models.kernels import softmax
from rankgan.models.rankers.text_cnn import TextCNN, TextCNNSettings
from rankgan.training import adversarial_steps
from rankgan.training.adversarial import train_adversarially
from rankgan.training.method_settings import AdversarialSettings
from rankgan.training.policy_gradient import generate
from rankgan.training.step import Learner
from tests.helpers import HUB_SIZES, RUNTIME, random_batch, tiny_generator


@pytest.fixture(autouse=True)
def every_product_is_large(monkeypatch):
    monkeypatch.setattr(products, "_WORTHWHILE", 1)


def tiny_ranker(space):
    settings = TextCNNSettings(embedding=5, filters=((1, 3), (3, 4), (8, 2)), dropout=0)
    with initialising(Key(0)):
        return RankGAN(RankSettings(), TextCNN(settings, space))


@pytest.mark.parametrize("layout", ["rows", "columns", "strided"])
@pytest.mark.parametrize("biased", [True, False])
@pytest.mark.parametrize("piece", [8, 1000])
@pytest.mark.parametrize("gradients_too", [True, False])
@pytest.mark.parametrize("outputs", [3, 7])
def test_a_product_equals_torchs(layout, biased, piece, gradients_too, outputs, monkeypatch):
    monkeypatch.setattr(products, "_PIECE", piece)
    monkeypatch.setattr(products, "_GRADIENTS_TOO", gradients_too)
    torch.manual_seed(0)
    weight = {
        "rows": torch.randn(outputs, 5),
        "columns": torch.randn(5, outputs).T,
        "strided": torch.randn(outputs, 10)[:, ::2],
    }[layout]
    given = [torch.randn(3, 4, 6)[..., :5], weight, *[torch.randn(outputs)] * biased]
    given, weights = [tensor.requires_grad_() for tensor in given], torch.randn(3, 4, outputs)
    ours, theirs = (
        (result := linear(*given), torch.autograd.grad(result, given, weights))
        for linear in (products.linear, F.linear)
    )
    torch.testing.assert_close(ours, theirs)


def test_an_lstm_step_equals_torchs():
    torch.manual_seed(0)
    lstm, inputs, state = torch.nn.LSTM(3, 5), torch.randn(4, 3), torch.randn(2, 1, 4, 5)
    _, (h, c) = lstm(inputs[None], tuple(state))
    torch.testing.assert_close(lstm_step(lstm, inputs, tuple(state[:, 0])), (h[0], c[0]))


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


@pytest.mark.parametrize("ranker", [True, False])
def test_under_autocast_the_rankers_gradient_is_near_float32s_and_an_lstms_is_equal(ranker):
    space = Space(50, 12, True)
    network = tiny_ranker(space).network if ranker else tiny_generator(space)
    real, gradients = random_batch(9, space), []
    for in_bfloat16 in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled=in_bfloat16):
            loss = network(real.tokens).square().sum()
        parts = torch.autograd.grad(loss, network.parameters())
        gradients.append(torch.cat([part.flatten() for part in parts]))
    error = (gradients[1] - gradients[0]).norm() / gradients[0].norm()
    assert (0 < error < 0.05) if ranker else (error == 0)


@pytest.mark.parametrize("learning", [True, False])
def test_autocast_leaves_a_policy_and_its_frozen_start_the_same_likelihoods(learning):
    with initialising(Key(0)):
        layer, hidden = torch.nn.Linear(16, 50), torch.randn(50, 16).bfloat16()
    layer.bias.data -= 100  # as GPT-2's logits are, where bfloat16 has steps of a half
    exact = F.linear(hidden.double(), layer.weight.double(), layer.bias.double()).log_softmax(1)
    with torch.autocast("cpu", torch.bfloat16), torch.set_grad_enabled(learning):
        ours = softmax.log_probability(layer, hidden, torch.arange(50), 1.0)
    torch.testing.assert_close(ours.double(), exact.diagonal(), atol=1e-4, rtol=0)


def test_negatives_drawn_ahead_are_those_drawn_in_turn(corpora, monkeypatch):
    monkeypatch.setattr(adversarial_steps, "_NEGATIVES_AT_ONCE", 12)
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


def distinct_scores(tokens):
    return (tokens * torch.arange(1, tokens.shape[1] + 1).sqrt()).sum(1)


def rollout_values(policy, fake, chunk):
    def scorer(candidates, _):
        return distinct_scores(candidates.flatten(0, 1)).view(candidates.shape[:2])

    return rollout_scores(policy, fake, scorer, 3, Key(0), chunk).mean(2)


# Logits this large leave one word to draw, so both sides must write the same sentences.
@pytest.mark.parametrize("chunk", [7, 1000])
@torch.no_grad()
def test_a_transformers_shared_caches_give_the_textbooks_values(chunk, monkeypatch):
    monkeypatch.setattr(cached, "_ROWS_AT_ONCE", 5)
    space = Space(30, 7, False)
    policy, fake = tiny_generator(space, network="transformer"), random_batch(5, space)
    for weight in policy.blocks.parameters():
        weight *= 3  # or tied embeddings would only repeat the last word
    policy.norm.weight *= 1e6
    plain = textbook.values(policy, fake, distinct_scores, 1, textbook_attention.finish)
    assert len(plain.unique()) > 25
    torch.testing.assert_close(rollout_values(policy, fake, chunk), plain)


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
@torch.no_grad()
def test_a_hub_models_shared_caches_give_the_values_of_generate(kind):
    space = Space(30, 7, False)
    config = HUB_SIZES | {"model_type": kind, "vocab_size": 30, "tie_word_embeddings": False}
    with initialising(Key(0)):
        network = hub.blank_network("AutoModelForCausalLM", config)
    network.lm_head.weight *= 1e6
    policy = HubPolicy(GeneratorSettings(network=kind), space, copy.deepcopy(network), {"first": 0})
    fake = random_batch(5, space)
    plain = textbook_attention.generated_values(network, fake.tokens, distinct_scores, 2)
    assert len(plain.unique()) > 25
    torch.testing.assert_close(rollout_values(policy, fake, 20), plain)


@pytest.mark.parametrize("offset", [0, 200, -200])  # unshifted powers would overflow, or vanish
def test_the_output_layer_equals_the_plain_softmax_whatever_the_logits_size(offset):
    space = Space(40, 6, True)
    generator, batch = tiny_generator(space), random_batch(9, space)
    drawn = sample(generator, 50, Key(0))
    generator.output.bias.data += offset
    assert torch.equal(sample(generator, 50, Key(0)), drawn)
    ours, theirs = (
        (log_p, torch.autograd.grad(log_p.sum(), generator.parameters()))
        for log_p in (generator(batch.tokens), textbook.log_probabilities(generator, batch))
    )
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-4)


@torch.no_grad()
def test_one_pass_gives_the_likelihood_at_every_temperature(monkeypatch):
    monkeypatch.setattr(softmax, "_CACHED", 600)
    space, temperatures = Space(40, 6, True), [0.1, 0.7, 1.0, 3.0]
    generator, batch = tiny_generator(space), random_batch(9, space)
    for temperature, found in zip(
        temperatures, generator.log_probs_at(batch, temperatures), strict=True
    ):
        cooled = copy.deepcopy(generator)
        for weight in cooled.output.parameters():
            weight /= temperature
        torch.testing.assert_close(found, textbook.log_probabilities(cooled, batch))


@pytest.mark.parametrize("size", [0.01, 100])  # the second is clipped
def test_updates_equal_the_textbooks(size):
    space = Space(40, 6, True)
    ours, theirs, batch = tiny_generator(space), tiny_generator(space), random_batch(9, space)
    learner, optimiser = Learner(ours, 1e-3, 5.0), torch.optim.Adam(theirs.parameters())
    for scale in (size, 0.01, size):
        learner.descend(-scale * ours(batch.tokens).sum())
        textbook.update(theirs, optimiser, -scale * textbook.log_probabilities(theirs, batch).sum())
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
