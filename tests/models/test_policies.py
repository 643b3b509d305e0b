"""What the Policy interface promises, for every network."""

import copy
import json
from contextlib import nullcontext

import pytest
import torch

from rankgan.core import hub
from rankgan.core.devices import as_accelerator
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU, initialising
from rankgan.data.condition import Condition
from rankgan.data.sequences import Batch, Space
from rankgan.models.decoding.beam import beam_search, beams
from rankgan.models.decoding.rollouts import rollout_scores
from rankgan.models.decoding.sampling import Sampler, draw_uniforms, sample
from rankgan.models.generators.hub.policy import CAUSAL_CLASS, HubPolicy
from rankgan.models.generators.policy import GeneratorSettings
from rankgan.models.model_file import load_model
from rankgan.models.rankers.joint_encoder import JointEncoder, JointEncoderSettings
from rankgan.models.rankers.text_cnn import TextCNN, TextCNNSettings
from rankgan.training.policy_gradient import divergence, log_pi, policy_loss
from tests.helpers import (
    CAPTION_METHODS,
    COLOURS,
    TEXT_METHODS,
    all_sentences,
    cli,
    edit_params,
    random_batch,
    tiny_generator,
    use_generator,
)
from tests.models.test_decoding import fits

SPACE = Space(4, 4, True)
# The network, the width of a picture's features, and the cells of its grid.
EVERY = [
    ("lstm", 0, 0),
    ("lstm", 3, 4),
    ("transformer", 0, 0),
    ("transformer", 3, 0),
    ("transformer", 3, 4),
    ("relational", 0, 0),
    ("leaked", 0, 0),
    ("gpt2", 0, 0),  # learned positions
    ("llama", 0, 0),  # rotary positions, and shared keys
]


def build(network, width, cells, seed=0):
    return tiny_generator(SPACE, width, seed, network=network, cells=cells)


@pytest.fixture(scope="module", params=EVERY, ids=str)
def case(request):
    """A policy, and six sentences with what they are conditioned on."""
    policy, (_, width, cells) = build(*request.param), request.param
    batch = random_batch(6, SPACE, width * (1 + cells), seed=3)
    return policy, Batch(batch.tokens, policy.with_noise(batch.condition, Key(0)))


def given(batch, row, count):
    rows = torch.full((count,), row)
    return batch.condition[rows]


def stepped(policy, tokens, state):
    """(B, T, V) logits, from a state that has read the start token."""
    logits = [policy.output(policy.hidden(state))]
    for token in tokens[:, :-1].T:
        step, state = policy.step(token, state)
        logits.append(step)
    return torch.stack(logits, 1)


@torch.no_grad()
def test_stepping_equals_teacher_forcing(case):
    policy, batch = case
    logits = stepped(policy, batch.tokens, policy.begin(6, batch.condition))
    expected = logits.log_softmax(2).gather(2, batch.tokens[..., None])[..., 0]
    found = policy.log_probs(batch.tokens, batch.condition)
    torch.testing.assert_close(found, expected * SPACE.actions(batch.tokens))
    every = all_sentences(SPACE)
    total = policy.log_probs(every, given(batch, 0, len(every))).sum(1).exp().sum()
    assert total.item() == pytest.approx(1, abs=1e-5)


@torch.no_grad()
def test_select_equals_recomputing(case):
    (policy, batch), rows = case, torch.tensor([4, 1, 1, 5])
    whole = policy.advance(batch.tokens[:, 0], policy.begin(6, batch.condition))
    again = policy.begin(4, batch.condition[rows])
    again = policy.advance(batch.tokens[rows, 0], again)
    rest = batch.tokens[rows, 1:]
    torch.testing.assert_close(
        stepped(policy, rest, policy.select(whole, rows)), stepped(policy, rest, again)
    )


@torch.no_grad()
def test_rollouts_match_enumeration(case):
    (policy, batch), every = case, all_sentences(SPACE)
    powers = SPACE.size ** torch.arange(4)
    tokens = torch.tensor([[2, 1, 3, 1], [3, 3, 0, 0]])
    fake = Batch(tokens, batch.condition[slice(2)])
    # The score of a completion is its number.
    drawn = rollout_scores(
        policy, fake, lambda c, _: (c * powers).sum(2).float(), 2000, Key(0), 5000
    )
    for row, sentence in enumerate(tokens):
        chance = policy.log_probs(every, given(batch, row, len(every))).sum(1).exp()
        for last in range(4):
            follows = (every[:, : last + 1] == sentence[: last + 1]).all(1)
            counts = (drawn[row, last, :, None] == (every * powers).sum(1)).sum(0)
            assert counts[follows].sum() == 2000
            assert follows.sum() == 1 or fits(counts, chance * follows)


