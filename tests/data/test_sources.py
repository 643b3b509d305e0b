"""Several files and folders, and the ways in which captions lie with their images."""

import io
import json
from types import SimpleNamespace

import pandas as pd
import pytest
from PIL import Image

from rankgan.core.errors import UserError
from rankgan.data.image_files import find_images
from rankgan.preparation.readers.captions.caption_files import Record, read_captions
from rankgan.preparation.readers.captions.image_names import Finder
from rankgan.preparation.readers.columns import Wanted
from rankgan.preparation.readers.text_files import read_stored
from rankgan.project.user_files import take_text
from rankgan.project.user_images import take_captions
from tests.helpers import ROOT, cli

A, B, C = "A fox naps on a wall.", "Two crows share a wire.", "Rain fills the old trough."


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return [folder / name for name in files]


def png(shade):
    Image.new("L", (8, 8), shade).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def captions(images, files=(), wanted=Wanted()):  # noqa: B008
    """Each caption with its image's bytes and its split, as the stages will read them."""
    with take_captions(images, list(files), wanted) as (records, folder, stored):
        if isinstance(stored.source, str):
            (kept,) = write(images[0].parent, {stored.name: stored.source})
            assert read_captions(kept) == records
        finder = Finder(find_images(folder))
        return [((folder / finder.find(r.image)).read_bytes(), r.caption, r.split) for r in records]


@pytest.mark.parametrize(
    ("files", "columns", "expected"),
    [
        ({"a.txt": A, "b.csv": f"n,Review\n1,{B}", "c.json": f'["{C}"]'}, [], {None: [A, B, C]}),
        (
            {"x_train.txt": A, "x_test.txt": B, "c.txt": C},
            [],
            {"train": [A], "test": [B], None: [C]},
        ),
        ({"train/a.txt": A, "dev/a.txt": B}, [], {"train": [A], "validation": [B]}),
        ({"test1.txt": A, "test2.txt": B}, [], {None: [A, B]}),
        ({"a.txt": A, "b.csv": f"n,q,r\n1,{B},{C}"}, ["r"], {None: [A, C]}),
        ({"b.csv": f"n,q,r\n1,{B},{C}"}, ["q", "r"], {None: [B, C]}),
        ({"a.csv": f"n,q\n1,{A}", "b.csv": f"n,r\n1,{B}"}, ["q", "r"], {None: [A, B]}),
        ({"a.txt": "<p>a</p>", "b.txt": "<p>b</p>"}, ["none"], {None: ["<p>a</p>", "<p>b</p>"]}),
    ],
)
def test_every_file_and_column_of_text_is_taken(tmp_path, files, columns, expected):
    lines, stored = take_text(write(tmp_path, files), Wanted(columns))
    (kept,) = write(tmp_path, {stored.name: stored.source})
    assert lines == read_stored(kept, stored.columns.text) == expected


def test_init_and_add_take_every_file(tmp_path):
    write(tmp_path, {f"{c}.txt": "\n".join(f"fox {c}{n}" for n in range(9)) for c in "abcd"})
    cli(tmp_path, "init", "new", "--text", "a.txt", "--text", "b.txt", "--tokenizer", "words")
    cli(tmp_path / "new", "add", "--text", "../c.txt", "--text", "../d.txt")
    cli(tmp_path / "new", "vocabulary", "mine")
    splits = (tmp_path / "new/data/prepared/mine").glob("*.txt")
    lines = [line for split in splits for line in split.read_text().splitlines()]
    assert sorted(lines) == [f"fox {c}{n}" for c in "abcd" for n in range(9)]


def test_stored_records_open():
    assert read_captions(ROOT / "tests/stored/v1/records.jsonl") == [
        Record("a/1.jpg", "<b>A fox</b> naps.", "test", 7),
        Record("b/1.jpg", "<b>A crow</b> calls."),
    ]


def test_each_metadata_file_names_the_images_beside_it(tmp_path):
    files = {"train/1.jpg": "a", "train/more/1.jpg": "b", "test/1.jpg": "c"}
    files["train/metadata.csv"] = f"file_name,text\n1.jpg,{A}\nmore/1.jpg,{B}\n"
    files["test/metadata.jsonl"] = json.dumps({"file_name": "1.jpg", "text": C})
    paths = write(data := tmp_path / "data", files)
    expected = [(b"a", A, "train"), (b"b", B, "train"), (b"c", C, "test")]
    assert sorted(captions([data])) == sorted(captions([data], paths[3:])) == expected
    assert captions([data / "train", data / "test"]) == expected
    assert captions([data / "test"]) == [(b"c", C, None)]


@pytest.mark.parametrize(
    "table",
    [
        f"file_name,text\n1.jpg,{A}\n2.jpg,{B}\n",
        "file_name,width,taken\n1.jpg,640,2021-03-04\n2.jpg,480,2021-03-05\n",
        "file_name,camera,iso\n1.jpg,Canon EOS R5,100\n2.jpg,Canon EOS R5,200\n",
    ],
)
def test_sidecars_are_used_beside_a_table_with_no_other_captions(tmp_path, table):
    files = {"1.jpg": "a", "1.txt": A, "2.jpg": "b", "2.txt": B, "metadata.csv": table}
    write(data := tmp_path / "data", files)
    assert captions([data]) == [(b"a", A, None), (b"b", B, None)]


def test_sidecars_never_take_the_place_of_a_tables_other_captions(tmp_path):
    files = {"1.jpg": "a", "1.txt": A, "metadata.csv": f"file_name,text\n1.jpg,{B}\n"}
    paths = write(data := tmp_path / "data", files)
    with pytest.raises(UserError, match=r"metadata\.csv and .* different captions; .* --captions"):
        captions([data])
    assert captions([data], paths[2:]) == [(b"a", B, None)]


