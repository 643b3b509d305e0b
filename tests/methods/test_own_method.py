"""A method in the user's project."""

import json
import os
import shutil
import sys

import pytest

import rankgan
from rankgan.core.jobs.own_code import import_file
from tests.helpers import ROOT, cli, edit_params, load_yaml, ran, refused, shell
from tests.projects import run, stale

WANTED = """
import rankgan
from wanted_words import COLOUR

LOOP = {"rounds": 25, "rollouts": 0, "baseline": "mean", "lr": 0.03, "batch_size": 32}

class MethodSettings(rankgan.Settings):
    sign: int = 1

class Wanted(rankgan.SentenceReward):
    def score(self, sentences):
        return [self.sign * (COLOUR in sentence.split()) for sentence in sentences]

def build(settings, corpus):
    reward = Wanted(corpus)
    reward.sign = settings.sign
    return reward
"""
STOPS = """
import rankgan

LOOP = {"rollouts": 0}

class Stops(rankgan.SentenceReward):
    calls = 0

    def score(self, sentences):
        self.calls += 1
        if self.calls == 2:
            raise KeyboardInterrupt
        return [0] * len(sentences)

def build(settings, corpus):
    return Stops(corpus)
"""
LEARNED = """
import torch
import rankgan

class Bag(rankgan.Adversary):
    def __init__(self, corpus):
        super().__init__()
        self.weights = torch.nn.EmbeddingBag(corpus.space.size, 1)

    def bind(self, real):
        return lambda drawn, rows: self.weights(drawn.flatten(0, 1)).view(drawn.shape[:2])

    def forward(self, real, fake):
        return self.weights(fake.tokens).mean() - self.weights(real.tokens).mean()

def build(settings, corpus):
    return Bag(corpus)
"""


def add(project, source, name="wanted"):
    (project / "mine").mkdir(exist_ok=True)
    (project / "mine/wanted_words.py").write_text("COLOUR = 'pink'\n")
    (project / f"mine/{name}.py").write_text(source)
    edit_params(project, {"methods": {name: {"module": f"mine/{name}.py"}}})


def test_it_trains_with_its_own_settings_and_its_model_works_without_it(project):
    add(project, WANTED)
    edit_params(
        project, {"experiments": {"t": {"variants": {"no": {"method": "wanted", "sign": -1}}}}}
    )
    for name in ("wanted", "no"):
        cli(project, "adversarial", "t", name)
    cli(project, "evaluate", "t", "wanted")
    shutil.rmtree(project / "mine")
    assert b"wanted.py" not in (project / "runs/t/models/wanted/0/model.safetensors").read_bytes()
    more, plain, fewer = (
        sum("pink" in line for line in rankgan.sample(project / f"runs/t/models/{name}/0", 200))
        for name in ("wanted", "mle", "no")
    )
    assert more > 150 > plain > 20 > fewer


@pytest.mark.parametrize("kind", "otc")
def test_an_own_adversary_learns_on_every_kind(project, kind):
    add(project, LEARNED, "bag")
    cli(project, "adversarial", kind, "bag")
    curve = json.loads((project / f"runs/{kind}/models/bag/0/curve.json").read_text())
    assert {"adversary_loss", "adversary_auc", "reward"} <= curve[-1].keys()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def build(:\n", "mine/wanted.py, line 1: SyntaxError"),
        (
            "\nimport okapi\n",
            "mine/wanted.py, line 2: ModuleNotFoundError: No module named 'okapi'",
        ),
        ("", "must define build(settings, corpus)"),
        ("def build(settings, corpus): pass", "must build a rankgan.Reward, not NoneType"),
        ("KINDS = ('captions',)\n" + WANTED, "this needs captions"),
        (WANTED.replace("in sentences]", "in sentences[1:]]"), "gave 31 numbers for 32 sentences"),
        (WANTED.replace("self.sign *", "float('nan') *"), "`score` gave nan for"),
        (WANTED.replace("rankgan.Settings", "object"), "subclass of rankgan.Settings"),
        (WANTED.replace("sign: int", "deps: int"), "reads the key deps; rename"),
    ],
)
def test_a_faulty_module_is_named(project, source, cause):
    add(project, source)
    assert cause in refused(project, "adversarial", "t", "wanted")


def test_a_faulty_block_is_named(project):
    assert "needs methods.wanted.module" in refused(project, "adversarial", "t", "wanted")
    add(project, WANTED)
    edit_params(project, {"methods": {"wanted": {"sing": 2}}})
    assert "methods.wanted.sing: unknown key" in refused(project, "adversarial", "t", "wanted")
    (project / "mine/wanted.py").unlink()
    assert "mine/wanted.py: no such file" in refused(project, "adversarial", "t", "wanted")
    add(project, WANTED, "seqgan")
    assert "'seqgan': your own method's name" in refused(project, "adversarial", "t", "seqgan")


