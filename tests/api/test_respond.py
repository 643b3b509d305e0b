"""`respond`, and `sample` for labels."""

import csv
import json
from pathlib import Path

import pytest
import torch
import transformers
from typer.testing import CliRunner

import rankgan
from rankgan.api.writing import condition_of, prompt_ids
from rankgan.cli.common import one_line
from rankgan.core import hub
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU, initialising
from rankgan.data.chat import ChatSubwords
from rankgan.data.condition import Condition
from rankgan.data.corpus import space_of
from rankgan.data.vocabulary import BOUNDARY, Vocabulary, VocabularySettings
from rankgan.models.decoding import decoders
from rankgan.models.decoding.decoders import choose, decode, draw_candidates
from rankgan.models.decoding.settings import Decoding, decoding_with
from rankgan.models.generators.hub.policy import HubPolicy
from rankgan.models.generators.policy import GeneratorSettings
from rankgan.models.held_out_auc import HeldOutAuc
from rankgan.models.model_file import ModelParts, load_model
from rankgan.models.rankers.own_network import OwnNetwork
from rankgan.models.rankers.text_ranker import TextRanker
from rankgan.project import choices
from stages.__main__ import app
from tests.api.test_train import example
from tests.helpers import ROOT, cli, random_batch, refused, tiny_generator
from tests.responses import pairs, write_chat_model, write_csv

