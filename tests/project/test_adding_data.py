"""Splits that stay as data comes and goes, and `rankgan add`."""

import json
import shutil
import zipfile
from contextlib import chdir
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankgan.core.jobs.job import Job
from rankgan.data.splits import Candidate, DataSettings, divide
from rankgan.data.vocabulary import VocabularySettings
from rankgan.demos.scenes import write_scenes
from rankgan.features.backbones import Backbone
from rankgan.preparation.readers.captions.caption_files import Record, read_additions
from rankgan.preparation.splitting import prepare_captions
from tests.helpers import ROOT, cli, contents, edit_params, refused, sentences


def places(keys, added=(), **settings):
    items = [Candidate(key) for key in keys] + [Candidate(key, added=True) for key in added]
    parts = divide(items, DataSettings(**settings), "items")
    return sorted((items[i].key, name) for name, own in parts.items() for i in own)


KEYS = [f"k{n}" for n in range(400)]


@given(st.randoms(), st.integers(0, 5))
def test_a_stable_split_follows_from_the_item_alone(random, seed):
    whole = places(KEYS, stable=True, seed=seed)
    some = random.sample(KEYS, 200)
    assert set(places(some * 2, stable=True, seed=seed)) <= set(whole)
    assert 20 < sum(name == "test" for _, name in whole) < 60


@pytest.mark.parametrize("count", [4, 5, 9])
def test_a_stable_split_of_few_items_leaves_none_empty(count):
    for seed in range(30):
        assert len({name for _, name in places(KEYS[:count], stable=True, seed=seed)}) == 3


@pytest.mark.parametrize("settings", [{}, {"test": 30}, {"stable": True, "test": 30}])
def test_added_items_move_no_earlier_one_and_repeats_join_it(settings):
    before, after = places(KEYS[:200], **settings), places(KEYS[:200], KEYS[150:], **settings)
    assert set(before) <= set(after)
    assert len(set(after)) == len(KEYS)
    assert len({name for _, name in set(after) - set(before)}) == 3


def split_texts(project, name):
    cli(project, "vocabulary", name)
    folder = project / "data/prepared" / name
    return {s: (folder / f"{s}.txt").read_text().splitlines() for s in ("train", "test")}


def test_text_is_added_once_and_params_keep_their_comments(tmp_path):
    lines = [f"{line} {n}" for n, line in enumerate(sentences(150))]
    (tmp_path / "a.txt").write_text("\n".join([*lines[:100], lines[0].upper()]))
    (tmp_path / "b.csv").write_text("n,text\n" + "".join(f"1,{line}\n" for line in lines[90:]))
    cli(tmp_path, "init", "new", "--text", "a.txt")
    project = tmp_path / "new"
    before, params = split_texts(project, "mine"), (project / "params.yaml").read_text()
    assert "skipped: 10" in cli(project, "add", "--text", "../b.csv").stderr
    assert (project / "data/raw/mine/added/1.txt").read_text().splitlines() == lines[100:]
    changed = params.replace("text: text.txt}", "text: text.txt, added: [added/1.txt]}")
    assert (project / "params.yaml").read_text() == changed != params
    for split, now in split_texts(project, "mine").items():
        assert now[: len(before[split])] == before[split] != now
        assert now.count(lines[0]) in (0, 2)
    assert "nothing was added" in cli(project, "add", "--text", "../b.csv").stderr
    assert "on captions are none" in refused(project, "add", "--images", ".", "--captions", "x")


def test_a_project_of_the_first_release_grows_without_a_new_split(tmp_path):
    zipfile.ZipFile(ROOT / "tests/stored/v1/project.zip").extractall(tmp_path / "old")
    project = next((tmp_path / "old").rglob("params.yaml")).parent
    before = split_texts(project, "mine")
    (tmp_path / "b.txt").write_text("\n".join(f"one more line {n}" for n in range(60)))
    cli(project, "add", "--text", tmp_path / "b.txt")
    for split, now in split_texts(project, "mine").items():
        assert now[: len(before[split])] == before[split] != now


