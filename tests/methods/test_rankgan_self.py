"""The generator's own network as its ranker, the group baseline, and keeping the best round."""

import json
import math
import shutil

import numpy as np
import pytest
import torch

import rankgan
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU
from rankgan.methods import rankgan_self
from rankgan.methods.base import FunctionReward, Turn
from rankgan.metrics.monitored.objective import Objective
from rankgan.models.model_file import load_model
from rankgan.models.rankers.look_alikes import LookAlikes
from rankgan.training.adversarial import train_adversarially
from rankgan.training.method_settings import AdversarialSettings
from rankgan.training.monitor import validation_items
from rankgan.training.policy_gradient import advantages, generate, repeated
from rankgan.training.ranker_choice import RankerChoice
from tests.helpers import RUNTIME, cli, edit_params
from tests.responses import responses_corpus, responses_project  # noqa: F401


@pytest.fixture(scope="module")
def prompted(responses_project, tmp_path_factory):  # noqa: F811
    folder = shutil.copytree(responses_project, tmp_path_factory.mktemp("self") / "project")
    cli(folder, "pretrain", "p")
    return folder


@pytest.fixture
def corpus(prompted):
    return responses_corpus(prompted)


@pytest.fixture
def generator(prompted):
    return load_model(prompted / "runs/p/models/mle/0", CPU).generator


def self_ranker(corpus, generator):
    ranker = rankgan_self.build(rankgan_self.MethodSettings(), corpus)
    ranker.on_start(generator)
    ranker.on_turn(Turn(generator, Key(0), 0.0))
    return ranker


def loop(**changes):
    sizes = {"batch_size": 4, "adversary_batch_size": 8, "monitor_samples": 4, "monitor_every": 1}
    sizes |= {"adversary_pretrain_steps": 2}
    return AdversarialSettings(**rankgan_self.LOOP | sizes | changes)


def test_the_loss_is_that_of_each_pair_scored_alone(corpus, generator):
    ranker, real = self_ranker(corpus, generator), corpus.train.draw(3, Key(1))
    fake = generate(generator, repeated(real, 2), Key(2))
    assert float(ranker(real, fake).detach()) == pytest.approx(2 * math.log(2))
    torch.nn.init.normal_(ranker.head)
    sets = ranker.loss_inputs(real, fake)["sets"].tokens.view(6, 3, -1)
    with torch.no_grad():
        alone = [
            [
                float(ranker.bind(real)(tokens[None, None], torch.tensor([b])))
                for tokens in sets[:, b]
            ]
            for b in range(3)
        ]
        losses = np.log1p(np.exp(np.array(alone)[:, 1:] - np.array(alone)[:, :1]))
        expected = losses[:, :2].mean() + losses[:, 2:].mean()
        assert float(ranker(real, fake)) == pytest.approx(expected, rel=1e-4)
    for item, mismatched in zip(real.condition.groups, sets[3:].transpose(0, 1), strict=True):
        texts = corpus.vocabulary.texts(mismatched.tolist())
        assert set(texts) <= {text for own in corpus.train.responses for text in own}
        assert not set(texts) & set(corpus.train.responses[item])


def test_a_prompts_look_alike_shares_most_of_its_words(corpus):
    prompts = [set(prompt.split()) for prompt in corpus.train.prompts]
    items = np.arange(corpus.train.items)
    nearest = LookAlikes(corpus.train).of(corpus.train.condition(items), 1)[:, 0]
    assert not (nearest == items).any()
    assert all(len(prompts[a] & prompts[b]) >= 2 for a, b in enumerate(nearest))


