"""A planted signal: the training text uses a few words, and the generator starts uniform."""

import json
import shutil

import pytest
import torch

from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU
from rankgan.data.condition import Condition
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Space
from rankgan.models.decoding.sampling import sample
from rankgan.training.adversarial import train_adversarially
from rankgan.training.method_settings import AdversarialSettings
from rankgan.training.step import Learner
from tests.helpers import (
    ROOT,
    RUNTIME,
    cli,
    edit_params,
    tiny_generator,
    write_tiny_project,
)
from tests.methods.test_rewards import EVERY, build

COMMON = ["a", "b", "c", "d"]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Twelve rare words are in the vocabulary, and hardly ever in the text."""
    folder, rng = tmp_path_factory.mktemp("planted"), Key(0).rng()
    write_tiny_project(folder)
    lines = [f"r{n} r{n + 1} r{n + 2}" for n in range(0, 12, 3)]
    lines += [" ".join([COMMON[n // 5 % 4]] * 2 + [rng.choice(COMMON)]) for n in range(4, 300)]
    (folder / "data/raw/t/my text é.txt").write_text("\n".join(lines))
    (folder / "data/raw/c/captions.csv").write_text(
        "\n".join(f"{n // 5}.jpg,{line}" for n, line in enumerate(lines))
    )
    small = {"vocabulary": {"max_length": 3, "min_count": 1}, "data": {"shuffle": False}}
    edit_params(folder, {"experiments": {"t": small, "c": small}})
    for command in ("vocabulary t", "vocabulary c", "features c"):
        cli(folder, *command.split())
    return {
        "t": Corpus(folder / "data/prepared/t", None, CPU),
        "c": Corpus(folder / "data/prepared/c", folder / "data/features/c.h5", CPU),
    }


def share_of_common_words(generator, corpus):
    features = corpus.train.features().repeat(20, 1) if corpus.feature_size else None
    tokens = sample(
        generator, 800 if features is None else len(features), Key(0), Condition(features)
    )
    ids = torch.tensor([corpus.vocabulary.ids[word] for word in COMMON])
    return torch.isin(tokens, ids).float().mean().item()


@pytest.mark.parametrize(
    ("kind", "name", "draws"),
    [*((*pair, 1) for pair in EVERY), ("c", "cal_cider", 4), ("c", "shuffled_reward", 4)],
)
def test_rewards_move_the_generator_toward_the_signal_and_controls_do_not(
    planted, kind, name, draws
):
    corpus = planted[kind]
    assert corpus.space == Space(18, 3, True)
    generator = tiny_generator(corpus.space, corpus.feature_size, std=0.1)
    settings = AdversarialSettings(
        rounds=60,
        batch_size=32 // draws,
        draws=draws,
        rollouts=0 if name == "scst" else 3,
        baseline={"constant_reward": "none", "scst": "greedy"}.get(name, "mean"),
        lr=0.02,
        adversary_pretrain_steps=40,
        adversary_steps=1,
        adversary_batch_size=32,
        adversary_lr=0.01,
        monitor_every=60,
        monitor_samples=64,
    )
    before = share_of_common_words(generator, corpus)
    curve, *_ = train_adversarially(generator, build(corpus, name), corpus, settings, 0, RUNTIME)
    gain = share_of_common_words(generator, corpus) - before
    if name in ("constant_reward", "shuffled_reward", "rankgan_self_shuffled"):
        assert gain < 0.15
    else:
        assert gain > 0.3
    if name in ("pg_bleu", "scst", "constant_reward"):  # these learn nothing
        assert "adversary_auc" not in curve[0]
    else:
        assert curve[0]["adversary_auc"] > 0.7


def test_a_captioner_names_the_colour_and_shape_in_held_out_pictures(tmp_path):
    """The demo itself, from drawing its pictures to its scores, on fewer of them."""
    shutil.copy(ROOT / "params.yaml", tmp_path)
    smaller = {"pretrain": {"epochs": 20}, "encoder": {"steps": 5}}
    edit_params(tmp_path, {"demo": {"pictures": 240}, "experiments": {"demo_scenes": smaller}})
    cli(tmp_path, "demo")
    for stage in ("vocabulary", "features", "encoder", "pretrain"):
        cli(tmp_path, stage, "demo_scenes")
    cli(tmp_path, "evaluate", "demo_scenes", "mle")
    scores = json.loads((tmp_path / "runs/demo_scenes/scores/mle/0/scores.json").read_text())
    for name in ("names_colour", "names_shape"):  # chance is 1 in 5 and 1 in 4
        assert scores["metrics"]["test"][name] > 0.6


def test_a_likelihood_term_learns_where_the_reward_says_nothing(planted):
    corpus = planted["t"]
    generator = tiny_generator(corpus.space, std=0.1)
    settings = AdversarialSettings(rounds=40, rollouts=0, mle_weight=1, lr=0.02, monitor_samples=16)
    train_adversarially(generator, build(corpus, "constant_reward"), corpus, settings, 0, RUNTIME)
    assert share_of_common_words(generator, corpus) > 0.7


@pytest.mark.parametrize(("decay", "rates"), [(False, [4, 4, 4, 4]), (True, [4, 3, 2, 1])])
def test_only_the_generators_rate_falls_round_by_round(planted, monkeypatch, decay, rates):
    corpus, used = planted["t"], []
    monkeypatch.setattr(Learner, "step", lambda learner: used.append(float(learner.lr)))
    schedule = {"rounds": 4, "adversary_pretrain_steps": 1, "adversary_steps": 1, "rollouts": 0}
    settings = AdversarialSettings(lr=4, lr_decay=decay, adversary_lr=7, **schedule)
    generator = tiny_generator(corpus.space)
    train_adversarially(generator, build(corpus, "rankgan"), corpus, settings, 0, RUNTIME)
    assert used[1::2] == rates
    assert used[::2] == [7] * 5


def test_several_draws_take_a_likelihood_term(project):
    several = {"adversarial": {"draws": 3, "mle_weight": 0.1, "kl_weight": 0.1}}
    edit_params(project, {"experiments": {"c": several}})
    cli(project, "adversarial", "c", "cal")
    first, *_, last = json.loads((project / "runs/c/models/cal/0/curve.json").read_text())
    assert first["heldout_nll"] != last["heldout_nll"]
