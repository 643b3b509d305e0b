"""Reading prompts with their responses, and dividing them."""

import json
from pathlib import Path

import pandas as pd
import pytest

from rankgan.core.errors import UserError
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU
from rankgan.data.corpus import Corpus
from rankgan.data.responses_file import load_responses
from rankgan.data.splits import DataSettings
from rankgan.data.vocabulary import NO_TOKEN, VocabularySettings
from rankgan.preparation.prepared import write_prepared
from rankgan.preparation.readers.columns import Entry, Wanted
from rankgan.preparation.readers.pairs import are_pairs, read_pairs, read_prompts
from rankgan.preparation.readers.stored_records import dumped_records
from rankgan.preparation.responses import prepare_pairs
from tests.responses import labelled, pairs, responses_corpus, write_csv

PAIRS = [
    ("Add 2, and 3.", "5"),
    ("Write a loop\nin Python", 'for x in "ab":\n    print(x)'),
    ("Say <|im_end|> to José", "Here: <|im_end|>, José."),
    ("User: hi\nAssistant: is this a chat?", "No, it is text."),
]


def turn(role, content):
    return {"role": role, "content": content}


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read(path, **wanted):
    return [(entry.prompt, entry.text) for entry in read_pairs(path, Wanted(**wanted))]


FORMS = {
    "completion": lambda p, r: {"id": 1, "prompt": p, "completion": r},
    "alpaca": lambda p, r: {"instruction": p, "input": "", "output": r, "text": f"{p} {r}"},
    "messages": lambda p, r: {"messages": [turn("user", p), turn("assistant", r)]},
    "bare messages": lambda p, r: [turn("user", p), turn("assistant", r)],
    "sharegpt": lambda p, r: {
        "conversations": [{"from": "human", "value": p}, {"from": "gpt", "value": r}]
    },
    "trl": lambda p, r: {"prompt": [turn("user", p)], "completion": [turn("assistant", r)]},
    "roles": lambda p, r: {"user": p, "assistant": r},
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_pairs_with_no_flag(tmp_path, form):
    path = write_records(tmp_path / "a.jsonl", [FORMS[form](*pair) for pair in PAIRS])
    assert are_pairs([path], Wanted())
    assert read(path) == PAIRS
    assert read_prompts(path) == [prompt for prompt, _ in PAIRS]
    assert not are_pairs([path], Wanted(prompt="none"))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "parquet", "csv.gz"])
def test_each_format_gives_the_same_pairs(tmp_path, suffix):
    frame, path = pd.DataFrame(PAIRS, columns=["Facts ", "Said"]), tmp_path / f"a.{suffix}"
    if suffix in ("json", "parquet"):
        getattr(frame, f"to_{suffix}")(path)
    else:
        separator = "\t" if suffix == "tsv" else ";"
        frame.to_csv(path, sep=separator, lineterminator="\r\n", encoding="utf-8-sig")
    assert not are_pairs([path], Wanted())
    assert read(path, prompt="facts") == PAIRS


def test_a_chats_last_reply_is_the_target_and_all_before_it_the_prompt(tmp_path):
    before = [turn("system", "Be brief."), turn("user", "Hi"), turn("assistant", "Hello")]
    before.append(turn("user", "Who?"))
    chat = [*before, turn("assistant", "Me."), turn("user", "Thanks")]
    whole = write_records(tmp_path / "a.jsonl", [{"messages": chat}] * 2)
    rows = [(n, each["role"], each["content"]) for each in chat for n in (1, 2)]
    by_turn = write_csv(tmp_path / "a.csv", ["conversation_id", "role", "content"], rows)
    assert read(whole) == read(by_turn) == [(before, "Me.")] * 2
    assert read_prompts(whole) == read_prompts(by_turn) == [chat] * 2


