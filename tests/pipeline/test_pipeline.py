"""dvc.yaml, and a tiny real run of DVC in a checkout."""

import json
import shutil
from graphlib import TopologicalSorter

import grimp
import pytest

from rankgan.core.config.params import Params
from rankgan.core.config.runs import RunSettings, runs_of
from rankgan.core.jobs.sources import STAGE_CODE, source_files, stage_sources
from rankgan.methods.registry import METHODS
from rankgan.pipeline.files.plan import PLOT_TEMPLATE, Plan
from rankgan.pipeline.graph import experiment_stages
from tests.helpers import (
    ROOT,
    cli,
    commit,
    contents,
    dvc,
    edit_params,
    load_yaml,
    ran,
    shell,
    use_pictures,
    write_tiny_project,
)
from tests.projects import in_dvc, run, stale


def test_the_repositorys_pipeline_is_readable_and_is_what_its_params_give(monkeypatch):
    monkeypatch.chdir(ROOT)
    root = Plan(Params()).pipelines[0]
    assert root.document == load_yaml(ROOT / "dvc.yaml"), "run `rankgan pipeline`"
    assert max(map(len, (ROOT / "dvc.yaml").read_text().splitlines())) <= 120
    assert all(stage["desc"] for stage in root.document["stages"].values())


def test_no_stage_of_any_shipped_experiment_has_over_14_deps(monkeypatch):
    monkeypatch.chdir(ROOT)
    params = Params()
    stages = (
        s for e in params.experiments for s in experiment_stages(params, e, runs_of(params, e))
    )
    assert not [stage.id.name for stage in stages if len([*stage.deps, *stage.code]) > 14]


