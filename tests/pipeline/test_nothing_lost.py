"""A user's models, marks and files outlast the pipeline's rewriting, and go nowhere unasked."""

import os
import shutil
import signal
import subprocess

import pytest
from dvc.repo import Repo

from rankgan.pipeline.files.dvc_files import write_lock
from tests.helpers import (
    cli,
    commit,
    contents,
    edit_params,
    environment,
    load_yaml,
    ran,
    refused,
    save_yaml,
    shell,
)
from tests.projects import add_stages, in_dvc, mine, run, running, stages_in_this_process, stale


def test_a_seed_that_has_just_left_its_list_outlasts_gc_before_any_command_of_ours(own):
    models = contents(own / "runs/mine/models")
    edit_params(own, {"run": {"text": {"seeds": [1]}}})
    in_dvc(own, "gc", "--workspace", "--force")
    shutil.rmtree(own / "runs")
    in_dvc(own, "checkout")
    assert contents(own / "runs/mine/models") == models


def test_a_run_that_is_listed_again_needs_no_run_cache(own):
    for methods in ([], ["rankgan"]):
        edit_params(own, {"run": {"text": {"methods": methods}}})
        shutil.rmtree(own / ".dvc/cache/runs", ignore_errors=True)
        assert ran(run(own).stderr) == {"mine_report"}
    assert not (own / "unlisted.dvc").exists()


@pytest.mark.parametrize("lists", [{"methods": []}, {"seeds": [1]}, {"experiments": []}])
def test_a_model_that_is_marked_to_stay_at_home_is_never_pushed(own, tmp_path, lists):
    document, first = load_yaml(own / "dvc.yaml"), load_yaml(own / "params.yaml")
    stage = document["stages"]["mine_rankgan"]
    stage["outs"] = marked = [{stage["outs"][0]: {"push": False}}]
    save_yaml(own / "dvc.yaml", document)
    in_dvc(own, "remote", "add", "--default", "store", tmp_path / "remote")
    edit_params(own, {"run": {"text": lists}})
    cli(own, "pipeline")
    in_dvc(own, "push")
    sent = contents(tmp_path / "remote").values()
    for method, pushed in (("mle", True), ("rankgan", False)):
        model = (own / f"runs/mine/models/{method}/0/model.safetensors").read_bytes()
        assert (model in sent) == pushed
    save_yaml(own / "params.yaml", first)
    cli(own, "pipeline")
    assert load_yaml(own / "dvc.yaml")["stages"]["mine_rankgan"]["outs"] == marked


def test_her_files_beside_a_report_stay_and_ours_that_are_obsolete_go(own):
    hers = {"notes.md": b"mine", "sweep_by_hand.pdf": b"%PDF", "drafts/a.tex": b"a"}
    hers["learning_curves.svg"] = b"converted from the PDF"
    folders = own / "reports/mine", own / "reports/published/mine"
    for folder in folders:
        (folder / "drafts").mkdir()
        for name, content in hers.items():
            (folder / name).write_bytes(content)
    first = load_yaml(own / "params.yaml")
    edit_params(own, mine(variants={"wide": {"method": "rankgan", "references": 2}}))
    for swept in (True, False):
        run(own)
        cli(own, "publish", "mine", "--force")
        in_dvc(own, "checkout")
        for folder in folders:
            assert hers.items() <= contents(folder).items()
            assert (folder / "sweep_rankgan_references.pdf").exists() == swept
        save_yaml(own / "params.yaml", first)


def test_one_command_mends_a_merge_with_no_training_in_a_colleagues_clone(own, tmp_path):
    in_dvc(own, "add", "data/raw/mine")
    in_dvc(own, "remote", "add", "--default", "store", tmp_path / "remote")
    commit(own)
    variants = {name: {"method": "rankgan", "gamma": gamma} for name, gamma in (("a", 1), ("b", 9))}
    for name, variant in variants.items():
        shell(own, "git", "checkout", "--quiet", "-b", name, *(["a~"] if name == "b" else []))
        in_dvc(own, "checkout", "--force")
        edit_params(own, mine(variants={name: variant}))
        add_stages(own, **{f"of_{name}": [f"touch of_{name}.out"]})
        run(own)
        commit(own)
        in_dvc(own, "push")
    shell(tmp_path, "git", "clone", "--quiet", own, "clone")
    in_dvc(clone := tmp_path / "clone", "pull")
    merge = ["git", "merge", "origin/a"]
    assert subprocess.run(merge, cwd=clone, env=environment(), capture_output=True).returncode
    assert "params.yaml: resolve its merge conflicts" in refused(clone, "pipeline")
    shell(clone, "git", "checkout", "--ours", "params.yaml")
    edit_params(clone, mine(variants=variants))
    shell(clone, "git", "checkout", "--ours", ".gitignore")
    assert "`rankgan pipeline` resolves them" in refused(clone, "run")

    with stages_in_this_process():
        assert ran(cli(clone, "pipeline").stderr) == {"mine_report"}
    assert {"of_a", "of_b"} < load_yaml(clone / "dvc.yaml")["stages"].keys()
    assert stale(clone) <= {"of_a"}
    assert {"a", "b"} < load_yaml(clone / "reports/metrics/mine.json").keys()
    assert not [name for name, text in contents(clone / "reports").items() if b"<<<<<<<" in text]


