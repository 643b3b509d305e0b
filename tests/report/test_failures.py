"""What a report says first, what it never recommends, and how a paper's files word it."""

import pytest

from rankgan.metrics.monitored.dead_adversary import dead_rounds
from rankgan.report.figures import key_figure
from rankgan.report.pages import tables
from rankgan.report.pages.latex import as_latex
from rankgan.report.verdicts.findings import Findings
from tests.helpers import cli
from tests.planted import captions, text

GAIN = {"lead": 0.05}


def curve(gaps):
    point = {"phase": "adversarial", "heldout_nll": 3.0, "adversary_auc": 0.7}
    return [point | {"step": 10 * n, "adversary_gap": gap} for n, gap in enumerate(gaps)]


@pytest.mark.parametrize(
    ("gaps", "dead"),
    [
        ((0.3, 0.2, 1e-3, 0), [20, 30]),
        ((1e-4, 1e-3, 0.3), []),  # a new adversary's scores are close too
        ((0.3, 0.05, 0.02), []),  # and so are those of one that is being fooled
        ((0, 0), [0, 10]),
    ],
)
def test_a_dead_adversary_is_told_from_a_weak_one(gaps, dead):
    assert dead_rounds(curve(gaps)) == dead


@pytest.mark.parametrize(("last", "counts"), [(0, False), (0.3, True)])
def test_a_gain_on_a_dead_adversarys_reward_is_not_the_methods(last, counts):
    results = text(rankgan=GAIN)
    results.first("rankgan").curve = curve((0.3, 0, last))
    first, *rest = Findings(results).answers
    assert first.startswith("The adversary of RankGAN died by round 10.")
    assert ("Use RankGAN" in first) == counts
    assert ["adversarial training is ahead" in answer for answer in rest] == [True] * counts


def test_a_death_on_one_seed_names_the_seed():
    results = text(3, rankgan=[{"lead": lead} for lead in (0.05, 0.06, 0.055)])
    results.runs["rankgan", 1].curve = curve((0.3, 0.3, 0))
    found = Findings(results)
    assert "on seed 1 it was first found so at round 20" in found.advice.detail
    assert found.choice.method == "mle_best"


@pytest.mark.parametrize(("auc", "ranks"), [(0.52, False), (0.8, True)])
def test_no_command_is_recommended_that_would_be_refused(auc, ranks):
    filtered, reranked = text(rankgan=GAIN), captions(cal={"rerank": 0.6, "beam": 0.4})
    filtered.first("rankgan").candidates = 16
    for results, method in ((filtered, "rankgan"), (reranked, "cal")):
        results.first(method).adversary = {"auc": auc, "sentences": 1000}
        assert ("--candidates 16" in Findings(results).choice.command) == ranks
    assert Findings(reranked).choice.method == "cal"


def test_too_little_data_is_said_first(project, finished):
    lines = (f"Zeile{n} hat wort{n} und mehr{n}" for n in range(60))
    (project / "data/raw/t/my text é.txt").write_text("\n".join(lines))
    for command in ("vocabulary t", "pretrain t", "adversarial t rankgan"):
        cli(project, *command.split())
    cli(project, "evaluate", "t", "human", "mle", "mle_best", "rankgan")
    cli(project, "report", "t", "--method", "rankgan")
    page = (project / "reports/t/README.md").read_text()
    assert "\n**Too little data. " in page and "The least poor is" in page
    assert "240 tokens, of which 146 differ" in page
    assert "Too little data." not in (finished / "reports/t/README.md").read_text()


@pytest.mark.parametrize("pretrain", [{"start_from": "m"}, {"generator": {"network": "a/b"}}])
def test_a_pretrained_generator_needs_little_data(pretrain):
    results = text()
    results.first("human").training_text = {"tokens": 500, "distinct": 300}
    scratch = {"start_from": None, "generator": {"network": "lstm"}}
    for settings, little in ((scratch, True), (scratch | pretrain, False)):
        results.first("mle").settings = {"pretrain": settings}
        assert Findings(results).answers[0].startswith("Too little data.") == little


def test_a_papers_files_have_footnotes_and_no_advice():
    results = text(rankgan={"lead": -0.4}, seqgan={"collapsed": 1})
    latex = as_latex(tables.headline(results))
    assert "\nRankGAN$^a$ & " in latex and "\nSeqGAN$^b$ & " in latex and "broken" not in latex
    assert "$^a$ Overlap with" in latex and "$^b$ Mode collapse" in latex
    svg = key_figure.quality_diversity(results, Findings(results).choice, "bleu_2").svg
    assert "Selected on validation" in svg and "to use" not in svg
