"""dvc.yaml, and a tiny real run of DVC."""

import json
import shutil

import grimp
import pytest

from rankgan.core.sources import LAYERS, code_digest, stage_files
from rankgan.project.pipeline import PLOT_TEMPLATE
from rankgan.rewards.registry import load_method, method_files
from tests.helpers import (
    ROOT,
    cli,
    commit,
    contents,
    dvc,
    edit_params,
    ran,
    refused,
    shell,
    use_pictures,
    write_tiny_project,
)


def test_a_new_project_gets_the_repositorys_own_pipeline(project):
    cli(project, "pipeline")
    for path in ("dvc.yaml", PLOT_TEMPLATE):
        assert (project / path).read_text() == (ROOT / path).read_text()


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph(
        "rankgan", "stages", exclude_type_checking_imports=True, cache_dir=None
    )


@pytest.mark.parametrize(
    ("stage", "method"),
    [*((s, None) for s in LAYERS), *(("adversarial", m) for m in method_files())],
)
def test_a_stages_digest_covers_its_imports(graph, stage, method):
    roots = {f"stages.{stage}", *([f"rankgan.rewards.{method}"] if method else [])}
    covered = {*stage_files(stage), *(load_method(method).sources if method else ())}
    modules = roots.union(*map(graph.find_upstream_modules, roots))
    for module in modules - {"rankgan", "rankgan.commands.common"}:
        assert ROOT / f"{module.replace('.', '/')}.py" in covered


@pytest.mark.parametrize(
    ("edited", "same"),
    [
        (
            '"""Other words."""\n\ndef f(x = 0):  # why\n    """More."""\n    return (x +\n 1)\n',
            True,
        ),
        ("def f(x=0):\n    return x + 1.0\n", False),
        ("def f(x=False):\n    return x + 1\n", False),
        ("def f(x=None):\n    return x + 1\n", False),
        ("def f(x=0):\n    return x - 1\n", False),
        ("def f(x=0):\n    return x +\n", False),
    ],
)
def test_a_digest_sees_code_and_not_comments(tmp_path, edited, same):
    (tmp_path / "a.py").write_text("def f(x=0):\n    return x + 1\n")
    (tmp_path / "b.py").write_text(edited)
    assert (code_digest([tmp_path / "a.py"]) == code_digest([tmp_path / "b.py"])) == same


def test_a_stage_refuses_a_plan_that_is_out_of_date(project, monkeypatch):
    cli(project, "pipeline")
    cli(project, "plan")
    monkeypatch.setenv("DVC_STAGE", "any")
    for command in ("oracle o", "vocabulary c", "features c", "encoder c", "pretrain c"):
        cli(project, *command.split())
    edit_params(project, {"pretrain": {"lr": 0.02}})
    assert "has changed since .rankgan/plan/c/pretrain.json" in refused(project, "pretrain", "c")


def test_the_plan_keeps_the_demos_data_in_step(tmp_path):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    captions = tmp_path / "data/raw/demo_scenes/captions.csv"
    seen = []
    for pictures in (2, 2, 3):
        edit_params(tmp_path, {"demo": {"pictures": pictures}})
        assert not cli(tmp_path, "plan").stderr
        seen.append((len(captions.read_text().splitlines()), captions.stat().st_mtime_ns))
    assert [rows for rows, _ in seen] == [11, 11, 16] and seen[0] == seen[1]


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
    edit_params(folder, {"run": run})
    shell(folder, "git", "init", "--quiet")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dvc") / "a repo"  # DVC's queue fails on accents in this path
    tiny_repository(folder)
    dvc(folder, "add", "data/raw/c")
    dvc(folder, "repro")
    commit(folder)
    return folder


def test_a_second_run_does_nothing(repository):
    assert not ran(dvc(repository, "repro"))
    assert json.loads(dvc(repository, "status", "--json")) == {"plan": ["always changed"]}
    assert not shell(repository, "git", "status", "--short")


@pytest.mark.parametrize(
    ("file", "line", "stale"),
    [
        ("rewards/seqgan.py", "x = 1", {"methods/seqgan"}),
        ("rewards/seqgan.py", "# a comment", set()),
        ("rewards/scst.py", "x = 1", set()),
        ("training/likelihood.py", "x = 1", {"pretrain", "methods/seqgan", "methods/rankgan"}),
        ("reporting/page.html.j2", "<p>", {"report"}),
    ],
)
def test_changed_code_changes_the_plans_of_its_stages(repository, file, line, stale):
    """The installed `rankgan` is another checkout's, so this also shows which code runs."""
    plans = repository / ".rankgan/plan/o"
    before = contents(plans)
    with (repository / "rankgan" / file).open("a") as source:
        source.write(f"{line}\n")
    shell(repository, "rankgan", "plan", PYTHONPATH="", DVC_STAGE="plan")
    after = contents(plans)
    shell(repository, "git", "checkout", f"rankgan/{file}")
    for name, text in before.items():
        (plans / name).write_bytes(text)
    assert {name.removesuffix(".json") for name in after if after[name] != before[name]} == stale


def test_metrics_show_has_a_row_a_method_of_validation_scores(repository):
    head, *rows = dvc(repository, "metrics", "show").strip().splitlines()
    assert sorted(head.split()) == ["Path", "val_heldout_nll", "val_oracle_nll"]
    assert {row.split()[0] for row in rows} == {
        f"reports/brief/o/{name}.json" for name in ("human", "mle", "mle_best", "rankgan", "seqgan")
    }
    scores = json.loads((repository / "runs/o/scores/seqgan/0/scores.json").read_text())["metrics"]
    brief = json.loads((repository / "reports/brief/o/seqgan.json").read_text())
    assert brief["val_heldout_nll"] == round(scores["validation"]["heldout_nll"], 4)


def test_gamma_reruns_rankgan_alone_and_the_diffs_show_it(repository):
    edit_params(repository, {"methods": {"rankgan": {"gamma": 30.0}}})
    assert ran(dvc(repository, "repro")) == {
        "adversarial_oracle@o-rankgan-0",
        "evaluate_oracle@o-rankgan-0",
        "report_oracle@o",
    }
    commit(repository)
    changed = json.loads(dvc(repository, "metrics", "diff", "--json", "HEAD~", "HEAD"))
    assert list(changed) == ["reports/brief/o/rankgan.json"]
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
    assert "val_heldout_nll" in changed["reports/brief/o/rankgan.json"]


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
    dvc(repository, "repro", "plan")
    status = json.loads(dvc(repository, "status", "--json"))
    assert set(status) == {"plan", "adversarial_variant_oracle@o-wide-0"}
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
    assert {name for name in before if after.get(name) != before[name]} == {
        "index.html",
        "index.md",
    }
    assert all(f"({name}/README.md)".encode() in after["index.md"] for name in "oc")
    assert json.loads(after["metrics/c.json"])["cal"]["cider"] >= 0
    assert any(name.startswith("c/picture-") for name in after)