def test_folders_and_their_captions_go_in_pairs(tmp_path):
    write(tmp_path, {"a/photos/1.jpg": "a", "b/photos/1.jpg": "b", "b/photos/2.jpg": "c"})
    files = write(tmp_path, {"a.csv": f"1.jpg,{A}", "b.csv": f"1.jpg,{B}", "c.csv": f"2.jpg,{C}"})
    folders = [tmp_path / "a/photos", tmp_path / "b/photos"]
    assert captions(folders, files[:2]) == [(b"a", A, None), (b"b", B, None)]
    assert captions(folders, files[2:]) == [(b"c", C, None)]
    with pytest.raises(UserError, match=r"'1.jpg' could mean photos/1.jpg, photos-2/1.jpg"):
        captions(folders, files[:1])


def test_a_folder_that_init_took_among_others_adds_nothing(tmp_path):
    for n in range(8):
        (file,) = write(tmp_path, {f"{'ab'[n % 2]}/{n // 2}.txt": f"fox {n}"})
        file.with_suffix(".png").write_bytes(png(n))
    cli(tmp_path, "init", "new", "--images", "a", "--images", "b", "--backbone", "resnet18")
    assert len(find_images(tmp_path / "new/data/raw/mine/images")) == 8
    assert "nothing was added" in cli(tmp_path / "new", "add", "--images", "../b").stderr


@pytest.mark.parametrize(
    "address",
    [
        "https://example.com/files/{}.jpg?v=16",
        "https://example.com/{}.jpg?to=a/b&w=2#top",
        "//example.com/{}.jpg#top",
        "https://example.com/{}?fm=webp",
        "{}.jpg",
    ],
)
def test_an_address_finds_its_file(tmp_path, address):
    write(tmp_path / "photos", {"a é.jpg": "a", "b.jpg": "b"})
    rows = f"x-1,{address.format('a%20%C3%A9')},{A}\nx-2,{address.format('b')},{B}"
    files = write(tmp_path, {"c.csv": f"Handle,Image Src,Alt\n{rows}"})
    assert captions([tmp_path / "photos"], files) == [(b"a", A, None), (b"b", B, None)]


def test_a_files_own_name_wins_over_its_reading_as_an_address():
    finder = Finder(["a%20b.jpg", "a b.jpg", "no #1.jpg"])
    assert [finder.find(name) for name in finder.paths] == list(finder.paths)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("1.caption", A, [A]),
        ("1.jpg.CAPTION", f"{A}\n{B}", [A, B]),
        ("1.blip", A, [A]),
        ("1.json", json.dumps({"width": 8, "caption": A}), [A]),
        ("1.txt", f"{A}\n\n{B}\n", [A, B]),
        ("1.txt", f"1. {A}\n2. {B}\n3. {C}", [A, B, C]),
        ("1.txt", f"It shows:\n\n**Subject:**\n{A}\n\n## Back\n- **{B}**", [f"{A} {B}"]),
        ("1.txt", f"{A} {B}\n\n{C}", [f"{A} {B} {C}"]),
        ("1.txt", f"**Front:** {A}\n**Back:** {B}", [f"Front: {A} Back: {B}"]),
        ("1.txt", "A fox naps\non a wall.", [A]),
    ],
)
def test_captions_beside_their_images(tmp_path, name, content, expected):
    write(tmp_path / "photos", {"1.jpg": "a", name: content, "1.xmp": "<x:meta>a b c</x:meta>"})
    assert captions([tmp_path / "photos"]) == [(b"a", text, None) for text in expected]


@pytest.mark.parametrize("cell", [lambda data: {"bytes": data, "path": None}, bytes])
def test_images_inside_parquet_are_unpacked(tmp_path, cell):
    (folder := tmp_path / "data").mkdir()
    for shade, (split, text) in enumerate({"train": A, "test": B}.items()):
        table = pd.DataFrame({"image": [cell(png(shade))], "text": [text]})
        table.to_parquet(shard := folder / f"{split}-00000-of-00001.parquet")
    assert captions([folder]) == [(png(1), B, "test"), (png(0), A, "train")]
    assert captions([shard]) == captions([folder], [shard]) == [(png(1), B, None)]


def test_thumbnails_and_trash_are_no_images_but_peoples_folders_are(tmp_path):
    kept = ["#1 trip/a.jpg", "@alice/a.jpg", "a.jpg", "classes/trash/a.jpg"]
    left = "@eaDir/a.jpg", "@alice/@eaDir", "#recycle", "$RECYCLE.BIN", "@Recycle", "Thumbnails"
    left += ".@__thumb", "@Recently-Snapshot", "~snapshot", "__MACOSX", "_thumbs", ".Trash-1000"
    write(tmp_path, dict.fromkeys([*kept, *(f"{folder}/t.jpg" for folder in left)], ""))
    assert find_images(tmp_path) == kept


def test_sample_avoids_the_text_of_every_file(tmp_path, monkeypatch):
    model = SimpleNamespace(labels=[], sample=lambda trained_on, **_: trained_on)
    monkeypatch.setattr("rankgan.load", lambda *_, **__: model)
    write(tmp_path, {"a.txt": A, "b.txt": B})
    done = cli(tmp_path, "sample", "model", "--trained-on", "a.txt", "--trained-on", "b.txt")
    assert done.stdout.splitlines() == [A, B]
