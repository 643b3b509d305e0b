"""A recorded run has the plain run's bytes: with tapes on a CPU, and with graphs on CUDA."""

import gc
import json
import weakref
from functools import partial

import pytest
import torch
from torch import nn

from rankgan.api.training import _leaving_torch_as_it_was
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU, Runtime, RuntimeSettings, initialising, start
from rankgan.data.corpus import Corpus
from rankgan.methods import rankgan
from rankgan.methods.base import SentenceReward
from rankgan.models.rankers.text_cnn import TextCNN, TextCNNSettings
from rankgan.models.rankers.text_reader import TextReader, pretrained_parts
from rankgan.training.adversarial import train_adversarially
from rankgan.training.encoder import EncoderSettings, JudgeSettings, train_encoder, train_judge
from rankgan.training.likelihood import PretrainSettings, pretrain
from rankgan.training.loop import Loop
from rankgan.training.method_settings import AdversarialSettings
from rankgan.training.step import Step
from rankgan.training.workspace import Workspace
from tests.helpers import CNN, JOINT, tiny_generator, write_hub_model
from tests.methods.test_rewards import EVERY, build
from tests.taped import DEVICES, recording

LIKELIHOOD, GENERATOR = "the likelihood's update", "the generator's update"
ADVERSARY, ENCODER = "the adversary's update", "the encoder's update"
SAMPLING, ROLLOUTS = "sampling", "drawing rollouts"
WITHOUT_ADVERSARY = ("pg_bleu", "scst", "constant_reward")
# Every term of the generator's loss, and a falling rate.
LOOP = {"rounds": 8, "lr_decay": True, "kl_weight": 0.1, "mle_weight": 0.1, "baseline": "mean"}
LOOP |= {"batch_size": 6, "adversary_batch_size": 6, "adversary_steps": 1, "rollouts": 0}
LOOP |= {"adversary_pretrain_steps": 0, "monitor_samples": 2}


@pytest.fixture(params=DEVICES)
def compare(request, pretrained, tmp_path, monkeypatch):
    """Runs `train(corpus, runtime, workspace)` plainly, and then recorded, with a stop halfway.

    That gives networks and a curve, which must be the same. Returns the names of the functions
    that were replayed twice in one half, since a frozen number would show only then.
    """
    device, update = request.param, Loop.update

    def run(kind, train, workspace, **settings):
        features = pretrained / "data/features/c.h5" if kind == "c" else None
        with start(RuntimeSettings(device=device, **settings)) as runtime:
            corpus = Corpus(pretrained / "data/prepared" / kind, features, runtime.device)
            *networks, curve = train(corpus, runtime, workspace)
        return [x.state_dict() for x in networks if isinstance(x, nn.Module)], json.dumps(curve)

    def compare(kind, train, halfway=None, **settings):
        def stopping(loop, *arguments):
            if loop.step == halfway:
                loop._save()
                raise KeyboardInterrupt
            update(loop, *arguments)

        with recording(device) as replays:
            plain = run(kind, train, None, graphs=False, **settings)
        assert not replays
        workspace, first = Workspace(tmp_path / f"{len([*tmp_path.iterdir()])}.checkpoint"), {}
        if halfway:
            with recording(device) as first, monkeypatch.context() as patch:
                patch.setattr(Loop, "update", stopping)
                with pytest.raises(KeyboardInterrupt):
                    run(kind, train, workspace, **settings)
            assert workspace.checkpoint.exists()
        with recording(device) as second:
            weights, curve = run(kind, train, workspace, **settings)
        torch.testing.assert_close(weights, plain[0], rtol=0, atol=0)
        assert curve == plain[1]
        return {name for half in (first, second) for name, count in half.items() if count > 1}

    with _leaving_torch_as_it_was():
        yield compare


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return str(write_hub_model(tmp_path_factory.mktemp("bert"), "BertModel"))


def generator_for(corpus, runtime, network):
    return tiny_generator(corpus.space, corpus.feature_size, network=network).place(runtime.device)


def likelihood(network="lstm"):
    def train(corpus, runtime, workspace):
        size = len(corpus.train) // 5 - 1  # five whole batches an epoch, and a short one
        settings = {"epochs": 2, "batch_size": size, "monitor_samples": 2}
        settings |= {"dropout": 0.1, "lr_decay": True, "weight_decay": 0.1}
        generator = generator_for(corpus, runtime, network)
        return pretrain(generator, corpus, PretrainSettings(**settings), 0, runtime, workspace)

    return train


