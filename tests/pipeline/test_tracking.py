"""A project from `rankgan init` behaves as any DVC project does, whatever is edited or listed."""

import shutil

import pytest

from rankgan.core.config.overrides import merge
from tests.helpers import (
    cli,
    commit,
    contents,
    edit_params,
    load_yaml,
    ran,
    refused,
    save_yaml,
    shell,
)
from tests.projects import in_dvc, mine, run, stale

RANKGAN = {"mine_rankgan@0", "mine_evaluate@rankgan-0", "mine_report"}


def assert_dvc_keeps(project, models):
    in_dvc(project, "checkout")
    in_dvc(project, "gc", "--workspace", "--force")
    shutil.rmtree(project / "runs")
    in_dvc(project, "checkout", "--allow-missing")
    assert contents(project / "runs") == models


@pytest.fixture
def with_other(own):
    """Also an experiment that is not listed, in a file of its own, which has been run."""
    (own / "experiments/other").mkdir(parents=True)
    block = {"kind": "text", "data": {"text": "text.txt"}, "run": {"methods": [], "seeds": [3]}}
    save_yaml(own / "experiments/other/params.yaml", block)
    shutil.copytree(own / "data/raw/mine", own / "data/raw/other")
    run(own, "other")
    return own


@pytest.mark.parametrize(
    ("changes", "stages"),
    [
        ({"methods": {"rankgan": {"gamma": 2.0}}}, {"mine_rankgan@0"}),
        ({"pretrain": {"lr": 0.5}}, {"mine_pretrain@0"}),
        ({"report": {"samples": 1}}, {"mine_report"}),
        ({"evaluate": {"text": {"samples": 9}}}, {"mine_baselines@0", "mine_evaluate@rankgan-0"}),
        ({"methods": {"seqgan": {"l2": 1.0}}}, set()),
        ({"runtime": {"rollout_memory_mb": 9}, "cluster": {"cpus": 9}}, set()),
    ],
)
def test_status_names_the_stages_that_an_edit_touches(own, changes, stages):
    assert not stale(own)
    edit_params(own, changes)
    assert stale(own) == {"pipeline", *stages}


def test_an_experiments_runtime_block_stales_only_by_what_decides_a_result(own):
    for block, expected in (({"graphs": False}, False), ({"precision": "tf32"}, True)):
        edit_params(own, mine(runtime=block))
        cli(own, "pipeline")
        assert ("mine_pretrain@0" in stale(own)) == expected


def test_a_stage_whose_entry_lacks_an_input_is_not_run(own):
    (own / "length.py").write_text("def score(sentences):\n    return len(sentences)\n")
    edit_params(own, {"evaluate": {"metrics": {"count": {"module": "length.py"}}}})
    with pytest.raises(AssertionError, match="does not have all that mine_baselines reads"):
        in_dvc(own, "repro", "--single-item", "mine_baselines@0")
    with pytest.raises(AssertionError, match="are written; run this again"):
        in_dvc(own, "repro")
    assert "mine_baselines@0" in ran(in_dvc(own, "repro"))


def test_a_block_that_is_removed_is_never_ignored(own):
    first, before = (own / "params.yaml").read_text(), contents(own / "runs")
    edit_params(own, mine(adversarial={"lr": 0.5}))
    assert ran(run(own).stderr) == RANKGAN and contents(own / "runs") != before
    (own / "params.yaml").write_text(first)
    assert "mine_rankgan@0: restored from DVC's cache" in run(own).stderr
    assert contents(own / "runs") == before and not stale(own)


def test_a_variant_shares_the_pretrained_model_and_reruns_alone(own):
    edit_params(own, mine(variants={"wide": {"method": "rankgan", "references": 3}}))
    assert ran(run(own).stderr) == {"mine_wide@0", "mine_evaluate@wide-0", "mine_report"}
    edit_params(own, mine(variants={"wide": {"references": 2}}))
    assert stale(own) == {"pipeline", "mine_wide@0", "mine_report"}


@pytest.mark.parametrize("link", ["linked", "photos/2020/linked"])
def test_a_change_inside_a_linked_folder_is_seen(own, tmp_path, link):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/a").write_text("1")
    (own / "data/raw/mine/photos/2020").mkdir(parents=True)
    (own / "data/raw/mine" / link).symlink_to(tmp_path / "elsewhere")
    run(own)
    (tmp_path / "elsewhere/a").write_text("22")
    assert stale(own) == {"mine_vocabulary"}


