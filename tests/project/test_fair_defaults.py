"""What `init` sets up for a fair comparison, and the controls of the shipped experiments."""

import contextlib
import re

import pytest

from rankgan.core import hub
from rankgan.core.config.params import Params
from rankgan.core.config.runs import runs_of
from rankgan.core.errors import UserError
from rankgan.core.jobs.job import Job
from rankgan.demos.scenes import write_scenes
from rankgan.project.sizing import independent_judge
from rankgan.training.method_settings import method_run
from tests.helpers import ROOT, cli, edit_params, load_yaml, sentences


def baselines(folder, experiment):
    with contextlib.chdir(folder):
        methods, job = runs_of(Params(), experiment).methods, Job(experiment, "adversarial")
        return {name: method_run(job, name).loop.baseline for name in methods}


def test_the_control_has_the_methods_baseline(tmp_path):
    (tmp_path / "t.txt").write_text("\n".join(sentences(40)))
    cli(tmp_path, "init", "p", "--text", "t.txt")
    for found in (baselines(tmp_path / "p", "mine"), baselines(ROOT, "demo_oracle")):
        assert found == {"rankgan": "mean", "shuffled_reward": "mean"}


def test_init_pins_a_backbone_and_a_judge_that_trains_and_publishes_no_picture(tmp_path):
    write_scenes(tmp_path, 5, 0)
    said = cli(tmp_path, "init", "p", "--images", "images", "--captions", "captions.csv").stderr
    assert "a judge on resnet50" in said
    params = load_yaml(project := tmp_path / "p/params.yaml")
    for name in (params["features"]["backbone"], params["encoder"]["judge"]["text"]):
        assert re.fullmatch(r".+/.+@[0-9a-f]{40}", name)
    assert params["report"]["share_examples"] is False
    assert params["evaluate"]["captions"]["decodings"]["beam"] == {
        "strategy": "beam",
        "beam": 3,
        "no_repeat": 2,
    }
    edit_params(project.parent, {"encoder": {"steps": 1, "judge": {"steps": 1}}})
    for stage in ("vocabulary", "features", "encoder"):
        cli(project.parent, stage, "mine")
    assert (project.parent / "runs/mine/encoder/judge.safetensors").exists()


@pytest.mark.parametrize(
    ("backbone", "text", "pictures", "reader"),
    [
        ("resnet18", "a fox", "dinov2", "all-MiniLM"),
        ("microsoft/resnet-50", "一只狐狸", "dinov2", "multilingual"),
        ("google/vit-base-patch16-224", "a fox", "resnet50", "all-MiniLM"),
    ],
)
def test_the_judge_fits_the_backbone_and_the_script(monkeypatch, backbone, text, pictures, reader):
    monkeypatch.setattr(hub, "pinned", str)
    judge = independent_judge(backbone, [text])
    assert pictures in judge["features"]["backbone"] and reader in judge["text"]


def test_with_no_hub_there_is_no_judge_and_init_says_so(monkeypatch, capsys):
    def unreachable(*_, **__):
        raise UserError("offline")

    monkeypatch.setattr(hub, "locate", unreachable)
    assert independent_judge("resnet50", ["a fox"]) == {}
    assert "no verdict on recall: offline" in capsys.readouterr().err
