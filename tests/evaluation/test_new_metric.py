"""A new metric is one file and one line in the table."""

import json
from statistics import fmean

import pytest

import rankgan
from rankgan.metrics.registry import HIGHER, METRICS, Metric
from tests.helpers import cli

SOURCE = """
def letters(sentences):
    return sum(len(word) for words in sentences for word in words) / len(sentences)

def same_colour(captions, references):
    right = [own[1:2] == group[0][1:2] for own, group in zip(captions, references, strict=True)]
    return sum(right) / len(right)

def nothing(sentences):
    return float("nan")
"""


@pytest.fixture(autouse=True)
def registered(tmp_path, monkeypatch):
    (tmp_path / "my_metrics.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    for line in (
        Metric("letters", "Letters used", HIGHER, "In a sentence", text="my_metrics:letters"),
        Metric("colour", "Same colour", HIGHER, "As people say", captions="my_metrics:same_colour"),
    ):
        monkeypatch.setitem(METRICS, line.key, line)


def load(path):
    return json.loads(path.read_text())


def assert_reported(project, name, method, key, expected):
    scores = load(project / f"runs/{name}/scores/{method}/0/scores.json")
    assert scores["metrics"]["test"][key] == pytest.approx(expected)
    summary = load(project / f"reports/metrics/{name}.json")
    assert summary[method][key] == pytest.approx(expected, abs=1e-6)
    page = (project / f"reports/{name}/README.md").read_text("utf-8")
    assert METRICS[key].heading in page and f"{expected:.3f}" in page


def test_one_of_text_reaches_the_scores_the_metrics_and_the_report(project):
    cli(project, "adversarial", "t", "pg_bleu")
    cli(project, "evaluate", "t", "human", "mle", "mle_best", "pg_bleu")
    cli(project, "report", "t", "--method", "pg_bleu")
    lines = (project / "runs/t/scores/mle/0/samples.txt").read_text().splitlines()
    assert_reported(project, "t", "mle", "letters", fmean(len(s.replace(" ", "")) for s in lines))


def test_one_of_captions_reaches_the_scores_the_metrics_and_the_report(project):
    cli(project, "adversarial", "c", "scst")
    cli(project, "evaluate", "c", "human", "mle", "scst")
    cli(project, "compare", "c", "--method", "scst")
    cli(project, "report", "c", "--method", "scst")
    # All of a picture's captions name one colour, as their second word.
    assert_reported(project, "c", "human", "colour", 1)


def test_score_gives_it_too(monkeypatch):
    line = Metric("nothing", "Nothing", HIGHER, "", text="my_metrics:nothing")
    monkeypatch.setitem(METRICS, "nothing", line)
    scores = rankgan.score(["ab c", "defg h"])
    assert (scores["letters"], scores["nothing"]) == (4, None)
    captions, references = {1: "a red", 2: "a red"}, {2: ["the pink"], 1: ["the red"]}
    assert rankgan.score(captions, references, tokenizer="words")["colour"] == 0.5
