"""The rules that judge a claim, against known answers and independent implementations."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rankgan.report.statistics.differences import estimate, exceeds, t_interval
from rankgan.report.statistics.temperature_curves import Axes, lead
from rankgan.report.verdicts.claims import caption_claims, oracle_claims
from rankgan.report.verdicts.rule import decide
from tests.planted import captions, gathered


def results(**methods):
    return gathered("oracle", **methods)


def verdict(differences):
    return decide([differences])[0].verdict


def run(items=None, sweep=(), settings=None, **metrics):
    return {
        "metrics": {"test": metrics},
        "parts": {"test": items} if items else {},
        "sweep": sweep,
        "settings": settings or {},
        "curve": [{"step": 0, "oracle_nll": 1, "heldout_nll": 1}],
    }


def test_the_t_interval_by_hand():
    interval = t_interval("", [1, 2, 3])
    assert (interval.mean, interval.high) == pytest.approx((2, 2 + 4.302653 / 3**0.5))


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ([2, 12, 22.1], [1, 11, 21], "holds"),
        ([1, 11, 21], [2, 12, 22.1], "does not hold"),
        ([3, 11, 22], [1, 12, 21], "inconclusive"),
        ([9], [1], "inconclusive"),
        ([None], [1], "not run"),
    ],
)
def test_verdicts_pair_the_seeds(a, b, expected):
    table = results(a=[run(m=v) for v in a], b=[run(m=v) for v in b])
    assert verdict([exceeds(table, "m", "a", "b")]) == expected
    assert verdict([exceeds(table, "m", "a", "absent")]) == "not run"


@pytest.mark.parametrize(
    ("shift", "expected"), [(0.3, "holds"), (0, "inconclusive"), (-0.3, "does not hold")]
)
def test_one_seed_is_judged_by_a_paired_bootstrap(shift, expected):
    hard, noise = np.random.default_rng(0).normal(size=(2, 400))
    a, b = 20 * hard + noise - noise.mean() + shift, 20 * hard
    table = results(a=[run({"m": list(a)}, m=a.mean())], b=[run({"m": list(b)}, m=b.mean())])
    assert verdict([exceeds(table, "m", "a", "b")]) == expected


@pytest.mark.parametrize(
    ("heldout", "oracle", "gap"),
    [(8.5, 7.9, 0.6), (8.5, 8.7, -0.2), (12, 8.5, -0.5), (12, 7, np.nan)],
)
def test_the_gap_to_mles_temperature_curve(heldout, oracle, gap):
    points = ((0.5, 9, 0.5, 8), (1, 8, 0.3, 9), (1.5, 8.5, 0.1, 11))
    names = ("temperature", "heldout_nll", "self_bleu_2", "oracle_nll")
    mle = [run(sweep=[dict(zip(names, point, strict=True), split="test") for point in points])]
    own = run(heldout_nll=heldout, self_bleu_2=0.45, oracle_nll=oracle)
    claims = dict(oracle_claims(results(mle=mle, mle_best=mle, rankgan=[own])))
    question = "Our question: RankGAN lies below MLE's temperature curves, at equal "
    assert claims[question + "Held-out NLL"][0].mean == pytest.approx(gap, nan_ok=True)
    assert claims[question + "Self-BLEU-2"][0].mean == pytest.approx(8.25 - oracle)


@pytest.mark.parametrize(("cooled", "gap"), [(8.2, 0.6), (9.0, -0.2)])
def test_a_model_more_varied_than_mle_can_be_is_cooled_to_meet_it(cooled, gap):
    def swept(*points):
        names = ("temperature", "heldout_nll", "oracle_nll")
        return [dict(zip(names, point, strict=True), split="test") for point in points]

    mle = [run(sweep=swept((0.5, 9, 8), (1, 8, 9)))]
    points = swept((0.5, 8.9, 5), (0.8, 8.2, cooled), (0.9, 7.9, 9.1), (1, 7.8, 9.5))
    own = run(sweep=points, heldout_nll=7.8, oracle_nll=9.5)
    table = results(mle=mle, mle_best=mle, cot=[own])
    found = lead(table, "cot", Axes("oracle_nll", "heldout_nll"))
    assert found.mean == pytest.approx(gap)
    assert found.label.endswith("at temperature 0.8")
    colder = lead(table, "cot", Axes("oracle_nll", "heldout_nll"), temperature=0.5)
    assert colder.mean == pytest.approx(8.1 - 5)


@pytest.mark.parametrize(
    ("changes", "nlls", "expected"),
    [
        ({"references": 4}, [8.01, 8.5, 8.99], "holds"),
        ({"comparisons": 4}, [8.3, 8.81, 9.3], "does not hold"),
        ({"comparisons": 4}, [7.7, 8.21, 8.7], "does not hold"),
        ({"references": 4}, [8.3, 8.5, 8.7], "inconclusive"),
        ({}, [8, 8.5, 9], "not run"),
        ({"references": 4, "gamma": 9}, [8, 8.5, 9], "not run"),
    ],
)
def test_set_sizes_are_judged_by_variants_that_change_nothing_else(changes, nlls, expected):
    def runs(values, changes):
        own = {"gamma": 4, "references": 1, "comparisons": 1} | changes
        return [
            run(settings={"methods.rankgan": own}, oracle_nll=v, heldout_nll=8, self_bleu_2=0)
            for v in values
        ]

    claims = oracle_claims(results(rankgan=runs([8, 8.5, 9], {}), other=runs(nlls, changes)))
    (differences,) = [found for text, found in claims if text.startswith("Set sizes")]
    assert verdict(differences) == expected


@pytest.mark.parametrize(
    ("step", "stored", "expected"),
    [(0.1, True, "holds"), (0, True, "inconclusive"), (0.1, False, "inconclusive")],
)
def test_one_seeds_ablation_is_judged_by_its_pictures(step, stored, expected):
    noise = np.random.default_rng(0).normal(0, 0.1, (3, 200))
    rows = [
        {"row": n, "seed": 0, "diversity": step * n, "diversity_paper": None}
        | ({"items": {"diversity": step * n + own - own.mean()}} if stored else {})
        for n, own in enumerate(noise)
    ]
    claims = dict(caption_claims(replace(captions(), ablation=pd.DataFrame(rows))))
    claim = "Sampling, noise and comparison each add diversity, by the separate encoder"
    assert verdict(claims[f"{claim} (Table 3)"]) == expected


def test_the_bootstraps_error_is_scipys():
    items = np.random.default_rng(0).exponential(size=300)
    theirs = stats.bootstrap([items], np.mean, rng=0).standard_error
    assert estimate("", [items.mean()], items).error == pytest.approx(theirs, rel=0.07)


def test_a_few_items_that_agree_decide_nothing():
    assert verdict([estimate("", [1.0], [1.0] * 4)]) == "inconclusive"


def test_holms_correction_by_hand():
    def claim(p):
        t = stats.t.isf(p / 2, 2)
        return [t_interval("", np.array([-1, 0, 1]) * 3**0.5 + t)]

    judged = decide([claim(0.04), claim(0.01), [], claim(0.03)])
    assert [each.p for each in judged] == pytest.approx([0.06, 0.03, np.nan, 0.06], nan_ok=True)
    assert [each.verdict for each in judged] == ["inconclusive", "holds", "not run", "inconclusive"]
    assert verdict(claim(0.04)) == "holds"


def test_one_family_in_twenty_of_empty_claims_has_a_wrong_verdict():
    def any_decided(family):
        judged = decide([[estimate("", [items.mean()], items)] for items in family])
        return any(each.verdict != "inconclusive" for each in judged)

    families = np.random.default_rng(0).normal(size=(300, 10, 40))
    assert 0.02 < np.mean([any_decided(family) for family in families]) < 0.09  # uncorrected: 0.4
