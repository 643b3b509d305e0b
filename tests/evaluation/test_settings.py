"""Mistakes in the `evaluate` section are refused before anything trains."""

import pytest

from rankgan.core.config.overrides import merge
from rankgan.core.errors import UserError
from rankgan.core.jobs.job import Job
from rankgan.evaluation.settings import evaluation_settings
from tests.helpers import save_yaml, tiny_params

JUDGED = {"evaluate": {"text": {"judge": {"model": "openai-community/gpt2"}}}}


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name, changes):
        save_yaml(tmp_path / "params.yaml", merge(tiny_params(), {"experiments": {name: changes}}))
        return evaluation_settings(Job(name, "evaluate"))

    return run


def filtered(**counts):
    return {"evaluate": {"text": {"candidates": counts}}}


def headlined(**decodings):
    return {"evaluate": {"captions": {"headline": decodings}}}


def limited(**runs):
    return {"evaluate": {"captions": {"only": runs}}}


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("c", limited(gredy=["mle"]), "only needs a decoding.*greedy"),
        ("c", limited(beam=["mle"]), "it is a headline decoding"),
        ("c", limited(greedy=["sctt"]), "sctt.*scst"),
        ("t", filtered(pg_bleu=3), "candidates.pg_bleu: .* keeps no adversary"),
        ("o", filtered(cot=3), "candidates.cot: .* keeps no adversary"),
        ("t", filtered(v=2) | {"variants": {"v": {"method": "relgan"}}}, "candidates.v:"),
        (
            "c",
            {
                "encoder": {"judge": {"text": "google-bert/bert-base-cased"}},
                "methods": {"cal": {"network": {"pretrained": "bert-base-cased@main"}}},
            },
            "not be independent",
        ),
        ("c", headlined(default="rerank"), "mle keeps none"),
        ("c", headlined(scst="rerank"), "scst keeps none"),
        ("c", headlined(v="rerank") | {"variants": {"v": {"method": "scst"}}}, "v keeps none"),
        ("t", JUDGED | {"pretrain": {"generator": {"network": "gpt2"}}}, "not be independent"),
        (
            "t",
            JUDGED | {"methods": {"seqgan": {"network": {"pretrained": "gpt2@main"}}}},
            "not be independent",
        ),
    ],
)
def test_what_cannot_work_is_refused(check, name, changes, cause):
    with pytest.raises(UserError, match=cause):
        check(name, changes)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("t", filtered(pg_bleu=1, rankgan=2, leakgan=2, maligan=2, shuffled_reward=2)),
        ("c", headlined(cal_cider="rerank")),
        ("t", JUDGED | {"pretrain": {"generator": {"network": "distilbert/distilgpt2"}}}),
    ],
)
def test_what_can_work_is_let_through(check, name, changes):
    assert check(name, changes)
