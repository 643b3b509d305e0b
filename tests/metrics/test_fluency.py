"""The stored decoding of plain text: as fluent as people's, and no colder than that needs."""

import json
from types import SimpleNamespace

import pytest
import torch

import rankgan
from rankgan.metrics.monitored import fluency
from rankgan.metrics.monitored.fluency import crossing
from rankgan.models.model_file import ModelParts
from tests.helpers import cli, edit_params, sentences, write_hub_model
from tests.projects import run


@pytest.mark.parametrize(
    ("nlls", "temperature"),
    [([3.9], 1.0), ([4.5, 3.5], 0.9), ([6.0, 4.1, 3.7], 0.75), ([9.0, 8.0, 7.0, 6.0], 0.4)],
)
def test_the_temperature_is_where_the_samples_reach_peoples_nll(nlls, temperature):
    assert crossing(nlls, 4.0) == temperature


def test_sample_and_the_report_use_it_with_no_flag_and_a_temperature_sets_it_aside(tmp_path):
    write_hub_model(tmp_path / "reader", "GPT2LMHeadModel")
    (tmp_path / "lines.txt").write_text("\n".join(sentences(200)))
    cli(tmp_path, "init", "p", "--text", "lines.txt", "--generator", "lstm")
    project, pretrain = tmp_path / "p", {"epochs": 2, "language_model": str(tmp_path / "reader")}
    small = {"samples": 40, "sweep_samples": 40, "temperatures": [1.0]}
    edit_params(project, {"run": {"text": {"methods": []}}, "evaluate": {"text": small}})
    edit_params(project, {"pretrain": pretrain})
    run(project, "mine")
    verdict = json.loads((project / "reports/mine/verdict.json").read_text())
    assert verdict["command"] == "rankgan sample runs/mine/models/mle_best/0"
    model = rankgan.load(project / "runs/mine/models/mle_best/0", device="cpu")
    stored = model._parts.decodings["several"]
    assert f"temperature {stored['temperature']:g} with top-p 0.9" in verdict["answers"][0]
    assert model.sample(20) == model.sample(20, temperature=stored["temperature"], top_p=0.9)
    as_it_is, recommended = model.sample(20, temperature=1), model.sample(20)
    model._parts.decodings = None
    assert model.sample(20) == as_it_is != recommended


def test_cooling_stops_before_the_samples_are_training_sentences(corpora, monkeypatch):
    corpus = corpora["t"]
    model, known = ModelParts(corpus.vocabulary), torch.from_numpy(corpus.train.tokens[:64]).long()
    nlls = iter([1.0, 9.0, 8.0, 0.0])
    reader = SimpleNamespace(read=lambda texts: SimpleNamespace(nll=next(nlls)))
    monkeypatch.setattr(fluency, "LanguageModel", lambda *_: reader)

    def drawn(model, count, how, key):
        return known if how.temperature < 0.7 else torch.full_like(known, 2)

    monkeypatch.setattr(fluency, "choose_sentences", drawn)
    assert fluency.fluent_decoding(model, corpus, "any")["temperature"] == 0.8
