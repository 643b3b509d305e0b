"""A metric in the user's own project."""

import json
import re
import statistics

import pytest

from rankgan.core.errors import UserError
from rankgan.core.jobs.job import Job
from rankgan.evaluation.own_metrics import open_own_metrics, watch_own_metrics
from tests.helpers import cli, edit_params, refused, save_yaml

LETTERS = "def score(sentences):\n    return sum(map(len, sentences)) / len(sentences)\n"
COLOURS = """
def score(captions, references):
    right = [own.split()[1:2] == group[0].split()[1:2] for own, group in zip(captions, references)]
    return sum(right) / len(right)
"""


def load(path):
    return json.loads(path.read_text())


def add(project, source, name="mine", **block):
    (project / "mine.py").write_text(source)
    edit_params(project, {"evaluate": {"metrics": {name: {"module": "mine.py"} | block}}})


def test_it_reaches_the_metrics_the_table_and_a_test_of_significance(project):
    add(project, LETTERS, better="lower")
    cli(project, "adversarial", "t", "pg_bleu")
    cli(project, "evaluate", "t", "human", "mle", "mle_best", "pg_bleu")
    cli(project, "report", "t", "--method", "pg_bleu")
    mle, trained = (
        [*map(len, (project / f"runs/t/scores/{method}/0/samples.txt").read_text().splitlines())]
        for method in ("mle", "pg_bleu")
    )
    expected = statistics.fmean(mle)
    assert load(project / "reports/metrics/t.json")["mle"]["mine"] == pytest.approx(expected)
    assert load(project / "reports/brief/t/mle.json")["val_mine"] > 0
    readme = (project / "reports/t/README.md").read_text("utf-8")
    assert "| mine\xa0↓ |" in readme and f"{expected:.3f}" in readme
    found = re.search(r"mine, MLE less PG-BLEU: (\S+) \((\S+) to (\S+)\)", readme)
    gap, low, high = map(float, found.groups())
    differences = [a - b for a, b in zip(mle, trained, strict=True)]
    assert gap == pytest.approx(statistics.fmean(differences), rel=0.01)
    error = statistics.stdev(differences) / len(differences) ** 0.5
    assert (high - low) / 2 == pytest.approx(2 * error, rel=0.35)


def test_one_of_captions_gets_each_pictures_references(project):
    add(project, COLOURS)
    cli(project, "evaluate", "c", "human")
    # All of a picture's captions name one colour, as their second word.
    assert load(project / "runs/c/scores/human/0/scores.json")["metrics"]["test"]["mine"] == 1
    assert "t is of kind text" in refused(project, "evaluate", "t", "human")


@pytest.fixture
def measure(tmp_path, monkeypatch):
    def measured(source, name="mine", **block):
        save_yaml(tmp_path / "params.yaml", {"experiments": {"t": {"kind": "text"}}})
        add(tmp_path, source, name, **block)
        watch_own_metrics(job := Job("t", "evaluate"))
        return open_own_metrics(job)(["a b", "c", "d e f"], parts=True)

    monkeypatch.chdir(tmp_path)
    return measured


@pytest.mark.parametrize(
    ("source", "block", "message"),
    [
        ("def score(s):\n    return 1 / 0", {}, "mine: mine.py, line 2: ZeroDivisionError"),
        ("def score(s): pass", {}, r"must return one number.* \(got None\)"),
        ("def score(s): return '1'", {}, "must return one number"),
        ("def score(s): return [1, 1]", {}, r"each of the 3 texts \(got \[1, 1\]\)"),
        ("def scor(s): return 1", {}, "mine.py must define score"),
        (LETTERS, {"module": "lost.py"}, "lost.py: no such file"),
        (LETTERS, {"deps": ["lost.txt"]}, "mine.deps: lost.txt: no such file"),
        (LETTERS, {"deps": ["."]}, "would hold its own scores"),
        (LETTERS, {"beter": "lower"}, "mine.beter: unknown key.*better"),
        (LETTERS, {"name": "bleu_2"}, "bleu_2: rankgan's own scores use that name"),
    ],
)
def test_a_mistake_is_named(measure, source, block, message):
    with pytest.raises(UserError, match=message):
        measure(source, **block)


def test_nan_is_null_and_a_metric_that_needs_the_whole_has_no_interval(measure):
    assert measure("def score(s): return float('nan')")[:2] == (
        {"mine": None},
        {"mine": "`score` gave nan"},
    )
    assert measure("def score(s): return 1 / (len(s) - 1)") == ({"mine": 0.5}, {}, {})
