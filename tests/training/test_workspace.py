"""More rounds, a shared pretraining, a stop at chance, and the live curves."""

import json
import shutil

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

from rankgan.training.monitor import Monitor
from tests.helpers import cli, contents, edit_params, tiny_params


def train(project, name, method, **loop):
    edit_params(project, {"experiments": {name: {"adversarial": loop}}})
    said = cli(project, "adversarial", name, method).stderr
    return said, contents(project / f"runs/{name}/models/{method}/0")


def afresh(project, name, method):
    shutil.rmtree(project / ".rankgan")
    said, made = train(project, name, method)
    assert "resuming" not in said
    return made


def events(folder):
    read = EventAccumulator(str(folder), {"tensors": 0}).Reload()
    return {
        tag: [(event.step, float(make_ndarray(event.tensor_proto))) for event in read.Tensors(tag)]
        for tag in read.Tags()["tensors"]
    }


@pytest.mark.parametrize(("name", "method"), [("t", "rankgan"), ("t", "cot"), ("c", "cal")])
@pytest.mark.parametrize("first", [2, 3])  # on a point of the curve, and between two
def test_more_rounds_go_on_to_the_bytes_and_curves_of_one_run(project, name, method, first):
    train(project, name, method, rounds=first, kl_weight=0.1)
    said, extended = train(project, name, method, rounds=5)
    assert f"resuming after round {first} " in said
    shown = events(live := project / f"runs/{name}/live/{method}/0")
    assert extended == afresh(project, name, method)
    assert shown == events(live) and len([*live.iterdir()]) == 1
    curve = json.loads(extended["curve.json"])
    assert [step for step, _ in shown["adversarial/heldout_nll"]] == [0, 2, 4, 5]
    assert [value for _, value in shown["adversarial/heldout_nll"]] == pytest.approx(
        [point["heldout_nll"] for point in curve]
    )
    assert len(shown["updates/adversary_loss"]) == 3 + 5


@pytest.mark.parametrize(
    ("method", "loop", "cause"),
    [("seqgan", {"lr_decay": True}, "the falling rate"), ("relgan", {}, "method's schedule")],
)
def test_a_run_whose_schedule_depends_on_the_rounds_starts_again(project, method, loop, cause):
    train(project, "t", method, rounds=2, **loop)
    said, made = train(project, "t", method, rounds=3)
    assert cause in said and "starts again" in said
    assert made == afresh(project, "t", method)


@pytest.mark.parametrize("change", [{"rounds": 2}, {"rounds": 3}, {"rounds": 4, "lr": 0.02}])
def test_fewer_rounds_the_same_rounds_or_another_setting_start_again(project, change):
    train(project, "t", "seqgan", rounds=3)
    assert "resuming" not in train(project, "t", "seqgan", **change)[0]


def test_methods_with_one_discriminator_pretrain_it_once(project):
    look_alikes = {"look_alikes": 2}
    methods = {"cal": look_alikes, "cal_cider": look_alikes}
    edit_params(project, {"experiments": {"c": {"methods": methods}}})
    assert "resuming" not in train(project, "c", "cal", adversary_pretrain_samples=10)[0]
    said, shared = train(project, "c", "cal_cider")
    assert "resuming after 3 of the adversary's 3 pretraining steps" in said
    assert shared == afresh(project, "c", "cal_cider")
    assert "resuming" not in train(project, "c", "cal_cider")[0]  # forced
    assert "resuming" not in train(project, "c", "cal", adversary_lr=0.5)[0]
    edit_params(project, {"experiments": {"c": {"methods": {"cal_cider": {"gamma": 3}}}}})
    assert "resuming" not in train(project, "c", "cal_cider")[0]


@pytest.mark.parametrize(("auc", "stops"), [(0.52, True), (0.7, True), (0.8, False)])
def test_a_run_stops_if_its_ranker_is_at_chance_and_the_report_says_so(
    project, monkeypatch, auc, stops
):
    # Of 12 sentences: chance is up to 0.79.
    monkeypatch.setattr(Monitor, "adversary", lambda *_: {"adversary_auc": auc})
    edit_params(project, {"run": {"text": {"methods": ["rankgan"]}}})
    _, made = train(project, "t", "rankgan", stop_at_chance=True)
    assert [point["step"] for point in json.loads(made["curve.json"])] == [0, 2, 3][: 3 - 2 * stops]
    start, end = (cli(project, "sample", f"runs/t/models/{m}/0").stdout for m in ("mle", "rankgan"))
    assert (start == end) == stops
    cli(project, "evaluate", "t", "human", "mle", "mle_best", "rankgan")
    cli(project, "report", "t")
    page = (project / "reports/t/README.md").read_text()
    assert ("RankGAN stopped before the first round" in page) == stops
    assert (f"was at most {auc:.2f}" in page) == stops


WORDS = """import pathlib, rankgan

class Liked(rankgan.SentenceReward):
    def score(self, sentences):
        word = pathlib.Path("liked.txt").read_text()
        return [sentence.count(word) for sentence in sentences]

def build(settings, corpus):
    return Liked(corpus)
"""
SUBCLASS = """from rankgan.methods import rankgan as parent

MethodSettings, KINDS = parent.MethodSettings, parent.KINDS

def build(settings, corpus):
    ranker = parent.build(settings, corpus)
    ranker.network.register_forward_hook(lambda module, tokens, features: features + 1)
    return ranker
"""


def test_two_files_that_swap_their_contents_start_the_run_again(project):
    (project / "own.py").write_text(WORDS)
    edit_params(project, {"methods": {"own": {"module": "own.py", "deps": ["liked.txt", "b.txt"]}}})
    for rounds, words in ((2, ("cat", "dog")), (3, ("dog", "cat"))):
        for name, word in zip(("liked.txt", "b.txt"), words, strict=True):
            (project / name).write_text(word)
        assert "resuming" not in train(project, "t", "own", rounds=rounds)[0]


def test_a_users_adversary_never_takes_the_pretraining_of_the_one_it_builds_on(project):
    (project / "own.py").write_text(SUBCLASS)
    settings = tiny_params()["experiments"]["t"]["methods"]["rankgan"]
    edit_params(project, {"methods": {"own": {"module": "own.py", **settings}}})
    train(project, "t", "rankgan")
    assert "resuming" not in train(project, "t", "own")[0]
