"""A hub generator's recorded updates give the plain run's bytes, with a resume in the middle."""

import pytest

from rankgan.core.randomness import Key
from rankgan.core.runtime import initialising
from rankgan.data.corpus import Corpus, Split
from rankgan.methods import rankgan_self
from rankgan.models.generators import packing
from rankgan.training.adversarial import train_adversarially
from rankgan.training.likelihood import PretrainSettings, pretrain
from rankgan.training.method_settings import AdversarialSettings
from tests.models.test_prompted import build
from tests.models.test_replayed_decoding import STEP
from tests.training.test_replayed_runs import (
    ADVERSARY,
    GENERATOR,
    LIKELIHOOD,
    LOOP,
    compare,  # noqa: F401
)


@pytest.fixture
def opened(responses_project, monkeypatch):
    pooled = Split.features  # 8 numbers; four times over, they are 16 and a cell of 16
    monkeypatch.setattr(Split, "features", lambda *given: pooled(*given).repeat(1, 4))

    def opened(given, network, rank, corpus, runtime):
        if given == "prompts":
            corpus = Corpus(responses_project / "data/prepared/p", None, runtime.device)
        facts = {"before": [1], "cells": 1, "after": [2]} if given == "images" else {}
        sizes = {"num_hidden_layers": 1, "attention_dropout": 0.1}
        return build(network, corpus.space, rank, facts, **sizes)[0].place(runtime.device), corpus

    return opened


@pytest.mark.parametrize(
    ("given", "network", "rank"),
    [
        ("prompts", "llama", 2),
        ("prompts", "mistral", 0),  # which is not packed
        ("images", "llama", 2),
        ("nothing", "gpt2", 0),
    ],
)
def test_the_likelihood(compare, opened, given, network, rank):  # noqa: F811
    def train(corpus, runtime, workspace):
        generator, corpus = opened(given, network, rank, corpus, runtime)
        settings = {"epochs": 1, "batch_size": len(corpus.train) // 11, "monitor_samples": 2}
        settings = PretrainSettings(**settings, dropout=0.1, lr_decay=True)
        return pretrain(generator, corpus, settings, 0, runtime, workspace)

    assert {LIKELIHOOD, STEP} <= compare("c" if given == "images" else "t", train, 4)


@pytest.mark.parametrize("given", ["prompts", "images"])
def test_a_game_against_its_own_copy(compare, opened, monkeypatch, given):  # noqa: F811
    if given == "prompts":  # as long ones are, its rows are run again for their gradient
        monkeypatch.setattr(packing, "_LONG_ROW", 8)
        monkeypatch.setattr(packing, "_LONG_TOKENS", 64)

    def train(corpus, runtime, workspace):
        generator, corpus = opened(given, "llama", 2, corpus, runtime)
        with initialising(Key(0)):
            ranker = rankgan_self.build(
                rankgan_self.MethodSettings(generated=1, mismatched=1), corpus
            )
        loop = {"batch_size": 2, "adversary_batch_size": 2, "draws": 2, "baseline": "group"}
        settings = AdversarialSettings(**LOOP | loop | {"rounds": 6})
        trained = train_adversarially(generator, ranker, corpus, settings, 0, runtime, workspace)
        return generator, ranker, trained.curve

    assert compare("c" if given == "images" else "t", train, 2) == {GENERATOR, ADVERSARY, STEP}