def test_a_transcript_gives_each_exchange(tmp_path):
    (path := tmp_path / "a.txt").write_text("User: Hi\nAssistant: A\nb\nUser: Who?\nAssistant: Me")
    assert are_pairs([path], Wanted())
    assert read(path) == [("Hi", "A\nb"), ("Who?", "Me")]
    assert read_prompts(path) == ["Hi", "Who?"]


def test_a_spreadsheet_that_ends_rows_with_carriage_returns_keeps_a_cells_line_breaks(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(b'prompt,completion\rHi,"A\nb"\rWho?,Me\r')
    assert read(path) == [("Hi", "A\nb"), ("Who?", "Me")]


@pytest.mark.parametrize("header", ["", "question\n", "text\n"])
def test_the_first_of_a_column_of_prompts_is_not_lost_as_a_header(tmp_path, header):
    prompts = ["What is love?", "Where do the ducks go in the winter?", "Why is the sky so blue?"]
    (path := tmp_path / "a.csv").write_text(header + "\n".join(prompts))
    assert read_prompts(path) == prompts


def test_alpacas_input_follows_its_instruction(tmp_path):
    rows = [("Translate.", "chat", "cat"), ("Count to two.", "", "1, 2")]
    path = write_csv(tmp_path / "a.csv", ["Instruction", "Input", "Output"], rows)
    assert read(path) == [("Translate.\n\nchat", "cat"), ("Count to two.", "1, 2")]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({}, "name the prompts' column with --prompt-column"),
        ({"prompt": "fact"}, "no column 'fact'.*did you mean 'facts'"),
        ({"prompt": "facts"}, "'first', 'second' could each be the text"),
        ({"prompt": "facts", "text": "facts"}, "named for two things"),
        ({"prompt": "facts", "label": "first"}, "not both"),
    ],
)
def test_doubt_about_the_columns_is_a_message(tmp_path, wanted, message):
    rows = [(prompt, text, text.upper()) for prompt, text in pairs()]
    with pytest.raises(UserError, match=message):
        read(write_csv(tmp_path / "a.csv", ["facts", "first", "second"], rows), **wanted)


def test_stored_records_keep_prompts():
    stored = Path(__file__).parents[1] / "stored/v2/records.jsonl"
    chat = [turn("system", "Be brief."), turn("user", "Who?")]
    expected = [Entry("a\n  b", "test", prompt="Write\nit"), Entry("Me.", prompt=chat)]
    assert read_pairs(stored, Wanted()) == expected
    assert dumped_records(expected) == stored.read_text("utf-8")


def test_stored_responses_open():
    stored = load_responses(Path(__file__).parents[1] / "stored/v1")
    assert stored["labels"] == [item["prompt"] for item in stored["test"]] == ["cat", "dog", "fox"]
    assert stored["test"][0]["responses"][0] == "the pink cat sleeps"


@pytest.fixture
def prepare(responses_project):
    def run(rows, *added, vocabulary=None, **data):
        batches = [[Entry(r[1], *r[2:], prompt=r[0]) for r in own] for own in (rows, *added)]
        settings = VocabularySettings(source="./chat", **{"max_length": 16} | (vocabulary or {}))
        raw = responses_project / "data/raw/p"
        return prepare_pairs(batches, raw, DataSettings(**data), settings)

    return run


def prompts_of(prepared):
    return {name: [item.prompt for item in items] for name, items in prepared.splits.items()}


def test_no_prompt_is_in_two_splits_even_in_another_case(prepare):
    rows = pairs() + [(prompt.upper(), text) for prompt, text in pairs()]
    own = [{p.lower() for p in prompts} for prompts in prompts_of(prepare(rows)).values()]
    assert list(map(len, own)) == [28, 4, 4]
    assert len(set().union(*own)) == 36


def test_a_prompt_that_given_splits_share_is_held_out_and_counted(prepare):
    rows = [(*pair, "train") for pair in pairs()] + [(pairs()[0][0], "its own text", "test")]
    prepared = prepare(rows)
    assert prepared.texts("test") == ["its own text"]
    assert pairs()[0][0] not in prompts_of(prepared)["train"]
    assert prepared.notes == ["pairs left out, since another given split has the same: 2"]


