"""`rankgan publish --add`."""

import gzip
import json
import shutil

import pytest

from rankgan.core.config.runs import baselines
from rankgan.publishing import publish as publishing
from tests.helpers import cli, contents, edit_params, refused, sentences

METHODS = {"o": "rankgan", "t": "rankgan", "c": "cal"}
KINDS = {"o": "oracle", "t": "text", "c": "captions"}


def train(project, name, seed):
    method, flag = METHODS[name], f"--seed={seed}"
    cli(project, "pretrain", name, flag)
    cli(project, "adversarial", name, method, flag)
    cli(project, "evaluate", name, *baselines(KINDS[name]), method, flag)


def report(project, name, *seeds, methods=None):
    lists = {"methods": [METHODS[name]] if methods is None else methods, "seeds": list(seeds)}
    edit_params(project, {"run": {KINDS[name]: lists}})
    if name == "c":
        cli(project, "compare", name)
    cli(project, "report", name)


@pytest.fixture(autouse=True)
def without_dvc(monkeypatch):
    """These runs are made by hand. test_run.py has `publish` under DVC."""
    monkeypatch.setattr(publishing, "_require_current", lambda *_: False)


def record_of(project, name):
    return json.loads((project / f"reports/published/{name}/record.json").read_text())


@pytest.mark.parametrize("name", ["o", "c"])
def test_a_seed_at_a_time_gives_the_publication_of_all_at_once(project, tmp_path, name):
    for seed in (0, 1):
        train(project, name, seed)
    whole = shutil.copytree(project, tmp_path / "whole")
    report(whole, name, 0, 1)
    cli(whole, "publish", name)
    for seed in (0, 1):
        report(project, name, seed)
        cli(project, "publish", name, "--add")
        for folder in list(project.glob(f"runs/{name}/*/*/{seed}")):
            shutil.rmtree(folder)

    ours, theirs = record_of(project, name), record_of(whole, name)
    assert [part["seeds"] for part in ours.pop("added")] == [[1]]
    assert ours == theirs
    ours, theirs = (root / "reports/published" / name for root in (project, whole))
    for file in ("metrics.json", "verdict.json", "runs.csv", "curves.csv", "README.md"):
        assert (ours / file).read_text() == (theirs / file).read_text()
    assert (ours / "results.json.gz").read_bytes() == (theirs / "results.json.gz").read_bytes()


def test_each_parts_time_and_machine_are_kept(project):
    cli(project, "vocabulary", "t")
    for seed in (0, 1):
        train(project, "t", seed)
    report(project, "t", 1)
    cli(project, "publish", "t")
    alone = record_of(project, "t")
    shutil.rmtree(project / "reports/published")
    report(project, "t", 0)
    cli(project, "publish", "t")
    elsewhere = {"seconds": 10_000, "hardware": [{"device": "another"}], "commit": "earlier"}
    file = project / "reports/published/t/record.json"
    file.write_text(json.dumps(record_of(project, "t") | elsewhere))
    report(project, "t", 1)
    cli(project, "publish", "t", "--add")
    record = record_of(project, "t")
    assert record["seconds"] > 10_000 and record["commit"] == "earlier"
    assert record["hardware"] == [{"device": "another"}, *alone["hardware"]]
    assert record["added"] == [{key: alone[key] for key in record["added"][0]}]


def test_runs_that_are_not_alike_are_not_joined(project):
    def refusal():
        kept = contents(project / "reports/published")
        said = refused(project, "publish", "t", "--add")
        assert contents(project / "reports/published") == kept
        return said

    train(project, "t", 0)
    report(project, "t", 0)
    cli(project, "publish", "t")
    assert "has seed 0 already" in refusal()
    assert "one of the two" in refused(project, "publish", "t", "--add", "--rebuild")

    train(project, "t", 1)
    report(project, "t", 1, methods=[])
    assert "rankgan must be in both" in refusal()

    (text,) = (project / "data/raw/t").iterdir()
    text.write_text(text.read_text() + "\n" + "\n".join(sentences(3)))
    cli(project, "vocabulary", "t")
    train(project, "t", 1)
    report(project, "t", 1)
    assert "another data/prepared/t/" in refusal()

    file = project / "reports/published/t/results.json.gz"
    stored = json.loads(gzip.decompress(file.read_bytes()))
    stored["scores"]["mle"]["0"]["version"] = 1
    file.write_bytes(gzip.compress(json.dumps(stored).encode()))
    assert "scores of another version" in refusal()

    edit_params(project, {"experiments": {"t": {"adversarial": {"lr": 0.5}}}})
    train(project, "t", 1)
    report(project, "t", 1)
    assert "another adversarial.lr" in refusal()
