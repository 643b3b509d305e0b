"""Each way in which a result of other settings, data or code could pass for a current one."""

import json
import shutil

import pytest

from rankgan.core.jobs.authorship import code_of
from rankgan.core.jobs.sources import version_line
from rankgan.data.vocabulary_file import load_vocabulary
from tests.helpers import (
    ROOT,
    cli,
    commit,
    contents,
    edit_params,
    load_yaml,
    ran,
    refused,
    save_yaml,
    sentences,
    shell,
    write_hub_model,
)
from tests.projects import REWARD, add_stages, in_dvc, mine, run, stages_in_this_process, stale

RANKGAN = "runs/mine/models/rankgan/0"


@pytest.fixture
def with_reward(own):
    """`brevity`, a method of the user's, is the one that is listed."""
    (own / "brevity.py").write_text(REWARD)
    (own / "weight.py").write_text("WEIGHT = 1\n")
    edit_params(own, {"methods": {"brevity": {"module": "brevity.py"}}})
    edit_params(own, {"run": {"text": {"methods": ["brevity"]}}})
    return own


def record_of(project):
    return json.loads((project / "reports/published/mine/record.json").read_text())


def test_a_key_named_size_is_part_of_the_run_caches_key(own):
    edit_params(own, {"vocabulary": {"size": 260}})
    in_dvc(own, "repro", "mine_vocabulary")
    assert load_vocabulary(own / "data/prepared/mine/vocabulary.json").settings.size == 260


@pytest.mark.drawn
def test_the_papers_files_and_the_pages_follow_exp_apply_and_checkout(own):
    first = contents(own / "reports")
    option = "+experiments.mine.methods.rankgan.adversarial.lr=0.5"  # in a block that was empty
    assert "mine_rankgan@0" in ran(in_dvc(own, "exp", "run", "--name", "fast", "-S", option))
    second = contents(own / "reports")
    changed = {"table.tex", "runs.csv", "report.html", "quality_diversity.pdf"}
    assert all(first[f"mine/{name}"] != second[f"mine/{name}"] for name in changed)
    shell(own, "git", "reset", "--quiet", "--hard")
    in_dvc(own, "checkout")
    assert contents(own / "reports") == first
    in_dvc(own, "exp", "apply", "fast")
    assert contents(own / "reports") == second


@pytest.mark.parametrize("undone", ["before it is recorded", "after it is refused"])
def test_the_model_of_an_edit_that_was_undone_is_never_adopted(with_reward, tmp_path, undone):
    project, clean = with_reward, shutil.copytree(with_reward, tmp_path / "clean")

    def weigh(weight):
        def edit(stage):
            if stage == "mine_brevity@0":
                (project / "weight.py").write_text(f"WEIGHT = {weight}\n")

        return edit

    after = weigh(1) if undone == "before it is recorded" else str
    assert "changed while it ran" in run(project, ok=False, before=weigh(20), after=after).stderr
    weigh(1)("mine_brevity@0")
    assert "mine_brevity@0" in ran(run(project).stderr)
    run(clean)
    assert contents(project / "runs") == contents(clean / "runs")


def test_a_users_stage_whose_input_is_edited_and_restored_is_not_recorded(own):
    add_stages(own, a=["echo 1 > a.out"])
    add_stages(own, b=["echo 2 > a.out && cp a.out b.out && echo 1 > a.out", "a"])
    assert "b failed: its settings or inputs changed" in run(own, ok=False).stderr
    assert "b" in stale(own)


@pytest.mark.parametrize("edited", ["setting", "data"])
@pytest.mark.parametrize("at", ["mine_rankgan@0", "mine_report"])
def test_an_edit_between_two_stages_gives_no_verdict(own, edited, at):
    def edit(stage):
        if stage == at and edited == "setting":
            edit_params(own, {"pretrain": {"lr": 0.5}})
        elif stage == at:
            (own / "data/raw/mine/text.txt").write_text("\n".join(sentences(100, seed=1)))

    edit_params(own, {"adversarial": {"lr": 0.5}})
    before = (own / "reports/mine/runs.csv").read_text()
    done = run(own, ok=False, before=edit)
    name = "mine_pretrain@0 (pretrain" if edited == "setting" else "mine_vocabulary (data/raw/mine"
    assert f"out of date, so there is no verdict: {name}" in done.stderr and not done.stdout
    assert at == "mine_report" or (own / "reports/mine/runs.csv").read_text() == before


