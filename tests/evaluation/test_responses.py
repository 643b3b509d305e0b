"""Scoring responses and labelled texts, and the report on them."""

import json
import shutil
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
from pycocoevalcap.cider.cider import Cider

import rankgan
from rankgan.core.config.params import Params
from rankgan.core.config.runs import RunSettings
from rankgan.evaluation import responses
from rankgan.metrics.monitored.right_label import ClassifierSettings, LabelClassifier
from rankgan.pipeline.graph import experiment_stages
from rankgan.publishing.publication import read_publication
from rankgan.report.verdicts.findings import Findings
from tests.helpers import ROOT, cli, edit_params, refused, write_hub_model
from tests.responses import responses_corpus, responses_project, write_csv  # noqa: F401

MISSING = """
def score(prompts, responses):
    return [(p.split()[1] not in text) + len(text) / 1000 for p, text in zip(prompts, responses)]
"""
RANKED, LIKELIEST = "ranked_of_8_at_0.4", "likeliest_of_8_at_0.4"


def load(folder, run, name="scores.json"):
    experiment, method = run.split()
    return json.loads((folder / f"runs/{experiment}/scores/{method}/0/{name}").read_text("utf-8"))


@pytest.fixture(scope="module")
def scored(responses_project, tmp_path_factory):  # noqa: F811
    """`p` ran no round and has an objective of its own. `l` ran one."""
    folder = shutil.copytree(responses_project, tmp_path_factory.mktemp("scored") / "project")
    (folder / "missing.py").write_text(MISSING)
    write_hub_model(folder / "bert", "BertModel")
    loop = {"adversary_pretrain_steps": 1, "monitor_samples": 3, "batch_size": 4}
    pairs = {
        "adversarial": loop | {"rounds": 0},
        "evaluate": {"metrics": {"missing": {"module": "missing.py", "better": "lower"}}},
        "report": {"objective": "missing"},
    }
    settings = {"samples": 4, "validation_items": 3, "judge": {"model": "bert"}}
    last = {"rankgan_self": {"adversarial": {"keep": "last"}}}
    experiments = {"p": pairs, "l": {"adversarial": loop | {"rounds": 1}, "methods": last}}
    edit_params(folder, {"evaluate": {"responses": settings}, "experiments": experiments})
    for name in "pl":
        cli(folder, "pretrain", name)
        cli(folder, "adversarial", name, "rankgan_self")
        cli(folder, "evaluate", name, "human", "mle", "rankgan_self")
        cli(folder, "report", name, "--method", "rankgan_self")
    return folder


def test_each_decodings_scores_are_those_of_its_texts(scored):
    test = responses_corpus(scored).test
    record, texts = (load(scored, "p rankgan_self", f) for f in ("scores.json", "decoded.json"))
    assert [*texts] == [RANKED, LIKELIEST, "sample_at_0.4", "greedy"]
    tokenize = responses_corpus(scored).vocabulary.tokenize
    for row in (row for row in record["decodings"] if row["split"] == "test"):
        own = texts[row["decoding"]]
        written = {n: [" ".join(tokenize(text))] for n, text in enumerate(own)}
        assert row["cider"] == Cider().compute_score(dict(enumerate(test.references())), written)[0]
        each = [
            (p.split()[1] not in t) + len(t) / 1000 for p, t in zip(test.prompts, own, strict=True)
        ]
        assert record["items_by_decoding"][row["decoding"]]["missing"] == pytest.approx(each)
        assert row["missing"] == pytest.approx(fmean(each))
    assert load(scored, "p human")["metrics"]["test"]["missing"] < 0.1


def test_a_run_with_mles_generator_draws_nothing_and_scores_as_if_it_had(
    scored, tmp_path, monkeypatch
):
    folder = shutil.copytree(scored, tmp_path / "copy")
    with monkeypatch.context() as patch:
        patch.setattr(responses, "draw_candidates", lambda *_: pytest.fail("it drew again"))
        cli(folder, "evaluate", "p", "rankgan_self")
        with pytest.raises(pytest.fail.Exception):  # its one round changed the generator
            cli(folder, "evaluate", "l", "rankgan_self")
    reused = load(folder, "p rankgan_self")
    shutil.rmtree(folder / "runs/p/scores/mle")
    cli(folder, "evaluate", "p", "rankgan_self")
    assert load(folder, "p rankgan_self") == reused


