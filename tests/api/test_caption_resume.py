"""`caption` writes as it goes, and goes on from what it wrote."""

import json
import shutil

import pandas as pd
import pytest

import rankgan
from rankgan.demos.scenes import write_scenes
from rankgan.features.backbones import Backbone
from rankgan.preparation.readers.captions.image_folders import read_folder
from rankgan.preparation.readers.columns import Wanted
from tests.helpers import cli, refused
from tests.tiny_captioner import write_captioner

COUNT = 23
CAPTION = "caption", "tiny", "images", "--max-length", 4, "--strategy", "greedy"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("resume")
    write_captioner(folder / "tiny")
    write_scenes(folder, COUNT, 0)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "own")


class Reads(list):
    """The images that were opened. Ctrl-C comes before any beyond the `most`."""

    most = None


@pytest.fixture
def reads(monkeypatch):
    found, load = Reads(), Backbone._load

    def counted(backbone, path):
        if len(found) == found.most:
            raise KeyboardInterrupt
        found.append(path.name)
        return load(backbone, path)

    monkeypatch.setattr(Backbone, "_load", counted)
    return found


def sidecars(folder):
    return {file.name: file.read_text() for file in sorted(folder.glob("images/*.txt"))}


@pytest.mark.parametrize(
    "flags", [["--csv", "o.csv"], ["--sidecar"], ["--csv", "o.csv", "--sidecar"]]
)
def test_an_interrupted_run_keeps_its_work_and_a_rerun_does_the_rest(folder, reads, flags):
    whole, outputs = cli(folder, *CAPTION).stdout.splitlines(), []
    reads.clear()
    reads.most = 8
    assert cli(folder, *CAPTION, *flags, ok=False).stdout.splitlines() == whole[:4]
    reads.clear()
    reads.most = None
    for _ in range(2):
        outputs.append(cli(folder, *CAPTION, *flags).stdout.splitlines())
        assert reads == [f"{n:04}.png" for n in range(4, COUNT)]
    if "--csv" in flags:
        sheet = pd.read_csv(folder / "o.csv")
        assert outputs == [whole, whole] and len(sheet) == COUNT
    else:
        assert outputs == [whole[4:], []]
    if "--sidecar" in flags:
        assert [*sidecars(folder).values()] == [line.split("\t")[1] + "\n" for line in whole]


def test_a_sheet_goes_on_only_with_the_same_model_and_options(folder):
    cli(folder, *CAPTION[:2], "images/0003.png", *CAPTION[3:], "--csv", "o.csv")
    header, row = (folder / "o.csv").read_text().splitlines()
    image, *_, confidence, signature = row.split(",")
    edited = f"{header}\n{image},'=her own words,{confidence},{signature}\n"
    (folder / "o.csv").write_text(edited)
    (folder / "other").write_bytes(b"other weights")
    assert "other options" in refused(folder, *CAPTION, "--csv", "o.csv", "--prompt", "a")
    assert "another model" in refused(folder, "caption", "other", *CAPTION[2:], "--csv", "o.csv")
    (folder / "torn.csv").write_text(edited[:-3])
    assert "no longer laid out" in refused(folder, *CAPTION, "--csv", "torn.csv")
    cli(folder, *CAPTION, "--csv", "o.csv", "--coco", "o.json")
    assert (folder / "o.csv").read_text().startswith(edited)
    results = {
        row["image_id"]: row["caption"] for row in json.loads((folder / "o.json").read_text())
    }
    assert len(results) == COUNT and results[image] == "=her own words"
    before = (folder / "o.csv").read_text()
    cli(folder, *CAPTION[:2], folder / "images", *CAPTION[3:], "--csv", "o.csv", "--coco", "o.json")
    assert (folder / "o.csv").read_text() == before
    (folder / "o.json").write_text('[{"image_id": 1, "caption": "another system"}]')
    assert "delete it" in refused(folder, *CAPTION, "--csv", "o.csv", "--coco", "o.json")
    shutil.copy(folder / "images/0001.png", folder / "images/0002.png")
    assert "another images/0002.png" in refused(folder, *CAPTION, "--csv", "o.csv")
    cli(folder, *CAPTION, "--csv", "o.csv", "--force")
    assert "her own" not in (folder / "o.csv").read_text()


def test_a_sheet_of_two_folders_has_no_caption_twice_and_loses_none_from_cocos_file(folder):
    (folder / "twins").mkdir()
    shutil.copy(folder / "images/0000.png", folder / "twins")
    flags = *CAPTION[3:], "--distinct", "--csv", "o.csv", "--coco"
    cli(folder, *CAPTION[:2], "images/0000.png", *flags, "o.json")
    before = (folder / "o.json").read_text()
    assert "for these pictures" in refused(folder, *CAPTION[:2], "twins", *flags, "o.json")
    assert (folder / "o.json").read_text() == before
    cli(folder, *CAPTION[:2], "twins", *flags, "twins.json")
    assert pd.read_csv(folder / "o.csv")["caption"].nunique() == 2


@pytest.mark.parametrize("name", ["0000.caption", "0000.png.txt", "0000.TXT"])
def test_a_new_sidecar_never_hides_one_that_init_reads(folder, name):
    (folder / "images" / name).write_text("Her own words.")
    lines = cli(folder, *CAPTION, "--sidecar").stdout.splitlines()
    first, *others = read_folder(folder / "images", Wanted())
    assert first.text == "Her own words." and len(others) == len(lines) == COUNT - 1


def test_distinct_encodes_each_picture_once_and_leaves_out_those_that_are_done(folder, reads):
    model = rankgan.load(folder / "tiny", device="cpu")
    options = {"distinct": True, "strategy": "greedy", "max_length": 3}
    first = model.caption(folder / "images", **options)
    assert sorted(reads) == [f"{n:04}.png" for n in range(COUNT)]
    (image, _), *_ = first.items()
    again = model.caption(folder / "images", done={image: ["hers"]}, **options)
    assert list(again) == list(first)[1:]


def test_a_lone_picture_is_guided_too(folder):
    model, picture = rankgan.load(folder / "tiny", device="cpu"), folder / "images/0000.png"
    plain, guided = (model.caption(picture, strategy="greedy", guidance=g) for g in (0, 10))
    assert plain != guided
