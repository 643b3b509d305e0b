"""Each score and loss against a computation by hand, and what each does to a generator."""

import math
from itertools import chain, pairwise
from statistics import mean

import pytest
import torch
from pycocoevalcap.cider.cider import Cider
from torch import nn

from benchmarks import textbook
from rankgan.core.randomness import Key
from rankgan.core.runtime import initialising
from rankgan.data.condition import Condition
from rankgan.data.sequences import Batch
from rankgan.methods.base import Turn
from rankgan.methods.registry import METHODS
from rankgan.models.rankers.joint_encoder import cosines
from rankgan.training.adversarial_steps import GeneratorStep
from rankgan.training.encoder import contrastive_loss
from rankgan.training.likelihood import likelihood_loss
from rankgan.training.method_settings import AdversarialSettings
from rankgan.training.policy_gradient import advantages, generate, log_pi
from tests.helpers import CAPTION_METHODS, ROOT, TEXT_METHODS, runtime, tiny_generator, tiny_params

EVERY = [("t", name) for name in TEXT_METHODS] + [("c", name) for name in CAPTION_METHODS]
REAL, FAKE, IMAGES = [0.0, 0.5, 1.3, 2.0], [0.2, 2.5, 1.0, 3.0], [0.1, 0.9, 1.2, 2.8]  # angles
ROWS = torch.arange(4)


def build(corpus, name, **changes):
    method = METHODS[name]
    settings = method.settings(**tiny_params()["experiments"]["t"]["methods"][name] | changes)
    with initialising(Key(0)):
        reward = method.build(settings, corpus)
    return reward.eval() if isinstance(reward, nn.Module) else reward


class OnACircle(nn.Module):
    """Encodes an angle as a vector of length 2."""

    def forward(self, angles):
        return 2 * torch.stack([angles[:, 0].cos(), angles[:, 0].sin()], 1)


def on_a_circle(corpus, name, **changes):
    reward = build(corpus, name, **changes)
    if corpus.feature_size:
        reward.network.images = reward.network.captions = OnACircle().forward
    else:
        reward.network = OnACircle()
    real, fake, images = (torch.tensor(angles)[:, None] for angles in (REAL, FAKE, IMAGES))
    if name in ("seqgan", "maligan"):
        reward.head = nn.Linear(2, 2)
        reward.head.load_state_dict(
            {"weight": torch.tensor([[0.0, 0], [1, 0]]), "bias": torch.tensor([0.5, 0])}
        )
    scores = reward.across_batch(reward.bind(Batch(real, Condition(images)))(fake[:, None], ROWS))
    return reward(Batch(real, Condition(images)), Batch(fake)).item(), scores[:, 0].tolist()


def softmax_share(own, rivals, anchor, gamma):
    weights = [math.exp(gamma * math.cos(angle - anchor)) for angle in (own, *rivals)]
    return weights[0] / sum(weights)


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def test_the_registry_and_the_tests_cover_every_method():
    files = (ROOT / "rankgan/methods").glob("*.py")
    written = {file.stem for file in files if "\ndef build(" in file.read_text()}
    assert {name for _, name in EVERY} | {"leakgan", "untrained"} == set(METHODS) == written


@pytest.mark.parametrize(("references", "comparisons"), [(1, 1), (2, 1), (1, 2)])
def test_rankgan_equations_1_to_7(corpora, references, comparisons):
    def rank(own, b, rivals):
        return mean(softmax_share(own, rivals, REAL[(b + 1 + u) % 4], 3) for u in range(references))

    sets = range(comparisons)
    humans = [rank(REAL[b], b, [FAKE[(b + c) % 4] for c in sets]) for b in range(4)]
    machines = [
        rank(FAKE[b], b, [REAL[(b + 1 + references + c) % 4] for c in sets]) for b in range(4)
    ]
    sizes = {"gamma": 3, "references": references, "comparisons": comparisons}
    human_term = -mean(map(math.log, humans))
    for changes, machine_term in (
        ({}, mean(map(math.log, machines))),
        ({"loss": "eq1"}, -mean(math.log(1 - share) for share in machines)),
    ):
        loss, scores = on_a_circle(corpora["t"], "rankgan", **sizes, **changes)
        assert scores == pytest.approx(machines, rel=1e-5)
        assert loss == pytest.approx(human_term + machine_term, rel=1e-4)


