"""What `caption` gives a person, and `score` on anybody's captions."""

import json
import math
import os
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer
from pycocotools.coco import COCO

import rankgan
from rankgan.core.randomness import Key
from rankgan.data.condition import Condition
from rankgan.data.sequences import Space
from rankgan.data.tokenizer import as_sentence
from rankgan.data.vocabulary import UNKNOWN, Vocabulary, VocabularySettings
from rankgan.demos.scenes import write_scenes
from rankgan.models.decoding.settings import Decoding, decoding_with
from rankgan.models.decoding.writing import confidences, several_texts
from rankgan.models.model_file import ModelParts
from rankgan.training.decoding_choice import clear_winner
from tests.helpers import (
    all_sentences,
    cli,
    needs,
    random_batch,
    refused,
    sentences,
    tiny_generator,
)

NAMES = [f"{n:04}.png" for n in range(6)]
IDS = [70, 3, 0, 41, 5, 12]
REFERENCES = [[f"{line.capitalize()}, doesn't it?" for line in sentences(3, n)] for n in range(6)]
RESULTS = [f"{line}, it does." for line in sentences(6, 9)]


def write_annotations(path):
    images = [{"id": i, "file_name": name} for i, name in zip(IDS, NAMES, strict=True)]
    pairs = [(i, text) for i, group in zip(IDS, REFERENCES, strict=True) for text in group]
    notes = [{"id": n, "image_id": i, "caption": text} for n, (i, text) in enumerate(pairs)]
    path.write_text(json.dumps({"info": {}, "images": images, "annotations": notes}))
    return path


@pytest.fixture(scope="module")
def tiny():
    space = Space(5, 3, True)
    vocabulary = Vocabulary(("a", "b", "c"), VocabularySettings(max_length=3))
    return ModelParts(vocabulary, tiny_generator(space, 3)), random_batch(2, space, 3).features


@torch.no_grad()
def test_several_beams_are_the_likeliest_captions_with_their_confidences(tiny):
    model, features = tiny
    every = all_sentences(model.generator.space)
    every = every[(every != UNKNOWN).all(1)]
    found = several_texts(model, Condition(features), 4, Decoding(strategy="beam", beam=40), Key(0))
    for image, captions in zip(features, found, strict=True):
        chances, best = (
            model.generator(every, Condition(image.expand(len(every), -1))).sum(1).topk(4)
        )
        assert captions == model.vocabulary.texts(every[best].tolist())
        steps = [min(3, len(caption.split()) + 1) for caption in captions]
        expected = [math.exp(chance / n) for chance, n in zip(chances, steps, strict=True)]
        assert confidences(model, image[None], [captions])[0] == pytest.approx(expected, rel=1e-5)


def test_samples_are_distinct_and_a_fixed_decoding_gives_one(tiny):
    for how, count in ((Decoding(strategy="sample"), 6), (Decoding(strategy="greedy"), 1)):
        for captions in several_texts(tiny[0], Condition(tiny[1]), 6, how, Key(0)):
            assert len(set(captions)) == len(captions) == count


@pytest.mark.parametrize(
    ("tokens", "sentence"),
    [
        ("a dog runs .", "A dog runs."),
        ("a dog 's ball , red", "A dog's ball, red."),
        ('a sign ( old ) says " go on " !', 'A sign (old) says "go on"!'),
        ("it costs $ 3 . 50", "It costs $3.50."),
        ("一 只 狗 。", "一只狗。"),
        ("c1ccccc1", "c1ccccc1"),
    ],
)
def test_a_caption_is_printed_as_a_sentence(tokens, sentence):
    assert as_sentence(tokens) == sentence


def test_another_decoding_is_taken_only_for_a_gain_beyond_the_noise():
    first = np.array([0.2, 0.9, 0.4, 0.5])
    lucky, steady = first + np.array([0.9, -0.3, -0.1, -0.1]), first + np.array([0.05, 0.06] * 2)
    assert clear_winner(np.stack([first, lucky, first - 0.1])) == 0
    assert clear_winner(np.stack([first, lucky, steady])) == 2
    assert clear_winner(np.array([[0.1], [0.9]])) == 0


def test_a_model_decodes_as_it_says_unless_told_otherwise(tmp_path):
    write_scenes(tmp_path, 6, 0)
    pairs = [(tmp_path / "images" / name, line) for name in NAMES for line in sentences(12)]
    model = rankgan.train(pairs, backbone="resnet18", settings={"pretrain": {"epochs": 12}})
    picture, stored = str(pairs[0][0]), model._parts.decodings
    assert stored["several"]["temperature"] < 1
    (several,) = model.caption(picture, 5).values()
    assert len(set(several)) == 5
    assert all(text[0].isupper() and text.endswith(".") for text in several)
    stored["one"] = {"strategy": "sample", "temperature": 0.9, "noise": False}
    model.save(tmp_path / "m")
    own = rankgan.caption(tmp_path / "m", tmp_path / "images")
    assert own == model.caption(tmp_path / "images", **stored["one"])
    assert own != model.caption(tmp_path / "images", strategy="beam")
    flags = ("--strategy", "beam", "--length-power", 9, "--no-repeat", 1)
    words = cli(tmp_path, "caption", "m", picture, *flags).stdout.split("\t")[1].lower().split()
    (plain,) = model.caption(picture, strategy="beam")[picture]
    assert len(set(words)) == len(words) >= len(set(plain.split()))


