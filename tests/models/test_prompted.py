"""A hub generator after prompts, against plain transformers on each prompt and its response."""

import copy
import shutil
from contextlib import nullcontext

import pytest
import torch
import torch.nn.functional as F
import transformers
from torch.nn.utils.rnn import pad_sequence

from rankgan.core import hub
from rankgan.core.devices import as_accelerator
from rankgan.core.errors import UserError
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU, initialising
from rankgan.data.condition import NO_TOKEN, Condition
from rankgan.data.sequences import Batch, Space
from rankgan.models.decoding.beam import beam_search
from rankgan.models.decoding.sampling import sample
from rankgan.models.generators.building import new_generator
from rankgan.models.generators.guided import Guided
from rankgan.models.generators.hub.export import write_export
from rankgan.models.generators.hub.policy import CAUSAL_CLASS, HubPolicy
from rankgan.models.generators.policy import GeneratorSettings
from tests.helpers import HUB_SIZES, cli, random_batch
from tests.responses import TEMPLATE, responses_corpus, responses_project, write_chat_model  # noqa: F401

SPACE = Space(9, 6, True)
LONG = [3, 0, *(n * n % 9 for n in range(300))]
# A template may hold the end token, 0, anywhere. One prompt is the beginning of another.
ALIKE = [[3, 0, 4, 5, 2], [3, 0, 7], LONG, [3, 0, 4, 5, 2], [3, 0, 4, 5, 2, 1, 0], [3, 0, 8]]
UNLIKE = [[5], [1, 2, 3], [0], [1, 2, 4], [5], [2, 2]]
SIDES = pytest.mark.parametrize("side", [nullcontext, as_accelerator])


def prompted(prompts):
    rows = list(map(torch.tensor, prompts))
    return Condition(prompt=pad_sequence(rows, batch_first=True, padding_value=NO_TOKEN))


def build(kind, space=SPACE, rank=0, facts=None, **more):
    """Our policy, and the plain network."""
    config = HUB_SIZES | {"model_type": kind, "vocab_size": space.size}
    with initialising(Key(0)):
        network = hub.blank_network(CAUSAL_CLASS, config | {"eos_token_id": 0} | more)
        settings = GeneratorSettings(network=kind, adapter_rank=rank)
        return HubPolicy(
            settings, space, copy.deepcopy(network), {"first": 1} | (facts or {})
        ), network


@pytest.fixture(scope="module", params=["llama", "gpt2", "mistral"])  # the last has a window
def pair(request):
    return build(request.param, sliding_window=4 if request.param == "mistral" else None)


@SIDES
@pytest.mark.parametrize("prompts", [ALIKE, UNLIKE])
def test_probabilities_and_gradients_are_those_of_plain_transformers(pair, side, prompts):
    (policy, network), tokens = pair, random_batch(6, SPACE).tokens
    expected = []
    for prompt, row in zip(prompts, tokens, strict=True):
        logits = network(torch.tensor([prompt + row[:-1].tolist()])).logits[0, -len(row) :]
        expected.append(-F.cross_entropy(logits, row, reduction="none") * SPACE.actions(row))
    expected = torch.stack(expected)
    with side():
        found = policy(tokens, policy.prepare(Batch(tokens, prompted(prompts))).condition)
        assert torch.allclose(found, policy(tokens, prompted(prompts)), atol=1e-5)
        gradients = torch.autograd.grad(found.sum(), policy.body.parameters())
    plain = torch.autograd.grad(expected.sum(), network.base_model.parameters())
    torch.testing.assert_close((found, gradients), (expected, plain), atol=1e-3, rtol=1e-4)


@SIDES
@pytest.mark.parametrize("prompts", [ALIKE, UNLIKE, [[5], [6]]])
@torch.no_grad()
def test_greedy_responses_are_those_of_plain_transformers(pair, side, prompts):
    policy, network = pair
    with side():
        found = beam_search(policy, len(prompts), 1, prompted(prompts))
        cold = sample(policy, len(prompts), Key(0), prompted(prompts), temperature=1e-4)
    assert torch.equal(found, cold)
    for prompt, row in zip(prompts, found, strict=True):
        ids = torch.tensor([prompt])
        plain = network.generate(ids, attention_mask=ids >= 0, max_new_tokens=6, do_sample=False)
        assert row[SPACE.actions(row)].tolist() == plain[0, len(prompt) :].tolist()


