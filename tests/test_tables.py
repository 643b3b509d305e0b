"""Text and captions from every kind of table."""

import gzip
import io
import json
import zipfile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from rankgan.core.errors import UserError
from rankgan.preparation import text_files
from rankgan.preparation.caption_files import read_captions
from rankgan.preparation.columns import Wanted
from rankgan.preparation.text_files import read_corpus
from rankgan.project.intake import stored_name
from rankgan.vision.pictures import find_pictures, open_picture

NEW = Wanted(ask=True)
WRITERS = {
    "csv": lambda table, file: table.to_csv(file, index=False),
    "indexed.csv": lambda table, file: table.to_csv(file, sep=";", encoding="utf-8-sig"),
    "tsv": lambda table, file: table.to_csv(file, sep="\t", index=False),
    "xlsx": lambda table, file: table.to_excel(file, index=False),
    "json": lambda table, file: table.to_json(file, orient="records", indent=1),
    "columns.json": lambda table, file: table.to_json(file),
    "jsonl": lambda table, file: table.to_json(file, orient="records", lines=True),
    "parquet": lambda table, file: table.to_parquet(file),
}
WORDS = st.sampled_from(
    [
        "a",
        "Dog",
        "é",
        "犬",
        "NA",
        "null",
        "12",
        "x,",
        ";",
        "|",
        '"',
        '"so"',
        "it's",
        "\\",
        "#",
        "\n",
    ]
)
SENTENCES = st.lists(WORDS, max_size=6).map(lambda words: " ".join([*words, "runs far"]))
ROWS = st.lists(st.tuples(SENTENCES, st.sampled_from(["train", "test"])), min_size=1, max_size=6)


def saved(folder, form, table, packed=False):
    file = io.BytesIO()
    WRITERS[form](table, file)
    path = folder / f"données.{form}{'.gz' * packed}"
    path.write_bytes(gzip.compress(file.getvalue()) if packed else file.getvalue())
    return path