def test_a_ranker_whose_gates_have_saturated_still_ranks_and_learns(corpora):
    real, fake = (corpora["t"].train.draw(8, Key(seed)) for seed in (0, 1))

    def loss_and_gradient(gate):
        """With its ReLUs dead, equal gates only scale each vector, which a cosine ignores."""
        reward = build(corpora["t"], "rankgan")
        highway = reward.network.highway
        nn.init.zeros_(highway.weight)
        highway.bias.data = torch.tensor([-1.0, gate]).repeat_interleave(reward.network.size)
        loss = reward(real, fake)
        return loss, *torch.autograd.grad(loss, reward.network.embedding.weight)

    half_open, saturated = loss_and_gradient(0.0), loss_and_gradient(20.0)
    assert half_open[1].abs().max() > 1e-3
    torch.testing.assert_close(saturated, half_open)


def test_the_authors_form_has_one_softmax_over_the_batch(corpora):
    def weight(angle):
        return math.exp(sum(math.cos(angle - reference) for reference in REAL[:2]))

    total = sum(map(weight, REAL[2:] + FAKE))
    human, machine = (mean(math.log(weight(a) / total) for a in part) for part in (REAL[2:], FAKE))
    loss, scores = on_a_circle(corpora["t"], "rankgan_authors", references=2)
    assert loss == pytest.approx(machine - human, rel=1e-5)
    assert scores == pytest.approx([weight(a) / sum(map(weight, FAKE)) for a in FAKE], rel=1e-5)


def test_the_released_pairing_deals_the_rewards_out_position_by_position(corpora):
    values = torch.tensor([[11.0, 12, 13], [21, 22, 23]])  # the sentence, then the position
    default = build(corpora["t"], "rankgan_authors")
    released = build(corpora["t"], "rankgan_authors", pairing="released")
    assert default.token_values(None, values).tolist() == [[11, 12, 13], [21, 22, 23]]
    assert released.token_values(None, values).tolist() == [[11, 13, 22], [12, 21, 23]]


@pytest.mark.parametrize("pairing", ["aligned", "released"])
def test_the_generators_loss_follows_the_pairing(corpora, pairing):
    corpus, loop = corpora["t"], AdversarialSettings(batch_size=4, rollouts=2)
    generator = tiny_generator(corpus.space)
    reward = build(corpus, "rankgan_authors", pairing=pairing)
    step = GeneratorStep(generator, reward, corpus.train, loop, runtime())
    drawn = step.prepare(Key(0), 0)
    log_p = log_pi(generator, drawn.fake).tolist()
    rows = zip(*log_p, strict=True) if pairing == "released" else log_p
    pairs = zip(chain(*rows), chain(*drawn.values.tolist()), strict=True)
    expected = -sum(log * value for log, value in pairs) / 4
    assert step.loss(drawn)[0].item() == pytest.approx(expected, rel=1e-5)


def test_seqgan_cross_entropy_and_l2(corpora):
    human, machine = ([sigmoid(2 * math.cos(a) - 0.5) for a in part] for part in (REAL, FAKE))
    loss, scores = on_a_circle(corpora["t"], "seqgan", l2=0.2)
    assert scores == pytest.approx(machine, rel=1e-5)
    assert loss == pytest.approx(
        -mean(map(math.log, human + [1 - p for p in machine])) + 0.1 * 1.25, rel=1e-5
    )


def test_cal_equations_3_and_4(corpora):
    human = [
        softmax_share(REAL[b], [FAKE[b], *REAL[:b], *REAL[b + 1 :]], IMAGES[b], 10)
        for b in range(4)
    ]
    machine = [softmax_share(FAKE[b], REAL, IMAGES[b], 10) for b in range(4)]
    loss, scores = on_a_circle(corpora["c"], "cal")
    assert scores == pytest.approx(machine, rel=1e-4)
    assert loss == pytest.approx(
        -mean(math.log(h * (1 - g)) for h, g in zip(human, machine, strict=True)), rel=1e-5
    )
    assert on_a_circle(corpora["c"], "shuffled_reward") == (loss, scores[-1:] + scores[:-1])


