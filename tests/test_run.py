"""`rankgan run` and `rankgan publish`, in a project from `rankgan init`."""

import json
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
import torch
from scipy import stats

from rankgan.core.files import sha256
from rankgan.core.params import Params
from rankgan.project import selection
from rankgan.reporting.terminal import agreement
from tests.helpers import (
    ROOT,
    cli,
    commit,
    contents,
    edit_params,
    environment,
    finish,
    ran,
    refused,
    sentences,
    shell,
    tiny_params,
    use_pictures,
)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "text.txt").write_text("\n".join(sentences(100)))
    cli(folder, "init", "a project", "--text", "text.txt")
    project, tiny = folder / "a project", tiny_params()["experiments"]["t"]
    changes = {key: tiny[key] for key in ("pretrain", "adversarial", "evaluate")}
    changes |= {"methods": {"rankgan": {"references": 1, "comparisons": 1}}}
    edit_params(project, changes | {"run": {"text": {"methods": ["rankgan"]}}})
    commit(project)
    (folder / "printed.txt").write_text(shell(project, "rankgan", "run", "mine"))
    cli(project, "publish", "mine")
    commit(project)
    return project


@pytest.fixture
def copy(published, tmp_path):
    return shutil.copytree(published, tmp_path / "copy")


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
        ({}, "--method mle", ["report"]),
        ({}, "--method seqgan", ["adversarial", "evaluate", "report"]),
        ({}, "--seed 1", ["pretrain", "adversarial", "evaluate", "evaluate", "report"]),
    ],
)
def test_a_dry_run_lists_what_would_run_and_writes_nothing(copy, changes, options, stages):
    edit_params(copy, changes)
    before = contents(copy)
    lines = cli(copy, "run", "mine", "--dry", *options.split()).stdout.splitlines()
    assert [line.split()[1] for line in lines if line.startswith("rankgan ")] == stages
    assert contents(copy) == before


def test_a_dry_run_sees_new_data(copy):
    (copy / "data/raw/mine/text.txt").write_text("\n".join(sentences(100, seed=1)))
    lines = cli(copy, "run", "mine", "--dry").stdout.splitlines()
    assert (len(lines), lines[0]) == (6, "rankgan vocabulary mine  # its data changed")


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
def test_missing_data_is_named_with_its_source(tmp_path, name, advice):
    for file in ("params.yaml", "dvc.yaml"):
        shutil.copy(ROOT / file, tmp_path)
    assert advice in refused(tmp_path, "run", name)
    assert advice in cli(tmp_path, "run", name, "--dry").stderr


def test_other_runs_leave_the_projects_files_and_the_published_results_alone(copy):
    kept = contents(copy / "reports/published")
    command = ("rankgan", "run", "mine", "--method", "constant_reward", "--method", "rankgan")
    done = finish(copy, *command)
    assert ran(done.stderr) == {
        "adversarial_text@mine-constant_reward-0",
        "evaluate_text@mine-constant_reward-0",
        "report_text@mine",
    }
    assert done.stdout.endswith("In all: agrees (11 of 14); not published (3 of 14).\n")
    assert contents(copy / "reports/published") == kept
    assert not shell(copy, "git", "diff", "params.yaml")
    assert "constant_reward" not in (copy / "dvc.lock").read_text()

    shutil.rmtree(copy / ".dvc/cache/runs")  # so only the entries set aside can tell DVC
    assert not ran(finish(copy, *command).stderr)


@pytest.mark.parametrize("stop", [signal.SIGHUP, signal.SIGKILL])
def test_a_stopped_run_gives_params_back(copy, stop):
    before = (copy / "params.yaml").read_bytes()
    command = ["rankgan", "run", "mine", "--seed", "7"]
    process = subprocess.Popen(
        command,
        cwd=copy,
        env=environment(),
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    )
    while (copy / "params.yaml").read_bytes() == before:
        assert process.poll() is None
        time.sleep(0.01)
    os.killpg(process.pid, stop)
    assert process.wait(60) != 0
    if stop == signal.SIGKILL:  # the next run does it, and keeps what was edited meanwhile
        assert "a killed `rankgan run` left its lists" in cli(copy, "plan").stderr
        edit_params(copy, {"report": {"samples": 3}})
        assert "did you mean" in refused(copy, "run", "mine", "--method", "rnakgan")
        params = Params(copy / "params.yaml")
        assert (params.get("run.text.seeds"), params.get("report.samples")) == ([0], 3)
    else:
        assert (copy / "params.yaml").read_bytes() == before
    assert not (copy / selection.SELECTED).exists()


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
    assert contents(published / "reports/mine").items() <= contents(folder).items()
    assert (folder / "metrics.json").read_text() == (
        published / "reports/metrics/mine.json"
    ).read_text()


def test_results_that_are_out_of_date_are_not_published(copy):
    kept = contents(copy / "reports/published")
    edit_params(copy, {"adversarial": {"lr": 0.5}})
    assert "out of date: `adversarial mine rankgan --seed 0`" in refused(copy, "publish", "mine")
    assert contents(copy / "reports/published") == kept


def test_without_receipts_the_outputs_own_settings_are_checked(copy):
    shutil.rmtree(copy / ".rankgan")
    edit_params(copy, {"adversarial": {"rounds": 999}})
    assert "out of date: adversarial.rounds changed" in refused(copy, "publish", "mine")


def test_a_run_vouches_for_outputs_that_came_from_elsewhere(copy):
    shutil.rmtree(copy / ".rankgan")
    assert not ran(finish(copy, "rankgan", "run", "mine").stderr)
    assert cli(copy, "run", "mine", "--dry").stdout == "mine is up to date\n"
    assert "warning" not in cli(copy, "publish", "mine").stderr
    assert json.loads((copy / "reports/published/mine/record.json").read_text())["seconds"] is None
    edit_params(copy, {"pretrain": {"lr": 0.5}})
    assert len(cli(copy, "run", "mine", "--dry").stdout.splitlines()) == 5


def test_what_the_record_cannot_vouch_for_it_says(copy):
    shutil.rmtree(copy / ".rankgan")
    edit_params(copy, {"methods": {"seqgan": {"l2": 1.0}}})
    said = cli(copy, "publish", "mine").stderr
    record = json.loads((copy / "reports/published/mine/record.json").read_text())
    assert "its time is unknown" in said and "lacks changes to params.yaml" in said
    assert (record["seconds"], record["uncommitted"]) == (None, ["params.yaml"])


def test_a_page_with_pictures_is_rebuilt_from_its_folder_alone(project, tmp_path):
    use_pictures(project)
    edit_params(project, {"run": {"captions": {"methods": ["cal"]}}})
    for stage in ("vocabulary", "features", "encoder", "pretrain"):
        cli(project, stage, "c")
    for command in ("adversarial c cal", "evaluate c human mle cal", "compare c", "report c"):
        cli(project, *command.split())
    cli(project, "publish", "c")
    whole, alone = project / "reports/published/c", tmp_path / "alone/reports/published/c"
    made = ("*.html", "*.md", "*.svg", "*.csv", "about.json", "metrics.json")
    shutil.copytree(whole, alone, ignore=shutil.ignore_patterns(*made))
    cli(tmp_path / "alone", "publish", "c", "--rebuild")
    assert contents(alone) == contents(whole)
    assert contents(project / "reports/c").items() <= contents(alone).items()
    assert list(alone.glob("picture-*.jpg"))