LIMIT = 8
CHAT = [{"role": "system", "content": "a dog"}, {"role": "user", "content": "the red cat"}]
PROMPTS = ["a cat", "the blue dog eats a lot", "fox", CHAT, "a pink fox\nsleeps", "a cat"]
GREEDY = {"one": {"strategy": "greedy"}, "several": {"strategy": "sample"}}
LABELS = ["card_arrival", "card_lost", "Exchange rate"]
STORED = ROOT / "tests/stored"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A random chat model with large weights, so that what it writes depends on its prompt."""
    folder = tmp_path_factory.mktemp("respond")
    base = write_chat_model(folder / "chat")
    network = transformers.AutoModelForCausalLM.from_pretrained(base)
    with initialising(Key(0)):
        for weight in network.parameters():
            weight.data.normal_(0, 0.5)
    network.save_pretrained(base)
    settings = VocabularySettings(tokenizer="subwords", max_length=LIMIT)
    vocabulary = ChatSubwords.of(transformers.AutoTokenizer.from_pretrained(base), settings, 128)
    generator = HubPolicy.pretrained(
        GeneratorSettings(network="chat"), space_of(vocabulary), vocabulary, folder
    )
    ModelParts(vocabulary, generator, decodings=GREEDY).save(folder / "pairs")
    ModelParts(vocabulary, generator, labels=LABELS).save(folder / "labels")
    return folder


@pytest.fixture
def parts(folder):
    return load_model(folder / "pairs", CPU)


def test_responses_are_those_of_plain_transformers_in_the_prompts_order(folder, monkeypatch):
    monkeypatch.setattr(decoders, "_ROWS_AT_ONCE", 2)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder / "chat")
    network = transformers.AutoModelForCausalLM.from_pretrained(folder / "chat")
    network.resize_token_embeddings(len(tokenizer))
    model = rankgan.load(folder / "pairs", device="cpu")
    vocabulary = model._parts.vocabulary

    def plain(prompt, length):
        turns = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        given = tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, return_tensors="pt"
        )
        ids = network.generate(**given, max_new_tokens=length, eos_token_id=vocabulary.end)
        return vocabulary.texts([vocabulary.swapped(ids[0, given.input_ids.shape[1] :].tolist())])

    for length in (3, 12, None):
        expected = [plain(prompt, length or LIMIT) for prompt in PROMPTS]
        assert model.respond(PROMPTS, max_length=length) == expected
    assert len({text for (text,) in expected}) > 3
    assert model.respond("fox") == [expected[2]] and model.respond(CHAT) == [expected[3]]


@torch.no_grad()
def test_likelihood_picks_the_best_mean_and_a_cut_response_loses(parts):
    condition = condition_of(parts, prompt_ids(parts, PROMPTS))
    how = Decoding(strategy="sample", candidates=5, chosen_by="likelihood")
    candidates, lengths = draw_candidates(parts, condition, how, Key(0)), [1, 2, 4, 6, LIMIT]
    for place, length in enumerate(lengths):
        candidates[:, place, length:] = BOUNDARY
    candidates[:, -1] = decode(parts, condition, Decoding(), Key(0))  # the likeliest, but cut
    for row, chosen in enumerate(choose(parts, condition, candidates, how)):
        log_p = parts.generator(candidates[row], condition[torch.tensor([row] * 5)])
        means = log_p.sum(1) / (log_p != 0).sum(1)
        assert means.argmax() == 4 and torch.equal(chosen, candidates[row, means[:4].argmax()])


def test_equal_candidates_of_one_prompt_are_scored_once(parts, monkeypatch):
    asked = []

    def scores(tokens, condition):
        asked.append(len(tokens))
        return tokens[:, 0] * torch.where((condition.prompt >= 0).all(1), 1.0, -1.0)

    monkeypatch.setattr(parts, "ranker_scores", scores)
    candidates = torch.zeros(2, 4, LIMIT, dtype=torch.long)
    candidates[..., 0] = torch.tensor([7, 5, 7, 9])
    condition = condition_of(parts, prompt_ids(parts, PROMPTS[:2]))
    assert choose(parts, condition, candidates, Decoding())[:, 0].tolist() == [5, 9]
    assert asked == [6]


def test_the_command_prints_a_line_for_each_line_and_says_what_was_cut(folder):
    lines = ["a cat, a dog", "", "é\u2028\x85 the\tfox"]
    (folder / "p.txt").write_text("\n".join(lines), "utf-8")
    (first,), none, (last,) = rankgan.respond(folder / "pairs", lines)
    assert isinstance(first, rankgan.Cut) and none == []
    plain = cli(folder, "respond", "pairs", "p.txt")
    assert plain.stdout.split("\n") == [one_line(first), "", one_line(last), ""]
    assert plain.stdout.count("\t[cut]\n") == 2
    assert "no response: 2" in plain.stderr and "cut at 8 tokens" in plain.stderr
    piped = CliRunner().invoke(
        app, ["respond", str(folder / "pairs"), "-", "--json"], "\n".join(lines)
    )
    assert list(map(json.loads, piped.stdout.splitlines())) == [
        {"prompt": lines[0], "response": first, "cut": True},
        {"prompt": lines[2], "response": last, "cut": True},
    ]
    several = cli(folder, "respond", "pairs", "p.txt", "-n", 2).stdout.split("\n")
    assert [line[:2] for line in several] == ["1\t", "1\t", "3\t", "3\t", ""]


def test_candidates_from_a_greedy_model_are_drawn_at_its_temperature(parts):
    parts.decodings["several"]["temperature"] = 0.7
    assert decoding_with(parts, 1, {"candidates": 4}).temperature == 0.7


def test_a_line_reads_back_one_way():
    assert one_line("A:\n\tprint('\\n')") == r"A:\n\tprint('\\n')"


def test_a_response_keeps_its_case_and_line_breaks(parts):
    typed = "dear Sir ,\n  - é"
    ((text,),) = rankgan.Model(parts).respond("a cat", prompt=typed, max_length=24)
    assert text.startswith(typed)


def test_responses_come_before_the_last_prompt_is_begun(parts, monkeypatch):
    begun, start = [], parts.generator.start
    monkeypatch.setattr(parts.generator, "start", lambda n, c: begun.append(n) or start(n, c))
    seen = []
    rankgan.Model(parts).respond(["a cat"] * 20, on_response=lambda *_: seen.append(sum(begun)))
    assert seen == [8] * 8 + [20] * 12


def test_a_prompt_past_the_limit_is_named_before_any_is_answered(parts):
    with pytest.raises(rankgan.UserError, match=r"prompt 21 \('okapi .* the limit is 120"):
        rankgan.Model(parts).respond([*["a cat"] * 20, "okapi " * 99], on_response=pytest.fail)
    with pytest.raises(rankgan.UserError, match=r"prompt 1 .* the limit is 2;"):
        rankgan.Model(parts).respond("a cat", max_length=126)


@pytest.mark.parametrize(
    ("prompts", "options", "message"),
    [
        (["a", 3], {}, "prompt 2: a prompt is a string"),
        ({"role": "user", "content": "a"}, {}, "pass a prompt or a list"),
        (["", " "], {}, "every prompt is empty"),
        (Path("none.txt"), {}, "no such file"),
        ("a", {"max_length": 0}, "max_length must be from 1"),
        ("a", {"max_length": 2, "prompt": "a red cat"}, "and max_length is 2"),
        ("a", {"candidates": 2}, "--chosen-by likelihood"),
        ("a", {"strategy": "best"}, "respond.strategy"),
    ],
)
def test_a_slip_gets_a_message(parts, prompts, options, message):
    with pytest.raises(rankgan.UserError, match=message):
        rankgan.Model(parts).respond(prompts, **options)


def test_labels_are_sampled_by_name_or_each_in_turn(folder):
    model = rankgan.load(folder / "labels", device="cpu")
    answers = rankgan.respond(folder / "pairs", LABELS)
    each = [text for (text,) in answers for _ in range(2)]
    assert model.sample(2, top_k=1) == each and len(set(each)) == 3
    assert model.sample(2, label="card_lost", top_k=1) == each[2:4]
    printed = cli(folder, "sample", "labels", "-n", 2, "--top-k", 1, "--csv", "l.csv").stdout
    pairs = list(zip([label for label in LABELS for _ in range(2)], each, strict=True))
    assert printed == "".join(f"{label}\t{one_line(text)}\n" for label, text in pairs)
    with (folder / "l.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [(row["label"], row["text"]) for row in csv.DictReader(file)] == pairs
    assert "--force" in refused(folder, "sample", "labels", "--csv", "l.csv")
    with pytest.raises(rankgan.UserError, match="novel: 2 of 6 samples"):
        model.sample(
            2, top_k=1, max_length=1, trained_on=model.sample(1, top_k=1, max_length=1)[:1]
        )


@pytest.fixture
def trained(monkeypatch):
    """A stored model of pairs, whose own decoding is its ranker's best of 8."""
    monkeypatch.setattr(hub, "locate", lambda *_, **__: STORED / "v7/base")
    return load_model(STORED / "v7/pairs.safetensors", CPU)


