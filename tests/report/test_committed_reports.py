"""The published results, and what the README quotes of them."""

import itertools
import json
import re
import shutil
from statistics import mean, stdev

import pytest

from rankgan.core.files import sha256
from rankgan.core.params import Params
from rankgan.core.runs import runs_of
from rankgan.project.publishing import _unlike
from rankgan.project.validation import settings_of
from rankgan.report.stored import read_record
from tests.helpers import ROOT, cli, contents

PUBLISHED = sorted(path.name for path in (ROOT / "reports/published").glob("*/"))
COLUMNS = {
    "Oracle NLL": ("oracle", "oracle_nll", 2),
    "Held-out NLL": ("oracle", "heldout_nll", 2),
    "Poems BLEU-2": ("poems", "bleu_2", 2),
    "Shakespeare BLEU-2": ("shakespeare", "bleu_2", 2),
    "COCO BLEU-2": ("coco_text", "bleu_2", 2),
}
CAPTION_COLUMNS = {"cider": 3, "judge_recall_1": 1, "vendi": 0}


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
    record, runs = read_record(folder), runs_of(params, name)
    assert (record["methods"], record["seeds"]) == ([*runs.rows(record["kind"])], [*runs.seeds])
    assert not _unlike(params, name, settings_of(params, name, runs), record["settings"].items())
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


def table(page, column):
    blocks = (ROOT / page).read_text(encoding="utf-8").split("\n\n")
    (found,) = [block for block in blocks if f"| {column} |" in block]
    head, _, *rows = ([cell.strip("` ") for cell in row.split("|")] for row in found.splitlines())
    assert rows
    return head, rows


def test_the_docs_quote_the_authors_schedule():
    rows = table("docs/results.md", "Adversary's last AUC")[1]
    source = {m: name for name in ("oracle_full_shuffled", "oracle_full") for m in metrics(name)}
    assert {row[1] for row in rows} == source.keys() - {"human"}
    for _, method, oracle_nll, _, heldout_nll, auc, _ in rows:
        files = (ROOT / "reports/published" / source[method]).glob(f"scores/{method}/*/scores.json")
        runs = [json.loads(file.read_text()) for file in sorted(files)]
        tests = [run["metrics"]["test"] for run in runs]
        last = filter(None, (run["curve"][-1].get("adversary_auc") for run in runs))
        assert oracle_nll == ", ".join(f"{test['oracle_nll']:.3f}" for test in tests)
        assert heldout_nll == ", ".join(f"{test['heldout_nll']:.2f}" for test in tests)
        assert auc == ", ".join(f"{value:.2f}" for value in last)


def test_the_shuffled_control_has_the_settings_and_the_start_of_the_runs_it_is_set_beside():
    full, control = (ROOT / f"reports/published/oracle_full{end}" for end in ("", "_shuffled"))

    def run(folder, method):
        return json.loads((folder / f"scores/{method}/2/scores.json").read_text())

    assert run(control, "mle")["metrics"] == run(full, "mle")["metrics"]
    shuffled, rankgan = (
        run(control, "shuffled_reward")["settings"],
        run(full, "rankgan")["settings"],
    )
    assert shuffled["adversarial"] == rankgan["adversarial"]
    assert shuffled["methods.shuffled_reward"]["text"] == rankgan["methods.rankgan"]


def caption_cells(experiment, method, decoding):
    """CIDEr, the judge's recall at 1 and the Vendi score on the test split, over the seeds."""
    files = (ROOT / f"reports/published/{experiment}/scores/{method}").glob("*/scores.json")
    runs = [json.loads(file.read_text()) for file in files]
    own = [run["metrics"]["test"] for run in runs]
    if method != "human":
        rows = [row for run in runs for row in run["decodings"]]
        own = [row for row in rows if (row["decoding"], row["split"]) == (decoding, "test")]
    columns = [([row[key] for row in own], digits) for key, digits in CAPTION_COLUMNS.items()]
    return [f"{mean(values):.{digits}f} ± {stdev(values):.{digits}f}" for values, digits in columns]


def test_the_readme_compares_captioners_under_one_decoding():
    for _, experiment, method, *cells, _ in table("README.md", "Flickr8k CIDEr")[1]:
        assert cells == caption_cells(experiment, method, "beam")


def test_the_docs_quote_the_caption_results():
    for _, method, decoding, *cells, _ in table("docs/results.md", "Decoding")[1]:
        assert cells == caption_cells("flickr8k", method, decoding)
    for _, method, _, *cells, _ in table("docs/results.md", "CAL's weight beside CIDEr's")[1]:
        assert cells == caption_cells("flickr8k_best", method, "beam")


@pytest.mark.parametrize("column", COLUMNS)
def test_the_readme_quotes_the_reports(column):
    experiment, metric, digits = COLUMNS[column]
    head, rows = table("README.md", column)
    for row in rows:
        scores = metrics(experiment)[row[1]]
        values = [scores[key] for key in (metric, f"{metric}_std") if scores[key] is not None]
        assert row[head.index(column)] == " ± ".join(f"{value:.{digits}f}" for value in values)
