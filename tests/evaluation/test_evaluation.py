import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from pycocoevalcap.cider.cider import Cider

import rankgan
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU
from rankgan.data.condition import Condition
from rankgan.data.sequences import Space
from rankgan.evaluation import text
from rankgan.evaluation.captions import CaptionEvaluation, CaptionEvaluator
from rankgan.evaluation.text import TextEvaluation, TextEvaluator
from rankgan.metrics.monitored.likelihood import unigram_nll
from rankgan.models.decoding.settings import Decoding
from rankgan.models.decoding.writing import write_out
from rankgan.models.model_file import load_model
from rankgan.training.monitor import monitor_of
from tests.helpers import ROOT, cli, edit_params, load_yaml, refused


def load(path):
    return json.loads(path.read_text())


def test_evaluation_changes_no_weights(finished, corpora, tmp_path):
    judge = load_model(finished / "runs/c/encoder", CPU).encoder
    settings = CaptionEvaluation(**load_yaml(ROOT / "params.yaml")["evaluate"]["captions"])
    for kind, method, evaluator in (
        (
            "t",
            "rankgan",
            TextEvaluator(corpora["t"], TextEvaluation(samples=20, sweep_samples=20), CPU),
        ),
        ("c", "cal", CaptionEvaluator(corpora["c"], settings, judge)),
    ):
        path = finished / f"runs/{kind}/models/{method}/0"
        model = load_model(path, CPU)
        evaluator(model, method, Key(0), tmp_path)
        monitor_of(model.generator, corpora[kind], 8)()
        model.save(tmp_path / "after")
        assert (tmp_path / "after").read_bytes() == (path / "model.safetensors").read_bytes()
    torch.testing.assert_close(
        judge.state_dict(),
        load_model(finished / "runs/c/encoder", CPU).encoder.state_dict(),
        atol=0,
        rtol=0,
    )


@pytest.mark.parametrize(
    ("kind", "extra"), [("t", []), ("o", ["--oracle", "data/prepared/o/oracle.safetensors"])]
)
def test_the_score_command_gives_the_pipelines_figures(finished, kind, extra):
    samples, references = (
        f"runs/{kind}/scores/rankgan/0/samples.txt",
        f"data/prepared/{kind}/test.txt",
    )
    scores = json.loads(
        cli(finished, "score", samples, "--references", references, *extra, "--json").stdout
    )
    reported = load(finished / f"reports/metrics/{kind}.json")["rankgan"]
    assert "smooth:nltk-method1" in scores.pop("signature")
    assert scores == pytest.approx({key: reported[key] for key in scores}, abs=1e-6)


def test_the_copy_rate_counts_training_sentences(finished):
    samples = (finished / "runs/t/scores/human/0/samples.txt").read_text().splitlines()
    training = set((finished / "data/prepared/t/train.txt").read_text().splitlines())
    share = sum(sample in training for sample in samples) / len(samples)
    assert 0 < share < 1
    assert load(finished / "reports/metrics/t.json")["human"]["copied"] == pytest.approx(
        share, abs=1e-6
    )


def test_exported_captions_give_the_reported_cider(finished):
    truths = {
        e["image_id"]: e["captions"]
        for e in load(finished / "data/prepared/c/references.json")["test"]
    }
    results = {
        row["image_id"]: [row["caption"]]
        for row in load(finished / "runs/c/scores/cal/0/captions.json")
    }
    reported = load(finished / "reports/metrics/c.json")["cal"]
    assert reported["cider"] == pytest.approx(Cider().compute_score(truths, results)[0], abs=1e-6)
    assert reported["meteor"] is reported["spice"] is None
    assert reported["diversity_paper"] > 0


def test_validation_scores_share_no_samples_with_the_test_scores(finished):
    metrics = load(finished / "runs/o/scores/rankgan/0/scores.json")["metrics"]
    assert metrics["validation"]["oracle_nll"] != metrics["test"]["oracle_nll"]


