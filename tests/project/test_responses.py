"""`init`, `add` and `train` on pairs and labels."""

import json

import pytest

import rankgan
from rankgan.api.training_data import reader_of
from rankgan.core.errors import UserError
from rankgan.data.splits import DataSettings
from rankgan.data.vocabulary import VocabularySettings
from rankgan.preparation.readers.columns import Entry, Wanted
from rankgan.preparation.readers.pairs import read_pairs
from rankgan.project.choices import Choices
from rankgan.project.defaults import shared_values
from rankgan.project.hub_models import hub_models
from rankgan.project.new_params import default_methods
from rankgan.project.sizing import pair_reader, sized_settings
from rankgan.project.user_files import take_pairs
from tests.helpers import cli, load_yaml, refused
from tests.responses import labelled, pairs, responses_corpus, write_chat_model, write_csv


@pytest.fixture
def chat(responses_project):
    return responses_project / "data/raw/p/chat"


def chats(rows):
    return [
        [{"role": "user", "content": prompt}, {"role": "assistant", "content": text}]
        for prompt, text in rows
    ]


def stored_pairs(project):
    cli(project, "vocabulary", "mine")
    corpus = responses_corpus(project, "mine")
    return [
        {(p, text) for p, own in zip(s.prompts, s.references(), strict=True) for text in own}
        for s in (corpus.train, corpus.validation, corpus.test)
    ]


def test_a_project_keeps_given_splits_and_takes_more_pairs_in_any_form(tmp_path, chat):
    rows, header = [("say\n\n  it", "a\n\tcat"), *pairs()], ["facts", "said"]
    write_csv(tmp_path / "train.csv", header, rows[:41])
    write_csv(tmp_path / "test.csv", header, rows[41:49])
    given = "--text train.csv --text test.csv --prompt-column facts --generator"
    said = cli(tmp_path, "init", "new", *given.split(), chat).output
    assert "its own network as the ranker" in said
    project = tmp_path / "new"
    assert load_yaml(project / "params.yaml")["run"]["responses"]["methods"] == ["rankgan_self"]
    before = stored_pairs(project)
    assert (before[0] | before[1], before[2]) == (set(rows[:41]), set(rows[41:49]))

    cli(project, "add", "--text", write_csv(tmp_path / "more.csv", header, rows[45:60]))
    (tmp_path / "more.json").write_text(json.dumps(chats(rows[60:])))
    cli(project, "add", "--text", tmp_path / "more.json")
    after = stored_pairs(project)
    assert set().union(*after) == set(rows)
    assert all(old <= new for old, new in zip(before, after, strict=True))
    assert sum(len({prompt for prompt, _ in own}) for own in after) == 37
    assert "has prompts" in refused(project, "add", "--text", "../more.csv", "--label-column", "1")


@pytest.mark.parametrize(("header", "flag"), [("User,Assistant", None), ("a,b", "a")])
def test_a_projects_copy_of_a_sheet_is_read_as_the_sheet_was(tmp_path, header, flag):
    wanted = Wanted(prompt=flag)
    entries, stored = take_pairs(
        [write_csv(tmp_path / "a.csv", header.split(","), pairs())], wanted
    )
    assert [(entry.prompt, entry.text) for entry in entries] == pairs()
    assert read_pairs(stored.source.rename(tmp_path / stored.name), stored.columns) == entries


def test_a_small_network_is_refused_before_anything_is_made(tmp_path):
    path = write_csv(tmp_path / "a.csv", ["prompt", "completion"], pairs())
    said = refused(tmp_path, "init", "new", "--text", path, "--generator", "lstm")
    assert "only a pretrained language model reads prompts" in said
    assert not (tmp_path / "new").exists()


def sized(rows, model, label=None):
    read = pair_reader([Entry(text, prompt=prompt) for prompt, text in rows], Wanted(label=label))
    return sized_settings(read, "responses", Choices(generator=str(model)))


def test_rounds_and_their_control_are_for_labels_and_for_large_data(chat, monkeypatch):
    both = ("rankgan_self", "rankgan_self_shuffled")
    assert default_methods("responses", sized(labelled(), chat, "animal")) == both
    assert default_methods("responses", sized(pairs(), chat)) == both[:1]
    monkeypatch.setattr("rankgan.project.sizing._LEAST_FOR_ROUNDS", 40)
    assert default_methods("responses", sized(pairs(), chat)) == both


@pytest.mark.parametrize("label", [None, "animal"])
def test_only_labels_need_a_classifier_fetched(label):
    models = hub_models(shared_values("responses", {"data": {"label_column": label}}))
    assert any("MiniLM" in name for name in models) == bool(label)


def test_a_long_response_gets_room_unless_the_model_then_has_none_for_prompts(chat, tmp_path):
    rows = [*pairs(), ("go on", "~" * 1000)]
    assert sized(rows, chat)["vocabulary"]["max_length"] > 1000
    short = write_chat_model(tmp_path / "short", architecture="GPT2LMHeadModel")  # 1,024 positions
    assert sized(rows, short)["vocabulary"]["max_length"] < 1000


@pytest.mark.parametrize(
    ("data", "wanted"),
    [
        (chats(pairs()), Wanted()),
        ([{"messages": chat} for chat in chats(pairs())], Wanted()),
        ([(chat[:1], chat[1]["content"]) for chat in chats(pairs())], Wanted()),
        ([{"prompt": prompt, "completion": text} for prompt, text in pairs()], Wanted()),
        ([{"a": text, "b": prompt} for prompt, text in pairs()], Wanted(prompt="b")),
    ],
)
def test_python_takes_chats_and_dicts_as_it_takes_pairs(chat, data, wanted):
    settings = DataSettings(), VocabularySettings(source=str(chat))
    kind, read = reader_of(data, wanted)
    assert kind == "responses"
    assert read(*settings).splits == reader_of(pairs(), Wanted())[1](*settings).splits


def test_train_goes_on_from_a_model_of_labels_and_holds_out_nothing_that_it_saw(chat, capsys):
    quick = {"pretrain": {"epochs": 1, "monitor_samples": 2}}
    rows = [{"animal": label, "text": text} for label, text in labelled()]
    first = rankgan.train(rows[:36], generator=chat, label_column="animal", settings=quick)
    assert "texts of 3 labels" in capsys.readouterr().err
    rankgan.train(rows, start_from=first, label_column="animal", settings=quick)
    assert "trained on" not in capsys.readouterr().err
    with pytest.raises(UserError, match="is a model of responses, and cannot go on with text"):
        rankgan.train([text for _, text in pairs()], start_from=first)
