"""`extends`: an experiment that is another with a few changes."""

import shutil

import pytest

from rankgan.core.config.params import Params
from rankgan.core.config.runs import runs_of
from rankgan.core.errors import UserError
from rankgan.pipeline.raw_data import sources_of
from rankgan.pipeline.validation import settings_of
from tests.helpers import ROOT, cli, edit_params, load_yaml, refused, save_yaml
from tests.projects import REWARD, in_dvc, mine, run, stale

PARENT = {
    "kind": "text",
    "pretrain": {"epochs": 2, "lr": 0.5, "patience": 3, "generator": {"hidden": 7}},
    "methods": {"seqgan": {"l2": 0.9, "adversarial": {"rounds": 4}}},
    "run": {"methods": ["seqgan"], "seeds": [1, 2]},
    "variants": {
        "sharp": {"method": "rankgan", "gamma": 9.0},
        "sweep": {"method": "rankgan", "grid": {"gamma": [1, 2]}},
    },
    "evaluate": {"text": {"candidates": {"sharp": 4}}},
}


def write_experiment(folder, name, block):
    (folder / "experiments" / name).mkdir(parents=True, exist_ok=True)
    save_yaml(folder / "experiments" / name / "params.yaml", block)


def family(folder, **children):
    """The parent is in params.yaml, and each child has its own file."""
    shared = {"pretrain": {"clip": 2.0, "patience": 8}, "methods": {"seqgan": {"l2": 0.1}}}
    save_yaml(folder / "params.yaml", shared | {"experiments": {"parent": PARENT}})
    for name, block in children.items():
        write_experiment(folder, name, {"extends": "parent"} | block)
    return Params(folder / "params.yaml")


def resolved(params, name):
    return settings_of(params, name, runs_of(params, name))


def test_with_no_changes_it_is_its_parent(tmp_path):
    params = family(tmp_path, child={"methods": None, "pretrain": {}})
    assert params.kind("child") == "text"
    assert runs_of(params, "child") == runs_of(params, "parent")
    assert resolved(params, "child") == resolved(params, "parent")


def test_along_a_chain_the_nearest_value_wins(tmp_path):
    child = {"pretrain": {"epochs": 3, "lr": 0.25}, "run": {"seeds": [5]}}
    params = family(tmp_path, child=child, last={"extends": "child", "pretrain": {"epochs": 4}})
    for name, expected in {"parent": (2, 0.5), "child": (3, 0.25), "last": (4, 0.25)}.items():
        found = resolved(params, name)["pretrain"]["pretrain"]
        assert (found["epochs"], found["lr"]) == expected
        assert (found["generator"]["hidden"], found["clip"]) == (7, 2.0)
    runs = runs_of(params, "last")
    assert (runs.methods, runs.seeds) == (("seqgan",), (5,))


def test_variants_and_grids_are_inherited_changed_and_added_to(tmp_path):
    variants = {"sharp": {"references": 2}, "sweep": {"grid": {"gamma": [3]}}}
    params = family(tmp_path, child={"variants": variants | {"new": {"method": "cot"}}})
    assert {*runs_of(params, "child").variants} == {"sharp", "sweep_gamma-3", "new"}
    assert runs_of(params, "parent").variants == ("sharp", "sweep_gamma-1", "sweep_gamma-2")
    sharp = resolved(params, "child")["adversarial sharp"]["methods.rankgan"]
    assert (sharp["gamma"], sharp["references"]) == (9.0, 2)


def test_null_takes_back_what_the_parent_set(tmp_path):
    child = {"variants": {"sharp": None, "sweep": None}, "methods": {"seqgan": None}}
    child |= {"evaluate": {"text": {"candidates": {"sharp": None}}}, "pretrain": {"patience": None}}
    params = family(tmp_path, child=child)
    assert runs_of(params, "child").trained == ("seqgan",)
    found = resolved(params, "child")
    assert found["adversarial seqgan"]["methods.seqgan"]["l2"] == 0.1
    assert found["adversarial seqgan"]["adversarial"]["rounds"] == 100
    assert found["evaluate"]["evaluate.text"]["candidates"] == {}
    assert found["pretrain"]["pretrain"]["patience"] is None  # a value, and not the shared 8


