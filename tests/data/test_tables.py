"""Text and captions from every kind of table."""

import csv
import gzip
import io
import json
import random
import zipfile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from rankgan.core.errors import UserError
from rankgan.data.image_files import find_images, open_image
from rankgan.preparation.readers import text_files
from rankgan.preparation.readers.captions.caption_files import read_captions
from rankgan.preparation.readers.columns import Wanted
from rankgan.preparation.readers.text_files import read_added, read_corpus, read_lines, read_stored
from rankgan.project.user_files import take_text
from rankgan.project.user_images import take_captions

NEW = Wanted()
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
    # As `init` reads the file, and as the stages read its copy with the columns that it chose.
    lines, stored = take_text([path], NEW)
    copy = written(folder, stored.name, path.read_bytes())
    assert lines == read_stored(copy, stored.columns.text) == by_split
    with take_captions([folder], [path], NEW) as (records, _, stored):
        copy = written(folder, stored.name, path.read_bytes())
    assert records == read_captions(copy, stored.columns)
    assert [record[:3] for record in records] == tidy


def random_table(rng):
    """A header or none, rows, and the text's column. Some cells look like names or values."""
    words = ["fox", "text", "Wall", "é", "犬", "NA", "7", "a,", "b;", "|", '"', '"so"', "it's"]
    words += ["\n", "\t"] * rng.randrange(2)

    def sentence():
        if rng.random() < 0.1:
            return rng.choice(["Loved it", "review", "Title", "no, thanks", "ok"])
        middle = rng.choices(words, k=rng.randrange(9))
        return " ".join(["A", *middle, f"runs {rng.random():.4f} m."])

    others = [
        (["id", "Nr", "Which number did you draw from the hat?"], lambda: rng.randrange(999)),
        (["label", "Art", "kind"], lambda: rng.choice(["review", "comment", "spam"])),
        (["Timestamp", "day"], lambda: f"3/{rng.randint(1, 28)}/2024 10:00:00"),
        (["by", "user name"], lambda: f"user{rng.randrange(999)}x"),
    ]
    columns = rng.sample(others, rng.randrange(4))
    names = ["text", "Review", "Satz", "Describe the animal in a sentence or two"]
    columns.insert(at := rng.randint(0, len(columns)), (names, sentence))
    rows = [[make() for _, make in columns] for _ in range(rng.choice([12, 30, 250]))]
    header = [rng.choice(own) for own, _ in columns]
    if rng.random() < 0.3:  # with no header, a first row of names would be one
        header, rows[0][at] = None, rng.choice(["Loved it", "A fox naps on a wall."])
    return header, rows, at


def save_table(rng, folder, header, rows):
    form = rng.choice([*",,;;\t|", "xlsx", *(["json", "jsonl", "parquet"] if header else [])])
    if len(form) > 1:
        table = pd.DataFrame(rows, columns=header)
        if form == "xlsx":
            table.to_excel(folder / "t.xlsx", index=False, header=bool(header))
            return folder / "t.xlsx"
        return saved(folder, form, table, rng.random() < 0.2)
    file = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
    writer = csv.writer(file, delimiter=form, quoting=quoting)
    writer.writerows([header] * bool(header) + rows)
    return written(folder, "t.csv", file.getvalue().encode(rng.choice(["utf-8", "utf-8-sig"])))


@pytest.mark.parametrize("seeds", [range(start, start + 50) for start in (0, 50, 100)])
def test_a_random_table_comes_back_whole_or_asks_for_its_column(tmp_path, seeds):
    asked = 0
    for seed in seeds:
        header, rows, at = random_table(rng := random.Random(seed))
        path = save_table(rng, tmp_path, header, rows)
        texts = [" ".join(row[at].split()) for row in rows]
        try:
            assert read_lines(path) == texts, seed
        except UserError as error:
            asked += 1
            if "may run into the next row" in str(error):
                continue
            assert "--column" in str(error), seed
        assert read_lines(path, header[at] if header else str(at + 1)) == texts, seed
    assert asked < len(seeds) / 3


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
    "Label Studio": json.dumps(
        [
            {
                "id": 1,
                "annotations": [
                    {"result": [{"value": {"text": [text]}, "type": "textarea"}]},
                    {"result": [{"value": {"text": [C]}}], "was_cancelled": True},
                ],
                "file_upload": name,
                "data": {"captioning": f"/data/upload/3/{name}"},
            }
            for name, text in (("a.jpg", A), ("b.jpg", B))
        ]
    ),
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