@SIDES
@torch.no_grad()
def test_the_state_after_the_last_word_of_a_full_sentence_can_be_read(pair, side):
    (policy, network), inputs = pair, torch.tensor([[0, 1, 2, 3, 4, 5, 6]] * 6)
    with side():
        found = policy.read(inputs, prompted(ALIKE), 0.0)[:, -1]
    plain = [network.base_model(torch.tensor([[*p, *range(1, 7)]]))[0][0, -1] for p in ALIKE]
    torch.testing.assert_close(found, torch.stack(plain), atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_rows_that_have_read_the_same_are_computed_once(pair):
    policy, words = pair[0], torch.tensor([[4, 4, 5, 4, 4, 4], [6, 6, 6, 7, 6, 6]])
    prompts = [ALIKE[0]] * 4 + [ALIKE[1], ALIKE[5]]  # the last two differ in their last token
    state = policy.begin(6, prompted(prompts))
    for token, different in zip(words, (4, 5), strict=True):
        before, state = state[1].store.used, policy.advance(token, state)
        assert state[1].store.used - before == different
    for prompt, own, hidden in zip(prompts, words.T.tolist(), state[0], strict=True):
        plain = pair[1](torch.tensor([prompt + own])).logits[0, -1]
        torch.testing.assert_close(policy.output(hidden), plain, atol=1e-4, rtol=1e-4)


@SIDES
@torch.no_grad()
def test_guidance_compares_each_prompt_with_the_neutral_one(pair, side):
    (policy, network), neutral = pair, [3, 1]
    with side():
        guided = Guided(policy, 2.0, prompted([neutral]))
        state = guided.select(guided.begin(6, prompted(UNLIKE)), torch.tensor([3, 1]))
        logits, _ = guided.step(torch.tensor([7, 8]), state)
    for prompt, word, found in zip((UNLIKE[3], UNLIKE[1]), (7, 8), logits, strict=True):
        own, other = (
            network(torch.tensor([[*p, word]])).logits[0, -1].softmax(0) for p in (prompt, neutral)
        )
        mass = (own * (own / other) ** 2).where(own >= 0.3 * own.max(), 0)
        torch.testing.assert_close(found.softmax(0), mass / mass.sum(), atol=1e-4, rtol=1e-3)


@torch.no_grad()
def test_work_and_memory_follow_the_distinct_tokens_and_not_the_limit():
    policy, read = build("llama", Space(9, 1500, True))[0], []
    policy.body.norm.register_forward_hook(lambda _, __, out: read.append(out[..., 0].numel()))
    stem = [3] * 30
    condition = prompted([stem + [4] * 10] * 40 + [stem + [5] * 300] * 2)
    prefixes = 30 + 9 + 299  # the last token of a prompt begins each response
    policy(F.pad(torch.full((42, 3), 2), (0, 1497)), condition)
    assert sum(read) == prefixes + 42 * 4
    read.clear()
    store = policy.begin(42, condition)[1].store
    assert sum(read) == prefixes + 2 and store.capacity < 42 * 100
    few, many = (policy.rows_at_once(10**6, prompted([[3] * n])) for n in (1000, 10))
    assert many > 5 * few


def chat_generator(project, folder, **model):
    """With a changed adapter, and its corpus."""
    raw = shutil.copytree(project, folder) / "data/raw/p"
    shutil.rmtree(raw / "chat")
    write_chat_model(raw / "chat", **model)
    cli(folder, "vocabulary", "p")
    corpus, settings = responses_corpus(folder), GeneratorSettings(network="./chat", adapter_rank=2)
    with initialising(Key(0)):
        generator = new_generator(settings, corpus, raw).place(CPU)
        for weight in generator.parameters():
            weight.data.normal_(std=0.3)
    return generator, corpus


@pytest.mark.parametrize("template", [TEMPLATE, None])
def test_an_export_chats_in_plain_transformers(responses_project, tmp_path, template):  # noqa: F811
    generator, corpus = chat_generator(responses_project, tmp_path / "p", template=template)
    vocabulary, turns = (
        corpus.vocabulary,
        [("user", "hi"), ("assistant", "a cat"), ("user", "why?")],
    )
    chats = [[{"role": role, "content": text} for role, text in turns[:n]] for n in (1, 3)]
    condition = Condition.joined(
        [Condition(prompt=torch.tensor([vocabulary.spell_prompt(c)])) for c in chats]
    )
    third = beam_search(generator, 2, 1, condition)[0, 2]
    generator.output.weight[0] = 1.01 * generator.output.weight[third]  # so that a response ends
    ours = beam_search(generator, 2, 1, condition)
    write_export(tmp_path / "out", generator, vocabulary, "")
    writer = transformers.pipeline("text-generation", str(tmp_path / "out"))
    assert not ours[0, 2:].any()
    for chat, prompt, row in zip(chats, condition.prompt, ours, strict=True):
        expected = [*prompt[prompt != NO_TOKEN].tolist(), *row[corpus.space.actions(row)].tolist()]
        (theirs,) = writer(chat, return_tensors=True)
        assert theirs["generated_token_ids"] == vocabulary.swapped(expected)


def test_the_readme_of_an_export_of_labels_asks_for_one(responses_project, tmp_path, monkeypatch):  # noqa: F811
    generator, corpus = chat_generator(responses_project, tmp_path / "p")
    labels = ["a cat", 'it\'s "{odd}"\n```']
    write_export(tmp_path / "out", generator, corpus.vocabulary, "", labels)
    monkeypatch.chdir(tmp_path / "out")
    code, names = (tmp_path / "out/README.md").read_text().split("\n```")[1], {}
    exec(code.removeprefix("python"), names)
    assert names["labels"] == labels and names["chat"][0]["content"] == "a cat"


def test_a_network_that_takes_no_positions_is_refused_for_prompts(responses_project, tmp_path):  # noqa: F811
    with pytest.raises(UserError, match="a bloom takes no positions"):
        chat_generator(responses_project, tmp_path / "p", architecture="BloomForCausalLM")
