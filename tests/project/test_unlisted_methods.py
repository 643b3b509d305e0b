"""A new project's params.yaml has only the methods that it lists. The others keep their sizes."""

import contextlib

import pytest

from rankgan.core.config.params import PARAMS_FILE, UNLISTED_METHODS, Params
from rankgan.core.jobs.job import Job
from rankgan.data.model_header import read_header
from rankgan.pipeline.files.params_file import add_missing
from rankgan.project.new_params import params_files
from rankgan.training.method_settings import method_run
from tests.helpers import cli, edit_params, load_yaml, refused, sentences, shell
from tests.projects import mine, run, stale

SMALL_CNN = [[1, 64], [2, 128], [3, 64]]


def methods_in(file):
    return load_yaml(file)["methods"]


def test_init_writes_only_what_it_uses_and_commits_everything(tmp_path):
    (tmp_path / "t.txt").write_text("\n".join(sentences(40)))
    shell(tmp_path, "rankgan", "init", "p", "--text", "t.txt")
    project = tmp_path / "p"
    params = load_yaml(project / PARAMS_FILE)
    assert [*params["run"]] == ["text"] and not params.keys() & {"cluster", "features", "oracle"}
    assert [*params["methods"]] == ["rankgan", "shuffled_reward"]
    assert methods_in(project / UNLISTED_METHODS).keys() & {"rankgan", "seqgan"} == {"seqgan"}
    cli(project, "pipeline")
    assert shell(project, "git", "status", "--short") == ""


def test_a_dry_run_and_a_stage_by_hand_take_the_sized_settings_and_move_nothing(own):
    assert "adversarial mine seqgan" in run(own, "mine", "--method", "seqgan", "--dry").stdout
    cli(own, "adversarial", "mine", "seqgan")
    header = read_header(own / "runs/mine/models/seqgan/0/model.safetensors")
    assert header["provenance"]["settings"]["methods.seqgan"]["network"]["filters"] == SMALL_CNN
    assert shell(own, "git", "status", "--short") == ""


def test_a_method_that_is_run_moves_to_params(own):
    block = methods_in(own / UNLISTED_METHODS)["seqgan"]
    run(own, "mine", "--method", "seqgan")
    assert methods_in(own / PARAMS_FILE)["seqgan"] == block
    assert block["network"]["filters"] == SMALL_CNN
    assert "seqgan" not in methods_in(own / UNLISTED_METHODS)
    assert not stale(own)


def test_the_keys_that_the_user_wrote_win_and_the_others_are_filled_in(own):
    changes = {"run": {"text": {"methods": ["seqgan"]}}}
    edit_params(own, changes | {"methods": {"seqgan": {"network": {"embedding": 3}}}})
    with contextlib.chdir(own):
        before = method_run(Job("mine", "adversarial"), "seqgan")
        cli(own, "pipeline")
        assert method_run(Job("mine", "adversarial"), "seqgan") == before
    network = methods_in(own / PARAMS_FILE)["seqgan"]["network"]
    assert (network["embedding"], network["filters"]) == (3, SMALL_CNN)


def test_a_variant_moves_its_method_and_the_move_is_no_edit(own):
    edit_params(own, mine(variants={"v": {"method": "seqgan", "l2": 0.5}}))
    shell(own, "git", "commit", "--quiet", "--all", "--message", "a variant")
    cli(own, "pipeline")
    assert methods_in(own / PARAMS_FILE)["seqgan"]["network"]["filters"] == SMALL_CNN
    assert "overrides it" not in cli(own, "pipeline", "--check").stderr
    with contextlib.chdir(own):
        assert all(map(Params().is_as_committed, (PARAMS_FILE, UNLISTED_METHODS)))


def test_a_mistake_among_the_unlisted_names_their_file(own):
    (own / UNLISTED_METHODS).write_text("methods: {seqgan: {l3: 1}}")
    said = refused(own, "adversarial", "mine", "seqgan")
    assert f"{UNLISTED_METHODS}: methods.seqgan.l3: unknown key" in said


@pytest.mark.parametrize("network", ["lstm", "a/captioner"])  # which lists no method
def test_a_moved_block_keeps_its_layout_and_comments(tmp_path, network):
    generator = {"network": network, "adapter_rank": 0}
    files = params_files("captions", "mine", {}, {"pretrain": {"generator": generator}})
    for path, text in files.items():
        (tmp_path / path).write_text(text)
    for method in ("cal_cider", "scst"):
        add_missing(Params(tmp_path / PARAMS_FILE), [f"methods.{method}"])
    before, after = (
        sorted("".join(texts).replace("methods: {}", "methods:   ").splitlines())
        for texts in (files.values(), [(tmp_path / path).read_text() for path in files])
    )
    assert before == after
    assert methods_in(tmp_path / PARAMS_FILE).keys() >= {"cal_cider", "scst"}