@pytest.fixture
def album(tmp_path):
    """A project on 20 pictures whose sheet names 26, and the other six in `more`."""
    write_scenes(tmp_path / "all", 26, 0)
    (tmp_path / "more").mkdir()
    for path in sorted((tmp_path / "all/images").iterdir())[20:]:
        shutil.move(path, tmp_path / "more")
    data = ("--images", "all/images", "--captions", "all/captions.csv")
    cli(tmp_path, "init", "new", *data, "--backbone", "resnet18")
    return tmp_path / "new"


ADD = ("add", "--images", "../more", "--captions", "../all/captions.csv")


@pytest.mark.parametrize("stable", [True, False])
def test_pictures_keep_their_split_and_only_new_ones_are_extracted(album, monkeypatch, stable):
    edit_params(album, {"data": {"stable": stable}})
    seen, extract = [], Backbone.__call__

    def counting(self, paths, batches, workers):
        seen.append(sum(map(len, batches)))
        return extract(self, paths, batches, workers)

    def features():
        cli(album, "vocabulary", "mine")
        cli(album, "features", "mine")
        names = json.loads((album / "data/prepared/mine/images.json").read_text())["names"]
        return {(split, name) for split, own in names.items() for name in own}

    monkeypatch.setattr(Backbone, "__call__", counting)
    before = features()
    cli(album, *ADD)
    assert before < features()
    grown = contents(album / "data/features")
    features()  # with nothing changed, it was forced
    assert seen == [20, 6, 26]
    assert contents(album / "data/features") == grown


def test_another_picture_of_the_same_name_is_refused_and_nothing_changes(album):
    shutil.copy(album / "../more/0025.png", album / "../more/0003.png")
    before = contents(album / "data"), (album / "params.yaml").read_text()
    assert "other pictures named 0003.png" in refused(album, *ADD)
    assert (contents(album / "data"), (album / "params.yaml").read_text()) == before


def test_captions_beside_their_pictures_start_a_project_and_add_to_it(tmp_path):
    write_scenes(tmp_path, 12, 0)
    folder, names = tmp_path / "images", [f"{n:04}.png" for n in range(12)]
    assert "no picture has a caption" in refused(tmp_path, "init", "new", "--images", folder)
    captions = {name: [f'Shape "{name}", drawn', "['a list']"] for name in names}

    def write(name, file):
        lines = [f"<start> {caption} <end>" for caption in captions[name]]
        (folder / file).write_bytes("\r\n\r\n".join(lines).encode("utf-8-sig"))

    def prepared():
        data = Job("mine", "vocabulary").settings(DataSettings, "data")
        read = prepare_captions(Path("data/raw/mine"), data, VocabularySettings(min_count=1))
        return {item.image: item.texts for items in read.splits.values() for item in items}

    for name in names[:10]:
        write(name, name.replace(".png", ".txt"))
    said = cli(tmp_path, "init", "new", "--images", folder, "--backbone", "resnet18").stderr
    assert "with no caption: 2" in said and "removed: 40" in said
    for name in names[10:]:
        write(name, f"{name}.txt")
    cli(tmp_path / "new", "add", "--images", folder)
    with chdir(tmp_path / "new"):
        assert prepared() == captions


@pytest.mark.parametrize(
    "flags",
    [
        "--backbone resnet18",
        "--name own",
        "--image-column 1",
        "--keep-case",
        "--captions c.csv",
        "--text t.txt --backbone resnet18",
        "--images . --column 2",
    ],
)
def test_init_refuses_a_choice_that_it_would_not_use(tmp_path, flags):
    assert "--" in refused(tmp_path, "init", "new", *flags.split())
    assert not (tmp_path / "new").exists()


def test_stored_additions_open():
    added = read_additions([ROOT / "tests/stored/v1/additions.json"])
    assert added == ((Record("new/a.jpg", "A fox naps.", "test", 7),), {"new/a.jpg"})