@torch.no_grad()
def test_a_wide_beam_finds_the_likeliest_sentence(case):
    (policy, batch), every = case, all_sentences(SPACE)
    every = every[(every != 0).all(1)]
    found = beam_search(policy, 6, 81, batch.condition, banned=[0])
    for row, sentence in enumerate(found):
        chance = policy.log_probs(every, given(batch, row, len(every))).sum(1)
        assert torch.equal(sentence, every[chance.argmax()])


@torch.no_grad()
def test_a_prompt_gives_the_conditional_distribution(case):
    (policy, batch), every = case, all_sentences(SPACE)
    uniforms = draw_uniforms(Key(0), 3000, policy)
    drawn = Sampler(policy).sentences(uniforms, given(batch, 0, 3000), prompt=[3, 1])
    chance = policy.log_probs(every, given(batch, 0, len(every))).sum(1).exp()
    follows = (every[:, :2] == torch.tensor([3, 1])).all(1)
    assert fits((drawn[:, None] == every).all(2).sum(0), chance * follows)


def test_the_code_for_a_cpu_and_for_an_accelerator_agree(case):
    policy, batch = case
    with initialising(Key(0)):
        cnn = TextCNN(TextCNNSettings(embedding=4, filters=((1, 3), (2, 3))), SPACE).eval()
        joint = JointEncoder(JointEncoderSettings(embedding=4, hidden=6), SPACE, 3, "dot").eval()

    def scorer(candidates, _):
        rows = candidates.flatten(0, 1)
        return (cnn(rows).sum(1) + joint.captions(rows).sum(1)).view(candidates.shape[:2])

    def results(side):
        with side:
            log_p = policy(batch.tokens, batch.condition, temperature=0.7)
            weights = [weight for weight in policy.parameters() if weight.requires_grad]
            gradients = torch.autograd.grad(log_p.sum(), weights)
            drawn = sample(policy, 6, Key(0), batch.condition)
            scores = rollout_scores(policy, batch, scorer, 3, Key(0), 20)
            found = [
                beams(policy, 6, width, batch.condition, length_power=power)
                for width, power in ((1, 0.0), (2, 0.0), (5, 0.7))
            ]
            return log_p, policy.log_probs_at(batch, [0.7, 2]), gradients, drawn, scores, found

    torch.testing.assert_close(
        results(nullcontext()), results(as_accelerator()), atol=1e-4, rtol=1e-4
    )


def test_the_transformer_reads_the_grid_and_the_lstm_only_the_pooled_features():
    batch = random_batch(6, SPACE, 15)
    swapped = batch.features.view(6, 5, 3)[:, [0, 2, 1, 3, 4]].flatten(1)
    for network, reads in (("transformer", True), ("lstm", False)):
        policy = build(network, 3, 4)
        same = torch.equal(
            policy(batch.tokens, batch.condition), policy(batch.tokens, Condition(swapped))
        )
        assert same != reads