def test_an_unlisted_experiment_is_kept_pushed_and_left_out_of_repro(with_other, tmp_path):
    project, models = with_other, contents(with_other / "runs")
    assert "other" not in (project / "dvc.yaml").read_text() and not stale(project)
    assert_dvc_keeps(project, models)
    in_dvc(project, "add", "data/raw/mine", "data/raw/other")
    in_dvc(project, "remote", "add", "--default", "store", tmp_path / "remote")
    commit(project)
    in_dvc(project, "push")
    shell(tmp_path, "git", "clone", "--quiet", project, "clone")
    in_dvc(clone := tmp_path / "clone", "pull")
    assert contents(clone / "runs") == models and not stale(clone)
    assert not ran(run(clone, "other").stderr)
    assert not shell(clone, "git", "status", "--short")

    edit_params(project / "experiments/other", {"pretrain": {"lr": 0.5}})
    assert not ran(run(project).stderr)
    assert "other_pretrain@3" in stale(project)


def test_listing_an_experiment_and_taking_it_off_trains_nothing(with_other):
    project, models = with_other, contents(with_other / "runs")
    for listed in (["mine", "other"], ["other"], ["mine"]):
        edit_params(project, {"run": {"text": {"experiments": listed}}})
        assert not ran("".join(run(project, name).stderr for name in ("mine", "other")))
        assert not stale(project)
        assert {file.parent.name for file in project.glob("experiments/*/dvc.yaml")} == (
            {"mine", "other"} - {*listed}
        )
    assert_dvc_keeps(project, models)


@pytest.mark.parametrize("lists", [{"methods": []}, {"seeds": [1]}])
def test_a_run_that_leaves_its_list_keeps_its_model(own, lists):
    first = load_yaml(own / "params.yaml")
    save_yaml(own / "params.yaml", merge(first, {"run": {"text": lists}}))
    run(own)
    assert (own / "runs/mine/models/rankgan/0").exists()
    assert_dvc_keeps(own, contents(own / "runs"))
    save_yaml(own / "params.yaml", first)
    assert ran(run(own).stderr) <= {"mine_report"}
    assert not stale(own)


def test_a_users_stages_survive_a_rewrite_and_run(own):
    stage = "  # How long it is.\n  words:\n    cmd: wc -w data/prepared/mine/train.txt > words\n"
    stage += "    deps: [data/prepared/mine]  # all of it\n    outs:\n    - words\n"
    file = own / "dvc.yaml"
    file.write_text(file.read_text().replace("stages:\n", f"stages:\n{stage}"))
    assert ran(run(own).stderr) == {"words"}
    edit_params(own, {"run": {"text": {"methods": ["seqgan"]}}})
    cli(own, "pipeline")
    assert stage in file.read_text() and "words" not in stale(own)
    file.write_text(file.read_text().replace("  words:", "  mine_pg_bleu:"))
    assert "would be named mine_pg_bleu" in refused(own, "run", "mine", "--method", "pg_bleu")


def test_the_demos_data_follows_its_settings_and_a_users_files_stay(tmp_path):
    cli(tmp_path, "init", ".")
    raw = tmp_path / "data/raw/demo_scenes"
    (raw / "images").mkdir(parents=True)
    (raw / "notes.txt").write_text("mine")
    (raw / "images/my cat.png").write_text("mine")
    for pictures in (3, 2):
        edit_params(tmp_path, {"demo": {"pictures": pictures}})
        in_dvc(tmp_path, "repro", "demo")
    kept = {"notes.txt", "images/my cat.png"}
    assert {*contents(raw)} == {"captions.csv", "images/0000.png", "images/0001.png", *kept}


def test_a_list_that_an_experiments_own_hides_is_warned_of(own):
    edit_params(own, mine(run={"seeds": [0]}) | {"run": {"text": {"seeds": [0, 1]}}})
    assert "mine takes its seeds from params.yaml: experiments.mine.run.seeds" in run(own).stderr


def test_what_a_user_added_to_the_pipelines_files_stays(own):
    file, notes = own / "dvc.yaml", own / "experiments/notes/dvc.yaml"
    notes.parent.mkdir(parents=True)
    notes.write_text("plots: [a.csv]\n")
    held = "outs:\n    - data/prepared/mine: {push: false}\n"
    file.write_text(file.read_text().replace("outs:\n    - data/prepared/mine\n", held))
    run(own, "mine", "--method", "constant_reward")
    assert held in file.read_text() and notes.read_text() == "plots: [a.csv]\n"
    file.write_text(file.read_text().replace("stages:\n", "stages:\n  todo:\n"))
    assert "the stage todo must be a block" in refused(own, "run")


def test_a_clone_keeps_the_record_of_a_model_that_only_a_remote_has(own, tmp_path):
    in_dvc(own, "remote", "add", "--default", "store", tmp_path / "remote")
    in_dvc(own, "push")
    models = contents(own / "runs")
    for folder in ("runs", ".dvc/cache"):
        shutil.rmtree(own / folder)
    edit_params(own, {"run": {"text": {"methods": []}}})
    cli(own, "pipeline")
    in_dvc(own, "pull")
    assert contents(own / "runs") == models
