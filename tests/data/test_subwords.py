"""Subwords, and the scores that must not depend on a model's tokens."""

import json
import math
from collections import Counter

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

import rankgan
from rankgan.core.runtime import CPU
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch
from rankgan.data.subwords import Subwords
from rankgan.data.tokenizer import tidy
from rankgan.data.vocabulary import BOUNDARY, VocabularySettings
from rankgan.data.vocabulary_file import load_vocabulary, save_vocabulary
from rankgan.models.model_file import load_model
from tests.helpers import cli, edit_params, refused, sentences
from tests.methods.test_rewards import build

SETTINGS = VocabularySettings(tokenizer="subwords", size=270, max_length=200)
SUBWORDS = Subwords.train(sentences(50), SETTINGS)


def prepared(project, lines, **vocabulary):
    (project / "data/raw/t/my text é.txt").write_text("\n".join(lines), encoding="utf-8")
    edit_params(project, {"experiments": {"t": {"vocabulary": vocabulary}}})
    cli(project, "vocabulary", "t")
    return Corpus(project / "data/prepared/t", None, CPU)


@given(
    st.text(
        st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufffd"), max_size=30
    )
    | st.just("a <|end|> b")
)
def test_any_text_comes_back_as_it_was_written(text):
    assert BOUNDARY not in SUBWORDS.spell(text)
    assert SUBWORDS.texts(SUBWORDS.encode_texts([text]).tolist()) == [tidy(text)]


def test_the_vocabulary_is_bounded_repeatable_and_stored_whole(tmp_path):
    assert len(SUBWORDS) == 270
    assert Subwords.train(sentences(50), SETTINGS) == SUBWORDS
    save_vocabulary(tmp_path / "v.json", SUBWORDS, {})
    assert load_vocabulary(tmp_path / "v.json") == SUBWORDS


def test_any_ids_spell_one_printable_line():
    (line,) = SUBWORDS.texts([list(range(1, 270))])
    assert len(line.splitlines()) == 1
    assert not any(ord(character) < 32 or character == "\ufffd" for character in line)


def test_a_space_after_a_prompt_ends_its_last_word():
    model = rankgan.train(sentences(30), tokenizer="subwords", settings={"pretrain": {"epochs": 1}})
    assert any(line[7:8].strip() for line in model.sample(50, prompt="the cat"))
    assert not any(line[7:8].strip() for line in model.sample(50, prompt="the cat "))


@pytest.mark.parametrize(
    ("change", "cause"), [({"size": 100}, "more than 256"), ({"too_long": "drop"}, "only be cut")]
)
def test_what_subwords_cannot_do_is_refused(project, change, cause):
    edit_params(project, {"vocabulary": {"tokenizer": "subwords", **change}})
    assert cause in refused(project, "vocabulary", "t")


def test_samples_keep_case_and_spacing_and_bleu_counts_words(project):
    lines = [f"{line.title()}, (really)!" for line in sentences(120)]
    corpus = prepared(project, lines, tokenizer="subwords", size=280, max_length=30)
    edit_params(project, {"experiments": {"t": {"pretrain": {"epochs": 25, "lr": 0.03}}}})
    cli(project, "pretrain", "t")
    cli(project, "evaluate", "t", "mle")
    assert rankgan.sample(project / "runs/t/models/mle/0", 1, top_k=1)[0].endswith(", (really)!")

    def bleu(line, references):
        words, smoothing = corpus.vocabulary.tokenize(line), SmoothingFunction().method1
        return sentence_bleu(references, words, (0.5, 0.5), smoothing)

    folder, references = project / "runs/t/scores/mle/0", list(corpus.test.sentences())
    assert references[0][-5:] == [",", "(", "really", ")", "!"]
    samples = (folder / "samples.txt").read_text(encoding="utf-8").splitlines()
    found = json.loads((folder / "scores.json").read_text())["metrics"]["test"]["bleu_2"]
    assert found == pytest.approx(sum(bleu(line, references) for line in samples) / len(samples))

    reward = build(corpus, "pg_bleu", order=2, reference_share=1)
    tokens = torch.from_numpy(corpus.vocabulary.encode_texts(samples[:9])).long()
    expected = [bleu(line, list(corpus.train.sentences())) for line in samples[:9]]
    scores = reward.bind(Batch(tokens))(tokens[:, None], torch.arange(9))[:, 0]
    assert scores.tolist() == pytest.approx(expected, abs=1e-5)


def test_bits_per_byte_charge_for_unknown_words_and_for_what_is_cut(project):
    edit_params(project, {"data": {"shuffle": False, "validation": 1, "test": 1}})
    training = ["a b"] * 10
    corpus = prepared(project, [*training, "a b", "a é b a"], max_length=3)
    cli(project, "pretrain", "t")
    cli(project, "evaluate", "t", "mle")
    generator = load_model(project / "runs/t/models/mle/0", CPU).generator
    nats = -generator(torch.tensor([[2, 1, 3]])).sum().item()  # a <unk> b
    assert corpus.test.tokens.tolist() == [[2, 1, 3]]
    counts = Counter(b"a b " * 10)
    spelled = -sum(math.log2((counts[byte] + 1) / (40 + 256)) for byte in "é a ".encode())
    scores = json.loads((project / "runs/t/scores/mle/0/scores.json").read_text())
    expected = (nats / math.log(2) + round(spelled)) / len("a é b a\n".encode())
    assert scores["metrics"]["test"]["bits_per_byte"] == pytest.approx(expected, rel=1e-5)