@pytest.mark.parametrize(
    ("children", "message"),
    [
        ({"a": {"extends": "parnet"}}, "a/params.yaml: extends: .* did you mean 'parent'"),
        ({"a": {"extends": ["parent"]}}, "a/params.yaml: extends: no experiment is named"),
        ({"a": {"extends": "a"}}, "a would extend itself"),
        ({"a": {"extends": "b"}, "b": {"extends": "a"}}, "b/params.yaml: extends: a would extend"),
        ({"a": {"extends": "b"}, "b": {"pretrian": {}}}, "b/params.yaml: pretrian: unknown key"),
        ({"a": {"extends": "b"}, "b": {"pretrain": {"epocs": 1}}}, "b/params.yaml: pretrain.epocs"),
    ],
)
def test_a_mistake_is_named_in_the_file_that_has_it(tmp_path, children, message):
    with pytest.raises(UserError, match=message):
        resolved(family(tmp_path, **children), "a")


def test_it_shares_its_parents_download(tmp_path):
    shutil.copytree(ROOT / "experiments/poems", tmp_path / "experiments/poems")
    params = family(tmp_path, child={"extends": "poems"}, other={"download": "child"})
    for name in ("child", "other"):
        assert sources_of(params, name) == sources_of(params, "poems")
    assert "data/raw/child/quatrains_13123.txt: take" in refused(tmp_path, "download", "child")
    assert (tmp_path / "data/raw/child").resolve() == tmp_path / "data/raw/poems"


def test_download_links_it_to_its_parents_own_data(project):
    edit_params(project, {"experiments": {"child": {"extends": "t"}}})
    assert "rankgan download child" in refused(project, "vocabulary", "child")
    cli(project, "download", "child")
    assert cli(project, "vocabulary", "child").stderr == cli(project, "vocabulary", "t").stderr


def test_an_edit_to_the_parent_stales_just_the_stages_that_inherit_it(own):
    write_experiment(own, "child", {"extends": "mine", "adversarial": {"rounds": 2}})
    assert "lacks data" not in run(own, "child", "--dry").stderr
    assert not (own / "data/raw/child").exists()
    run(own, "child")  # on its parent's data
    assert not stale(own)

    def stale_after(folder, changes):
        before = (folder / "params.yaml").read_bytes()
        edit_params(folder, changes)
        found = {name for name in stale(own) if not name.endswith("pipeline")}
        (folder / "params.yaml").write_bytes(before)
        return found

    gamma = {"methods": {"rankgan": {"gamma": 2.0}}}
    assert stale_after(own, mine(**gamma)) == {"mine_rankgan@0", "child_rankgan@0"}
    assert stale_after(own, mine(report={"samples": 2})) == {"mine_report", "child_report"}
    assert stale_after(own / "experiments/child", gamma) == {"child_rankgan@0"}
    (own / "data/raw/mine/text.txt").write_text("other text")
    assert {"mine_vocabulary", "child_vocabulary"} <= stale(own)


def test_a_childs_own_variant_and_method_leave_its_parent_alone(own):
    (own / "brevity.py").write_text(REWARD)
    (own / "weight.py").write_text("WEIGHT = 1\n")
    child = {"extends": "mine", "variants": {"sharp": {"method": "rankgan", "gamma": 9.0}}}
    child |= {"methods": {"brevity": {"module": "brevity.py"}}, "run": {"methods": ["brevity"]}}
    write_experiment(own, "child", child)
    cli(own, "pipeline", "child")
    in_dvc(own, "repro", "pipeline")
    assert {name for name in stale(own) if not name.startswith("child_")} == set()


def test_data_is_added_to_the_experiment_whose_folder_it_is(own, tmp_path):
    write_experiment(own, "child", {"extends": "mine"})
    (more := tmp_path / "more.txt").write_text("a new line")
    assert "add to mine" in refused(own, "add", "--text", more, "--name", "child")
    cli(own, "add", "--text", more)
    assert Params(own / "params.yaml").merged("child", "data")["added"] == ["added/1.txt"]

    shutil.copytree(own / "data/raw/mine", own / "data/raw/child")
    more.write_text("another line")
    cli(own, "add", "--text", more, "--name", "child")
    added = load_yaml(own / "experiments/child/params.yaml")["data"]["added"]
    assert added == ["added/1.txt", "added/2.txt"]
    assert not (own / "data/raw/mine/added/2.txt").exists()