def test_under_dvc_repro_too_a_report_refuses_runs_that_are_out_of_date(own):
    edit_params(own, {"pretrain": {"lr": 0.5}, "report": {"samples": 1}})
    with pytest.raises(AssertionError, match="no verdict: mine_pretrain@0"):
        in_dvc(own, "repro", "--single-item", "mine_report")


def upgraded(project, monkeypatch):
    """As if another release were installed."""
    for module in (
        "pipeline.upgrade",
        "pipeline.migration",
        "pipeline.checks",
        "publishing.provenance",
        "core.jobs.job",
    ):
        monkeypatch.setattr(f"rankgan.{module}.version_line", lambda: "rankgan 9 abc")
    cli(project, "pipeline")


def test_keep_forgives_code_alone_and_a_publication_names_the_code_that_trained(own, monkeypatch):
    models = contents(own / "runs")
    upgraded(own, monkeypatch)
    with stages_in_this_process():
        assert "Stages still to run: 0" in cli(own, "pipeline", "--keep").stderr
    assert contents(own / "runs") == models and not stale(own)
    commit(own)
    assert "other code made these runs" in cli(own, "publish", "mine").stderr
    record = record_of(own)
    assert (record["commit"], record["package"]) == (None, version_line())
    assert record["code"][RANKGAN] == {"package": version_line(), "own": {}}


@pytest.mark.parametrize(
    ("changes", "cause", "first"),
    [
        ({"methods": {"rankgan": {"gamma": 64.0}}}, "methods.rankgan.gamma", "mine_rankgan@0"),
        (mine(runtime={"precision": "bf16"}), "runtime.precision", "mine_pretrain@0"),
        ({"evaluate": {"text": {"samples": 9}}}, "evaluate.text.samples", "mine_baselines@0"),
        ({}, "data/raw/mine", "mine_vocabulary"),
    ],
)
def test_keep_does_not_forgive_settings_or_data(own, monkeypatch, changes, cause, first):
    edit_params(own, changes)
    if not changes:
        (own / "data/raw/mine/text.txt").write_text("\n".join(sentences(100, seed=1)))
    upgraded(own, monkeypatch)
    assert f"{first} is not kept, since {cause} changed" in cli(own, "pipeline", "--keep").stderr
    assert first in stale(own) and ("mine_vocabulary" in stale(own)) == (not changes)


@pytest.mark.parametrize(
    ("block", "stage"),
    [
        ({"methods": {"rankgan": {"gamma": 2.0}}}, "mine_rankgan@0"),
        ({"adversarial": {"lr": 0.5}}, "mine_rankgan@0"),
        ({"runtime": {"threads": 2}}, "mine_pretrain@0"),
        ({"pretrain": {"generator": {"network": "transformer"}}}, "mine_vocabulary"),
        ({"evaluate": {"metrics": {"m": {"module": "m.py"}}}}, "mine_baselines@0"),
        ({"run": {"seeds": [0, 1]}}, "mine_report"),
        ({"variants": {"v": {"method": "rankgan"}}}, "mine_report"),
    ],
)
def test_dvc_itself_sees_a_new_override(own, block, stage):
    edit_params(own, mine(**block))
    assert stage in stale(own)


def test_dvc_itself_sees_a_new_key_beside_a_grid_and_a_new_value_trains_only_its_run(own):
    edit_params(own, mine(variants={"s": {"method": "rankgan", "grid": {"gamma": [1]}}}))
    run(own)
    edit_params(own, mine(variants={"s": {"grid": {"gamma": [1, 2]}}}))
    assert "mine_s_gamma-1@0" not in ran(run(own).stderr)
    edit_params(own, mine(variants={"s": {"references": 2}}))
    assert "mine_s_gamma-1@0" in stale(own)