def test_a_bad_picture_loses_no_other_and_every_output_can_be_scored(tmp_path):
    write_scenes(tmp_path, 6, 0)
    pairs = [
        (tmp_path / "images" / n, t) for n, g in zip(NAMES, REFERENCES, strict=True) for t in g
    ]
    model = rankgan.train(pairs, backbone="resnet18", settings={"pretrain": {"epochs": 30}})
    model.save(tmp_path / "m")
    (tmp_path / "images/0002b.png").write_bytes((tmp_path / "images/0002.png").read_bytes()[:99])
    annotations = write_annotations(tmp_path / "a.json")
    files = ["--csv", "out.csv", "--coco", "out.json", "--ids", "a.json"]
    done = cli(tmp_path, "caption", "m", "images", *files, ok=False)
    assert "0002b.png: cannot be read" in done.stderr
    (tmp_path / "out.txt").write_text(done.stdout)
    sheet = pd.read_csv(tmp_path / "out.csv")
    assert done.stdout.splitlines() == list(sheet.image + "\t" + sheet.caption)
    assert sheet.confidence.between(0.05, 1).all()
    loaded = COCO(annotations).loadRes(str(tmp_path / "out.json"))
    assert [note["image_id"] for note in loaded.anns.values()] == IDS
    with pytest.raises(rankgan.UserError) as raised:
        model.caption(tmp_path / "images")
    outputs = [raised.value.captions, *(tmp_path / f"out.{end}" for end in ("txt", "csv", "json"))]
    first, *others = (rankgan.score(each, annotations, tokenizer="words") for each in outputs)
    assert first["bleu_1"] > 0.3
    assert others == [first] * 3


@needs(shutil.which("java"), "needs Java")
def test_caption_scores_are_pycocoevalcaps(tmp_path):
    rows = [{"image_id": i, "caption": text} for i, text in zip(IDS, RESULTS, strict=True)]
    (tmp_path / "r.json").write_text(json.dumps(rows[::-1]), encoding="utf-8-sig")
    truth = COCO(write_annotations(tmp_path / "a.json"))
    theirs = [PTBTokenizer().tokenize(each.imgToAnns) for each in (truth, truth.loadRes(rows))]
    expected = [
        *Bleu(4).compute_score(*theirs)[0],
        *(m().compute_score(*theirs)[0] for m in (Rouge, Cider)),
    ]
    scores = json.loads(cli(tmp_path, "score", "r.json", "--references", "a.json", "--json").stdout)
    names = ["bleu_1", "bleu_2", "bleu_3", "bleu_4", "rouge_l", "cider"]
    assert [scores[name] for name in names] == pytest.approx(expected)
    assert scores["signature"].endswith("tok:ptb,lowercase|images:6|references:18")


def test_what_cannot_be_scored_says_why(tmp_path):
    def score(rows, ok):
        (tmp_path / "r.json").write_text(json.dumps(rows))
        options = ["--references", "a.json", "--tokenizer", "words", "--json"]
        return cli(tmp_path, "score", "r.json", *options, ok=ok)

    write_annotations(tmp_path / "a.json")
    assert "has no caption of 99" in score([{"image_id": 99, "caption": "a"}], False).stderr
    assert "name no pictures" in score({"annotations": []}, False).stderr
    assert "holds no captions" in score([], False).stderr
    alone = score([{"image_id": "70", "caption": text} for text in RESULTS], True)
    assert json.loads(alone.stdout)["cider"] is None
    assert all(note in alone.stderr for note in ("no CIDEr", "first caption", "1 of the 6 images"))
    assert "name no pictures" in refused(tmp_path, "score", __file__, "--references", "a.json")
    assert "add that" in refused(tmp_path, "caption", "m", ".", "--ids", "a.json")


def test_text_that_is_tokenized_otherwise_gets_a_note(capsys):
    spaced, written = ([f"{a}ne {line}{b}." for line in sentences(9)] for a, b in ("o ", ("O", "")))
    rankgan.score(spaced, written)
    assert {"--lowercase", "--tokenizer"} <= set(capsys.readouterr().err.split())
    assert rankgan.score(spaced, written, tokenizer="words", lowercase=True)["bleu_4"] == 1
    rankgan.score(written, written)
    assert not capsys.readouterr().err