def test_a_run_with_nothing_to_train_leaves_the_lock_in_its_order(own):
    lock = load_yaml(own / "dvc.lock")
    order = list(reversed(lock["stages"]))
    write_lock(own / "dvc.lock", {name: lock["stages"][name] for name in order})
    (own / "reports/mine/report.html").unlink()
    assert ran(run(own).stderr) == {"mine_report"}
    assert list(load_yaml(own / "dvc.lock")["stages"]) == order


def test_it_says_that_it_waits_for_dvcs_lock_and_ctrl_c_ends_that(own):
    with Repo(str(own)) as repo, repo.lock, running(own) as process:
        assert "waiting for another DVC command" in process.stderr.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) != 0
        assert "stopped" in process.stderr.read()


def test_dvc_goes_on_working_when_a_run_block_is_deleted(own):
    edit_params(own, mine(run={"seeds": [0]}))
    cli(own, "pipeline")
    params = load_yaml(own / "params.yaml")
    del params["experiments"]["mine"]["run"]
    save_yaml(own / "params.yaml", params)
    assert stale(own) == {"pipeline", "mine_report"}


def test_an_edit_to_params_keeps_its_line_ends_its_mode_and_its_comments(own):
    file = own / "params.yaml"
    text = "\ufeff" + file.read_text().replace("    report: {}\n", "") + "\n# The end.\n"
    file.write_bytes(text.replace("\n", "\r\n").encode())
    file.chmod(0o640)
    run(own, "mine", "--method", "constant_reward")
    written = file.read_bytes().decode()
    assert "constant_reward]" in written and written.count("\n") == written.count("\r\n")
    assert written[0] == "\ufeff" and written.endswith("\r\n\r\n# The end.\r\n")
    assert file.stat().st_mode & 0o777 == 0o640


def test_a_linked_folder_may_have_any_name(own, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/a").write_text("1")
    (own / "data/raw/mine/${x} y").symlink_to(tmp_path / "elsewhere")
    run(own)
    assert not stale(own)
    (tmp_path / "elsewhere/a").write_text("22")
    assert stale(own) == {"mine_vocabulary"}


def test_a_full_disk_in_a_worker_gets_one_message(own, capfd):
    add_stages(own, a=["ln -s /dev/full .rankgan/logs/.a.partial && touch a.out"])
    said = run(own, ok=False).stderr + capfd.readouterr().err
    assert "No space left on device" in said and "Traceback" not in said


@pytest.mark.parametrize("mark", [{"push": False}, {"cache": False}])
def test_a_page_is_as_private_as_the_data_that_it_quotes(own, tmp_path, mark):
    document = load_yaml(own / "dvc.yaml")
    document["stages"]["mine_vocabulary"]["outs"] = [{"data/prepared/mine": mark}]
    save_yaml(own / "dvc.yaml", document)
    in_dvc(own, "remote", "add", "--default", "store", tmp_path / "remote")
    cli(own, "pipeline")
    in_dvc(own, "push")
    sent = contents(tmp_path / "remote").values()
    private = ("reports/mine/report.html", "data/prepared/mine/train.txt")
    assert sent and not [name for name in private if (own / name).read_bytes() in sent]


def test_git_ignores_a_page_before_there_is_one(tmp_path):
    """A queued experiment brings the page back, and not the .gitignore of its own copy."""
    cli(tmp_path, "init", ".")
    assert shell(tmp_path, "git", "check-ignore", "reports/demo_text/report.html")


def test_a_table_that_she_adds_to_git_stays_there(own):
    shell(own, "git", "add", "--force", "reports/mine/table.tex")
    edit_params(own, {"report": {"samples": 1}})
    assert ran(run(own).stderr) == {"mine_report"} and not stale(own)
    assert "table.tex" in shell(own, "git", "ls-files", "reports/mine")


def test_a_clone_that_lacks_a_model_keeps_its_record_for_the_one_that_has_it(own, tmp_path):
    shell(tmp_path, "git", "clone", "--quiet", own, "clone")
    edit_params(clone := tmp_path / "clone", {"run": {"text": {"methods": []}}})
    cli(clone, "pipeline")
    commit(clone)
    shell(own, "git", "pull", "--quiet", clone)
    in_dvc(own, "checkout")
    assert (own / "runs/mine/models/rankgan/0/model.safetensors").exists()


def test_a_merge_does_not_put_an_older_model_in_an_unlisted_ones_place(own):
    shell(own, "git", "checkout", "--quiet", "-b", "note")
    edit_params(own, {"report": {"note": "A note."}})
    run(own)
    commit(own)
    shell(own, "git", "checkout", "--quiet", "-b", "other", "note~")
    for changes in ({"adversarial": {"lr": 0.5}}, {"run": {"text": {"methods": []}}}):
        edit_params(own, changes)
        run(own)
    commit(own)
    models, merge = contents(own / "runs/mine/models"), ["git", "merge", "note"]
    assert subprocess.run(merge, cwd=own, env=environment(), capture_output=True).returncode
    shell(own, "git", "checkout", "--ours", "params.yaml")
    with stages_in_this_process():
        cli(own, "pipeline")
    in_dvc(own, "checkout")
    assert contents(own / "runs/mine/models") == models and not stale(own)


def test_her_own_variables_in_dvc_yaml_stay(own):
    file = own / "dvc.yaml"
    file.write_text(file.read_text() + "vars: [{figures: paper}]\n")
    cli(own, "pipeline")
    assert load_yaml(file)["vars"] == [{"figures": "paper"}]
