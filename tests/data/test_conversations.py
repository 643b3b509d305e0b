"""Of a conversation, only the assistant's words are ever a target."""

import json

import pandas as pd
import pytest

from rankgan.core.errors import UserError
from rankgan.preparation.readers.captions.caption_files import read_captions
from rankgan.preparation.readers.columns import Wanted
from rankgan.preparation.readers.conversations import Turn, read_turns
from rankgan.preparation.readers.text_files import read_lines

PAIRS = [(f"Where is the {it} now?", f"The {it} is in the yard.") for it in ("fox", "hen", "cat")]
REPLIES = [reply for _, reply in PAIRS]
SYSTEM = "You keep a farm, and answer briefly."


def messages(question, reply):
    said = {"system": SYSTEM, "user": question, "assistant": reply}
    return [{"role": role, "content": text} for role, text in said.items()]


def with_parts(question, reply):
    parts = [{"type": "thinking", "text": "Let me see."}, {"type": "text", "text": reply}]
    return [
        {"role": "user", "content": [{"type": "text", "text": question}]},
        {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "look"}}]},
        {"role": "tool", "content": "It was last seen at noon."},
        {"role": "assistant", "content": parts},
    ]


RECORDS = {
    "messages": lambda q, a: {"messages": messages(q, a)},
    "from and value": lambda q, a: {
        "id": q[-8:-5],
        "system": f"{SYSTEM} {q}",
        "conversations": [{"from": "human", "value": q}, {"from": "gpt", "value": a}],
    },
    "parts": lambda q, a: {"messages": with_parts(q, a)},
    "a bare list": messages,
    "nested": lambda q, a: {"data": {"chat": [{"turns": messages(q, a)}]}},
    "JSON in a string": lambda q, a: {"chat": json.dumps(messages(q, a))},
    "two lists": lambda q, a: {"prompt": messages(q, a)[:2], "completion": messages(q, a)[2:]},
    "two turns": lambda q, a: dict(zip(("ask", "got"), messages(q, a)[1:], strict=True)),
    "a tree": lambda q, a: {
        "title": q,
        "mapping": {
            text: {"message": {"author": {"role": role}, "content": {"parts": [text]}}}
            for role, text in (("user", q), ("assistant", a))
        },
    },
    "a list of each": lambda q, a: {"chat": {"from": ["human", "gpt"], "value": [q, a]}},
    "pairs": lambda q, a: {"chat": [["user", q], ["assistant", a]]},
    "lines": lambda q, a: {"chat": [f"User: {q}", f"Assistant: {a}"]},
    "roles as keys": lambda q, a: {"texts": [{"user": q, "assistant": a}]},
    "roles as columns": lambda q, a: {"system": SYSTEM, "user": q, "assistant": a},
    "a transcript": lambda q, a: {"text": f"### Human: {q}### Assistant: {a}"},
    "instructions": lambda q, a: {"text": f"<s>[INST] {q} [/INST] {a} </s>"},
    "a template": lambda q, a: {
        "text": f"<|im_start|>user\n{q}<|im_end|>\n<|im_start|>assistant\n{a}<|im_end|>"
    },
}


@pytest.mark.parametrize("form", RECORDS)
def test_a_chat_gives_its_replies(tmp_path, form):
    records = [RECORDS[form](*pair) for pair in PAIRS]
    (tmp_path / "a.json").write_text(json.dumps(records, indent=1))
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert read_lines(tmp_path / "a.json") == read_lines(tmp_path / "a.jsonl") == REPLIES


def test_chats_in_parquet_in_cells_and_in_rows(tmp_path):
    chats = [messages(*pair) for pair in PAIRS]
    pd.DataFrame({"n": range(3), "messages": chats}).to_parquet(tmp_path / "a.parquet")
    pd.read_parquet(tmp_path / "a.parquet").to_csv(tmp_path / "numpy.csv")
    pd.DataFrame({"messages": chats}).to_csv(tmp_path / "python.csv", index=False)
    pd.DataFrame({"chat": map(json.dumps, chats)}).to_excel(tmp_path / "json.xlsx")
    turns = [turn for chat in chats for turn in chat]
    pd.DataFrame(turns).to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "one.json").write_text(json.dumps({"id": "a", "messages": turns}))
    (tmp_path / "log.txt").write_text("\n".join(f"User: {q}\nAssistant: {a}\n" for q, a in PAIRS))
    for path in tmp_path.iterdir():
        assert read_lines(path) == REPLIES, path.name
    assert read_lines(tmp_path / "a.parquet", "messages") == REPLIES


def test_every_turn_is_kept_with_its_role():
    turns = read_turns(json.dumps([{"from": "Human", "value": "a"}, {"from": "gpt", "value": "b"}]))
    assert turns == [Turn("user", "a"), Turn("assistant", "b")]


def test_doubt_about_whose_words_to_learn_is_asked_about(tmp_path):
    path = tmp_path / "a.json"
    chats = [[{"from": "Ann", "value": q}, {"from": "Bo", "value": a}] for q, a in PAIRS]
    path.write_text(json.dumps([{"id": f"c{n}", "chat": chat} for n, chat in enumerate(chats)]))
    with pytest.raises(UserError, match="no reply by an assistant; the roles are 'Ann', 'Bo'"):
        read_lines(path)
    both = [{"chosen": messages(q, a), "rejected": messages(q, "No.")} for q, a in PAIRS]
    path.write_text(json.dumps(both))
    with pytest.raises(UserError, match="'chosen', 'rejected' each hold conversations"):
        read_lines(path)
    assert read_lines(path, "chosen") == REPLIES


def test_one_chat_among_other_texts_gives_its_reply(tmp_path):
    texts = [*REPLIES * 3, "User: Is it dry?\nAssistant: It rains."]
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "a.csv", index=False)
    assert read_lines(tmp_path / "a.csv") == [*REPLIES * 3, "It rains."]


def test_texts_whose_speakers_are_people_are_all_read(tmp_path):
    path = tmp_path / "a.json"
    path.write_text(json.dumps([{"post": {"from": "Ann", "text": text}} for text in REPLIES]))
    assert read_lines(path) == REPLIES
    path.write_text(json.dumps([{"said": [{"speaker": "Ann", "text": text}]} for text in REPLIES]))
    assert read_lines(path, "said") == REPLIES


def test_labels_that_name_a_writer_are_no_roles(tmp_path):
    table = pd.DataFrame({"label": ["human", "gpt", "human"], "text": REPLIES})
    table.to_csv(tmp_path / "a.csv", index=False)
    assert read_lines(tmp_path / "a.csv") == REPLIES


def shown(name, question, reply):
    parts = [{"type": "image_url", "image_url": {"url": name}}, {"type": "text", "text": question}]
    return {"messages": messages(parts, reply)}


@pytest.mark.parametrize(
    "record",
    [
        lambda name, q, a: {"image": name, "messages": messages(f"<image>{q}", a)},
        lambda name, q, a: {"messages": messages(f"<image>{q}", a), "images": [name]},
        shown,
    ],
)
def test_a_chat_about_an_image_gives_its_caption(tmp_path, record):
    rows = (json.dumps(record(f"{n}.jpg", *pair)) for n, pair in enumerate(PAIRS))
    (tmp_path / "c.jsonl").write_text("\n".join(rows))
    records = read_captions(tmp_path / "c.jsonl", Wanted())
    assert [own[:2] for own in records] == [(f"{n}.jpg", a) for n, a in enumerate(REPLIES)]
