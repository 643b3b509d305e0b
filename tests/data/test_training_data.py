"""A shared model gives no list of its training data, and no model is tested on that data."""

import json
import shutil
from functools import partial

import pytest
from safetensors.numpy import load_file

import rankgan
from rankgan.data.seen import image_hashes, seen_by, sentence_hash
from rankgan.data.splits import DataSettings
from rankgan.data.vocabulary import VocabularySettings
from rankgan.demos.scenes import write_scenes
from rankgan.preparation.readers.captions.caption_files import Record
from rankgan.preparation.splitting import match_captions, prepare_lines
from tests.api.test_train import SHORT
from tests.helpers import ROOT, cli, edit_params, refused, sentences, use_pictures

STORED = ROOT / "tests/stored"
MLE = "runs/t/models/mle/0/model.safetensors"


def lines(project, name, split):
    return set((project / f"data/prepared/{name}/{split}.txt").read_text().splitlines())


def pictures(project, name, *splits):
    names = json.loads((project / f"data/prepared/{name}/images.json").read_text())["names"]
    folder = project / f"data/raw/{name}/images"
    return [(folder / image).read_bytes() for split in splits for image in names[split]]


def large_numbers(path):
    """A hash has 64 bits, and a count or an n-gram's number far fewer."""
    arrays = (array for array in load_file(path).values() if array.dtype.kind == "i")
    return sum(int((abs(array) > 2**40).sum()) for array in arrays)


def test_no_saved_model_holds_a_hash_of_a_sentence(project, tmp_path):
    cli(project, "adversarial", "t", "rankgan_ngrams")
    old = STORED / "v2/transformer.safetensors"
    rankgan.load(old).save(tmp_path / "again")
    rankgan.train(sentences(40), start_from=old, settings=SHORT).save(tmp_path / "continued")
    assert large_numbers(old) > 10
    files = [*project.glob("runs/t/models/*/0/*.safetensors"), tmp_path / "again"]
    assert [large_numbers(path) for path in (*files, tmp_path / "continued")] == [0] * 5


def test_novel_needs_the_project_or_the_text(project, tmp_path):
    edit_params(project, {"experiments": {"t": {"pretrain": {"epochs": 15, "lr": 0.03}}}})
    cli(project, "pretrain", "t")
    lone, training = shutil.copy(project / MLE, tmp_path), project / "data/prepared/t/train.txt"
    assert "--trained-on FILE" in refused(project, "sample", lone, "--novel")
    given = cli(project, "sample", lone, "--novel", "--trained-on", training).stdout.splitlines()
    assert given == rankgan.sample(project / MLE, novel=True) != rankgan.sample(lone)
    assert not set(given) & lines(project, "t", "train")
    training.write_text("other text\n")
    assert "needs the training text" in refused(project, "sample", MLE, "--novel")


def test_a_model_from_python_knows_its_text_and_that_of_its_start():
    first = rankgan.train([f"fox {n}" for n in range(40)], settings=SHORT)
    second = rankgan.train([f"crow {n}" for n in range(40)], start_from=first, settings=SHORT)
    for word in ("fox", "crow"):
        assert sum(sentence_hash([word, str(n)]) in second._seen().hashes for n in range(40)) > 25


@pytest.mark.parametrize("in_its_project", [True, False])
def test_a_warm_start_is_tested_on_new_text_or_the_report_says_so(
    project, tmp_path, in_its_project
):
    earlier = lines(project, "t", "train")
    (tmp_path / "t.txt").write_text(
        "\n".join([*sorted(earlier), *(f"a cat {n}" for n in range(40))])
    )
    model = project / MLE if in_its_project else shutil.copy(project / MLE, tmp_path)
    said = cli(tmp_path, "init", "new", "--text", "t.txt", "--from", model).stderr
    shutil.rmtree(project)
    new = tmp_path / "new"
    small = {"text": {"samples": 20, "sweep_samples": 20, "temperatures": [1.0]}}
    edit_params(new, SHORT | {"evaluate": small, "run": {"text": {"methods": []}}})
    for command in ("vocabulary", "pretrain", "evaluate human mle mle_best", "report"):
        stage, *more = command.split()
        cli(new, stage, "mine", *more)
    held_out = lines(new, "mine", "test") | lines(new, "mine", "validation")
    page = (new / "reports/mine/README.md").read_text("utf-8")
    doubted = ["may have trained on" in said, "may not be new" in page, bool(held_out & earlier)]
    assert doubted == [not in_its_project] * 3
    assert seen_by(new / "runs/mine/models/mle/0").whole == in_its_project


