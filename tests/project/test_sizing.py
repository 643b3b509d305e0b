"""What `init` and `train` make of the data's size and lengths."""

import random
import string
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

import rankgan
from rankgan.data.splits import DataSettings
from rankgan.data.vocabulary import VocabularySettings
from rankgan.metrics.enough_data import too_little_data
from rankgan.preparation.readers.captions.caption_files import Record
from rankgan.preparation.splitting import match_captions
from rankgan.project.choices import Choices
from rankgan.project.estimates import Costs
from rankgan.project.sizing import _fitted_to_the_card, sentence_reader, sized_settings
from rankgan.project.summary import _time
from tests.helpers import refused


def made_up(count, words, vocabulary=3000, seed=0):
    rng = random.Random(seed)
    known = ["".join(rng.choices(string.ascii_lowercase, k=5)) for _ in range(vocabulary)]
    return [" ".join(rng.choices(known, k=words)) for _ in range(count)]


def sized(lines, **choices):
    return sized_settings(sentence_reader({None: lines}), "text", Choices(**choices))


@pytest.mark.parametrize(
    ("count", "vocabulary", "too_little"), [(60, 3000, True), (300, 20, False), (3000, 3000, False)]
)
def test_too_little_data_is_said(count, vocabulary, too_little, capsys):
    sized(made_up(count, 10, vocabulary), generator="lstm")
    assert ("Too little data" in capsys.readouterr().err) == too_little


def test_a_pretrained_model_needs_little_data():
    assert too_little_data(500, 300, pretrained=False)
    assert not too_little_data(500, 300, pretrained=True)


def spelled_lengths(read, settings):
    prepared = read(DataSettings(**settings["data"]), VocabularySettings(**settings["vocabulary"]))
    texts = [text for split in prepared.splits for text in prepared.texts(split)]
    return [len(prepared.vocabulary.spell(text)) for text in texts]


@pytest.mark.parametrize("tokenizer", ["words", "subwords", "unspaced"])
@pytest.mark.parametrize("kind", ["text", "captions"])
def test_long_records_fit_with_their_end_token(kind, tokenizer):
    lines = made_up(37, 10, 50) + made_up(3, 80, 50)
    read = sentence_reader({None: lines})
    if kind == "captions":
        records = [Record(f"{n}.png", line) for n, line in enumerate(lines)]
        read = partial(match_captions, records, [record.image for record in records], Path())
    choices = Choices(generator="lstm", tokenizer=tokenizer, backbone="resnet18")
    settings = sized_settings(read, kind, choices, project=False)
    lengths = spelled_lengths(read, settings)
    assert len(lengths) == 40 and settings["vocabulary"]["max_length"] == max(lengths) + 1 > 80


@pytest.mark.parametrize(("tokenizer", "usual"), [("words", 30), ("unspaced", 179)])
def test_one_long_line_does_not_set_the_limit(tokenizer, usual):
    lines = made_up(200, 30, 50) + made_up(1, 600, 50)
    vocabulary = sized(lines, generator="lstm", tokenizer=tokenizer)["vocabulary"]
    assert usual < vocabulary["max_length"] <= 1.5 * usual
    assert (vocabulary.get("too_long") == "drop") == (tokenizer == "unspaced")


def test_records_beyond_the_limit_are_refused_unless_the_caller_cuts_them(tmp_path):
    lines = made_up(37, 10, 50) + made_up(3, 600, 50)
    (tmp_path / "t.txt").write_text("\n".join(lines))
    cause = "3 of the 40 records are longer than the limit of 512 tokens"
    assert cause in refused(tmp_path, "init", "p", "--text", "t.txt", "--generator", "lstm")
    assert not (tmp_path / "p").exists()
    with pytest.raises(rankgan.UserError, match=cause):
        rankgan.train(lines, generator="lstm")
    settings = {"vocabulary": {"max_length": 12}, "pretrain": {"epochs": 1, "monitor_samples": 8}}
    samples = rankgan.train(lines, tokenizer="words", settings=settings).sample(20)
    assert max(len(sample.split()) for sample in samples) == 12


def test_a_batch_of_paragraphs_holds_about_as_many_words_as_one_of_sentences():
    assert sized(made_up(40, 100, 50), generator="lstm")["pretrain"]["batch_size"] == 10


@pytest.mark.parametrize(
    ("gigabytes", "sentences", "batch"),
    [(0, 10**6, 16), (8, 10**6, 16), (24, 10**6, 32), (140, 10**6, 128), (80, 20_000, 48)],
)
def test_a_batch_grows_with_the_card_and_the_data(monkeypatch, gigabytes, sentences, batch):
    card = SimpleNamespace(total_memory=gigabytes * 1e9)
    monkeypatch.setattr("torch.cuda.is_available", lambda: gigabytes > 0)
    monkeypatch.setattr("torch.cuda.get_device_properties", lambda _: card)
    assert _fitted_to_the_card({"epochs": 1, "batch_size": 16}, sentences)["batch_size"] == batch


@pytest.mark.parametrize(
    ("gpu", "said"), [(False, "4 hours on 2 cores"), (True, "14 minutes on a large GPU")]
)
def test_a_gpu_shortens_the_work_and_not_the_starts(monkeypatch, gpu, said):
    monkeypatch.setattr("torch.cuda.is_available", lambda: gpu)
    monkeypatch.setattr("torch.get_num_threads", lambda: 2)
    assert _time(Costs(work=15_000, starts=120, disk=0)) == said