@pytest.mark.parametrize("name", ["ggan", "ggan_no_reg"])
def test_ggan_equation_8(corpora, name):
    def d(angle, b):
        return sigmoid(4 * math.cos(angle - IMAGES[b]))

    def unrelated(b):
        others = [math.log(1 - d(REAL[other], b)) for other in range(4) if other != b]
        return mean(others) if name == "ggan" else 0

    terms = [math.log(d(REAL[b], b) * (1 - d(FAKE[b], b))) + unrelated(b) for b in range(4)]
    loss, scores = on_a_circle(corpora["c"], name)
    assert scores == pytest.approx([d(FAKE[b], b) for b in range(4)], rel=1e-5)
    assert loss == pytest.approx(-mean(terms), rel=1e-5)


def test_the_contrastive_loss():
    shares = [
        softmax_share(options[b], options[:b] + options[b + 1 :], anchors[b], 5)
        for options, anchors in ((REAL, IMAGES), (IMAGES, REAL))
        for b in range(4)
    ]
    images, captions = (OnACircle()(torch.tensor(side)[:, None]) for side in (IMAGES, REAL))
    loss = contrastive_loss(5 * cosines(images, captions))
    assert loss.item() == pytest.approx(-mean(map(math.log, shares)), rel=1e-5)


def test_the_likelihood_loss_counts_words_and_end_tokens(corpora):
    space = corpora["t"].space
    generator = tiny_generator(space, std=1e-9)
    generator.output.bias.data[0] = math.log(space.size - 1)  # the end token gets one half
    tokens = torch.tensor([[2, 3, 0, 0, 0, 0, 0], [2] * 7])
    expected = (9 * math.log(2 * (space.size - 1)) + math.log(2)) / 10
    assert likelihood_loss(generator, space, Batch(tokens)).item() == pytest.approx(
        expected, rel=1e-5
    )


def test_cider_rewards_use_the_training_sets_idf(corpora):
    corpus = corpora["c"]
    captions = corpus.train.batch(corpus.train.offsets[:-1]).tokens.roll(4, 0)
    lines = [" ".join(words) for words in corpus.train.sentences()]
    truths = {i: lines[a:b] for i, (a, b) in enumerate(pairwise(corpus.train.offsets))}
    results = {
        i: [" ".join(words)] for i, words in enumerate(corpus.vocabulary.decode(captions.tolist()))
    }
    real = corpus.train.draw(4, Key(0))
    expected = torch.from_numpy(Cider().compute_score(truths, results)[1]).float()[
        real.images, None
    ]
    arguments = captions[real.images, None], ROWS
    torch.testing.assert_close(
        build(corpus, "scst", count_end=False).bind(real)(*arguments), expected
    )
    mixed = build(corpus, "cal_cider", count_end=False, cal_weight=3, cider_weight=0.5).bind(real)
    torch.testing.assert_close(
        mixed(*arguments), 3 * build(corpus, "cal").bind(real)(*arguments) + 0.5 * expected
    )


@torch.no_grad()
def test_fast_scores_equal_the_textbook_ones(corpora):
    for kind, name in (("t", "rankgan"), ("c", "cal")):
        reward, real = build(corpora[kind], name), corpora[kind].train.draw(6, Key(0))
        candidates = corpora[kind].train.draw(30, Key(1)).tokens.view(6, 5, -1)
        if kind == "t":
            plain = textbook.rank_scorer(reward.network, real.tokens, 4.0)
        else:
            plain = textbook.cr_scorer(reward.network, real, 10.0)
        expected = torch.stack([plain(column) for column in candidates.unbind(1)], 1)
        torch.testing.assert_close(reward.bind(real)(candidates, torch.arange(6)), expected)


@pytest.mark.parametrize(("kind", "name"), EVERY)
def test_no_reward_depends_on_the_chunk_size(corpora, kind, name):
    corpus = corpora[kind]
    generator, reward = tiny_generator(corpus.space, corpus.feature_size), build(corpus, name)
    reward.turn = Turn(generator, Key(0), 0.0)
    if "self" in name:
        reward.on_start(generator)
        nn.init.normal_(reward.head)
    real = corpus.train.draw(6, Key(0))
    fake = generate(generator, real, Key(1))
    whole, *chunked = (
        advantages(generator, reward, real, fake, 5, "none", Key(2), runtime(rollout_memory_mb=mb))
        for mb in (512, 0.08, 0.02, 1e-6)
    )
    torch.testing.assert_close(chunked, [whole] * 3)