def test_heldout_nll_is_computed_once_for_each_split(project, monkeypatch):
    calls, measure = [], text.heldout_nlls
    monkeypatch.setattr(text, "heldout_nlls", lambda *a: calls.append(a[2]) or measure(*a))
    cli(project, "evaluate", "t", "mle")
    assert calls == [[0.7, 1.0], [0.7, 1.0]]


def test_the_chosen_pretrained_models_are_the_best_on_validation(finished):
    for kind, method, metric, best in (
        ("o", "mle_best", "heldout_nll", min),
        ("c", "mle", "cider", max),
    ):
        scores = load(finished / f"runs/{kind}/scores/{method}/0/scores.json")
        point = best(scores["curve"], key=lambda point: point[metric])
        assert scores["metrics"]["validation"]["heldout_nll"] == pytest.approx(point["heldout_nll"])


def test_sample_prints_what_the_api_returns(finished):
    model = finished / "runs/t/models/rankgan/0/model.safetensors"
    lines = cli(finished, "sample", model, "-n", 7, "--seed", 3, "--temperature", 0.8).stdout
    assert lines.split("\n")[:-1] == rankgan.sample(model, 7, seed=3, temperature=0.8)
    assert "<unk>" in " ".join(rankgan.sample(model, 300, temperature=9))
    assert "<unk>" not in " ".join(rankgan.sample(model, 300, temperature=9, unknown=False))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sample runs/c/models/cal/0", "is a captioner"),
        ("sample runs/c/encoder", "holds an encoder"),
        ("sample runs/t/models/mle/0 --temperature 0", "greater than 0"),
        ("sample runs/t/models/mle/0 -n 0", "n must be from 1"),
        ("caption runs/t/models/mle/0 params.yaml", "is a text model"),
        ("caption runs/c/models/mle/0 params.yaml --candidates 2", "no discriminator"),
        (
            "score data/prepared/t/test.txt --oracle data/prepared/o/oracle.safetensors",
            "5 numbers from 0 to 29",
        ),
    ],
)
def test_misuse_gets_a_message(finished, command, message):
    assert message in refused(finished, *command.split())


def test_a_variant_is_reported_under_its_methods_decoding(project):
    edit_params(project, {"experiments": {"c": {"variants": {"mine": {"method": "cal"}}}}})
    cli(project, "adversarial", "c", "mine")
    cli(project, "evaluate", "c", "mine")
    assert load(project / "runs/c/scores/mine/0/scores.json")["signatures"]["decoding"] == "rerank"


def test_a_costly_decoding_is_kept_to_the_runs_that_are_named(project):
    edit_params(project, {"evaluate": {"captions": {"only": {"greedy": ["mle"]}}}})
    cli(project, "adversarial", "c", "scst")
    cli(project, "evaluate", "c", "human", "mle", "scst")
    mle, scst = (load(project / f"runs/c/scores/{run}/0/decoded.json") for run in ("mle", "scst"))
    assert mle.keys() - scst.keys() == {"greedy"} and "beam" in scst
    cli(project, "compare", "c", "--method", "scst")
    cli(project, "report", "c", "--method", "scst")
    assert load(project / "reports/c/verdict.json")["decoding"] != "greedy"


def test_a_decoding_may_be_distinct(project, corpora):
    how = {"strategy": "beam", "beam": 3, "distinct": True}
    edit_params(project, {"evaluate": {"captions": {"decodings": {"apart": how}}}})
    cli(project, "evaluate", "c", "mle")
    found = load(project / "runs/c/scores/mle/0/decoded.json")
    model, key = load_model(project / "runs/c/models/mle/0", CPU), Key(0) / "evaluate" / "apart"
    alone = write_out(model, Condition(corpora["c"].test.features()), Decoding(**how), key / "test")
    assert found["apart"] == alone != found["beam"]


def test_the_unigram_yardstick_by_hand():
    train, held_out = (
        SimpleNamespace(tokens=np.array(rows)) for rows in ([[2, 2, 0], [2, 0, 0]], [[2, 1, 0]])
    )
    shares = np.array([3 + 1, 0 + 1, 2 + 1]) / 8  # of the word, the unknown token and the end
    assert unigram_nll(Space(3, 3, True), train, held_out) == pytest.approx(-np.log(shares).mean())
