"""dvc.yaml, and a tiny real run of DVC."""

import json
import re
import shutil
import sys

import grimp
import pytest

from rankgan.project.pipeline import PLOT_TEMPLATE, render
from rankgan.rewards.registry import load_method, method_files
from tests.helpers import (
    ROOT,
    contents,
    edit_params,
    load_yaml,
    shell,
    use_pictures,
    write_tiny_project,
)

STAGES = load_yaml(ROOT / "dvc.yaml")["stages"]


def test_dvc_yaml_is_what_its_source_writes():
    assert (ROOT / "dvc.yaml").read_text() == render(checkout=True, demos=True), (
        "run `rankgan pipeline`"
    )
    assert (ROOT / PLOT_TEMPLATE).read_text() == (
        ROOT / "rankgan/project" / PLOT_TEMPLATE.name
    ).read_text()


@pytest.mark.parametrize("name", STAGES)
def test_dependencies_cover_the_imports(name):
    """By another tool's reading of the imports than the one that wrote dvc.yaml."""
    graph = grimp.build_graph(
        "rankgan", "stages", exclude_type_checking_imports=True, cache_dir=None
    )
    command = re.search(r"stages\.\w+", STAGES[name]["cmd"])[0]
    methods = [
        m for m in method_files() if name in {f"adversarial_{k}" for k in load_method(m).KINDS}
    ]
    if name.startswith("adversarial_variant"):
        methods = list(method_files())
    for method in methods or [None]:
        roots = {command, f"rankgan.rewards.{method}"} if method else {command}
        deps = [ROOT / dep.replace("${item.method}", str(method)) for dep in STAGES[name]["deps"]]
        for module in roots.union(*map(graph.find_upstream_modules, roots)):
            path = ROOT / module.replace(".", "/")
            path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
            assert any(path.is_relative_to(dep) for dep in deps), module


def tiny_repository(folder, pictures=12):
    """A copy of this checkout, with the tiny project's params and data."""
    for name in ("rankgan", "stages"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in (
        "dvc.yaml",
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
    edit_params(
        folder,
        {"run": run, "demo": {"pictures": 1}, "experiments": {"demo_scenes": {"kind": "captions"}}},
    )
    shell(folder, "git", "init", "--quiet")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dvc") / "a repo"  # DVC's queue fails on accents in this path
    tiny_repository(folder)
    dvc(folder, "add", "data/raw/o", "data/raw/c")
    dvc(folder, "repro")
    commit(folder)
    return folder


def dvc(folder, *arguments):
    return shell(folder, sys.executable, "-m", "dvc", *arguments, PYTHONPATH="")


def commit(folder):
    shell(folder, "git", "add", "--all")
    shell(folder, "git", "commit", "--quiet", "--message", "run")


def ran(output):
    return set(re.findall(r"Running stage '(.*)'", output))


def test_a_second_run_does_nothing(repository):
    assert not ran(dvc(repository, "repro"))
    assert json.loads(dvc(repository, "status", "--json")) == {}


@pytest.mark.parametrize(
    ("file", "stale"),
    [
        ("rankgan/rewards/seqgan.py", {"adversarial_oracle@o-seqgan-0"}),
        ("rankgan/training/likelihood.py", {"pretrain_oracle@o-0"}),
        ("rankgan/reporting/page.html.j2", {"report_oracle@o"}),
        ("rankgan/rewards/scst.py", set()),
    ],
)
def test_changed_code_makes_its_stages_stale(repository, file, stale):
    with (repository / file).open("a") as source:
        source.write("# changed\n")
    status = json.loads(dvc(repository, "status", "--json"))
    shell(repository, "git", "checkout", file)
    assert set(status) == stale


def test_gamma_reruns_rankgan_alone_and_the_diffs_show_it(repository):
    edit_params(repository, {"methods": {"rankgan": {"gamma": 30.0}}})
    assert ran(dvc(repository, "repro")) == {
        "adversarial_oracle@o-rankgan-0",
        "evaluate_oracle@o-rankgan-0",
        "report_oracle@o",
    }
    commit(repository)
    changed = json.loads(dvc(repository, "metrics", "diff", "--json", "HEAD~", "HEAD"))[
        "reports/metrics/o.json"
    ]
    assert {key.split(".")[0] for key in changed} == {"rankgan"}
    assert list(
        json.loads(dvc(repository, "params", "diff", "--json", "HEAD~", "HEAD"))["params.yaml"]
    ) == ["methods.rankgan.gamma"]
    (plot,) = json.loads(dvc(repository, "plots", "diff", "--json", "HEAD~", "HEAD"))["data"][
        "reports/curves/o.csv"
    ]
    series = {(point["rev"], point["method"]) for point in plot["content"]["data"]["values"]}
    assert series == {
        (rev, method) for rev in ("HEAD~", "HEAD") for method in ("mle", "rankgan", "seqgan")
    }


def test_a_queued_experiment_changes_its_own_metrics(repository):
    dvc(repository, "exp", "run", "--queue", "--name", "cool", "-S", "methods.rankgan.gamma=0.1")
    dvc(repository, "exp", "run", "--run-all")
    changed = json.loads(dvc(repository, "metrics", "diff", "--json", "HEAD", "cool"))
    assert "rankgan.heldout_nll" in changed["reports/metrics/o.json"]


def test_a_variant_shares_the_pretrained_model_and_joins_the_report(repository):
    variants = {"wide": {"method": "rankgan", "references": 3}}
    edit_params(repository, {"experiments": {"o": {"variants": variants}}})
    edit_params(repository, {"run": {"oracle": {"variants": ["wide"]}}})
    assert ran(dvc(repository, "repro")) == {
        "adversarial_variant_oracle@o-wide-0",
        "evaluate_variant_oracle@o-wide-0",
        "report_oracle@o",
    }
    assert "wide" in json.loads((repository / "reports/metrics/o.json").read_text())
    edit_params(repository, {"experiments": {"o": {"variants": {"wide": {"references": 2}}}}})
    status = json.loads(dvc(repository, "status", "--json"))
    assert set(status) == {"adversarial_variant_oracle@o-wide-0"}
    commit(repository)


def test_switching_the_experiment_list_loses_no_report(repository):
    before = contents(repository / "reports")
    dvc(
        repository,
        "exp",
        "run",
        "-S",
        "run.oracle.experiments=[]",
        "-S",
        "run.captions.experiments=[c]",
    )
    after = contents(repository / "reports")
    assert before.items() <= after.items()
    assert json.loads(after["metrics/c.json"])["cal"]["cider"] >= 0
    assert any(name.startswith("c/picture-") for name in after)
