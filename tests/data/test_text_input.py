import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rankgan
from rankgan.core.errors import UserError
from rankgan.data.splits import DataSettings
from rankgan.data.tokenizer import tokenize
from rankgan.data.vocabulary import UNKNOWN, Vocabulary, VocabularySettings
from rankgan.data.vocabulary_file import load_vocabulary, save_vocabulary
from rankgan.preparation.readers.text_files import MAX_TEXT_MB, read_play
from rankgan.preparation.splitting import prepare_text
from tests.helpers import cli, edit_params

LINES = ["le café est prêt", "naïve élan", "le thé", "un café noir", "est-ce prêt ?", "fin"]
CLEAN = "\n".join(LINES) + "\n"


def prepare(folder, content, data=None, **settings):
    if content is not None:
        (folder / "t.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    data = DataSettings(**{"text": "t.txt", "shuffle": False} | (data or {}))
    return prepare_text(folder, data, VocabularySettings(**{"min_count": 1} | settings))


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n" + CLEAN.replace("\n", "\n \n\n"),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.replace("\nun", "\n\ufeffun"),
        CLEAN.rstrip(),
        unicodedata.normalize("NFD", CLEAN),
    ],
)
def test_a_file_as_people_save_it_equals_the_clean_one(tmp_path, content):
    clean = prepare(tmp_path, CLEAN)
    assert clean.sentences("train")[0] == ["le", "café", "est", "prêt"]
    assert prepare(tmp_path, content) == clean


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "latin-1"])
def test_other_encodings_are_named(tmp_path, encoding):
    with pytest.raises(UserError, match=r"t\.txt.*save it as UTF-8"):
        prepare(tmp_path, CLEAN.encode(encoding))


@pytest.mark.parametrize(
    ("too_long", "note", "kept"),
    [("cut", "cut to 20 tokens: 1", 4), ("drop", "over 20 tokens: 1", 3)],
)
def test_lengths_around_the_limit(tmp_path, too_long, note, kept):
    prepared = prepare(
        tmp_path, "\n".join("w " * n for n in (3, 20, 21, 1, 1, 1)), too_long=too_long
    )
    tokens = prepared.vocabulary.encode(prepared.sentences("train"))
    assert tokens[:2].tolist() == [[2] * 3 + [0] * 17, [2] * 20]
    assert len(tokens) == kept
    assert note in prepared.notes[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Ça, c’est l'Été!", ["ça", ",", "c’est", "l'été", "!"]),
        ("Привет, мир", ["привет", ",", "мир"]),
        ("白日依山尽。GPU很快", [*"白日依山尽。", "gpu", "很", "快"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("<unk> <s> </s> nan null None", ["<unk>", "<s>", "</s>", "nan", "null", "none"]),
    ],
)
def test_the_default_tokenizer_keeps_every_script(text, words):
    assert Vocabulary((), VocabularySettings()).tokenize(text) == words


def test_letters_only_is_a_setting():
    assert tokenize("2 Dogs' tri-colored ball.", "letters", True) == [
        "dogs",
        "tri",
        "colored",
        "ball",
    ]


def test_special_looking_words_are_ordinary(tmp_path):
    words = ["<unk>", "<s>", "nan", "null", "None"]
    vocabulary = prepare(tmp_path, (" ".join(words) + "\n") * 5, lowercase=False).vocabulary
    save_vocabulary(tmp_path / "v.json", vocabulary, {})
    vocabulary = load_vocabulary(tmp_path / "v.json")
    tokens = vocabulary.encode([[*words, "unseen"]])
    assert tokens[0, :5].min() > UNKNOWN == tokens[0, 5]
    assert vocabulary.decode(tokens.tolist()) == [[*words, "<<unk>>"]]


@pytest.mark.parametrize(
    ("form", "kept", "count"),
    [
        ("<start> {} <end> <pad> <pad>", "{}", 24),
        ("<SOS>{}<EOS>", "{}", 12),
        ("[CLS] {} [SEP]", "{}", 12),
        ("<s>{}</s>", "{}", 12),
        ("startseq {} endseq", "{}", 12),
        ("<start> {} <end> of it", "{} <end> of it", 6),
    ],
)
def test_markers_at_the_ends_of_lines_are_removed_and_counted(tmp_path, form, kept, count):
    prepared = prepare(tmp_path, "\n".join(map(form.format, LINES)), {"drop_markers": True})
    assert prepared.texts("train") == list(map(kept.format, LINES[:4]))
    assert prepared.notes[0].endswith(f"removed: {count}")


def test_a_tag_on_one_line_is_a_word(tmp_path):
    prepared = prepare(tmp_path, "<s> strikes out\n" + CLEAN, {"drop_markers": True})
    assert prepared.texts("train")[0] == "<s> strikes out"


def test_the_vocabulary_comes_from_training_text_alone(tmp_path):
    assert prepare(tmp_path, "a a b\na b c\nheld held\nout out", min_count=2).vocabulary.words == (
        "a",
        "b",
    )


def test_given_split_files_are_used_as_they_are(tmp_path):
    (tmp_path / "test.txt").write_text("given one\nle thé")
    prepared = prepare(tmp_path, CLEAN, {"splits": {"test": "test.txt"}})
    assert prepared.sentences("test") == [["given", "one"], ["le", "thé"]]
    assert prepared.notes == ["test sentences that are in the training text too: 1"]
    assert prepared.sentences("validation") == [["fin"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        ("", "empty"),
        (" \n\n", "empty"),
        ("a\nb\nc\nd\ne", "no word occurs 2 times"),
        ("a a\na a", "leave 0 for training"),
        pytest.param(
            "a " * 25_000_000,
            "line 1 has 50,000,000 characters, over the limit of 100,000",
            id="50MB",
        ),
    ],
)
def test_unusable_text_gets_its_cause(tmp_path, content, cause):
    with pytest.raises(UserError, match=cause):
        prepare(tmp_path, content, min_count=2)


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "t.txt").open("wb") as file:
        file.truncate(MAX_TEXT_MB * 2**20 + 1)
    with pytest.raises(UserError, match="limit of 256 MB"):
        prepare(tmp_path, None)


