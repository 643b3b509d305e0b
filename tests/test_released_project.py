"""A project as the first release's `init` and `dvc repro` left it, in tests/stored/v1."""

import json
import shutil

import pytest

from rankgan.core.overrides import leaves
from tests.helpers import ROOT, cli, commit, dvc, edit_params, ran, refused, shell


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(ROOT / "tests/stored/v1/project.zip", tmp_path)
    shell(tmp_path, "git", "init", "--quiet")
    commit(tmp_path)
    return tmp_path


def scores(project):
    """Those that the release had."""
    summary = leaves(json.loads((project / "reports/metrics/mine.json").read_text()))
    later = (".bits_per_byte", ".length", ".cut")
    return {k: v for k, v in summary.items() if v is not None and not k.endswith(later)}


def test_its_stored_runs_are_read(old):
    before = scores(old)
    cli(old, "report", "mine")
    assert scores(old) == before
    assert len(cli(old, "sample", "runs/mine/models/rankgan/0", "-n", 3).stdout.split("\n")) == 4
    cli(old, "publish", "mine")
    assert json.loads((old / "reports/published/mine/metrics.json").read_text())["rankgan"]


def test_what_its_pipeline_cannot_watch_is_refused(old):
    shutil.copy(ROOT / "examples/own_reward.py", old)
    edit_params(old, {"methods": {"brevity": {"module": "own_reward.py"}}})
    assert "run `rankgan pipeline`" in refused(old, "adversarial", "mine", "brevity")
    cli(old, "pipeline")
    cli(old, "adversarial", "mine", "brevity")


def test_its_own_pipeline_trains_to_the_same_scores(old):
    before = scores(old)
    assert "adversarial_text@mine-rankgan-0" in ran(dvc(old, "repro"))  # as after any upgrade
    assert scores(old) == pytest.approx(before, rel=1e-3)
    assert (old / "package-version.txt").read_text() == cli(old, "version").stdout
    assert "rankgan " in shell(old, "rankgan", "run", "mine", "--method", "rankgan")
    assert not shell(old, "git", "diff", "params.yaml", "dvc.yaml")


def test_the_new_pipeline_takes_its_params_unchanged(old):
    before = scores(old)
    cli(old, "pipeline")
    assert "adversarial_text@mine-rankgan-0" in ran(dvc(old, "repro"))
    assert scores(old) == pytest.approx(before, rel=1e-3)
    assert not shell(old, "git", "diff", "params.yaml")