def test_given_and_added_test_sentences_are_new_too_unless_none_is(pretrained):
    earlier, fresh = sorted(lines(pretrained, "t", "train")), [f"a cat {n}" for n in range(20)]
    reading = pretrained, DataSettings(), VocabularySettings(start_from=MLE)
    given = {"test": earlier[:5] + fresh[:3], None: fresh[3:]}
    prepared = prepare_lines(given, *reading, added={"test": earlier[5:9]})
    assert prepared.texts("test") == fresh[:3]
    assert set(earlier[:9]) <= set(prepared.texts("train")) and prepared.held_out_is_new
    prepared = prepare_lines({None: earlier}, *reading)
    assert prepared.texts("test") and not prepared.held_out_is_new
    assert any("too few others are new" in note for note in prepared.notes)


def test_a_warm_start_is_tested_on_new_pictures_whatever_their_names(project, tmp_path):
    folder = use_pictures(project, 12)
    for stage in ("vocabulary", "features", "pretrain"):
        cli(project, stage, "c")
    write_scenes(tmp_path, 6, 1)
    with (tmp_path / "captions.csv").open("a") as table:
        for path in sorted(folder.iterdir()):
            shutil.copy(path, tmp_path / f"images/old-{path.name}")
            table.write(f"old-{path.name},a shape\n")
    data = ["--images", "images", "--captions", "captions.csv"]
    cli(tmp_path, "init", "new", *data, "--from", project / "runs/c/models/mle/0")
    edit_params(new := tmp_path / "new", {"data": {"test": 4, "validation": 4}})
    cli(new, "vocabulary", "mine")
    held_out = set(pictures(new, "mine", "test", "validation"))
    assert len(held_out) == 8 and not held_out & set(pictures(project, "c", "train"))


def test_equal_files_are_one_picture(tmp_path):
    write_scenes(tmp_path, 11, 0)
    rows = ["image,caption"]
    for n in range(30):
        shutil.copy(tmp_path / f"images/{n // 3:04}.png", tmp_path / f"images/copy{n}.png")
        rows.append(f"copy{n}.png,a shape of number {n}")
    (tmp_path / "captions.csv").write_text("\n".join(rows))
    data = ["--images", "images", "--captions", "captions.csv", "--backbone", "resnet18"]
    cli(tmp_path, "init", "p", *data)
    project, splits = tmp_path / "p", ("train", "validation", "test")
    assert "merged with an equal file: 20" in cli(project, "vocabulary", "mine").stderr
    assert len(found := pictures(project, "mine", *splits)) == len(set(found)) == 10
    assert sum(len(lines(project, "mine", split)) for split in splits) == 30

    tested = pictures(project, "mine", "test")
    (tmp_path / "more").mkdir()
    (tmp_path / "more/a.png").write_bytes(tested[0])
    (tmp_path / "more.csv").write_text("image,caption,split\na.png,one more shape,train")
    cli(project, "add", "--images", "../more", "--captions", "../more.csv")
    cli(project, "vocabulary", "mine")
    assert pictures(project, "mine", *splits) == found
    assert "one more shape" in lines(project, "mine", "test")


def test_a_picture_that_the_given_splits_part_trains(tmp_path):
    given = {"a": "test", "b": "train", "c": "train", "d": "validation", "e": "test"}
    for name, content in zip(given, "11234", strict=True):
        (tmp_path / name).write_text(content)
    records = [Record(name, f"shape {name}", split) for name, split in given.items()]
    read = partial(match_captions, records, [*given], hashes=image_hashes(tmp_path, given))
    prepared = read(tmp_path, DataSettings(), VocabularySettings())
    assert prepared.texts("train") == ["shape a", "shape b", "shape c"]
    assert prepared.texts("test") == ["shape e"]
