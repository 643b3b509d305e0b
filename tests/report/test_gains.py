"""The verdict on responses, and `report.objective`, on results with known answers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from rankgan.metrics.own import OwnMetric
from rankgan.models.decoding.settings import Decoding
from rankgan.report.pages.templates import _HTML, _fill
from rankgan.report.verdicts.findings import Findings
from tests import planted

COUNT = 300
LOWER = {"wrong": OwnMetric(module=Path("wrong.py"), better="lower")}


def sampled(temperature, **more):
    return Decoding(strategy="sample", temperature=temperature, **more).model_dump()


HOW = {"greedy": Decoding().model_dump(), "cold": sampled(0.4), "hot": sampled(1.0)}
HOW |= {"likeliest": sampled(0.4, candidates=8, chosen_by="likelihood")}
HOW |= {"ranked": sampled(0.4, candidates=8)}
VARIETY = {"greedy": 0.2, "cold": 0.4, "hot": 0.8, "likeliest": 0.3, "ranked": 0.5}
MLE = {"greedy": 0.6, "cold": 0.55, "hot": 0.35, "likeliest": 0.65}


def results(labels=0, kept=0, validation=None, **methods):
    """Each method has its score by decoding. The last is its own; `wrong` is one less it."""
    rng = np.random.default_rng(0)
    hard = np.array(planted._around(0, 1, COUNT, rng))

    def scores(value):
        return dict.fromkeys(("cider", "right_label"), value) | {"wrong": 1 - value}

    def run(method, values):
        by_split = {"test": values, "validation": values | (validation or {}).get(method, {})}
        rows = [
            {"decoding": name, "split": split, "distinct_3": VARIETY[name], **scores(value)}
            for split, own in by_split.items()
            for name, value in own.items()
        ]
        own = "greedy" if method == "mle" else [*values][-1]
        curve = planted._curve(method)
        curve[bool(kept)] |= {} if method == "mle" else {"kept": 1.0}
        items = {n: hard + planted._around(v, 0.1, COUNT, rng) for n, v in values.items()}
        return {
            "metrics": {
                s: scores(v[own]) | {"distinct_3": VARIETY[own]} for s, v in by_split.items()
            },
            "items_by_decoding": {name: scores(each) for name, each in items.items()},
            "decodings": rows,
            "decoded_by": {name: HOW[name] for name in values},
            **{
                "decoding": own,
                "test_items": COUNT,
                "labels": labels,
                "curve": curve,
                "start_epoch": 4,
            },
        }

    runs = {method: [run(method, own)] for method, own in ({"mle": MLE} | methods).items()}
    people = {"metrics": {"test": scores(0.9), "validation": {}}, "test_items": COUNT}
    return planted.gathered("responses", human=[people], **runs)


def test_a_gain_from_choosing_is_not_put_down_to_training():
    found = Findings(results(rankgan_self=MLE | {"ranked": 0.8}).with_own(LOWER, "wrong"))
    _, used, choosing, training = found.answers
    assert "is ahead of greedy MLE, cooled MLE and MLE's likeliest of 8" in used
    assert "is ahead of the likeliest of the same 8 and one sample" in choosing
    assert training == "Nothing is gained by training."
    assert found.choice.command == "rankgan respond runs/x/models/rankgan_self/0 PROMPTS"
    (lead,) = found.gains.questions["As it is used"]["greedy MLE"]["rankgan_self"].differences
    sides = (found.results.items(method, "wrong") for method in ("mle", "rankgan_self"))
    paired = stats.ttest_rel(*sides).confidence_interval()
    assert (lead.low, lead.high) == pytest.approx(tuple(paired), abs=0.001)


def test_a_gain_from_training_must_survive_its_control_and_names_its_round():
    trained = {name: value + 0.1 for name, value in MLE.items()} | {"ranked": 0.75}
    found = Findings(results(kept=10, rankgan_self=trained, rankgan_self_shuffled=trained))
    _, choosing, training = found.statements()
    assert "cannot be told from the likeliest of the same 8" in choosing.answer
    assert "is ahead of MLE decoded alike; it cannot be told from " in training.answer
    assert "kept round 10 of 10" in training.detail


def test_a_ranker_that_neither_trained_nor_chooses_gets_no_credit():
    choice = Findings(results(rankgan_self={"ranked": 0.5} | MLE)).choice
    flags = "--temperature 0.4 --candidates 8 --chosen-by likelihood"
    assert choice.command == f"rankgan respond runs/x/models/mle/0 PROMPTS {flags}"


def test_the_model_is_chosen_on_validation_data():
    lucky = results(
        rankgan_self=MLE | {"ranked": 0.8}, validation={"rankgan_self": {"ranked": 0.5}}
    )
    assert Findings(lucky).choice.method == "mle"


@pytest.mark.parametrize(("score", "verdict"), [(0.5, "inconclusive"), (0.58, "holds")])
def test_labels_are_compared_with_mle_cooled_to_the_same_variety(score, verdict):
    found = Findings(results(labels=30, rankgan_self=MLE | {"ranked": score}))
    decided = found.gains.questions["As it is used"]["cooled MLE at equal variety"]["rankgan_self"]
    # A quarter of the way from 0.55 at a variety of 0.4, to 0.35 at 0.8.
    assert (decided.verdict, decided.differences[0].mean) == (verdict, pytest.approx(score - 0.5))


def test_the_objective_chooses_among_captioners():
    both = planted.captions(cal={"recall": 30.0, "beam": 0.3})
    assert Findings(both).choice.method == "mle"
    assert Findings(replace(both, asked="recall_1")).choice.method == "cal"
    unmeasured = Findings(replace(both, asked="spice"))
    assert "report.objective was not used" in unmeasured.warnings


def test_the_objective_chooses_among_text_models():
    both = planted.text(mle={"wrong": 0.3}, mle_best={"wrong": 0.3}, rankgan={"wrong": 0.2})
    assert Findings(both.with_own(LOWER)).choice.method == "mle_best"
    assert Findings(both.with_own(LOWER, "wrong")).choice.method == "rankgan"


def test_a_page_keeps_a_texts_blank_lines_and_indentation():
    shown = _fill(_HTML.from_string("<td>{{ text }}</td>"), text="<b>:\n\n\n  x")
    assert shown == "<td>&lt;b&gt;:&#10;&#10;&#10;  x</td>\n"
