"""An adversary that trains alone, and then chooses among the generator's samples."""

import json

import pytest
import torch

from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU
from rankgan.decoding.sampling import sample
from rankgan.models.model_file import load_model
from rankgan.reporting.choice import choose
from tests.helpers import cli, edit_params, refused
from tests.planted import text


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
    assert "sieve" in (project / "reports" / name / "report.html").read_text()


def test_the_advice_on_a_filtered_model_names_its_candidates():
    results = text(rankgan={"lead": 0.1})
    results.first("rankgan")["signatures"]["candidates"] = "the-adversarys-best|of:4"
    assert choose(results).command.endswith("rankgan/0 --temperature 1 --candidates 4")


def test_a_name_that_is_no_trained_method_is_refused(project):
    use_filter(project, "t", {"mle": 3})
    assert "unknown method 'mle'" in refused(project, "evaluate", "t", "mle")
    use_filter(project, "o", {"seive": 3})
    assert "sieve" in refused(project, "evaluate", "o", "mle")
