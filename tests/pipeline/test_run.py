"""`rankgan run` and `rankgan publish`, in a project from `rankgan init`."""

import json
import shutil

import numpy as np
import pytest
import torch
from scipy import stats

from rankgan.core.files import sha256
from rankgan.publishing import publish as publishing
from rankgan.report.terminal import agreement
from tests.helpers import (
    cli,
    contents,
    edit_params,
    load_yaml,
    ran,
    refused,
    sentences,
    shell,
    use_pictures,
)
from tests.projects import in_dvc, run, stale


@pytest.fixture
def published(own_after_a_run):
    return own_after_a_run


def test_run_prints_the_headline_table_and_nothing_else(published):
    _, _, head, *rows = (published.parent / "printed.txt").read_text().splitlines()
    scores = json.loads((published / "reports/metrics/mine.json").read_text())
    assert head.split() == ["method", "bleu_2", "self_bleu_2", "heldout_nll"]
    assert [row.split()[:2] for row in rows] == [
        [m, f"{s['bleu_2']:.3f}"] for m, s in scores.items()
    ]


@pytest.mark.parametrize(
    ("changes", "options", "stages"),
    [
        ({}, "", []),
        ({"methods": {"seqgan": {"l2": 1.0}}}, "", []),
        ({"report": {"samples": 2}}, "", ["report"]),
        ({"methods": {"rankgan": {"gamma": 2.0}}}, "", ["adversarial", "evaluate", "report"]),
        (
            {"experiments": {"mine": {"variants": {"v": {"method": "rankgan"}}}}},
            "",
            ["adversarial", "evaluate", "report"],
        ),
        ({}, "--method mle", []),
        ({}, "--method seqgan", ["adversarial", "evaluate"]),
        ({}, "--seed 1", ["pretrain", "adversarial", "evaluate", "evaluate"]),
    ],
)
def test_a_dry_run_lists_what_would_run_and_writes_nothing(own, changes, options, stages):
    edit_params(own, changes)
    before = shell(own, "git", "status", "--short", "--ignored"), contents(own / "runs")
    lines = cli(own, "run", "mine", "--dry", *options.split()).stdout.splitlines()
    named = [line.split()[1] for line in lines if line.startswith("rankgan ")]
    assert sorted(name for name in named if name != "pipeline") == sorted(stages)
    assert (shell(own, "git", "status", "--short", "--ignored"), contents(own / "runs")) == before


def test_a_dry_run_sees_new_data(own):
    (own / "data/raw/mine/text.txt").write_text("\n".join(sentences(100, seed=1)))
    lines = cli(own, "run", "mine", "--dry").stdout.splitlines()
    assert (len(lines), lines[0]) == (6, "rankgan vocabulary mine  # data/raw/mine changed")


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("paper_oracle", "target_params.pkl: run `rankgan download paper_oracle`"),
        ("flickr8k", "Flickr8k.token.txt: ask the authors"),
        ("flickr8k", "dinov2.h5: the judge's features"),
        ("flickr8k_best", "ExpertAnnotations.txt: ask the authors"),
        ("poems", "quatrains_13123.txt: take the five-character quatrains"),
    ],
)
def test_missing_data_is_named_with_its_source(demos, name, advice):
    assert advice in refused(demos, "run", name)
    assert advice in cli(demos, "run", name, "--dry").stderr
    assert not [*demos.glob("experiments/*/dvc.*")]


@pytest.fixture(scope="module")
def demos(tmp_path_factory):
    cli(folder := tmp_path_factory.mktemp("demos"), "init", ".")
    return folder


def test_another_method_joins_the_list_and_the_report_and_leaves_the_publication(own):
    kept = contents(own / "reports/published")
    done = run(own, "mine", "--method", "constant_reward")
    assert ran(done.stderr) == {
        "mine_constant_reward@0",
        "mine_evaluate@constant_reward-0",
        "mine_report",
    }
    assert done.stdout.endswith("In all: agrees (11 of 14); not published (3 of 14).\n")
    assert contents(own / "reports/published") == kept
    assert load_yaml(own / "params.yaml")["run"]["text"]["methods"] == [
        "rankgan",
        "constant_reward",
    ]
    assert not stale(own)


def test_a_narrowed_run_reports_what_is_finished_and_names_the_rest(own):
    edit_params(own, {"run": {"text": {"methods": ["rankgan", "pg_bleu", "constant_reward"]}}})
    assert "Listed runs not done: 1." in run(own, "mine", "--method", "pg_bleu").stderr
    reported = json.loads((own / "reports/metrics/mine.json").read_text())
    assert list(reported) == ["human", "mle", "mle_best", "rankgan", "pg_bleu"]
    assert "constant_reward" in (own / "reports/mine/README.md").read_text()
    assert "mine_report" in stale(own)
    cli(own, "publish", "mine")
    assert "pg_bleu" in json.loads((own / "reports/published/mine/metrics.json").read_text())