def test_the_group_baseline_standardises_a_functions_rewards_within_each_prompt(corpus, generator):
    def reward(prompts, completions, **kwargs):
        return [100.0 * len(p) + len(c) for p, c in zip(prompts, completions, strict=True)]

    real = corpus.train.draw(3, Key(1))
    fake = generate(generator, repeated(real, 4), Key(2))
    own = FunctionReward(reward, corpus)
    values, rewards = advantages(generator, own, real, fake, 0, "group", Key(3), RUNTIME)
    lengths = np.reshape([*map(len, corpus.vocabulary.texts(fake.tokens.tolist()))], (4, 3))
    prompts = [len(corpus.train.prompts[item]) for item in real.condition.groups]
    assert rewards.view(4, 3).tolist() == (lengths + 100 * np.array(prompts)).tolist()
    expected = (lengths - lengths.mean(0)) / lengths.std(0, ddof=1)
    assert values[:, 0].view(4, 3).numpy() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("scores", "kept"), [([1, 0, 1], 0), ([0, 2, 1], 1), ([0, 1, 2], 2)])
def test_the_best_round_is_what_a_run_of_that_length_gives(corpus, generator, scores, kept):
    def run(rounds, keep):
        own, given = generator.copy(), iter(scores)
        objective = Objective("told", True, lambda *_: next(given))
        ranker = rankgan_self.build(rankgan_self.MethodSettings(), corpus)
        settings = loop(rounds=rounds, keep=keep, lr=0.01, draws=2)
        trained = train_adversarially(own, ranker, corpus, settings, 0, RUNTIME, None, objective)
        return trained, [*own.parameters(), *trained.ranker.ranker.parameters()]

    (trained, weights), (_, expected) = run(2, "best"), run(kept, "last")
    assert [point["step"] for point in trained.curve if "kept" in point] == [kept]
    assert all(map(torch.equal, weights, expected))


@pytest.mark.parametrize(("count", "items"), [(2, [0, 1, 2]), (4, [0, 0, 1, 2])])
def test_rounds_and_decodings_are_chosen_on_every_label(prompted, count, items):
    assert validation_items(responses_corpus(prompted, "l"), count).tolist() == items


def test_the_ranker_stops_when_its_held_out_loss_no_longer_falls(corpus, generator, monkeypatch):
    monkeypatch.setattr(RankerChoice, "better", lambda _, best, __: best)
    ranker, turns = rankgan_self.build(rankgan_self.MethodSettings(), corpus), []
    ranker.register_forward_hook(lambda *_: turns.append(1))
    settings = loop(rounds=0, adversary_pretrain_steps=1000, adversary_batch_size=2)
    train_adversarially(generator, ranker, corpus, settings, 0, RUNTIME)
    assert len(turns) == 16


def test_the_file_stores_the_choice_that_the_objective_prefers(prompted, tmp_path):
    project = shutil.copytree(prompted, tmp_path / "project")
    (project / "short.py").write_text("def score(texts):\n    return [len(t) for t in texts]\n")
    found = {}
    for better in ("higher", "lower"):
        own = {"evaluate": {"metrics": {"size": {"module": "short.py", "better": better}}}}
        own |= {"report": {"objective": "size"}, "adversarial": {"rounds": 0}}
        edit_params(project, {"experiments": {"p": own}})
        cli(project, "adversarial", "p", "rankgan_self")
        folder = project / "runs/p/models/rankgan_self/0"
        assert "size" in json.loads((folder / "curve.json").read_text())[0]
        found[better] = load_model(folder, CPU).decodings["one"]
    assert found["higher"] != found["lower"]


def test_a_file_that_defines_a_reward_is_a_method(prompted, tmp_path):
    project = shutil.copytree(prompted, tmp_path / "project")
    code = "def reward(responses, prompts, references):\n    return [len(r) for r in references]\n"
    (project / "own.py").write_text(code)
    settings = {"rounds": 1, "draws": 2, "baseline": "group"}
    edit_params(project, {"methods": {"own": {"module": "own.py", "adversarial": settings}}})
    cli(project, "adversarial", "p", "own")
    assert json.loads((project / "runs/p/models/own/0/curve.json").read_text())[-1]["reward"] == 2


@pytest.mark.usefixtures("any_adversary")
def test_a_text_model_ranks_by_its_own_network(finished):
    lines = ["the red cat sleeps", "cat cat the", "a"]
    assert len(set(rankgan.load(finished / "runs/t/models/rankgan_self/0").rank(lines))) == 3