def game(reward_for, network="lstm", **loop):
    def train(corpus, runtime, workspace):
        generator = generator_for(corpus, runtime, network)
        with initialising(Key(0)):
            reward = reward_for(corpus)
        settings = AdversarialSettings(**LOOP | loop)
        trained = train_adversarially(generator, reward, corpus, settings, 0, runtime, workspace)
        return generator, reward, trained.curve

    return train


def method(name, **changes):
    return partial(build, name=name, **changes)


@pytest.mark.parametrize(("kind", "name"), EVERY)
def test_every_method(compare, kind, name):
    """The rollouts are the same code for all, and have their test with the generators."""
    dropout = {"network": JOINT | {"dropout": 0.1}}
    own = {"cal": dropout | {"look_alikes": 2}, "ggan": dropout}.get(name, {})
    loop = {"baseline": "greedy"} if name == "scst" else {}
    loop |= {"rounds": 16} if name in ("cot", "relgan") else {}  # their batches have several shapes
    learns = name not in WITHOUT_ADVERSARY
    replayed = compare(kind, game(method(name, **own), **loop), 8 if learns else 4)
    expected = {GENERATOR, SAMPLING} | ({ADVERSARY} if learns else set())
    assert replayed == expected | ({"beam search"} if name == "scst" else set())


@pytest.mark.parametrize(
    ("kind", "network", "name", "precision"),
    [
        ("t", "lstm", "rankgan", "tf32"),
        ("c", "lstm", "cal", "bf16"),
        ("c", "transformer", "ggan", "float32"),
        ("t", "relational", "seqgan", "float32"),
        ("t", "leaked", "leakgan", "float32"),
    ],
)
def test_every_generator(compare, kind, network, name, precision):
    assert LIKELIHOOD in compare(kind, likelihood(network), 6, precision=precision)
    # After the resume, only the last round is left, and it runs plainly.
    train = game(method(name), network, rounds=5, rollouts=2, adversary_pretrain_steps=1)
    replayed = compare(kind, train, 9, precision=precision)
    assert replayed == {GENERATOR, ADVERSARY, SAMPLING, ROLLOUTS}


@pytest.mark.parametrize(("kind", "name"), [("t", "seqgan"), ("c", "cal")])
def test_adversaries_that_read_text(compare, bert, kind, name):
    loop = {"rounds": 0, "adversary_pretrain_steps": 12, "adversary_pretrain_samples": 12}
    train = game(method(name, network={"pretrained": bert}), **loop)
    assert ADVERSARY in compare(kind, train, 2)


def test_the_encoder_and_the_judge(compare, bert):
    def encoder(corpus, runtime, workspace):
        settings = EncoderSettings(network=JOINT, steps=10, batch_size=8, monitor_every=4)
        return train_encoder(corpus, settings, runtime, workspace)

    def judge(corpus, runtime, _):
        settings = JudgeSettings(text=bert, network={"hidden": 8, "joint": 8}, steps=5)
        reader = TextReader(*pretrained_parts(bert)).to(runtime.device)
        return train_judge(corpus, corpus.store, reader, settings, Key(0), runtime)

    assert compare("c", encoder, 5) == compare("c", judge) == {ENCODER}


def test_records_go_when_training_ends_without_waiting_for_the_collector(pretrained, monkeypatch):
    made, replayed = [], Step.replayed

    def watched(step):
        made.append(weakref.ref(update := replayed(step)))
        return update

    monkeypatch.setattr(Step, "replayed", watched)
    corpus = Corpus(pretrained / "data/prepared/t", None, CPU)
    gc.disable()
    try:
        game(method("rankgan"), rounds=1)(corpus, Runtime(CPU), None)
        assert [update() for update in made] == [None, None]
    finally:
        gc.enable()


class Length(SentenceReward):
    def score(self, sentences):
        return [len(sentence) for sentence in sentences]


class Scheduled(Length):
    """A record would freeze its number, and fail in no other way."""

    def on_turn(self, turn):
        self.progress = turn.progress

    def token_values(self, fake, values):
        return values * (1 - self.progress)


class Counting(TextCNN):
    calls = 0

    def forward(self, tokens):
        self.calls += self.training
        return super().forward(tokens) + self.calls


def around_her_network(corpus):
    return rankgan.RankGAN(rankgan.RankSettings(), Counting(TextCNNSettings(**CNN), corpus.space))


@pytest.mark.parametrize(
    ("reward", "updates"),
    [(Length, {GENERATOR}), (Scheduled, set()), (around_her_network, {GENERATOR})],
)
def test_a_users_own_code_runs_plainly_and_the_rest_is_replayed(
    compare, monkeypatch, reward, updates
):
    monkeypatch.setattr(rankgan.RankGAN, "ranker", lambda *_: None)  # no file holds her network
    assert compare("t", game(reward, rounds=5)) == {SAMPLING} | updates