def test_with_no_option_the_ranker_chooses_even_at_chance(trained):
    model, prompts = rankgan.Model(trained), [prompt for prompt, _ in pairs()[:16:2]]
    chosen = model.respond(prompts)
    assert chosen == model.respond(prompts, strategy="sample", temperature=0.4, candidates=8)
    ranks = [
        sum(model.rank([text for (text,) in own], prompts=prompts))
        for own in (chosen, model.respond(prompts, candidates=1))
    ]
    assert ranks[0] > ranks[1]
    assert len(model.respond(prompts, max_length=20)) == len(model.respond(prompts, max_length=3))
    trained.adversary = HeldOutAuc(0.5, 100)
    assert model.respond(prompts) == chosen
    with pytest.raises(rankgan.UserError, match="at chance"):
        model.respond(prompts, candidates=4)


def test_rank_takes_each_responses_prompt(trained, tmp_path):
    rows = [("red cat sleeps", "a red\ncat"), ("fox", "a red\ncat")]
    write_csv(tmp_path / "p.csv", ["prompt", "response"], rows)
    printed = cli(tmp_path, "rank", STORED / "v7/pairs.safetensors", "p.csv").stdout
    fields, model = [line.split("\t") for line in printed.splitlines()], rankgan.Model(trained)
    assert [own[1:] for own in fields] == [[prompt, r"a red\ncat"] for prompt, _ in rows]
    alone = [model.rank([text], prompts=prompt)[0] for prompt, text in rows]
    assert [float(own[0]) for own in fields] == pytest.approx(alone, abs=1e-5)
    assert abs(alone[0] - alone[1]) > 1e-3
    with pytest.raises(rankgan.UserError, match="pass one prompt for all"):
        model.rank(["a red cat"])