def test_a_seed_is_added_to_a_publication_on_a_machine_that_never_had_the_others(own):
    for folder in ("runs", ".dvc/cache", ".rankgan"):
        shutil.rmtree(own / folder)
    assert not any("0" in name for name in ran(run(own, "mine", "--seed", 1).stderr))
    cli(own, "publish", "mine", "--add")
    assert json.loads((own / "reports/published/mine/record.json").read_text())["seeds"] == [0, 1]


def test_a_stage_run_by_hand_counts_once_dvc_is_told(own):
    edit_params(own, {"adversarial": {"lr": 0.5}})
    cli(own, "adversarial", "mine", "rankgan")
    assert "rankgan adversarial" in cli(own, "run", "--dry").stdout
    in_dvc(own, "commit", "--force", "mine_rankgan@0")
    assert "rankgan adversarial" not in cli(own, "run", "--dry").stdout
    assert ran(run(own).stderr) == {"mine_evaluate@rankgan-0", "mine_report"}


def side(*values):
    deviation = np.std(values, ddof=1) if len(values) > 1 else None
    return {"m": np.mean(values), "m_std": deviation, "seeds": len(values)}


def test_agreement_is_students_test():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(200):
        ours, theirs = rng.normal(size=rng.integers(1, 4)), rng.normal(2, size=rng.integers(2, 4))
        expected = "agrees" if stats.ttest_ind(ours, theirs).pvalue > 0.05 else "differs"
        assert agreement(side(*ours), side(*theirs), "m") == expected
        seen.add(expected)
    assert len(seen) == 2
    assert agreement(side(1.0), side(1.1), "m") == "cannot tell: one seed each"
    assert agreement(side(1.0), side(1.00001), "m") == "agrees"


def test_the_record_says_where_the_results_came_from(published):
    folder = published / "reports/published/mine"
    record = json.loads((folder / "record.json").read_text())
    assert record["commit"] == shell(published, "git", "rev-parse", "HEAD~").strip()
    assert record["uncommitted"] == record["resumed"] == []
    assert record["seconds"] > 0
    assert [machine["torch"] for machine in record["hardware"]] == [torch.__version__]
    assert record["settings"]["adversarial rankgan"]["adversarial"]["rounds"] == 3
    assert "runs/mine/models/rankgan/0/model.safetensors" in record["outputs"]
    assert all(sha256(published / path) == known for path, known in record["outputs"].items())
    assert (folder / "verdict.json").read_text() == (
        published / "reports/mine/verdict.json"
    ).read_text()
    assert (folder / "metrics.json").read_text() == (
        published / "reports/metrics/mine.json"
    ).read_text()


def test_results_that_are_out_of_date_are_not_published(own):
    kept = contents(own / "reports/published")
    edit_params(own, {"adversarial": {"lr": 0.5}})
    assert "out of date: mine_rankgan@0 (adversarial changed)" in refused(own, "publish", "mine")
    assert contents(own / "reports/published") == kept


def test_dvc_commit_cannot_publish_a_model_under_other_settings(own):
    edit_params(own, {"adversarial": {"rounds": 999}})
    in_dvc(own, "commit", "--force")
    assert "out of date: adversarial.rounds changed" in refused(own, "publish", "mine")


def test_what_the_record_cannot_vouch_for_it_says(own):
    shutil.rmtree(own / ".rankgan")
    edit_params(own, {"methods": {"seqgan": {"l2": 1.0}}})
    said = cli(own, "publish", "mine").stderr
    record = json.loads((own / "reports/published/mine/record.json").read_text())
    assert "the record gives no time" in said and "lacks changes to params.yaml" in said
    assert (record["seconds"], record["uncommitted"]) == (None, ["params.yaml"])


@pytest.mark.drawn
def test_a_page_with_pictures_is_rebuilt_from_its_folder_alone(project, tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "_require_current", lambda *_: True)
    use_pictures(project)
    edit_params(project, {"report": {"share_examples": True}})
    edit_params(project, {"run": {"captions": {"methods": ["cal"]}}})
    for stage in ("vocabulary", "features", "encoder", "pretrain"):
        cli(project, stage, "c")
    for command in ("adversarial c cal", "evaluate c human mle cal", "compare c", "report c"):
        cli(project, *command.split())
    cli(project, "publish", "c")
    whole, alone = project / "reports/published/c", tmp_path / "alone/reports/published/c"
    made = ("*.html", "*.md", "*.svg", "*.pdf", "*.tex", "*.csv", "about.json", "metrics.json")
    shutil.copytree(whole, alone, ignore=shutil.ignore_patterns(*made))
    cli(tmp_path / "alone", "publish", "c", "--rebuild")
    assert contents(alone) == contents(whole)
    assert b"data:image/jpeg" in (alone / "report.html").read_bytes()