@pytest.fixture(scope="module")
def captioner(tmp_path_factory):
    """A folder with `images` and the model `m`, which says "red" until something stops it."""
    folder = tmp_path_factory.mktemp("captioner")
    write_scenes(folder, 6, 0)
    pairs = [(folder / "images" / name, line) for name in NAMES for line in sentences(3)]
    model = rankgan.train(pairs, backbone="resnet18", settings={"pretrain": {"epochs": 1}})
    parts = model._parts
    parts.generator.output.bias.data[int(parts.vocabulary.encode_texts(["red"])[0, 0])] += 9
    parts.decodings = {
        "one": Decoding(strategy="beam", length_power=1, no_repeat=2).model_dump(),
        "several": Decoding(strategy="sample", temperature=0.3, no_repeat=2).model_dump(),
    }
    model.save(folder / "m")
    return folder


def test_no_other_flag_turns_off_the_guard_against_repeats(captioner):
    def said(flags):
        return cli(captioner, "caption", "m", "images/0000.png", *flags.split()).stdout.lower()

    assert "red red red" in said("--no-repeat 0")
    for flags in ("--beam 5", "--strategy greedy", "--strategy beam --no-noise -n 2"):
        assert "red red red" not in said(flags)
    assert said("-n 5 --temperature 0.3") == said("-n 5")


ONE = {"strategy": "beam", "beam": 5, "length_power": 0.5, "no_repeat": 3}
SEVERAL = {"strategy": "sample", "temperature": 0.3, "noise": True, "candidates": 16}


@pytest.mark.parametrize(
    ("count", "given", "follows"),
    [
        (1, {"beam": 2}, {}),
        (1, {"noise": True}, {}),
        (1, {"strategy": "beam"}, {}),
        (3, {"temperature": 0.9}, {}),
        (3, {"candidates": 4}, {}),
        (3, {"noise": False}, {}),
        (1, {"strategy": "sample"}, {"noise": True}),
        (1, {"candidates": 4}, {"strategy": "sample", "noise": True}),
        (3, {"strategy": "beam"}, {"noise": False, "candidates": 1}),
    ],
)
def test_an_option_changes_its_own_setting_and_what_its_strategy_needs(
    tiny, capsys, count, given, follows
):
    model = ModelParts(tiny[0].vocabulary, decodings={"one": ONE, "several": SEVERAL})
    own = ONE if count == 1 else SEVERAL
    assert decoding_with(model, count, given) == Decoding(**own | follows | given, whole=True)
    assert not capsys.readouterr().err


def test_an_option_that_the_strategy_does_not_read_gets_a_note(tiny, capsys):
    assert decoding_with(tiny[0], 1, {"temperature": 0.5}).strategy == "beam"
    assert "temperature is for the strategy sample" in capsys.readouterr().err


@pytest.mark.parametrize("flag", ["--csv", "--coco"])
def test_a_file_that_is_there_is_replaced_only_by_force(captioner, tmp_path, flag):
    (tmp_path / "hers").write_text("her own work")
    (tmp_path / "link").symlink_to("hers")
    shutil.copy(captioner / "images/0000.png", tmp_path)
    for name in ("hers", "link"):  # before the model is even looked for
        assert "pass --force" in refused(tmp_path, "caption", "absent", ".", flag, name)
    assert "not a file" in refused(tmp_path, "caption", "absent", ".", flag, ".", "--force")
    assert "both name" in refused(tmp_path, "caption", "m", ".", "--csv", "x", "--coco", "./x")
    assert (tmp_path / "hers").read_text() == "her own work"
    cli(tmp_path, "caption", captioner / "m", ".", flag, "link", "--force")
    assert "0000.png" in (tmp_path / "hers").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_any_file_name_is_one_field_of_one_row(captioner, tmp_path):
    written = {
        b"a\tforged\nb.png": r"a\x09forged\x0ab.png",
        b"caf\xe9.png": r"caf\xe9.png",
        "d\r\u2028.png".encode(): r"d\x0d\u2028.png",
        'é, "x".png'.encode(): 'é, "x".png',
    }
    for name in written:
        shutil.copy(captioner / "images/0000.png", tmp_path / os.fsdecode(name))
    done = cli(tmp_path, "caption", captioner / "m", ".", "--csv", "o.csv", "--coco", "o.json")
    printed = [line.split("\t") for line in done.stdout.splitlines()]
    assert [name for name, _ in printed] == list(written.values())
    assert pd.read_csv(tmp_path / "o.csv")[["image", "caption"]].to_numpy().tolist() == printed
    rows = json.loads((tmp_path / "o.json").read_bytes())
    assert [[row["image_id"], row["caption"]] for row in rows] == printed
