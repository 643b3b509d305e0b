"""The manual's walk from a sweep to a paper, with its own commands and files."""

import csv
import json
import re
import shlex
import shutil
import statistics

import pytest

from rankgan.publishing.publication import open_publication
from tests.helpers import ROOT, cli, edit_params, load_yaml, sentences, shell, tiny_params
from tests.projects import run

WALK = (ROOT / "docs/experiments.md").read_text("utf-8").split("\n## ")[1]


def blocks(language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", WALK)


def arguments(program, command=""):
    lines = (shlex.split(line) for block in blocks("sh") for line in block.splitlines())
    (found,) = (line for line in lines if line[0] == program and command in ("", line[1]))
    return found[1:]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """With tiny networks. Returns the project and what the run printed."""
    folder = tmp_path_factory.mktemp("sweep")
    (folder / "sentences.txt").write_text("\n".join(sentences(100)))
    cli(folder, *arguments("rankgan", "init"))
    project, tiny = folder.joinpath(*arguments("cd")), tiny_params()["experiments"]["t"]
    changes = {key: tiny[key] for key in ("pretrain", "adversarial", "evaluate")}
    changes["methods"] = {
        "rankgan": tiny["methods"]["rankgan"] | {"references": 1, "comparisons": 1}
    }
    changes |= {"runtime": {"threads": 1}, "experiments": {"mine": load_yaml(*blocks("yaml"))}}
    edit_params(project, changes)
    (project / "no_repeats.py").write_text(*blocks("python"))
    return project, run(project, *arguments("rankgan", "run")[1:]).output


def test_the_sheets_have_each_runs_gamma_and_seed_and_the_metric(swept):
    project, printed = swept
    assert "no_repeats" in printed and "Of the 2 RankGAN runs" in printed
    with (project / "reports/mine/runs.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test" and row["gamma"]]
    assert [(row["gamma"], row["seed"]) for row in rows] == [(g, s) for g in "18" for s in "01"]
    for row in rows:
        scores = project / "runs/mine/scores" / row["method"] / row["seed"]
        stored = json.loads((scores / "scores.json").read_text())
        assert stored["settings"]["methods.rankgan"]["gamma"] == float(row["gamma"])
        lines = (scores / "samples.txt").read_text().splitlines()
        share = statistics.fmean(not re.search(r"(?<!\S)(\S+) (.* )?\1(?!\S)", s) for s in lines)
        assert float(row["no_repeats"]) == pytest.approx(share)
    with (project / "reports/curves/mine.csv").open() as file:
        curves = [row for row in csv.DictReader(file) if row["metric"] == "heldout_nll"]
    last = [r for r in curves if (r["method"], r["seed"]) == (row["method"], row["seed"])][-1]
    assert float(last["value"]) == pytest.approx(stored["curve"][-1]["heldout_nll"], rel=1e-5)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_paper_compiles(swept):
    project, _ = swept
    (project / "paper.tex").write_text(*blocks("latex"))
    shell(project, "pdflatex", "-interaction=nonstopmode", *arguments("pdflatex"))
    assert (project / "paper.pdf").stat().st_size > 10_000


def test_git_ignores_the_papers_files(swept):
    project, _ = swept
    files = [*re.findall(r"reports/[\w/.]+", *blocks("latex")), "reports/mine/sweep_rankgan.tex"]
    assert all((project / file).exists() for file in files)
    assert shell(project, "git", "check-ignore", *files).split() == files


def test_a_publication_keeps_the_metrics_direction(swept):
    project, _ = swept
    cli(project, "publish", "mine")
    results = open_publication(project / "reports/published/mine")
    assert results.metric("no_repeats").heading == "no_repeats\xa0↑"


def test_an_edit_reruns_only_what_it_reaches(swept, tmp_path):
    project = shutil.copytree(swept[0], tmp_path / "copy")

    def pending():
        lines = run(project, "mine", "--dry").stdout.splitlines()
        return {(words[1], words[3]) for words in map(str.split, lines) if "--seed" in words}

    def vary(**block):
        edit_params(project, {"experiments": {"mine": {"variants": {"sweep": block}}}})

    vary(grid={"gamma": [32, 8.0, 1]})
    assert pending() == {("adversarial", "sweep_gamma-32"), ("evaluate", "sweep_gamma-32")}
    vary(grid={"gamma": [1, 8]})
    (project / "no_repeats.py").write_text("def score(sentences):\n    return 1\n")
    grid = {"sweep_gamma-1", "sweep_gamma-8"}
    assert pending() == {("evaluate", name) for name in ("human", "shuffled_reward", *grid)}
    vary(references=2)
    assert {name for stage, name in pending() if stage == "adversarial"} == grid