def test_seeds_of_different_own_code_are_not_pooled(with_reward):
    run(project := with_reward)
    cli(project, "publish", "mine", "--force")
    (project / "weight.py").write_text("WEIGHT = 20\n")
    run(project, "mine", "--seed", 1)
    said = refused(project, "publish", "mine", "--add")
    assert "models/brevity were made with different versions of weight.py" in said
    (project / "weight.py").write_text("WEIGHT = 1\n")
    edit_params(project, {"run": {"text": {"seeds": [1]}}})
    run(project)
    cli(project, "publish", "mine", "--add")
    assert {f"runs/mine/models/brevity/{seed}" for seed in "01"} < record_of(project)["code"].keys()


def test_a_local_adversary_is_a_dependency_and_names_the_shared_pretraining(own, tmp_path):
    write_hub_model(own / "encoder", "BertModel")
    edit_params(own, {"methods": {"rankgan": {"network": {"pretrained": "encoder"}}}})
    run(own)
    (weights := own / "encoder/model.safetensors").write_bytes(weights.read_bytes()[:-4] + b"1111")
    assert stale(own) == {"mine_rankgan@0"}
    edit_params(own, {"adversarial": {"lr": 0.5}})  # which a pretraining does not depend on
    assert "resuming" not in run(own).stderr


def test_a_stage_of_several_lines_fails_with_its_first(own):
    add_stages(own, a=["false\ntouch a.out"])
    assert "a failed" in run(own, ok=False).stderr
    assert "a" in stale(own) and not (own / "a.out").exists()


def test_a_folder_of_python_is_current_after_it_has_run(own):
    (own / "tools").mkdir()
    (own / "tools/tool.py").write_text("")
    add_stages(own, a=["python -m compileall -q tools && touch a.out"])
    document = load_yaml(own / "dvc.yaml")
    document["stages"]["a"]["deps"] = ["tools"]
    (own / "dvc.yaml").write_text(json.dumps(document))
    run(own)
    assert (own / "tools/__pycache__").exists() and not stale(own)


def test_keep_does_not_forgive_data_that_the_earlier_code_misread(own, monkeypatch):
    train = own / "data/prepared/mine/train.txt"
    train.write_text(train.read_text() + "identity 17\n")
    in_dvc(own, "commit", "--force")
    upgraded(own, monkeypatch)
    assert "its data is now read or split differently" in cli(own, "pipeline", "--keep").stderr
    assert {"mine_vocabulary", "mine_rankgan@0"} < stale(own)


def test_a_stored_record_of_code_opens():
    package, own = code_of(ROOT / "tests/stored/v1")
    assert package.startswith("rankgan 0.1.0 ") and own == {"brevity.py": "ab" * 32}


def test_keep_does_not_trust_settings_that_only_the_lock_has(own, monkeypatch):
    edit_params(own, {"methods": {"rankgan": {"gamma": 64.0}}})
    in_dvc(own, "commit", "--force")
    upgraded(own, monkeypatch)
    said = cli(own, "pipeline", "--keep").stderr
    assert "mine_rankgan@0 is not kept, since methods.rankgan.gamma changed" in said


def test_keep_sees_the_settings_of_an_experiment_that_is_no_longer_extended(own):
    first = load_yaml(own / "params.yaml")
    parent = {"kind": "text", "evaluate": {"text": {"samples": 9}}}
    edit_params(own, {"experiments": {"few": parent, "mine": {"extends": "few"}}})
    run(own)
    save_yaml(own / "params.yaml", first)
    assert "is not kept" in cli(own, "pipeline", "--keep").stderr
    assert "mine_baselines@0" in stale(own)


def test_a_report_follows_the_order_of_the_variants(own):
    variants = {name: {"method": "constant_reward"} for name in "ab"}
    for order in ("ab", "ba"):
        params = load_yaml(own / "params.yaml")
        params["experiments"]["mine"]["variants"] = {name: variants[name] for name in order}
        (own / "params.yaml").write_text(json.dumps(params))
        run(own)
        assert "".join(json.loads((own / "reports/metrics/mine.json").read_text())).endswith(order)


def test_a_variants_new_setting_needs_no_second_command_under_exp_run(own):
    edit_params(own, mine(variants={"w": {"method": "rankgan", "gamma": 2}}))
    run(own)
    commit(own)
    option = "+experiments.mine.variants.w.references=2"
    assert "mine_w@0" in ran(in_dvc(own, "exp", "run", "-S", option))
