"""LeakGAN against the paper's formulas, computed one prefix at a time."""

import json
import math

import pytest
import torch
import torch.nn.functional as F

from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU
from rankgan.data.sequences import Batch, Space
from rankgan.methods import leakgan
from rankgan.methods.base import Turn
from rankgan.models.model_file import load_model
from tests.helpers import cli, contents, edit_params, refused, tiny_generator, use_generator
from tests.training.test_faults import after_saves, interrupt

SPACE = Space(5, 7, True)
TOKENS = torch.tensor([[1, 2, 3, 4, 2, 1, 3], [4, 4, 1, 0, 0, 0, 0], [2, 3, 3, 1, 4, 0, 0]])


def by_hand(generator, sentence):
    """f_0 to f_T, and g_0 to g_T."""
    features = torch.cat([generator.reader(sentence[None, :t]) for t in range(8)])
    goals = generator.goal(generator.manager(features)[0])
    return features, goals / goals.norm(dim=1, keepdim=True)


def cosine(moved, goal):
    return moved @ goal / moved.norm() if moved.any() else 0 * goal.sum()


@pytest.fixture
def method():
    made, generator = (
        leakgan.LeakGAN(leakgan.MethodSettings(), None),
        tiny_generator(SPACE, network="leaked"),
    )
    made.on_start(generator)
    made.turn = Turn(generator, Key(0), 0.0)
    return made


@torch.no_grad()
def test_a_words_logit_is_its_row_of_the_workers_matrix_times_the_goals_embedding(method):
    generator, sentence = method.turn.generator, TOKENS[0]
    _, goals = by_hand(generator, sentence)
    worker = generator.worker(generator.embedding(F.pad(sentence, (1, 0))))[0]
    expected = []
    for t, word in enumerate(sentence):
        matrix = torch.einsum("vhk,h->vk", generator.output.weight.view(5, 8, 16), worker[t])
        steer = generator.psi.weight @ goals[max(0, t - 3) : t + 1].sum(0)
        expected.append((matrix @ steer + generator.output.bias).log_softmax(0)[word])
    torch.testing.assert_close(generator(TOKENS)[0], torch.stack(expected))


def test_values_are_rescaled_by_their_rank_at_each_position():
    values = torch.tensor([[0.001, 0.5], [0.003, 0.2], [0.002, 0.9], [0.0, 0.5]])
    ranks = [[3, 2], [1, 4], [2, 1], [4, 2]]
    expected = [[1 / (1 + math.exp(-12 * (0.5 - rank / 4))) for rank in row] for row in ranks]
    torch.testing.assert_close(leakgan.rescaled(values, 12), torch.tensor(expected))


def test_the_workers_reward_and_the_managers_loss(method):
    generator, values = method.turn.generator, torch.from_numpy(Key(0).rng().random((3, 7))).float()
    worth, chosen = leakgan.rescaled(values, 12), SPACE.actions(TOKENS)
    rewards, gains = torch.zeros(3, 7), torch.zeros(3, 7)
    for row, t in chosen.nonzero().tolist():
        f, g = by_hand(generator, TOKENS[row])
        rewards[row, t] = (
            sum(cosine(f[t + 1] - f[s], g[s]) for s in range(max(0, t - 3), t + 1)) / 4
        )
        gains[row, t] = cosine(f[min(t + 4, 7)] - f[t], g[t])
    found = method.token_values(Batch(TOKENS), values)
    loss = method.generator_loss(None, Batch(TOKENS), values)
    torch.testing.assert_close(found * chosen, rewards)
    torch.testing.assert_close(loss, -(worth * gains).sum() / 3)
    torch.testing.assert_close(generator.imitation_loss(Batch(TOKENS)), -gains[chosen].mean())


def test_the_manager_and_the_worker_each_learn_from_their_own_loss(method):
    generator = method.turn.generator

    def trained_by(loss):
        generator.zero_grad()
        loss.backward()
        weights = generator.named_parameters()
        return {name.split(".")[0] for name, w in weights if w.grad is not None and w.grad.any()}

    assert trained_by(generator(TOKENS).sum()) == {"embedding", "worker", "psi", "output"}
    assert trained_by(method.generator_loss(None, Batch(TOKENS), TOKENS.float())) == {
        "manager",
        "goal",
    }


def test_the_generator_reads_the_discriminators_features(project):
    use_generator(project, "t", "leaked")
    start = load_model(project / "runs/t/models/mle/0", CPU).generator
    # With no update of the discriminator after the generator's last, the two are in step.
    edit_params(project, {"experiments": {"t": {"adversarial": {"adversary_steps": 0}}}})
    cli(project, "adversarial", "t", "leakgan")
    model = load_model(project / "runs/t/models/leakgan/0", CPU)
    reader = model.generator.reader
    torch.testing.assert_close(reader.state_dict(), model.ranker.network.state_dict())
    assert 0 < (reader.embedding.weight - start.reader.embedding.weight).abs().max() < 0.01
    cli(project, "evaluate", "t", "leakgan")
    scores = json.loads((project / "runs/t/scores/leakgan/0/scores.json").read_text())
    assert {"reward", "generator_loss", "adversary_auc"} <= set(scores["curve"][-1])
    before = contents(project / "runs")
    with torch.device("meta"):  # a tensor made on the default device would have no values
        cli(project, "adversarial", "t", "leakgan")
    assert contents(project / "runs") == before


@pytest.mark.parametrize("saves", [2, 5, 6])
def test_a_resumed_run_leaks_the_same_features(project, monkeypatch, saves):
    use_generator(project, "t", "leaked")
    edit_params(project, {"runtime": {"checkpoint_seconds": 0}})
    cli(project, "adversarial", "t", "leakgan")
    unbroken = contents(project / "runs")
    after_saves(monkeypatch, saves, interrupt)
    refused(project, "adversarial", "t", "leakgan")
    assert "resuming" in cli(project, "adversarial", "t", "leakgan").stderr
    assert contents(project / "runs") == unbroken


def test_another_generator_is_refused(project):
    message = refused(project, "adversarial", "t", "leakgan")
    assert "pretrain.generator.network: leaked, and this generator is lstm" in message
