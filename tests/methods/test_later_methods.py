"""MaliGAN, CoT and RelGAN against enumeration and computations by hand."""

import math

import pytest
import torch
import torch.nn.functional as F
from scipy.stats import gumbel_r, kstest

from rankgan.core.randomness import Key
from rankgan.core.runtime import initialising
from rankgan.data.condition import NO_CONDITION
from rankgan.data.sequences import Batch, Space
from rankgan.methods import cot, relgan
from rankgan.methods.base import Turn
from tests.helpers import all_sentences, random_batch, tiny_generator
from tests.methods.test_rewards import FAKE, build, on_a_circle, sigmoid

SPACE = Space(3, 3, True)


def own_loss(method, real, fake):
    return method.generator_loss(real, fake, None, **method.generator_loss_inputs(fake))


def waits(key, shape):
    return torch.from_numpy(key.rng().standard_exponential(shape, dtype="float32"))


def adversary(module, name, progress=0.0, **settings):
    with initialising(Key(1)):
        made = getattr(module, name)(module.MethodSettings(**settings), SPACE).eval()
    made.turn = Turn(tiny_generator(SPACE), Key(2), progress)
    return made


@pytest.mark.parametrize("subtracted", [0, 1])
def test_maligan_weights_are_normalised_odds(corpora, subtracted):
    odds = [d / (1 - d) for d in (sigmoid(2 * math.cos(angle) - 0.5) for angle in FAKE)]
    _, weights = on_a_circle(corpora["t"], "maligan", subtracted=subtracted)
    assert weights == pytest.approx([4 * r / sum(odds) - subtracted for r in odds], rel=1e-5)


def test_maligan_with_the_best_discriminator_weights_samples_to_the_data(corpora):
    rng, reward = Key(0).rng(), build(corpora["t"], "maligan", subtracted=0)
    data, model = torch.tensor([0.6, 0.3, 0.1]), torch.tensor([0.2, 0.2, 0.6])
    drawn = torch.from_numpy(rng.choice(3, 20_000, p=[0.2, 0.2, 0.6]))
    weights = reward.across_batch((data / model).log()[drawn])
    assert (drawn.bincount(weights) / len(drawn)).tolist() == pytest.approx(data, abs=0.02)


@torch.no_grad()
def test_cots_expected_loss_is_the_divergence_of_whole_sentences():
    method, every = adversary(cot, "CoT", hidden=5), all_sentences(SPACE)
    log_g, log_m = (net.log_probs(every).sum(1) for net in (method.turn.generator, method.mediator))
    losses = torch.stack([own_loss(method, None, Batch(row[None])) for row in every])
    assert float(log_g.exp() @ losses) == pytest.approx(float(log_g.exp() @ (log_g - log_m)), 1e-4)
    torch.testing.assert_close(method.bind(None)(every[:, None], None)[:, 0], log_m - log_g)


def test_cots_mediator_learns_the_even_mixture():
    method = adversary(cot, "CoT", hidden=8, dropout=0)
    real, fake = Batch(torch.tensor([[1, 1, 0]] * 2)), Batch(torch.tensor([[1, 1, 0], [2, 0, 0]]))
    optimiser = torch.optim.Adam(method.parameters(), 0.05)
    for _ in range(150):
        optimiser.zero_grad()
        method(real, fake).backward()
        optimiser.step()
    found = method.mediator.log_probs(fake.tokens).sum(1).exp()
    assert found.tolist() == pytest.approx([0.75, 0.25], abs=0.01)


def test_noise_drawn_after_the_word_is_gumbel_and_picks_that_word():
    shares = [0.7, 0.25, 0.05]
    log_p = torch.tensor(shares).log().repeat(5000, 1)
    chosen = torch.from_numpy(Key(0).rng().choice(3, 5000, p=shares))
    noise = relgan.gumbels_given(log_p, chosen, waits(Key(1), (5000, 3)))
    assert torch.equal((log_p + noise).argmax(1), chosen)
    assert min(kstest(column, gumbel_r.cdf).pvalue for column in noise.T) > 0.01
    assert torch.corrcoef(noise.T).triu(1).abs().max() < 0.05


@pytest.mark.parametrize(("progress", "beta"), [(0, 1), (0.5, 3), (1, 9)])
def test_relgans_losses_and_gradient_equal_a_word_by_word_computation(progress, beta):
    method = adversary(relgan, "RelGAN", progress, beta_max=9, representations=2, filters=3)
    generator, real, fake = method.turn.generator, random_batch(1, SPACE), torch.tensor([[2, 0, 0]])
    state, logits = generator.start(1, NO_CONDITION), []
    for token in (0, 2):
        step, state = generator.step(torch.tensor([token]), state)
        logits.append(step[0])
    logits = torch.stack(logits)
    noise = relgan.gumbels_given(
        logits.detach().log_softmax(1), fake[0, :2], waits(Key(2) / "gumbel", (2, 3))
    )
    soft = torch.cat([(beta * (logits + noise)).softmax(1), torch.eye(3)[:1]])

    def discriminate(words, column):
        row = F.pad(words @ method.embedding.weight[:, column], (0, 2))
        pooled = torch.stack(
            [
                max(window @ weight[0] + bias for window in row.unfold(0, weight.shape[1], 1))
                for layer in method.convolutions
                for weight, bias in zip(layer.weight, layer.bias, strict=True)
            ]
        ).relu()
        transform, gate = method.highway(pooled).chunk(2)
        return method.head(gate.sigmoid() * transform.relu() + (1 - gate.sigmoid()) * pooled)

    margins = torch.cat(
        [discriminate(torch.eye(3)[real.tokens[0]], s) - discriminate(soft, s) for s in (0, 1)]
    )
    loss = method(real, Batch(fake), **method.loss_inputs(real, Batch(fake)))
    torch.testing.assert_close(loss, -margins.sigmoid().log().mean())
    ours, theirs = (
        own_loss(method, real, Batch(fake)),
        -(-margins).sigmoid().log().mean(),
    )
    torch.testing.assert_close(ours, theirs)
    (found,), (wanted,) = (torch.autograd.grad(x, generator.output.bias) for x in (ours, theirs))
    assert wanted.abs().max() > 0
    torch.testing.assert_close(found, wanted, rtol=1e-2, atol=1e-9)
