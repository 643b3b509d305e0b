"""The publications that this repository ships."""

import hashlib
import json
import re
import shutil

import pytest

from rankgan.core.config.overrides import leaves
from rankgan.core.config.params import Params
from rankgan.core.config.runs import runs_of
from rankgan.pipeline.validation import settings_of
from rankgan.publishing.publication import open_publication, read_publication
from rankgan.publishing.publish import _unlike
from rankgan.report import contents
from rankgan.report.figures import catalogue, details
from rankgan.report.figures.drawing import Drawn
from rankgan.report.outputs import cached_files
from rankgan.report.pages.examples import Examples
from rankgan.report.settings import ReportSettings
from rankgan.report.verdicts.findings import Findings
from tests.helpers import ROOT, cli

PUBLISHED = sorted(path.name for path in (ROOT / "reports/published").glob("*/"))


@pytest.mark.parametrize("name", ["oracle_leakgan", "news_hub", "coco_text", "flickr8k_best"])
def test_what_git_keeps_of_a_publication_is_what_two_of_its_files_build(name, tmp_path):
    original, copy = (root / "reports/published" / name for root in (ROOT, tmp_path))
    copy.mkdir(parents=True)
    for file in ("record.json", "results.json.gz"):
        shutil.copy(original / file, copy)
    cli(tmp_path, "publish", name, "--rebuild")
    for file in ("record.json", "results.json.gz", "metrics.json", "README.md", ".gitignore"):
        assert (copy / file).read_bytes() == (original / file).read_bytes()


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_publication_is_small_and_its_readme_shows_only_what_git_keeps(name):
    folder = ROOT / "reports/published" / name
    assert (folder / "results.json.gz").stat().st_size < 1_000_000
    kept = re.findall(r"(?m)^!(.*)", (folder / ".gitignore").read_text())
    (figure,) = re.findall(r"(?<!\\)\]\((.*?)\)", (folder / "README.md").read_text("utf-8"))
    assert figure in kept and all((folder / file).exists() for file in kept)


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_experiment_has_the_scores_of_its_runs_and_the_settings_of_now(name):
    folder, params = ROOT / "reports/published" / name, Params(ROOT / "params.yaml")
    published, runs = read_publication(folder), runs_of(params, name)
    record = published.record
    assert (record["methods"], record["seeds"]) == ([*runs.rows(record["kind"])], [*runs.seeds])
    assert not _unlike(params, name, settings_of(params, name, runs), record["settings"].items())
    assert published.results.summary() == json.loads((folder / "metrics.json").read_text())
    # Later seeds are kept without each picture's or prompt's scores.
    for seed in record["seeds"][: 1 if published.results.kind.has_references else None]:
        for method, by_seed in published.scores.items():
            file = json.dumps(by_seed[str(seed)], indent=1, ensure_ascii=False) + "\n"
            known = record["outputs"][f"runs/{name}/scores/{method}/{seed}/scores.json"]
            assert hashlib.sha256(file.encode()).hexdigest() == known


@pytest.mark.parametrize("name", PUBLISHED)
def test_params_foretell_every_table_and_figure_of_a_report(name, monkeypatch):
    """These have each kind, with and without sweeps, and text with and without a judge."""
    for module in (catalogue, details):  # drawing is slow, and only the names matter
        for drawing in [key for key, own in vars(module).items() if hasattr(own, "__wrapped__")]:
            monkeypatch.setattr(module, drawing, lambda *_: Drawn("", b""))
    monkeypatch.setattr(contents, "report_pages", lambda *_: {"report.html": b""})
    results = open_publication(ROOT / "reports/published" / name)
    made = contents.report_files(Findings(results), Examples({"mle": {}}), ReportSettings())
    params = Params(ROOT / "params.yaml")
    in_git = {"about.json", "verdict.json", results.kind.key_figure}
    cached = {*cached_files(params, name, runs_of(params, name))}
    assert made.keys() - in_git <= cached
    # Variants that differ in several settings at once give no figure for any one of them.
    assert all(re.fullmatch(r"sweep_.*\.pdf", file) for file in cached - made.keys())


def test_the_shuffled_control_has_the_settings_and_the_start_of_the_runs_it_is_set_beside():
    full, control = (
        open_publication(ROOT / f"reports/published/oracle_full{end}").runs
        for end in ("", "_shuffled")
    )
    assert control["mle", 2].metrics == full["mle", 2].metrics
    shuffled, rankgan = control["shuffled_reward", 2].settings, full["rankgan", 2].settings
    assert shuffled["adversarial"] == rankgan["adversarial"]
    assert shuffled["methods.shuffled_reward"]["text"] == rankgan["methods.rankgan"]


def test_the_long_oracle_run_is_the_papers_experiment_with_a_third_of_the_rankers_updates():
    params = Params(ROOT / "params.yaml")
    long, paper = (
        leaves(settings_of(params, name, runs_of(params, "oracle_long")))
        for name in ("oracle_long", "paper_oracle")
    )
    training = [key for key in long | paper if not key.startswith(("evaluate.", "report."))]
    cut = [key for key in training if long.get(key) != paper.get(key)]
    assert {key.rpartition(".")[2] for key in cut} == {
        "adversary_pretrain_steps",
        "adversary_steps",
    }
    assert all(3 * long[key] == paper[key] for key in cut)