def test_no_folder_but_the_methods_has_over_16_files_and_no_import_goes_round():
    for init in (ROOT / "rankgan").rglob("__init__.py"):
        files = [file for file in init.parent.iterdir() if file.is_file()]
        assert len(files) <= 16 or init.parent.name == "methods", init.parent
    graph = grimp.build_graph("rankgan", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    TopologicalSorter(imports).prepare()


@pytest.fixture(scope="module")
def imported():
    """The files that a module runs."""
    graph = grimp.build_graph(
        "rankgan", "stages", exclude_type_checking_imports=True, cache_dir=None
    )
    # The launcher's own imports only check the pipeline.
    graph.remove_module("rankgan.cli.common")

    def files(module):
        modules = {module, *graph.find_upstream_modules(module)} - {"rankgan"}
        return {ROOT / f"{name.replace('.', '/')}.py" for name in modules}

    return files


@pytest.mark.parametrize("stage", STAGE_CODE)
def test_a_stages_deps_cover_its_imports(imported, stage):
    assert not imported(f"stages.{stage}") - {*source_files(*stage_sources(stage))}


@pytest.mark.parametrize("method", METHODS)
def test_a_methods_deps_cover_its_imports(imported, monkeypatch, method):
    monkeypatch.chdir(ROOT)
    name = "demo_text" if "text" in METHODS[method].kinds else "demo_scenes"
    stages = experiment_stages(Params(), name, RunSettings(methods=(method,)))
    (deps,) = [stage.code for stage in stages if stage.id.name == f"{name}_{method}"]
    assert not imported(f"rankgan.methods.{method}") - {*source_files(*(ROOT / d for d in deps))}


def tiny_repository(folder, pictures=12):
    """A copy of this checkout, with the tiny project's params and data."""
    for name in ("rankgan", "stages"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in (
        ".gitignore",
        ".dvcignore",
        ".dvc/config",
        ".dvc/.gitignore",
        PLOT_TEMPLATE,
    ):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    write_tiny_project(folder)
    use_pictures(folder, pictures)
    run = {"oracle": {"methods": ["rankgan", "seqgan"]}, "text": {"experiments": []}}
    run["captions"] = {"experiments": [], "methods": ["cal"]}
    edit_params(folder, {"run": run})
    shell(folder, "git", "init", "--quiet")
    cli(folder, "pipeline")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dvc") / "a repo"  # DVC's queue fails on accents in this path
    tiny_repository(folder)
    in_dvc(folder, "add", "data/raw/c")
    in_dvc(folder, "repro")
    commit(folder)
    return folder


def test_a_second_run_does_nothing(repository):
    assert not ran(in_dvc(repository, "repro"))
    assert json.loads(in_dvc(repository, "status", "--json")) == {}
    assert not shell(repository, "git", "status", "--short")


@pytest.mark.parametrize(
    ("file", "stages"),
    [
        ("methods/seqgan.py", {"o_seqgan@0"}),
        ("methods/scst.py", set()),
        ("training/likelihood.py", {"o_pretrain@0", "o_seqgan@0", "o_rankgan@0"}),
        ("report/pages/page.html.j2", {"o_report"}),
    ],
)
def test_status_names_the_stages_that_run_a_changed_file(repository, file, stages):
    with (repository / "rankgan" / file).open("a") as source:
        source.write("x = 1\n")
    found = stale(repository)
    shell(repository, "git", "checkout", f"rankgan/{file}")
    assert found == stages


def test_under_dvc_a_checkout_runs_its_own_code(repository):
    """The installed `rankgan` is another checkout's."""
    with (repository / "rankgan/__init__.py").open("a") as source:
        source.write('__version__ = "9"\n')
    printed = shell(repository, "rankgan", "version", PYTHONPATH="", DVC_STAGE="any")
    shell(repository, "git", "checkout", "rankgan/__init__.py")
    assert printed.startswith("rankgan 9 ")


def test_metrics_show_has_a_row_a_method_of_validation_scores(repository):
    head, *rows = in_dvc(repository, "metrics", "show").strip().splitlines()
    assert sorted(head.split()) == ["Path", "val_heldout_nll", "val_oracle_nll"]
    assert {row.split()[0] for row in rows} == {
        f"reports/brief/o/{name}.json" for name in ("human", "mle", "mle_best", "rankgan", "seqgan")
    }
    scores = json.loads((repository / "runs/o/scores/seqgan/0/scores.json").read_text())["metrics"]
    brief = json.loads((repository / "reports/brief/o/seqgan.json").read_text())
    assert brief["val_heldout_nll"] == round(scores["validation"]["heldout_nll"], 4)


def test_gamma_reruns_rankgan_alone_and_the_diffs_show_it(repository):
    edit_params(repository, {"methods": {"rankgan": {"gamma": 30.0}}})
    assert stale(repository) == {"pipeline", "o_rankgan@0"}
    assert "rankgan adversarial o rankgan" in in_dvc(repository, "repro", "--dry")
    assert ran(in_dvc(repository, "repro", "--single-item", "o_rankgan@0")) == {"o_rankgan@0"}
    assert ran(run(repository).stderr) == {"o_evaluate@rankgan-0", "o_report"}
    commit(repository)
    changed = json.loads(in_dvc(repository, "metrics", "diff", "--json", "HEAD~", "HEAD"))
    assert list(changed) == ["reports/brief/o/rankgan.json"]
    assert list(
        json.loads(in_dvc(repository, "params", "diff", "--json", "HEAD~", "HEAD"))["params.yaml"]
    ) == ["methods.rankgan.gamma"]
    (plot,) = json.loads(in_dvc(repository, "plots", "diff", "--json", "HEAD~", "HEAD"))["data"][
        "reports/curves/o.csv"
    ]
    series = {(point["rev"], point["method"]) for point in plot["content"]["data"]["values"]}
    assert series == {
        (rev, method) for rev in ("HEAD~", "HEAD") for method in ("mle", "rankgan", "seqgan")
    }


def test_a_queued_experiment_changes_its_own_metrics(repository):
    """With DVC's own worker, and each stage in a process of its own."""
    in_dvc(repository, "exp", "run", "--queue", "--name", "cool", "-S", "methods.rankgan.gamma=0.1")
    dvc(repository, "exp", "run", "--run-all")
    changed = json.loads(in_dvc(repository, "metrics", "diff", "--json", "HEAD", "cool"))
    assert "val_heldout_nll" in changed["reports/brief/o/rankgan.json"]


def test_switching_the_experiment_list_loses_no_report_and_no_model(repository):
    before = contents(repository / "reports"), contents(repository / "runs/o")
    edit_params(repository, {"run": {"oracle": {"experiments": []}}})
    edit_params(repository, {"run": {"captions": {"experiments": ["c"]}}})
    run(repository)
    in_dvc(repository, "gc", "--workspace", "--force")
    shutil.rmtree(repository / "runs")
    in_dvc(repository, "checkout")
    after = contents(repository / "reports")
    assert {name for name in before[0] if after.get(name) != before[0][name]} == {
        "index.html",
        "index.md",
    }
    assert contents(repository / "runs/o") == before[1] and not stale(repository)
    assert all(f"({name}/README.md)".encode() in after["index.md"] for name in "oc")
    assert json.loads(after["metrics/c.json"])["cal"]["cider"] >= 0
    assert b"../../runs/c/thumbnails/" in after["c/report.html"]