def test_the_reports_show_the_objective_the_prompts_and_a_command(scored, tmp_path):
    page = (scored / "reports/p/report.html").read_text("utf-8")
    assert all(prompt in page for prompt in responses_corpus(scored).test.prompts)
    assert (
        "ran no round" in page
        and "missing (lower is better)" in (scored / "reports/p/quality_variety.svg").read_text()
    )
    assert "\nmissing,rankgan_self," in (scored / "reports/curves/p.csv").read_text()
    assert "val_right_label" in json.loads((scored / "reports/brief/l/mle.json").read_text())
    for name, ending in (("p", "/0 PROMPTS"), ("l", "/0 --label LABEL")):
        command = json.loads((scored / f"reports/{name}/verdict.json").read_text())["command"]
        assert ending in command
        given = {"PROMPTS": tmp_path / "prompts.txt", "LABEL": "cat"}
        given["PROMPTS"].write_text("red cat sleeps\n")
        assert cli(scored, *(given.get(word, word) for word in command.split()[1:])).stdout
    assert [row["prompt"] for row in load(scored, "l mle", "responses.json")] == [
        "cat",
        "dog",
        "fox",
    ] * 4


@pytest.mark.parametrize(("name", "cause"), [("cidre", "cider"), ("length", "cannot rank")])
def test_a_wrong_objective_is_refused(scored, tmp_path, name, cause):
    folder = shutil.copytree(scored, tmp_path / "copy")
    edit_params(folder, {"experiments": {"p": {"report": {"objective": name}}}})
    assert cause in refused(folder, "report", "p", "--method", "rankgan_self")


def test_the_classifier_knows_new_texts_and_has_seen_no_test_text(responses_project):  # noqa: F811
    corpus = responses_corpus(responses_project, "l")
    classifier = LabelClassifier(corpus, ClassifierSettings())
    tested = [text for group in corpus.test.references() for text in group]
    assert not {*tested} & {text for group in classifier.examples for text in group}
    texts = ["my kitten purrs", "the puppy barks", "a fox in its den", "the puppy barks", ""]
    assert classifier(texts, np.array([0, 1, 2, 0, 0])).tolist() == [1, 1, 1, 0, 0]


def test_score_pairs_responses_with_references_by_prompt(tmp_path):
    truths = {"a": ["one two three four", "one two"], "b": ["five six seven"], "c": ["eight"]}
    rows = [(prompt, text) for prompt, texts in truths.items() for text in texts]
    written = {"b": ["five six"], "a": ["one two three"]}
    lines = (
        json.dumps({"prompt": prompt, "response": text}) for prompt, (text,) in written.items()
    )
    (samples := tmp_path / "out.jsonl").write_text("\n".join(lines))
    expected = Cider().compute_score({prompt: truths[prompt] for prompt in written}, written)[0]
    named = write_csv(tmp_path / "named.csv", ["prompt", "completion"], rows)
    assert rankgan.score(samples, named)["cider"] == pytest.approx(expected)
    other = write_csv(tmp_path / "other.csv", ["facts", "sentence"], rows)
    assert rankgan.score(samples, other, prompt_column="facts")["cider"] == pytest.approx(expected)
    with pytest.raises(rankgan.UserError, match="no response to b"):
        rankgan.score(samples, write_csv(other, ["facts", "text"], rows[:2]), prompt_column="facts")


def test_training_depends_on_the_objective_and_on_no_other_key_of_report(scored, monkeypatch):
    monkeypatch.chdir(scored)
    runs = RunSettings(methods=["rankgan_self"], seeds=[0])
    _, pretrain, training, _, scoring, _ = experiment_stages(Params(), "p", runs)
    assert {key for key in training.keys if "report" in key or "evaluate" in key} == {
        "report.objective",
        "experiments.p.report.objective",
        "experiments.p.evaluate.metrics.missing",
    }
    assert Path("missing.py") in {*training.deps} - {*pretrain.deps}
    assert Path("runs/p/scores/mle/${item.seed}") in scoring.deps


def test_a_stored_publication_opens_with_its_scores_prompts_and_objective(tmp_path):
    shutil.unpack_archive(ROOT / "tests/stored/v4/responses_publication.zip", tmp_path)
    stored = read_publication(tmp_path)
    assert stored.results.summary() == json.loads((tmp_path / "metrics.json").read_text())
    assert "red cat eats a lot" in stored.examples.names.values()
    assert Findings(stored.results).answers[1].startswith("In missing, ")
