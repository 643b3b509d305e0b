"""Once it is prepared, an update reads nothing on the host, so that a GPU can replay it."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from rankgan.core import hub
from rankgan.core.devices import as_accelerator
from rankgan.core.randomness import Key
from rankgan.data.corpus import Split
from rankgan.methods.constant_reward import ConstantReward
from rankgan.models.generators.hub.policy import CAUSAL_CLASS, HubPolicy
from rankgan.models.generators.policy import GeneratorSettings
from rankgan.training import likelihood
from rankgan.training.adversarial_steps import GeneratorStep
from rankgan.training.likelihood import LikelihoodStep, PretrainSettings
from rankgan.training.method_settings import AdversarialSettings
from rankgan.training.step import Step
from tests.helpers import (
    RUNTIME,
    cli,
    edit_params,
    refused,
    tiny_generator,
    use_generator,
    write_hub_model,
)
from tests.methods.test_rewards import EVERY


class NoWaits(TorchDispatchMode):
    """Refuses an operator whose result or shape depends on values, and data from the host."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator in (torch.ops.aten.index.Tensor, torch.ops.aten.index_put_.default):
            waits = any(index is not None and index.dtype == torch.bool for index in args[1])
        else:
            waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {
                *operator.tags
            }
        assert not waits and operator is not torch.ops.aten.lift_fresh.default, operator
        return operator(*args, **(kwargs or {}))


@pytest.fixture
def updated(monkeypatch):
    """The steps that ran. Each did so under `NoWaits`."""
    names, update = set(), Step.update

    def watched(step, inputs):
        names.add(type(step).__name__)
        with NoWaits(), monkeypatch.context() as patch:
            for unseen in ("tolist", "numpy", "cpu"):  # on a CPU, these call no operator
                patch.setattr(torch.Tensor, unseen, None)
            return update(step, inputs)

    monkeypatch.setattr(Step, "update", watched)
    with as_accelerator():
        yield names


@pytest.mark.parametrize(("kind", "method"), EVERY)
def test_no_methods_update_waits(project, updated, kind, method):
    edit_params(project, {"adversarial": {"kl_weight": 0.1, "mle_weight": 0.1, "lr_decay": True}})
    short = {"adversarial": {"rounds": 1, "adversary_pretrain_steps": 0, "monitor_samples": 2}}
    edit_params(project, {"methods": {"cal": {"look_alikes": 2}}, "experiments": {kind: short}})
    cli(project, "adversarial", kind, method)
    assert ("AdversaryStep" in updated) != (method in ("pg_bleu", "scst", "constant_reward"))
    assert "GeneratorStep" in updated


@pytest.mark.parametrize(
    ("kind", "network", "method"),
    [("c", "lstm", "cal"), ("c", "transformer", "cal"), ("t", "leaked", "leakgan")],
)
def test_no_generators_update_waits(project, updated, kind, network, method):
    use_generator(project, kind, network)
    cli(project, "adversarial", kind, method)
    assert updated == {"LikelihoodStep", "GeneratorStep", "AdversaryStep"}


def test_networks_that_read_text_do_so_before_the_update(project, updated, monkeypatch):
    # transformers looks at a mask's values unless it is being recorded.
    monkeypatch.setattr("transformers.masking_utils.is_tracing", lambda *_: True)
    name = str(write_hub_model(project / "bert", "BertModel"))
    network = {"network": {"pretrained": name}}
    judge = {
        "text": name,
        "precomputed": "features.h5",
        "steps": 2,
        "features": {"backbone": "other"},
    }
    edit_params(project, {"methods": {"seqgan": network, "cal": network | {"look_alikes": 2}}})
    edit_params(project, {"experiments": {"c": {"encoder": {"steps": 2, "judge": judge}}}})
    for command in ("adversarial t seqgan", "adversarial c cal", "encoder c"):
        cli(project, *command.split())
    assert updated == {"_ContrastiveStep", "GeneratorStep", "AdversaryStep"}


@pytest.mark.parametrize("seconds", [0, 1000])  # a checkpoint finds it, or the curve's next point
def test_a_loss_that_was_not_finite_is_named_by_its_own_update(project, monkeypatch, seconds):
    loss, factors = likelihood.likelihood_loss, iter([1, 1, 1, torch.nan, 1, 1])
    monkeypatch.setattr(likelihood, "likelihood_loss", lambda *a: loss(*a) * next(factors))
    edit_params(project, {"runtime": {"checkpoint_seconds": seconds}})
    with as_accelerator():
        message = refused(project, "pretrain", "t", "--seed", 1)
    assert "the loss or its gradient is not finite after 0.5 of 3 epochs; lower lr" in message
    assert ("The last good checkpoint, after 0.5 of 3 epochs" in message) == (seconds == 0)


def test_a_hub_generator_lays_its_shared_prefixes_out_before_the_update(
    corpora, updated, monkeypatch
):
    monkeypatch.setattr("transformers.masking_utils.is_tracing", lambda *_: True)
    corpus, facts = corpora["c"], {"first": 0, "before": [1], "cells": 1, "after": [2]}
    config = tiny_generator(corpus.space, network="llama").architecture()["config"]
    network = hub.blank_network(CAUSAL_CLASS, config)
    generator = HubPolicy(GeneratorSettings(network="llama"), corpus.space, network, facts)
    pooled = Split.features  # 8 numbers; four times over, they are 16 and a cell of 16
    monkeypatch.setattr(Split, "features", lambda *given: pooled(*given).repeat(1, 4))
    loop = AdversarialSettings(batch_size=4, rollouts=0, kl_weight=0.1, mle_weight=0.1)
    for step in (
        LikelihoodStep(generator, corpus.train, PretrainSettings(batch_size=7), RUNTIME),
        GeneratorStep(generator, ConstantReward(), corpus.train, loop, RUNTIME),
    ):
        assert step.update(step.prepare(Key(0), 0))[0].isfinite()
    assert updated == {"LikelihoodStep", "GeneratorStep"}
