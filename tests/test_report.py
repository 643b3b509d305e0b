import csv
import json
import shutil
import statistics

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from rankgan.core.layout import Layout
from rankgan.reporting.document import markdown_text
from rankgan.reporting.evidence import exceeds, t_interval, verdict
from rankgan.reporting.results import Results
from rankgan.reporting.text_claims import oracle_claims
from tests.helpers import cli, edit_params, needs

HOSTILE = "<script>document.title='x'</script> =1+1 | *a* [b](c)"


def results(kind="oracle", **methods):
    """Each method's list of runs, one a seed."""
    runs = {(m, s): run for m, seeds in methods.items() for s, run in enumerate(seeds)}
    return Results(
        Layout("x"), kind, tuple(methods), tuple(sorted({s for _, s in runs})), runs, pd.DataFrame()
    )


def run(items=None, sweep=(), settings=None, **metrics):
    return {
        "metrics": {"test": metrics},
        "items": items or {},
        "sweep": sweep,
        "settings": settings or {},
        "curve": [{"step": 0, "oracle_nll": 1}],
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
def test_one_seed_of_captions_is_judged_by_a_paired_bootstrap(shift, expected):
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
    question = "Our question: rankgan lies below MLE's temperature curves, at equal "
    assert claims[question + "heldout_nll"][0].mean == pytest.approx(gap, nan_ok=True)
    assert claims[question + "self_bleu_2"][0].mean == pytest.approx(8.25 - oracle)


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


def test_metrics_are_means_over_the_listed_runs_only(finished, tmp_path):
    project = shutil.copytree(finished, tmp_path / "p")
    for command in (
        "pretrain t --seed 1",
        "adversarial t seqgan --seed 1",
        "evaluate t human mle mle_best seqgan --seed 1",
    ):
        cli(project, *command.split())
    edit_params(
        project,
        {
            "run": {"text": {"methods": ["seqgan"], "seeds": [0, 1]}},
            "report": {"paper": "coco_text"},
        },
    )
    cli(project, "report", "t")
    metrics = json.loads(
        (project / "reports/metrics/t.json").read_text(), parse_constant=pytest.fail
    )
    runs = [
        json.loads((project / f"runs/t/scores/seqgan/{s}/scores.json").read_text()) for s in (0, 1)
    ]
    values = [each["metrics"]["test"]["bleu_2"] for each in runs]
    assert list(metrics) == ["human", "mle", "mle_best", "seqgan"]
    assert (metrics["seqgan"]["seeds"], metrics["seqgan"]["oracle_nll"]) == (2, None)
    assert metrics["seqgan"]["bleu_2"] == pytest.approx(statistics.mean(values), abs=1e-6)
    assert metrics["seqgan"]["bleu_2_std"] == pytest.approx(statistics.stdev(values), abs=1e-6)
    markdown = (project / "reports/t/README.md").read_text()
    assert "(paper: 0.815)" in markdown and "human text above both | not run" in markdown


@pytest.fixture(scope="module")
def hostile(finished, tmp_path_factory):
    """The caption report, with markup in every caption, image name and common word."""
    project = shutil.copytree(finished, tmp_path_factory.mktemp("hostile") / "p")
    rows = [{"image_id": n, "caption": "=" + HOSTILE} for n in range(12)]
    (project / "runs/c/scores/cal/0/captions.json").write_text(json.dumps(rows))
    for path, old in (
        ("data/prepared/c/images.json", '.jpg"'),
        ("runs/c/scores/cal/0/scores.json", 'the"'),
    ):
        (project / path).write_text((project / path).read_text().replace(old, HOSTILE + '$^$"'))
    edit_params(project, {"report": {"paper": "coco"}})
    cli(project, "report", "c")
    return project


def test_users_text_stays_text_in_markdown_and_sheets(hostile):
    assert markdown_text("<b> a_b _c_ | *d*") == "&lt;b> a_b \\_c\\_ \\| \\*d\\*"
    assert "<script" not in (hostile / "reports/c/README.md").read_text()
    cli(hostile, "study", "export", "c", "cal", "--output", "study")
    with (hostile / "study/sheet.csv").open(encoding="utf-8-sig") as file:
        assert {row["text"] for row in csv.DictReader(file)} == {"'=" + HOSTILE}


@needs(shutil.which("chromium"), "needs chromium")
def test_the_page_shows_everything_in_a_browser_with_no_network(hostile):
    url, requests = (hostile / "reports/c/report.html").as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        page = browser.new_page(viewport={"width": 400, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url)
        assert page.title() == "c" and page.locator("script").count() == 0
        assert HOSTILE in page.inner_text("body")
        assert (
            page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
        assert {"Claims", "Gallery", "Worst cases"} <= set(page.locator("h2").all_inner_texts())
    assert [request for request in requests if not request.startswith("data:")] == [url]