@pytest.mark.parametrize(
    "content",
    [
        "{0}\t{2}\n{1}\t{3}\n",
        "{0} {2}\n{1} {3}\n",
        "{0}#0 {2}\n{1}#0 {3}\n",
        "{0},{2}\n{1},{3}\n",
        "id,caption\n{0},{2}\n{1},{3}\n",
        "Text;Bild\n{2};{0}\n{3};{1}\n",
        '{{"{0}": ["{2}"], "{1}": ["{3}"]}}',
        '{{"{0}": "{2}", "{1}": "{3}"}}',
        '{{"{0}": [{{"caption": "{2}"}}], "{1}": [{{"caption": "{3}"}}]}}',
        '[{{"id": "{0}", "caption": "{2}"}}, {{"id": "{1}", "caption": "{3}"}}]',
    ],
)
@pytest.mark.parametrize("keys", [("p0", "p1"), ("1007", "1009"), ("1000_693b08", "1001_77c")])
def test_a_pictures_name_needs_no_extension(tmp_path, content, keys):
    second = "Two crows, both wet, share a wire."
    second = B if content.startswith("Text") else second
    records = read_captions(written(tmp_path, "c.txt", content.format(*keys, A, second)))
    assert [record[:2] for record in records] == [(keys[0], A), (keys[1], second)]


def test_a_late_row_that_looks_like_a_header_is_data(tmp_path):
    texts = [f"{A} {n}" for n in range(30)]
    texts[12], texts[15] = "Loved it", "Title"
    path = written(tmp_path, "t.csv", "".join(f"{text},review\n" for text in texts))
    assert read_corpus(path, NEW) == {None: texts}


def test_a_forms_questions_are_its_header(tmp_path):
    question = "Describe the animal in a sentence or two"
    rows = [f"3/{n}/2024 10:00:00,Fox {n},{A} {n}" for n in range(1, 9)]
    path = written(tmp_path, "t.csv", "\n".join([f"Zeit,What is it called?,{question}", *rows]))
    expected = {None: [f"{A} {n}" for n in range(1, 9)]}
    assert read_corpus(path, Wanted(question)) == expected
    lines, stored = take_text([path], NEW)
    assert (lines, stored.columns) == (expected, Wanted(question))


@pytest.mark.parametrize(
    ("title", "header"), [("Caption, second draft", "image,n,caption\n"), ("Pictures,,", "")]
)
def test_the_columns_that_init_records_give_its_reading_again(tmp_path, title, header):
    path = written(tmp_path, "c.csv", f"{title}\n{header}a.jpg,1,{A}\nb.jpg,2,{B}\n")
    with take_captions([tmp_path], [path], NEW) as (records, _, stored):
        chosen = stored.columns
    assert chosen == (Wanted("caption", "image") if header else Wanted("3", "1"))
    assert [record[:2] for record in records] == [("a.jpg", A), ("b.jpg", B)]
    assert read_captions(path, chosen) == records


def test_a_first_row_that_may_be_a_header_is_asked_about(tmp_path):
    path = written(tmp_path, "t.csv", f"Satz\n{A}\n{B}\n")
    with pytest.raises(UserError, match=r"line 1 \('Satz'\) may be a header.*data\.column"):
        read_stored(path, None)
    assert read_stored(path, "Satz") == {None: [A, B]}
    assert read_stored(path, "1") == {None: ["Satz", A, B]}


@pytest.mark.parametrize("index", [True, False])
def test_the_numbers_that_pandas_gives_columns_are_a_header(tmp_path, index):
    pd.DataFrame([A, B]).to_csv(tmp_path / "t.csv", index=index)
    assert read_lines(tmp_path / "t.csv") == [A, B]


def test_an_unclosed_quotation_mark_swallows_no_row(tmp_path):
    texts = [f'"{A}', B, f'{C}"']
    path = written(tmp_path, "t.tsv", "".join(f"{n}\t{text}\n" for n, text in enumerate(texts)))
    assert read_lines(path) == texts
    with pytest.raises(UserError, match=r"line 1: .* may run into the next row"):
        read_lines(written(tmp_path, "t.tsv", f'0\t"{A}\n1\t{B}"\n'))


@pytest.mark.parametrize("form", ["csv", "xlsx", "json", "parquet"])
def test_too_many_columns_are_refused(tmp_path, form):
    path = saved(tmp_path, form, pd.DataFrame({f"c{n}": ["a b"] for n in range(1001)}))
    with pytest.raises(UserError, match="1,001 columns, over the limit of 1,000"):
        read_corpus(path, NEW)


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


