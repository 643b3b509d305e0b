"""The published results, and what the README quotes of them."""

import itertools
import json
import re
import shutil

import pytest

from rankgan.core.files import sha256
from rankgan.core.params import Params
from rankgan.core.runs import own_runs
from rankgan.project.plan import steps
from rankgan.project.publishing import changed_settings
from rankgan.reporting.published import read_record
from tests.helpers import ROOT, cli, contents

PUBLISHED = sorted(path.name for path in (ROOT / "reports/published").glob("*/"))
COLUMNS = {
    "Oracle NLL": ("oracle", "oracle_nll", 2),
    "Held-out NLL": ("oracle", "heldout_nll", 2),
    "Poems BLEU-2": ("poems", "bleu_2", 2),
    "Shakespeare BLEU-2": ("shakespeare", "bleu_2", 2),
    "COCO BLEU-2": ("coco_text", "bleu_2", 2),
}


def metrics(experiment):
    return json.loads((ROOT / f"reports/published/{experiment}/metrics.json").read_text())


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_page_is_what_its_folder_builds(name, tmp_path):
    original, copy = (root / "reports/published" / name for root in (ROOT, tmp_path))
    shutil.copytree(
        original, copy, ignore=shutil.ignore_patterns("*.html", "*.svg", "metrics.json")
    )
    cli(tmp_path, "publish", name, "--rebuild")
    assert contents(copy).keys() == contents(original).keys()
    for file in ("metrics.json", "verdict.json", "README.md", "runs.csv"):
        assert (copy / file).read_text() == (original / file).read_text()


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_experiment_has_the_scores_of_its_runs_and_the_settings_of_now(name):
    folder, params = ROOT / "reports/published" / name, Params(ROOT / "params.yaml")
    record, runs = read_record(folder), own_runs(params, name)
    assert (record["methods"], record["seeds"]) == ([*runs.rows(record["kind"])], [*runs.seeds])
    assert not changed_settings(steps(params, name, runs), record)
    for method, seed in itertools.product(record["methods"], record["seeds"]):
        run, outputs = f"scores/{method}/{seed}", record["outputs"]
        assert sha256(folder / run / "scores.json") == outputs[f"runs/{name}/{run}/scores.json"]


@pytest.mark.parametrize("name", [name for name in PUBLISHED if name.startswith("news_")])
def test_the_docs_quote_the_news_results(name):
    page = (ROOT / "docs/results.md").read_text(encoding="utf-8")
    (row,) = [line for line in page.splitlines() if line.startswith(f"| `{name}` |")]
    shown = json.loads((ROOT / f"reports/published/{name}/examples.json").read_text("utf-8"))
    assert f"| {metrics(name)['mle_best']['bits_per_byte']:.3f} |" in row
    assert row.endswith(f"| {shown['texts']['mle_best']['0']} |")


def test_the_docs_quote_the_later_methods():
    page = (ROOT / "docs/results.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| `(oracle_\w+)` \| `(\w+)` \| ([\d. ±]+) \| ([^|]+) \|", page)
    assert len(rows) == 9
    for name, method, *cells in rows:
        scores = metrics(name)[method]
        for key, cell in zip(("oracle_nll", "heldout_nll"), cells, strict=True):
            known = scores[key] is not None
            assert cell == (
                f"{scores[key]:.2f} ± {scores[f'{key}_std']:.2f}" if known else "Not known"
            )


def readme_table(column):
    blocks = (ROOT / "README.md").read_text(encoding="utf-8").split("\n\n")
    (table,) = [block for block in blocks if f"| {column} |" in block]
    head, _, *rows = ([cell.strip("` ") for cell in row.split("|")] for row in table.splitlines())
    assert rows
    return head, rows


def test_the_readme_compares_captioners_under_one_decoding():
    for _, method, cider, recall, _ in readme_table("Flickr8k CIDEr")[1]:
        file = ROOT / f"reports/published/flickr8k/scores/{method}/0/scores.json"
        rows = json.loads(file.read_text())["decodings"]
        (own,) = [row for row in rows if (row["decoding"], row["split"]) == ("rerank_cold", "test")]
        assert (cider, recall) == (f"{own['cider']:.3f}", f"{own['recall_1']:.1f}")


@pytest.mark.parametrize("column", COLUMNS)
def test_the_readme_quotes_the_reports(column):
    experiment, metric, digits = COLUMNS[column]
    head, rows = readme_table(column)
    for row in rows:
        scores = metrics(experiment)[row[1]]
        values = [scores[key] for key in (metric, f"{metric}_std") if scores[key] is not None]
        assert row[head.index(column)] == " ± ".join(f"{value:.{digits}f}" for value in values)