def test_the_kl_cost_gives_the_gradient_of_the_divergence():
    policy, reference = build("transformer", 0, 0), build("transformer", 0, 0, seed=1)
    every, weights = all_sentences(SPACE), list(policy.parameters())
    log_p = policy(every).sum(1)
    exact = torch.autograd.grad((log_p.exp() * (log_p - reference(every).sum(1))).sum(), weights)
    values = -divergence(policy(every), reference, Batch(every)) * log_p.detach().exp()[:, None]
    found = torch.autograd.grad(policy_loss(log_pi(policy, Batch(every)), values), weights)
    assert max(gradient.abs().max() for gradient in exact) > 0.01
    torch.testing.assert_close(found, exact, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(
    ("top_k", "top_p", "expected"),
    [
        (2, None, [0, 3, 0, 5]),
        (99, None, [0.5, 3, 1.5, 5]),
        (None, 0.45, [0, 0, 0, 5]),
        (None, 0.85, [0, 3, 1.5, 5]),
        (3, 0.82, [0, 3, 0, 5]),  # two hold 8 / 9.5 of the three's mass
    ],
)
@torch.no_grad()
def test_top_k_and_top_p(top_k, top_p, expected):
    policy = build("lstm", 0, 0)
    policy.output.bias.copy_(torch.tensor([0.05, 0.3, 0.15, 0.5]).log())
    uniforms = torch.rand(5000, 2, generator=torch.Generator().manual_seed(0))
    words = Sampler(policy, top_k=top_k, top_p=top_p).draw(torch.zeros(5000, 7), uniforms)
    shares = words.bincount(minlength=4) / 5000
    assert (shares > 0).tolist() == [mass > 0 for mass in expected]
    assert shares.tolist() == pytest.approx([m / sum(expected) for m in expected], abs=0.02)


@pytest.mark.parametrize(("kind", "methods"), [("t", TEXT_METHODS), ("c", CAPTION_METHODS)])
def test_every_method_and_decoder_runs_a_transformer(project, kind, methods):
    use_generator(project, kind, "transformer")
    shorter = {"adversarial": {"rounds": 2, "adversary_pretrain_steps": 1}, "encoder": {"steps": 2}}
    shorter["methods"] = {"rankgan_self": {"adversarial": {"keep": "last"}}}
    edit_params(project, {"experiments": {kind: shorter}})
    start = load_model(project / f"runs/{kind}/models/mle/0", CPU).generator
    for method in methods:
        cli(project, "adversarial", kind, method)
        trained = load_model(project / f"runs/{kind}/models/{method}/0", CPU).generator
        assert not torch.equal(trained.norm.weight, start.norm.weight)
    if kind == "c":
        cli(project, "encoder", "c")
    cli(project, "evaluate", kind, methods[2])
    scores = json.loads((project / f"runs/{kind}/scores/{methods[2]}/0/scores.json").read_text())
    assert scores["metrics"]["test"]["bleu_4"] >= 0
    assert scores["curve"][-1]["kl"] != 0


def test_a_transformer_learns_to_name_the_colour_in_held_out_pictures(project):
    pretrain = {"generator": {"network": "transformer"}, "epochs": 25}
    edit_params(project, {"experiments": {"c": {"pretrain": pretrain}}})
    cli(project, "pretrain", "c")
    cli(project, "evaluate", "c", "mle")
    rows = json.loads((project / "runs/c/scores/mle/0/captions.json").read_text())
    right = [COLOURS[int(row["image_id"][:-4]) % 4] in row["caption"] for row in rows]
    assert sum(right) >= 11


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
@torch.no_grad()
def test_any_hub_generator_reads_a_condition_as_transformers_reads_that_prefix(kind):
    config = build(kind, 0, 0).architecture()["config"]
    with initialising(Key(0)):
        network = hub.blank_network(CAUSAL_CLASS, config).eval()
    facts = {"first": 0, "before": [1, 3], "cells": 4, "after": [2]}
    policy = HubPolicy(GeneratorSettings(network=kind), SPACE, copy.deepcopy(network), facts)
    batch = random_batch(6, SPACE, 5 * 16, seed=3)
    tokens, condition = batch.tokens, batch.condition[torch.tensor([4, 1, 1, 5, 4, 1])]
    table = network.get_input_embeddings()
    vectors = table(torch.cat([torch.tensor([[1, 3, 2, 0]] * 6), tokens[:, :-1]], 1))
    vectors = torch.cat(
        [vectors[:, :2], condition.features.view(6, 5, 16)[:, 1:], vectors[:, 2:]], 1
    )
    logits = network(inputs_embeds=vectors).logits[:, -4:]
    torch.testing.assert_close(
        stepped(policy, tokens, policy.begin(6, condition))[:, 0], logits[:, 0]
    )
    expected = logits.log_softmax(2).gather(2, tokens[..., None])[..., 0] * SPACE.actions(tokens)
    torch.testing.assert_close(policy(tokens, condition), expected)
    prepared = policy.prepare(Batch(tokens, condition)).condition
    assert prepared.layout and torch.equal(policy(tokens, prepared), policy(tokens, condition))
