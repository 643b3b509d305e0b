"""An adversary that trains alone, and then chooses among the generator's samples."""

import json

import pytest
import torch

from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU
from rankgan.metrics.monitored.collapse import collapse_check
from rankgan.models.decoding.sampling import sample
from rankgan.models.generators.policy import Policy
from rankgan.models.model_file import load_model
from rankgan.report.verdicts.choice import choose
from rankgan.report.verdicts.contests import against_cooled_mle
from rankgan.report.verdicts.findings import Findings
from tests.helpers import cli, edit_params, refused, tiny_generator
from tests.planted import gathered, text
from tests.report.test_claims import run


def use_filter(project, name, candidates):
    variants = {"sieve": {"method": "seqgan", "adversarial": {"rounds": 0}}}
    block = {"variants": variants, "evaluate": {"text": {"candidates": candidates}}}
    edit_params(project, {"experiments": {name: block}})


@pytest.mark.parametrize("name", ["o", "t"])
def test_each_scored_sample_is_the_best_of_its_candidates(project, name):
    use_filter(project, name, {"sieve": 3})
    cli(project, "adversarial", name, "sieve")
    cli(project, "evaluate", name, "human", "mle", "mle_best", "sieve")
    runs = project / "runs" / name
    start, model = (load_model(runs / f"models/{m}/0", CPU) for m in ("mle", "sieve"))
    torch.testing.assert_close(model.generator.state_dict(), start.generator.state_dict())

    drawn = sample(start.generator, 150, Key(0) / "evaluate")
    scored = list(zip(model.ranker(drawn).tolist(), drawn.tolist(), strict=True))
    best = [max(scored[first : first + 3])[1] for first in range(0, 150, 3)]
    written = (runs / "scores/sieve/0/samples.txt").read_text().splitlines()
    assert written == model.vocabulary.texts(best)

    scores = json.loads((runs / "scores/sieve/0/scores.json").read_text())
    assert scores["signatures"]["candidates"].endswith("of:3")
    assert [point["step"] for point in scores["curve"]] == [0]
    for metric in ("heldout_nll", "entropy"):
        assert scores["metrics"]["test"][metric] is None
        assert "chose among the samples" in scores["undefined"]["test"][metric]
    assert {row["heldout_nll"] for row in scores["sweep"]} == {None}
    cli(project, "report", name, "--method", "sieve")
    page = (project / "reports" / name / "README.md").read_text()
    assert "sieve, best of 3" in page and "chose among the samples" not in page
    assert scores["metrics"]["test"]["collapsed"] in (0, 1)


def test_a_costly_chooser_is_not_cooled_but_its_mle_is(project, monkeypatch):
    use_filter(project, "t", {"sieve": 3})
    cli(project, "adversarial", "t", "sieve")
    monkeypatch.setattr(Policy, "is_heavy", True)
    cli(project, "evaluate", "t", "human", "mle", "mle_best", "sieve")
    files = (project / f"runs/t/scores/{method}/0/scores.json" for method in ("mle", "sieve"))
    mle, sieve = ({row["temperature"] for row in json.loads(f.read_text())["sweep"]} for f in files)
    assert mle > sieve == {1.0}
    cli(project, "report", "t", "--method", "sieve")
    assert "cooled MLE" in (project / "reports/t/README.md").read_text()


def test_repeats_among_the_chosen_samples_are_a_collapse(corpora):
    generator = tiny_generator(corpora["t"].space)
    chosen = sample(generator, 2, Key(0)).repeat(200, 1)
    plain, filtered = (collapse_check(generator, corpora["t"], own) for own in (None, chosen))
    assert (plain["collapsed"], filtered["collapsed"]) == (0, 1)
    assert filtered["duplicates"] > 0.9


def test_on_an_oracle_a_filter_is_judged_at_equal_self_bleu():
    names = ("temperature", "heldout_nll", "self_bleu_2", "oracle_nll")
    points = ((0.5, 9, 0.5, 8), (1, 8, 0.3, 9))
    mle = [run(sweep=[dict(zip(names, point, strict=True), split="test") for point in points])] * 3
    signed = {"signatures": {"candidates": "the-adversarys-best|of:4"}}
    own = [run(self_bleu_2=0.4, oracle_nll=nll) | signed for nll in (8.0, 8.01, 7.99)]
    results = gathered("oracle", mle=mle, mle_best=mle, seqgan=own)
    judged = against_cooled_mle(results, "test")["seqgan"]
    assert (judged.verdict, [d.mean for d in judged.differences]) == ("holds", [pytest.approx(0.5)])


def test_the_advice_on_a_filtered_model_names_its_candidates():
    results = text(rankgan={"lead": 0.1})
    results.first("rankgan").candidates = 4
    assert choose(results).command.endswith("rankgan/0 --temperature 1 --candidates 4")
    (statement,) = Findings(results).statements()
    assert "filtering by an adversary is ahead on this one seed" in statement.answer


def test_a_name_that_is_no_trained_method_is_refused(project):
    use_filter(project, "t", {"mle": 3})
    assert "unknown method 'mle'" in refused(project, "evaluate", "t", "mle")
    use_filter(project, "o", {"seive": 3})
    assert "sieve" in refused(project, "evaluate", "o", "mle")
