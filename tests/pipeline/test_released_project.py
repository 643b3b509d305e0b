"""Projects as earlier releases left them, in tests/stored."""

import json
import re
import shutil
from unittest.mock import Mock

import pytest

from rankgan.core.config.overrides import leaves
from rankgan.pipeline import migration
from tests.helpers import ROOT, cli, commit, contents, edit_params, load_yaml, ran, refused, shell
from tests.projects import in_dvc, run, stages_in_this_process, stale


def unpacked(name, folder):
    shutil.unpack_archive(ROOT / "tests/stored" / name, folder)
    shell(folder, "git", "init", "--quiet")
    commit(folder)
    return folder


@pytest.fixture
def old(tmp_path):
    """The first release's, after `init` and `dvc repro`."""
    return unpacked("v1/project.zip", tmp_path)


@pytest.fixture
def planned(tmp_path):
    """Commit e340cc6's. It has a stage of its user's, and two runs that its lists leave out."""
    return unpacked("v2/project.zip", tmp_path)


@pytest.fixture
def released(tmp_path):
    """Commit 542ffcc's, with a grid, a reward of its user's, and an unlisted method and seed."""
    return unpacked("v3/project.zip", tmp_path)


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
    cli(old, "pipeline")
    in_dvc(old, "commit", "--force")
    cli(old, "publish", "mine")
    assert json.loads((old / "reports/published/mine/metrics.json").read_text())["rankgan"]


def test_the_new_pipeline_takes_its_params_unchanged_and_trains_to_the_same_scores(old):
    before, settings = scores(old), leaves(load_yaml(old / "params.yaml"))
    cli(old, "pipeline")
    assert "mine_rankgan@0" in ran(run(old).stderr)
    assert scores(old) == pytest.approx(before, rel=1e-3)
    assert leaves(load_yaml(old / "params.yaml")).items() >= settings.items()


@pytest.mark.parametrize("release", ["old", "planned"])
def test_until_it_is_upgraded_it_says_how_and_loses_nothing(request, release):
    project = request.getfixturevalue(release)
    before = contents(project / "runs")
    assert "run `rankgan pipeline`" in refused(project, "run", "mine")
    with pytest.raises(AssertionError, match=r"run `rankgan pipeline`|No such command 'plan'"):
        in_dvc(project, "repro")
    assert contents(project / "runs") == before


def test_after_the_upgrade_dvc_knows_every_model(planned):
    before = contents(planned / "runs")
    assert {"mine/models/seqgan/1/model.safetensors", "other/models/mle/3/curve.json"} < {*before}
    assert "`rankgan pipeline --keep` keeps the results" in cli(planned, "pipeline").stderr
    in_dvc(planned, "checkout")
    assert contents(planned / "runs") == before
    in_dvc(planned, "gc", "--workspace", "--force")
    shutil.rmtree(planned / "runs")
    in_dvc(planned, "checkout")
    assert contents(planned / "runs") == before


def test_after_the_upgrade_its_results_are_kept_without_training(planned):
    before = contents(planned / "runs")
    cli(planned, "pipeline")
    in_dvc(planned, "commit", "--force")
    assert not stale(planned)
    for experiment in ("mine", "other"):
        assert not ran(run(planned, experiment).stderr) - {f"{experiment}_report"}
    assert contents(planned / "runs") == before
    assert "  # How long the training text is.\n  words:\n" in (planned / "dvc.yaml").read_text()


def test_the_runs_that_exist_are_kept_though_others_never_ran(planned):
    cli(planned, "pipeline")
    edit_params(planned, {"run": {"text": {"methods": ["rankgan", "seqgan"], "seeds": [0, 1]}}})
    edit_params(planned, {"experiments": {"other": {"pretrain": {"lr": 0.5}}}})
    said = cli(planned, "pipeline", "--keep").stderr
    assert "other_pretrain@3 is not kept, since pretrain.lr changed" in said
    trained = {
        name for name in stale(planned) if re.match(r"mine_(pretrain|rankgan|seqgan)@", name)
    }
    assert trained == {"mine_rankgan@1", "mine_seqgan@0"}


def test_an_interrupted_upgrade_is_finished_and_takes_the_page_out_of_git(planned, monkeypatch):
    assert "report.html" in shell(planned, "git", "ls-files", "reports/mine")
    shutil.rmtree(planned / ".rankgan")
    with monkeypatch.context() as patch:
        patch.setattr(migration, "_renew_reports", Mock(side_effect=KeyboardInterrupt))
        refused(planned, "pipeline")
    cli(planned, "pipeline")
    commit(planned)
    assert "report.html" not in shell(planned, "git", "ls-files", "reports/mine")


def test_the_last_releases_project_upgrades_with_no_model_changed(released):
    before, figures = contents(released / "runs"), scores(released)
    assert {"mine/models/seqgan/0/curve.json", "mine/models/mle/1/curve.json"} < {*before}
    assert "run `rankgan pipeline`" in refused(released, "run")
    cli(released, "pipeline")
    assert "merge_copies" not in (released / "params.yaml").read_text()
    with stages_in_this_process():
        assert "Stages still to run: 0" in cli(released, "pipeline", "--keep").stderr
    assert not stale(released) and not ran(run(released).stderr)
    in_dvc(released, "gc", "--workspace", "--force")
    shutil.rmtree(released / "runs")
    in_dvc(released, "checkout")
    assert contents(released / "runs") == before and scores(released) == figures
    assert not (released / "reports/mine/learning_curves.svg").exists()
    cli(released, "publish", "mine")
    record = json.loads((released / "reports/published/mine/record.json").read_text())
    assert (record["commit"], record["package"]) == (None, "an earlier release")


def test_the_last_releases_models_are_not_kept_under_other_settings(released):
    edit_params(released, {"adversarial": {"lr": 0.5}})
    said = cli(released, "pipeline", "--keep").stderr
    assert "mine_brevity@0 is not kept, since adversarial.lr changed" in said
    assert "mine_brevity@0" in stale(released) and "mine_pretrain@0" not in stale(released)