@pytest.mark.parametrize("content", ["n,code\n1,c1\n2,c2\n3,c3\n", "n,User ID\n1,ab\n2,cd\n"])
def test_ids_are_never_taken_for_the_text(tmp_path, content):
    with pytest.raises(UserError, match="may be labels or ids"):
        read_corpus(written(tmp_path, "t.csv", content), NEW)


def test_lines_with_commas_stay_whole_unless_they_are_a_table(tmp_path):
    prose = ["Well, no.", "Yes, then.", '"So," she said']
    assert read_corpus(written(tmp_path, "t.txt", "\n".join(prose)), NEW) == {None: prose}
    misnamed = written(tmp_path, "t.txt", f"label\ttext\n0\t{A}\n1\t{B}\n")
    assert read_corpus(misnamed, NEW) == {None: [A, B]}
    assert take_text([misnamed], NEW)[1].name == "text.csv"


def test_a_projects_txt_never_turns_into_a_table_unasked(tmp_path):
    lines = ["label\ttext", f"0\t{A}", f"1\t{B}"]
    path = written(tmp_path, "t.txt", "\n".join(lines))
    with pytest.raises(UserError, match=r"Set data\.column .* or to 'none'"):
        read_stored(path, None)
    assert read_stored(path, "none") == read_added(path) == {None: lines}
    assert read_stored(path, "text") == {None: [A, B]}
    assert read_stored(written(tmp_path, "test.txt", A), "text") == {None: [A]}


def workbook(folder, sheets):
    with pd.ExcelWriter(folder / "t.xlsx") as writer:
        for name, rows in sheets.items():
            pd.DataFrame(rows).to_excel(writer, sheet_name=name, header=False, index=False)
    return folder / "t.xlsx"


D = "An owl waits in the barn."


@pytest.mark.parametrize(
    ("sheets", "expected"),
    [
        ({"Jan": [[A], [B]], "Feb": [[C]], "Sums": [[1, 2]]}, {None: [A, B, C]}),
        ({"a": [["text"], [A], [B]], "b": [[" Text"], [C]]}, {None: [A, B, C]}),
        (
            {"a": [["id", "text"], [1, A], [2, B]], "b": [["Text", "by"], [C, "x"]]},
            {None: [A, B, C]},
        ),
        ({"Jan": [[None, A], [None, B]], "Feb": [[C]]}, {None: [A, B, C]}),
        ({"a": [["Our list"], [None], ["text"], [A], [B]]}, {None: [A, B]}),
        ({"a": [["text"], [A], [B]], "b": [[C]]}, {None: [A, B, C]}),
        ({"a": [["text"], [A], [B]], "About": [["Made by us, in May."]]}, {None: [A, B]}),
        ({"Train times": [[A], [B]], "Bus times": [[C]]}, {None: [A, B, C]}),
        ({"test": [[A], [B]]}, {None: [A, B]}),
        (
            {"Training set": [[A]], "dev": [[B]], "rejected": [[C], [D]]},
            {"train": [A], "validation": [B]},
        ),
        ({"data": [["text"], [A]], "Test": [["text"], [B]]}, {"train": [A], "test": [B]}),
        ({"en_train": [["text"], [A]], "en_test": [["TEXT"], [B]]}, {"train": [A], "test": [B]}),
        ({"train": [["text"], [A]], "old": [["text"], [B], [C]]}, {None: [A]}),
    ],
)
def test_a_workbooks_sheets_are_pooled_or_are_its_splits(tmp_path, sheets, expected):
    assert read_corpus(workbook(tmp_path, sheets), NEW) == expected


def test_sheets_that_are_left_out_are_named_and_doubt_is_asked_about(tmp_path, capsys):
    sheets = {"train": [[A]], "test": [[B]], "rejected": [[C]]}
    read_corpus(workbook(tmp_path, sheets), NEW)
    assert "sheets not named for a split (rejected)" in capsys.readouterr().err
    with pytest.raises(UserError, match="which of the sheets all, rejected are for training"):
        read_corpus(workbook(tmp_path, {"all": [[A]], "test": [[B]], "rejected": [[C]]}), NEW)
    with pytest.raises(UserError, match="the sheet 'test' has other columns"):
        read_corpus(workbook(tmp_path, {"train": [["text"], [A]], "test": [["id"], [7]]}), NEW)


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
    assert find_images(tmp_path) == ["a.HEIC"]
    picture = open_image(tmp_path / "a.HEIC")
    assert picture.size == (64, 48)
    assert picture.getpixel((9, 9)) == pytest.approx((200, 30, 30), abs=6)