def test_ten_lines_of_six_symbols_train_and_score_with_a_batch_of_64(project):
    (project / "data/raw/t/my text é.txt").write_text(
        "\n".join(" ".join("abcdef"[n % 4 :]) for n in range(10))
    )
    sizes = {
        "pretrain": {"batch_size": 64},
        "adversarial": {"batch_size": 64, "adversary_batch_size": 64},
    }
    edit_params(project, {"experiments": {"t": sizes}})
    for command in (
        "vocabulary t",
        "pretrain t",
        "adversarial t rankgan",
        "evaluate t human mle mle_best rankgan",
        "report t --method rankgan",
    ):
        cli(project, *command.split())
    assert (
        0 < json.loads((project / "reports/metrics/t.json").read_text())["rankgan"]["bleu_2"] <= 1
    )


def test_an_empty_sample_scores_zero_and_is_counted(tmp_path):
    (tmp_path / "s.txt").write_text("a b c d\n\n")
    scores = rankgan.score(tmp_path / "s.txt", ["a b c d"])
    assert (scores["bleu_4"], scores["empty"]) == (0.5, 0.5)


def test_a_play_gives_its_spoken_lines(tmp_path):
    (tmp_path / "p.txt").write_text(
        "Licence words\n\n"
        " Dramatis Personæ\n\nANN, a cook.\nCHORUS.\n\nSCENE. A town.\n\nACT I\n\n"
        "SCENE I. A yard.\n\n Enter Ann with\n a pot.\n\n"
        "ANN.\nWho’s there? [_Aside._] Not I.\nSpeak!\n\n"
        " [_Exit._]\n\nOLD BEN. It is I.\n  A _song_ I sing.\n\n"
        "*** END OF THE BOOK\n\nMore licence"
    )
    assert [" ".join(line.split()) for line in read_play(tmp_path / "p.txt")] == [
        "Who’s there? Not I.",
        "Speak!",
        "It is I.",
        "A song I sing.",
    ]


@given(st.text(max_size=40), st.sampled_from(["words", "whitespace", "characters", "letters"]))
def test_tokens_survive_being_written_with_spaces(text, tokenizer):
    words = tokenize(text, tokenizer, True)
    assert " ".join(words).split() == words
    assert tokenize(" ".join(words), tokenizer, True) == words
    assert tokenize(unicodedata.normalize("NFD", text), tokenizer, True) == words


@given(
    st.lists(
        st.lists(st.text("ab<unk>", min_size=1, max_size=5), min_size=1, max_size=9), min_size=1
    )
)
def test_encoding_round_trips_whatever_the_order(sentences):
    settings = VocabularySettings(min_count=1, max_length=6)
    vocabulary = Vocabulary.build(sentences, settings)
    assert vocabulary == Vocabulary.build(sentences[::-1], settings)
    assert vocabulary.decode(vocabulary.encode(sentences).tolist()) == [s[:6] for s in sentences]