@torch.no_grad()
def test_a_captioners_own_network_picks_each_images_best():
    vocabulary = Vocabulary(tuple("abcdef"), VocabularySettings(max_length=5))
    space, network = space_of(vocabulary), OwnNetwork()
    network.attach(generator := tiny_generator(space, 3))
    ranker = TextRanker(network, torch.linspace(-1, 1, network.size)[None], torch.zeros(1), False)
    images = random_batch(6, space, 3).condition
    how = Decoding(strategy="sample", noise=True, candidates=7)
    model = ModelParts(vocabulary, generator, extractor={"width": 3}, ranker=ranker)
    candidates = draw_candidates(model, images, how, Key(0))
    for image, own, chosen in zip(
        images.features, candidates, decode(model, images, how, Key(0)), strict=True
    ):
        assert torch.equal(chosen, own[ranker(own, Condition(image.expand(7, -1))).argmax()])


@pytest.mark.parametrize("network", ["transformer", "relational", "leaked"])
def test_any_generator_keeps_to_max_length(network):
    vocabulary = Vocabulary(tuple("abcdef"), VocabularySettings(max_length=6))
    model = ModelParts(vocabulary, tiny_generator(space_of(vocabulary), network=network))

    def longest(**how):
        return max(len(text.split()) for text in rankgan.Model(model).sample(20, **how))

    assert longest(max_length=2, candidates=2, chosen_by="likelihood") <= 2 < longest()


def test_the_example_of_pairs(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(choices, "RESPONDER", str(STORED / "v7/base"))
    write_csv(tmp_path / "p.csv", ["prompt", "response"], pairs())
    printed = example(tmp_path, monkeypatch, capsys, "pairs.py", "p.csv", "red cat sleeps")
    ((again,),) = rankgan.respond(tmp_path / "responder.safetensors", "red cat sleeps")
    assert printed == f"{again}\n".splitlines()


def test_a_cut_sample_is_drawn_again():
    model = rankgan.load(STORED / "v6/text.safetensors", device="cpu")
    plain, short = model.sample(60), model.sample(60, max_length=4)
    assert max(len(text.split()) for text in short) == 4
    cuts = sum(isinstance(text, rankgan.Cut) for text in short)
    assert cuts < sum(len(text.split()) > 4 for text in plain) / 3
    assert any(isinstance(text, rankgan.Cut) for text in model.sample(20, max_length=1))
    assert len(model.sample(3, max_length=2, candidates=2)) == 3
    with pytest.raises(rankgan.UserError, match="max_length must be from 1 to"):
        model.sample(max_length=500)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sample", "labels", "--label", "card"], "nearest are 'card_lost', 'card_arrival'"),
        (["sample", "labels", "--label", "exchange Rate"], "nearest are 'Exchange rate'"),
        (["sample", "labels", "--label", "zebra"], "its labels are 'card_arrival', "),
        (["sample", STORED / "v6/text.safetensors", "--label", "a"], "not trained on labels"),
        (["sample", "pairs"], "use `rankgan respond`"),
        (["caption", "pairs", __file__], "use `rankgan respond`"),
        (["respond", "labels", "chat/chat_template.jinja"], "use `rankgan sample --label"),
        (["respond", STORED / "v6/text.safetensors", ROOT / "LICENSE"], "use `rankgan sample`"),
        (["respond", STORED / "v1/captioner.safetensors", ROOT / "LICENSE"], "`rankgan caption`"),
    ],
)
def test_a_wrong_label_or_command_gets_the_right_one(folder, arguments, message):
    assert message in refused(folder, *arguments)