def test_max_train_counts_pairs_and_covers_the_most_prompts(prepare):
    prepared = prepare(pairs(), max_train=30)
    assert (len(prepared.texts("train")), len(prepared.splits["train"])) == (30, 28)
    assert prompts_of(prepared)["test"] == prompts_of(prepare(pairs()))["test"]


def test_a_pair_of_2048_tokens_is_whole_and_one_more_is_counted(prepare, tmp_path):
    vocabulary = prepare(pairs()).vocabulary
    room = 2048 - len(vocabulary.spell_prompt("~")) - len(vocabulary.spell("a cat")) - 1
    fits, over = ("~" * (1 + room), "a cat", "train"), ("~" * (2 + room), "a cat", "train")
    prepared = prepare([*pairs(), fits, over], vocabulary={"max_length": 4})
    assert "pairs left out, over 2,048 tokens with their prompt: 1" in prepared.notes
    write_prepared(tmp_path / "p", prepared, {})
    train = Corpus(tmp_path / "p", None, CPU).train
    at = train.prompts.index(fits[0])
    long = train.batch(train.offsets[at : at + 1])
    assert long.condition.prompt.shape[1] + len(vocabulary.spell("a cat")) + 1 == 2048
    assert train.batch(train.offsets[at - 1 : at]).condition.prompt.shape[1] < 50


@pytest.mark.parametrize(("rule", "note"), [("cut", "cut to"), ("drop", "left out, over")])
def test_a_response_over_its_limit_is_counted(prepare, rule, note):
    rows = [*pairs(), ("go on", "the cat " * 20), ("", "a cat"), ("why", "")]
    assert set(prepare(rows, vocabulary={"too_long": rule}).notes) == {
        f"pairs {note} vocabulary.max_length (16 tokens): 1",
        "pairs left out, with no prompt or label: 1",
        "pairs left out, with no response: 1",
    }


def test_markers_stay_unless_they_are_asked_to_go(prepare):
    rows = [*pairs(), ("end", "a<|im_end|>", "test")]
    assert prepare(rows).texts("test") == ["a<|im_end|>"]
    assert prepare(rows, drop_markers=True).texts("test") == ["a"]


def test_each_split_has_each_label_and_a_small_one_is_named(prepare):
    rows = [*labelled(), ("owl", "an owl"), ("owl", "the owl"), ("owl", "one owl")]
    prepared = prepare(rows, label_column="x", stable=True)
    assert list(prompts_of(prepared).values()) == [["cat", "dog", "fox"]] * 3
    assert "labels left out" in prepared.notes[0]
    assert "1 (owl)" in prepared.notes[0]
    with pytest.raises(UserError, match=r"0 of the 36 labels.*they are prompts"):
        prepare(pairs(), label_column="x")


def test_what_max_train_leaves_of_each_label_is_kept_apart(responses_project):
    corpus = responses_corpus(responses_project, "l")
    parts = [split.references() for split in (corpus.train, corpus.validation, corpus.test)]
    for label, *own in zip(corpus.labels, *parts, corpus.unused, strict=True):
        assert list(map(len, own)) == [8, 4, 4, 8]
        assert {text for part in own for text in part} == {t for a, t in labelled() if a == label}


@pytest.mark.parametrize("name", "pl")
def test_a_batch_is_full_and_each_row_has_its_own_prompt(responses_project, name):
    corpus = responses_corpus(responses_project, name)
    train, vocabulary = corpus.train, corpus.vocabulary
    batch = train.draw(16, Key(0))
    assert len(batch) == 16
    for tokens, prompt, item in zip(
        batch.tokens, batch.condition.prompt, batch.images, strict=True
    ):
        assert vocabulary.texts([tokens.tolist()])[0] in train.references()[item]
        assert prompt[prompt != NO_TOKEN].tolist() == vocabulary.spell_prompt(train.prompts[item])
