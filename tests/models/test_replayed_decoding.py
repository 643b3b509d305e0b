"""Decoding, replayed: by tapes on a CPU, and by real graphs on CUDA."""

import pytest
import torch
import torch.nn.functional as F

from rankgan.core.devices import as_accelerator
from rankgan.core.randomness import Key
from rankgan.core.replay import replaying
from rankgan.data.condition import NO_CONDITION, Condition
from rankgan.data.sequences import Space
from rankgan.models.decoding.beam import beams
from rankgan.models.decoding.sampling import sample
from rankgan.models.generators.hub import stepping
from tests.helpers import random_batch, tiny_generator
from tests.models.test_prompted import UNLIKE, build, prompted
from tests.taped import DEVICES, recording

STEP = "a decoding step"
IMAGES = {"before": [1, 3], "cells": 2, "after": [2]}


def case(kind, given, device, space=Space(30, 7, True)):  # noqa: B008
    policy = build(kind, space, 2, IMAGES if given == "images" else {})[0].place(device)
    if given == "prompts":
        return policy, Condition(prompt=prompted(UNLIKE[:5]).prompt.to(device))
    if given == "images":
        return policy, Condition(random_batch(5, space, 3 * 16).features.to(device))
    return policy, NO_CONDITION


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("kind", "given"), [("llama", "images"), ("gpt2", "nothing"), ("mistral", "prompts")]
)
@torch.no_grad()
def test_replayed_samples_and_beams_are_the_plain_ones(kind, given, device):
    def results():
        (policy, condition), found = case(kind, given, torch.device(device)), []
        start = policy.begin(5, condition)
        found.append(beams(policy, 5, 2, condition, no_repeat=2))
        for weight in policy.parameters():  # as an update does
            weight += 0.05
        found.append(tokens := sample(policy, 5, Key(0), condition))
        # Others have had the tables since, and a copy has its own weights and records.
        found.append(policy.advance(tokens[:, 0], start)[0])
        for weight in (other := policy.copy()).parameters():
            weight += 0.05
        return [*found, other.begin(5, condition)[0], policy.begin(5, condition)[0]]

    with recording(device) as replays:
        with replaying(False):
            plain = results()
        assert not replays
        torch.testing.assert_close(results(), plain, atol=0, rtol=0)
    assert replays[STEP] >= 7 and not torch.equal(*plain[-2:])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("network", ["lstm", "transformer"])
def test_the_beam_search_of_our_own_networks_is_replayed_whole(network, device):
    space = Space(30, 4, True)
    policy = tiny_generator(space, 3, network=network).to(device)

    def results():
        images = (random_batch(4, space, 3, seed).features.to(device) for seed in range(5))
        return torch.stack([beams(policy, 4, 2, Condition(x), [1], 0.5, 2, [3]) for x in images])

    with recording(device) as replays:
        with replaying(False):
            plain = results()
        assert torch.equal(results(), plain)
    assert replays["beam search"] == 3 and not torch.equal(*plain[-2:])


@torch.no_grad()
def test_states_outlive_their_turn_in_the_tables_and_a_cache_that_grows():
    policy, condition = case("llama", "prompts", torch.device("cpu"), Space(30, 70, True))
    tokens = random_batch(5, Space(29, 68, False)).tokens + 1

    def last_states():
        first = state = policy.begin(5, condition)
        for token in tokens.T:
            state = policy.advance(token, state)
        return [policy.advance(tokens[:, 1], each)[0] for each in (first, state, first)]

    with as_accelerator():
        found = last_states()
    torch.testing.assert_close(found, last_states(), atol=1e-4, rtol=1e-4)


def test_decoding_stops_soon_after_every_row_has_ended(monkeypatch):
    policy, condition = case("llama", "prompts", torch.device("cpu"), Space(30, 500, True))
    policy.output.bias = torch.nn.Parameter(2.0 * (torch.arange(30) == 0))
    steps, step = [], stepping._step
    monkeypatch.setattr(stepping, "_step", lambda *given: steps.append(1) or step(*given))
    for decode in (
        lambda: beams(policy, 5, 2, condition),
        lambda: sample(policy, 5, Key(0), condition),
    ):
        steps.clear()
        with as_accelerator():
            tokens = decode()
        assert torch.equal(tokens, decode())
        assert 0 < len(steps) <= policy.space.actions(tokens).sum(-1).max() + 8


@pytest.mark.parametrize("kind", ["llama", "mistral"])
def test_a_plain_call_attends_under_a_mask_as_a_recorded_one_must(kind, monkeypatch):
    """Without one, CUDA takes another kernel, and a resumed run would round otherwise."""
    masks, attend = [], F.scaled_dot_product_attention

    def watched(*given, **options):
        masks.append(options["attn_mask"])
        return attend(*given, **options)

    monkeypatch.setattr(F, "scaled_dot_product_attention", watched)
    policy = build(kind)[0]
    with as_accelerator():
        policy(random_batch(3, policy.space).tokens)
    assert masks and all(mask is not None for mask in masks)