@pytest.mark.parametrize(
    ("name", "deps", "cause"),
    [
        ("wanted", ["absent.txt"], "methods.wanted.deps: absent.txt: no such file or folder"),
        ("wanted", "words.txt", "methods.wanted.deps: Input should be a valid list"),
        ("wanted", ["."], "methods.wanted.deps: '.' would hold the method's own models"),
        ("seqgan", ["params.yaml"], "methods.seqgan.deps: unknown key"),
    ],
)
def test_faulty_deps_are_named(project, name, deps, cause):
    add(project, WANTED)
    edit_params(project, {"methods": {name: {"deps": deps}}})
    assert cause in refused(project, "adversarial", "t", name)


@pytest.mark.parametrize("changed", [False, True])
def test_no_run_resumes_across_a_change_to_its_deps(project, changed):
    add(project, STOPS)
    (project / "words.txt").write_text("pink")
    edit_params(project, {"methods": {"wanted": {"deps": ["words.txt"]}}})
    edit_params(project, {"runtime": {"checkpoint_seconds": 0}})
    refused(project, "adversarial", "t", "wanted")
    (project / "words.txt").write_text("blue" if changed else "pink")
    assert ("resuming" in refused(project, "adversarial", "t", "wanted")) != changed


def test_an_edit_that_keeps_the_files_size_and_time_is_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    for value in (1, 2):
        (file := tmp_path / "m.py").write_text(f"value = {value}")
        os.utime(file, (0, 0))
        assert import_file(file).value == value


def test_two_methods_keep_their_own_helpers(project):
    for name in "ab":
        (project / name).mkdir()
        (project / name / "helper.py").write_text(f"only_{name} = 1")
        (project / name / "m.py").write_text(f"from helper import only_{name}\n{LEARNED}")
        edit_params(project, {"methods": {name: {"module": f"{name}/m.py"}}})
    edit_params(project, {"run": {"text": {"methods": ["a", "b"]}}})
    cli(project, "pipeline")
    cli(project, "pipeline", "--check")
    stages = load_yaml(project / "dvc.yaml")["stages"]
    assert [dep for dep in stages["t_b"]["deps"] if dep.endswith(".py")] == [
        "b/helper.py",
        "b/m.py",
    ]


def test_an_edit_to_it_or_to_what_it_imports_or_opens_reruns_it_alone(own):
    add(own, WANTED)
    shutil.copy(ROOT / "examples/own_reward.py", own / "brief.py")
    (own / "lists").mkdir()
    (own / "lists/long.txt").write_text("okapi\n")
    edit_params(own, {"methods": {"brevity": {"module": "brief.py"}}})
    edit_params(own, {"methods": {"wanted": {"deps": ["lists"]}}})
    edit_params(own, {"run": {"text": {"methods": ["rankgan", "wanted", "brevity"]}}})
    run(own, "mine")
    (own / "lists/long.txt").write_text("zebra\n")
    assert stale(own) == {"mine_wanted@0"}
    (own / "lists/long.txt").write_text("okapi\n")
    (own / "mine/wanted_words.py").write_text("COLOUR = 'red'\n")
    assert stale(own) == {"pipeline", "mine_wanted@0"}
    assert ran(run(own).stderr) - {"mine_evaluate@wanted-0", "mine_report"} == {"mine_wanted@0"}

    (own / "more.py").write_text("")
    (own / "brief.py").write_text("import more\n" + (own / "brief.py").read_text())
    run(own)
    (own / "more.py").write_text("x = 1\n")
    assert stale(own) == {"pipeline", "mine_brevity@0"}


def test_a_publication_says_if_its_commit_lacks_the_methods_file(own):
    add(own, WANTED)
    edit_params(own, {"adversarial": {"rounds": 4}})
    said = run(own, "mine", "--method", "wanted").stderr
    assert "adversarial.rounds, which the method sets itself, overrides it with 25" in said
    shell(own, "git", "commit", "--quiet", "--all", "--message", "without its files")
    assert "lacks changes to mine/wanted.py" in cli(own, "publish", "mine", "--force").stderr


LOOKS = """
import torch
import rankgan

class Looks(rankgan.Adversary):
    def __init__(self, corpus):
        super().__init__()
        self.table = corpus.train.features()
        self.images = torch.nn.Linear(corpus.feature_size, 4)
        self.words = torch.nn.EmbeddingBag(corpus.space.size, 4)

    def bind(self, real):
        images = self.images(real.features)
        words = lambda drawn: self.words(drawn.flatten(0, 1)).unflatten(0, drawn.shape[:2])
        return lambda drawn, rows: (words(drawn) * images[rows, None]).sum(2)

    def forward(self, real, fake):
        assert torch.equal(real.images, fake.images)
        assert torch.equal(real.features, self.table[real.images])
        lead = self.words(fake.tokens) - self.words(real.tokens)
        return (self.images(fake.features) * lead).sum()

def build(settings, corpus):
    return Looks(corpus)
"""


def test_an_own_adversary_gets_the_features_and_the_images_of_a_batch(project):
    add(project, LOOKS, "looks")
    cli(project, "adversarial", "c", "looks")
    curve = json.loads((project / "runs/c/models/looks/0/curve.json").read_text())
    assert curve[0]["adversary_loss"] != curve[-1]["adversary_loss"]