def written(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize("form", WRITERS)
@settings(max_examples=20)
@given(rows=ROWS, packed=st.booleans(), order=st.permutations(["n", "image", "caption", "split"]))
def test_random_records_are_read_back(tmp_path_factory, form, rows, packed, order):
    folder = tmp_path_factory.mktemp("table")
    records = [(n, f"d/{n} é.jpg", *row) for n, row in enumerate(rows)]
    table = pd.DataFrame(records, columns=["n", "image", "caption", "split"])[order]
    path = saved(folder, form, table, packed)
    tidy = [(image, " ".join(text.split()), split) for _, image, text, split in records]
    by_split = {split: [t for _, t, own in tidy if own == split] for *_, split in tidy}
    # As `init` reads the file, and as the stages read its copy.
    for stem, wanted in (("captions", NEW), ("text", NEW)):
        copy = written(folder, stored_name(stem, path, wanted), path.read_bytes())
        for file, how in ((path, wanted), (copy, Wanted())):
            if stem == "text":
                assert read_corpus(file, how) == by_split
            else:
                assert [record[:3] for record in read_captions(file, how)] == tidy


A, B, C = "A fox naps on a wall.", "Two crows share a wire.", "Rain fills the old trough."
CAPTIONS = {
    "a column of remarks": f"image,comments,description\na.jpg,ok,{A}\nb.jpg,ok,{B}\n",
    "dates in words": f'image,caption,day\na.jpg,{A},"May 3, 2020"\nb.jpg,{B},Fri 1st Nov 2019\n',
    "JSON Lines from an old Mac": "\r".join(
        json.dumps({"image": name, "caption": text}) for name, text in (("a.jpg", A), ("b.jpg", B))
    ),
    "a column of numbers": f"Image,Caption #,Caption\na.jpg,1,{A}\nb.jpg,2,{B}\n",
    "no header, with splits": f"a.jpg,{A}, train\nb.jpg,{B}, test\n",
    "no header, with numbers": f"a.jpg,0,{A}\nb.jpg,1,{B}\n",
    "a Python list": f"file_name,raw\na.jpg,['{A}']\nb.jpg,['{B}']\n",
    "a language in the key": f"a.jpg#en#0\t{A}\nb.jpg#0#en\t{B}\n",
    "a space for the tab": f"a.jpg#0 {A}\nb.jpg#0\t{B}\n",
    "by picture": json.dumps({"a.jpg": [A], "b.jpg": B}),
    "under a key": json.dumps({"data": [{"img": "a.jpg", "text": A}, {"img": "b.jpg", "text": B}]}),
    "Excel's hint": f"sep=;\nphoto;Beschreibung\na.jpg;{A}\nb.jpg;{B}\n",
}


@pytest.mark.parametrize("kind", CAPTIONS)
def test_the_caption_is_found_by_what_the_cells_hold(tmp_path, kind):
    records = read_captions(written(tmp_path, "c.csv", CAPTIONS[kind]), NEW)
    assert [record[:2] for record in records] == [("a.jpg", A), ("b.jpg", B)]


@pytest.mark.parametrize(
    ("content", "captions"),
    [
        (f'a.jpg,"{A}","{B}"\n', [A, B]),
        (f'image,caption\na.jpg,"[""{A}"", ""{B}""]"\n', [A, B]),
        (f"image,caption\na.jpg,\"['{A}'\n '{B}']\"\n", [A, B]),
        ('image\tcaption\na.jpg\t"Halt" reads the gate\n', ['"Halt" reads the gate']),
    ],
)
def test_a_row_gives_each_of_its_captions_whole(tmp_path, content, captions):
    assert [r.caption for r in read_captions(written(tmp_path, "c.csv", content), NEW)] == captions


def test_rejected_and_canned_captions_are_left_out_and_counted(tmp_path, capsys):
    flags = [{}, {"is_rejected": True}, {"is_precanned": True}, {"is_rejected": False}]
    rows = [{"image_id": 1, "caption": f"fox {n}"} | flag for n, flag in enumerate(flags)]
    document = {"images": [{"id": 1, "file_name": "a.jpg"}], "annotations": rows}
    records = read_captions(written(tmp_path, "c.json", json.dumps(document)))
    assert [record.caption for record in records] == ["fox 0", "fox 3"]
    assert "rejected or canned: 2" in capsys.readouterr().err


def test_two_columns_of_text_need_a_choice(tmp_path, capsys):
    path = written(tmp_path, "t.csv", f"id,question,answer\n1,{A},{B}\n2,{C},{A}\n")
    with pytest.raises(UserError, match=r"'question', 'answer' could each be .* --column"):
        read_corpus(path, NEW)
    for name in ("Answer", "3"):
        assert read_corpus(path, Wanted(name)) == {None: [B, A]}
    assert "text from 'answer'; not used: 'id', 'question'" in capsys.readouterr().err
    with pytest.raises(UserError, match="'id' holds numbers, not text"):
        read_corpus(path, Wanted("id"))
    with pytest.raises(UserError, match="did you mean 'answer'"):
        read_corpus(path, Wanted("anwser"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("label,text\nspam,\nham,\n", "'text' is empty"),
        ("id,label\n" + "1,spam\n2,ham\n" * 5, "no column holds sentences"),
    ],
)
def test_labels_are_the_text_only_when_named(tmp_path, content, cause):
    path = written(tmp_path, "t.csv", content)
    with pytest.raises(UserError, match=f"{cause}, and 'label' may be labels"):
        read_corpus(path, NEW)
    assert read_corpus(path, Wanted("label"))[None][:2] == ["spam", "ham"]


def test_lines_with_commas_stay_whole_unless_they_are_a_table(tmp_path):
    prose = ["Well, no.", "Yes, then.", '"So," she said']
    assert read_corpus(written(tmp_path, "t.txt", "\n".join(prose)), NEW) == {None: prose}
    misnamed = written(tmp_path, "t.txt", f"label\ttext\n0\t{A}\n1\t{B}\n")
    assert read_corpus(misnamed, NEW) == {None: [A, B]}
    assert stored_name("text", misnamed, NEW) == "text.csv"
    assert len(read_corpus(misnamed, Wanted())[None]) == 3  # as an earlier project reads it


def zipped(*names):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name in names:
            archive.writestr(name, "x")
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"{\\rtf1\\ansi A fox}", "an RTF document"),
        (zipped("[Content_Types].xml", "word/document.xml"), "a Word document"),
        (zipped("a.txt"), "a zip archive"),
        (zipped("xl/workbook.xml"), "damaged or locked workbook"),
        (b"%PDF-1.7 \xff", "a PDF document"),
        (b"PAR1\x15\x00", "damaged Parquet"),
        (gzip.compress(A.encode() * 9)[:-12], "truncated or damaged archive"),
        (gzip.compress(b" " * 2**21), "unpacked, the file is over the limit of 1 MB"),
        (A.encode("utf-16"), "save it as UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_format_is_refused_by_its_name(tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(text_files, "MAX_TEXT_MB", 1)
    with pytest.raises(UserError, match=cause):
        read_corpus(written(tmp_path, "t.txt", content), NEW)


def test_a_heic_photograph_is_read(tmp_path):
    import pillow_heif

    pillow_heif.from_pillow(Image.new("RGB", (64, 48), (200, 30, 30))).save(tmp_path / "a.HEIC")
    assert find_pictures(tmp_path) == ["a.HEIC"]
    picture = open_picture(tmp_path / "a.HEIC")
    assert picture.size == (64, 48)
    assert picture.getpixel((9, 9)) == pytest.approx((200, 30, 30), abs=6)
