import csv
import io
import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankgan.core.errors import UserError
from rankgan.data.splits import DataSettings
from rankgan.data.vocabulary import VocabularySettings
from rankgan.preparation.readers.captions.caption_files import read_captions
from rankgan.preparation.readers.captions.image_names import image_ids
from rankgan.preparation.splitting import match_captions
from tests.helpers import cli, edit_params

PAIRS = [("a.jpg", 'A "big" dog, running'), ("a.jpg", "Un café; noir"), ("b é.png", "one ||| two")]


def sheet(rows, delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **options).writerows(rows)
    return text.getvalue()


def read(folder, content, name="c.txt"):
    (folder / name).write_bytes(content.encode())
    return [(record.image, record.caption) for record in read_captions(folder / name)]


CSV = sheet([("image", "caption"), *PAIRS])
FORMS = {
    "coco": json.dumps(
        {
            "images": [{"id": 7, "file_name": "a.jpg"}, {"id": 3, "file_name": "b é.png"}],
            "annotations": [
                {"image_id": i, "caption": c} for i, (_, c) in zip((7, 7, 3), PAIRS, strict=True)
            ],
        }
    ),
    "karpathy": json.dumps(
        {
            "images": [
                {"filename": i, "split": "restval", "sentences": [{"raw": c}]} for i, c in PAIRS
            ]
        }
    ),
    "flickr8k": "".join(f"{i}#{n}\t{c}\n" for n, (i, c) in enumerate(PAIRS)),
    "flickr30k": "image_name| comment_number| comment\n"
    + "".join(f"{i}| 0| {c}\n" for i, c in PAIRS).replace("0| Un", "4   Un"),
    "flickr8k from a spreadsheet": sheet([(f"{i}#0", c) for i, c in PAIRS], "\t"),
    "csv": CSV,
    "tsv": sheet([("file_name", "text"), *PAIRS], "\t"),
    "semicolons": sheet([(" Image Name ", "CAPTION"), *PAIRS], ";"),
    "no header": sheet(PAIRS),
    "all quoted": sheet([("image", "caption"), *PAIRS], quoting=csv.QUOTE_ALL),
    "other columns": sheet([("", "Caption", "by", "Photo"), *((0, c, "me", i) for i, c in PAIRS)]),
    "wide": sheet(
        [("image", "caption 1", "caption 2"), ("a.jpg", PAIRS[0][1], PAIRS[1][1]), (*PAIRS[2], "")]
    ),
    "title and empty rows": "My captions, 2nd try,\r\n,\r\n\r\n" + CSV.replace("\r\n", "\r\n,\r\n"),
    "bom, nfd": "\ufeff" + unicodedata.normalize("NFD", CSV),
    "old mac": CSV.replace("\r\n", "\r"),
    "quoted break": CSV.replace("dog, ", "dog,\n"),
    "bare comma": "image,caption\n" + "\n".join(map(",".join, PAIRS)),
    "two files joined": CSV.replace("b é", "image,caption\r\nb é"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_records(tmp_path, form):
    assert read(tmp_path, FORMS[form]) == PAIRS


@pytest.mark.parametrize("form", ["flickr8k", "flickr30k", "csv", "tsv"])
@pytest.mark.parametrize("odd", ["\r", "\u2028", "\x0b", "\x0c", "\x85"])
def test_odd_breaks_stay_inside_their_caption(tmp_path, form, odd):
    assert read(tmp_path, FORMS[form].replace("Un café", f"Un{odd}café")) == PAIRS


@given(
    st.lists(
        st.text("ab é,;|\t\"'\n", min_size=1, max_size=12).filter(str.strip), min_size=1, max_size=5
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_whatever_a_csv_writer_saves_is_read_back(tmp_path_factory, captions, delimiter, ending):
    pairs = [(f"{n}.jpg", caption) for n, caption in enumerate(captions)]
    content = sheet([("image", "caption"), *pairs], delimiter, lineterminator=ending)
    assert read(tmp_path_factory.mktemp("csv"), content) == [
        (i, " ".join(c.split())) for i, c in pairs
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no captions"),
        ("image,caption\n", "no captions"),
        ('[[""], [], [""]]', "no captions"),
        ("x,y\n1,2\n", "of 'x', 'y'; name it with --image-column"),
        ("image,caption_en,caption_de\na.jpg,a dog,ein Hund\n", "'caption_de' could each be"),
        ("a.jpg\tby me\ta cat\n", "name one with --column"),
        ("a.jpg#0\ta cat\ta remark\n", "name one with --column"),
        ("image,split\na.jpg,test\n", "'split' holds split names"),
        ('image,caption\na.jpg,"a dog\nb.jpg,a cat\n', "line 2: a quotation mark"),
        ('image,caption\na.jpg,"a dog\nb.jpg,a cat"\n', "line 2: a quotation mark"),
        ("image,caption\na.jpg,a dog\nthat runs\n", "line 3 has 1 of 2 cells"),
        ("caption,image\na dog, running,a.jpg\n", "line 2 has more cells"),
        ("image,caption,split\na.jpg,a dog,tset\n", "did you mean 'test'"),
        ('{"images": [{"filename": "a.jpg"}]}', "'sentences' is missing"),
        ('{"images": [', "not valid JSON"),
        pytest.param('{"a":' + "[" * 100_000, "nesting limit", id="deep"),
        pytest.param("image,caption\na.jpg," + "a" * 200_000, "limit of 100,000", id="long"),
    ],
)
def test_an_unusable_file_gets_its_cause(tmp_path, content, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, content)


def match(folder, rows, available, **data):
    (folder / "c.csv").write_text(sheet([("image", "caption", "split"), *rows]))
    return match_captions(
        read_captions(folder / "c.csv"),
        available,
        folder,
        DataSettings(**data),
        VocabularySettings(min_count=1),
    )


def images(prepared):
    return {split: [item.image for item in items] for split, items in prepared.splits.items()}


NAMES = [f"{n}.jpg" for n in range(10)]
ROWS = [(name, f"picture {name}") for name in NAMES]


def test_what_does_not_pair_up_is_counted_and_named(tmp_path):
    prepared = match(tmp_path, [*ROWS, ("gone.jpg", "x"), ("0.jpg", "")], [*NAMES, "spare.jpg"])
    assert prepared.notes == [
        "sentences left out, empty: 1",
        "images left out, named but not found: 1 (gone.jpg)",
        "images left out, with no caption: 1 (spare.jpg)",
    ]


def test_the_split_is_seeded_and_by_image(tmp_path):
    first = images(match(tmp_path, ROWS * 3, NAMES))
    assert sorted(name for names in first.values() for name in names) == NAMES
    assert images(match(tmp_path, ROWS[::-1], NAMES)) == first
    assert images(match(tmp_path, ROWS, NAMES, seed=1)) != first


def test_an_image_in_two_splits_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"3\.jpg is listed in two splits"):
        match(tmp_path, [*ROWS, ("3.jpg", "x", "train"), ("3.jpg", "y", "val")], NAMES)
    (tmp_path / "list").write_text("3.jpg")
    with pytest.raises(UserError, match=r"3\.jpg is listed in two splits"):
        match(tmp_path, ROWS, NAMES, splits={"validation": "list", "test": "list"})


def test_a_split_list_that_matches_nothing_is_refused(tmp_path):
    (tmp_path / "list").write_text("3.jpg 1")
    with pytest.raises(UserError, match="list gives no usable images for test"):
        match(tmp_path, ROWS, NAMES, splits={"test": "list"})


def test_one_file_name_in_two_folders_is_kept_apart(tmp_path):
    available = [*NAMES, "cats/x.jpg", "dogs/x.jpg", "dogs/Y.JPG"]
    rows = [
        *ROWS,
        ("cats/x.jpg", "cat"),
        ("dogs\\x.jpg", "dog"),
        ("y.jpg", "pup"),
        ("cats/y.jpg", "no"),
    ]
    found = {
        i.image: i.texts
        for items in match(tmp_path, rows, available).splits.values()
        for i in items
    }
    assert [found[name] for name in available[-3:]] == [["cat"], ["dog"], ["pup"]]
    with pytest.raises(UserError, match=r"could mean cats/x\.jpg, dogs/x\.jpg"):
        match(tmp_path, [("x.jpg", "which")], available)


def test_names_that_do_not_match_show_both_sides(tmp_path):
    with pytest.raises(UserError, match=r"captions name 0\.jpg.*images are other\.jpg"):
        match(tmp_path, ROWS, ["other.jpg"])


@pytest.mark.parametrize("counts", [(1, 7), (1,)])
def test_uneven_caption_counts_train_and_score(project, counts):
    edit_params(project, {"experiments": {"c": {"pretrain": {"epochs": 15}}}})
    rows = [
        (f"{n}.jpg", f"a red cat {k}") for n in range(60) for k in range(counts[n % len(counts)])
    ]
    (project / "data/raw/c/captions.csv").write_text(
        sheet([("image", "caption"), *rows, ("1.jpg", "")])
    )
    for command in (
        "vocabulary c",
        "features c",
        "encoder c",
        "pretrain c",
        "adversarial c cal_cider",
        "evaluate c human mle cal_cider",
    ):
        cli(project, *command.split())
    scores = json.loads((project / "runs/c/scores/mle/0/scores.json").read_text())
    assert scores["metrics"]["test"]["rouge_l"] > 0.5


def test_coco_results_use_the_number_in_a_coco_file_name():
    ids = image_ids(["x/COCO_val2014_000000000042.jpg", "000000000007.jpg", "7.jpg"])
    assert list(ids.values()) == [42, 7, "7.jpg"]
