"""`score` reads its files as `init` does, and scores nothing but their texts."""

import json
import shutil

import pandas as pd
import pytest
from pycocoevalcap.cider.cider import Cider

import rankgan
from rankgan.core.errors import UserError
from rankgan.preparation.readers.columns import Wanted
from rankgan.preparation.readers.scored import Scored
from rankgan.report.pages.sheets import write_sheet
from tests.helpers import cli, needs, refused

LINES = [f"a {animal} sits, wet, on a wall" for animal in ("fox", "crow", "hare", "toad")]
GUESSES = [line.replace("wet, ", "") for line in LINES]


def written(folder, name, content):
    (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder / name


def results(texts, ids=range(9)):
    return [{"image_id": n, "caption": text} for n, text in zip(ids, texts, strict=False)]


TEXT_FORMS = {
    "t.csv": pd.DataFrame({"name": list("abcd"), "text": LINES}).to_csv(),
    "t.json": LINES,
    "list.txt": LINES,
    "records.txt": "\n".join(json.dumps({"text": line}) for line in LINES),
    "bare.txt": "id,text\n" + "".join(f"{n},{line}\n" for n, line in enumerate(LINES)),
    "ranked.txt": "".join(f"0.5\t{line}\n" for line in LINES),
    "marked.txt": "".join(f"<|startoftext|>{line}<|endoftext|>\n" for line in LINES),
}


@pytest.mark.parametrize("name", TEXT_FORMS)
def test_a_files_syntax_is_never_scored(tmp_path, name):
    path, expected = written(tmp_path, name, TEXT_FORMS[name]), rankgan.score(LINES, LINES)
    assert expected["bleu_4"] == 1
    assert rankgan.score(path, LINES) == rankgan.score(LINES, path) == expected


def test_every_file_of_references_counts(tmp_path):
    written(tmp_path, "s.txt", "\n".join(LINES))
    files = [written(tmp_path, "a.txt", LINES[0]), written(tmp_path, "b.json", LINES[1:])]
    flags = ["--references", "a.txt", "--references", "b.json", "--json"]
    scores = json.loads(cli(tmp_path, "score", "s.txt", *flags).stdout)
    assert scores["bleu_4"] == 1 and "refs:all(4)" in scores["signature"]
    assert rankgan.score(LINES, files) == rankgan.score(LINES, map(str, files)) == scores


def test_columns_are_named_where_there_is_doubt(tmp_path):
    pd.DataFrame({"guess": GUESSES, "truth": LINES}).to_csv(tmp_path / "t.csv")
    written(tmp_path, "s.txt", "\n".join(GUESSES))
    assert "--column" in refused(tmp_path, "score", "s.txt", "--references", "t.csv")
    for flags in ("s.txt --column truth", "t.csv --column guess --reference-column truth"):
        printed = cli(tmp_path, "score", *flags.split(), "--references", "t.csv", "--json")
        assert json.loads(printed.stdout) == rankgan.score(GUESSES, LINES)


def test_captions_alone_get_the_scores_that_need_no_references(tmp_path):
    scores = rankgan.score(written(tmp_path, "r.json", results(GUESSES)), tokenizer="letters")
    assert [scores[name] for name in ("length", "unique", "words_used")] == [6, 1, 8]
    assert scores["cider"] is None


@pytest.mark.parametrize("image", [{}, {"file_name": None}, {"file_name": "{}.jpg"}])
@pytest.mark.parametrize(("ids", "form"), [(range(4), "{}"), ("wxyz", "<start> {} <end>")])
def test_coco_references_need_only_ids(tmp_path, capsys, image, ids, form):
    images = [{"id": n} | {k: v and v.format(f"p{n}") for k, v in image.items()} for n in ids]
    truth = written(tmp_path, "a.json", {"images": images, "annotations": results(LINES, ids)})
    path = written(tmp_path, "r.json", results(map(form.format, GUESSES), ids)[::-1])
    sides = ({n: [text] for n, text in enumerate(side)} for side in (LINES, GUESSES))
    expected = Cider().compute_score(*sides)[0]
    assert rankgan.score(path, truth, tokenizer="whitespace")["cider"] == pytest.approx(expected)
    assert ("removed: 8" in capsys.readouterr().err) == ("<" in form)


@pytest.mark.parametrize(
    "content",
    [
        'a/1.jpg\t"Hi", it says\r2.png\tb\r',
        'My captions;\n"Caption";" Image"\n"""Hi"", it says";"a/1.jpg"\nb;2.png',
        'a/1.jpg,"""Hi"", it says"\r\n\r\n2.png,b',
    ],
)
def test_results_are_read_as_people_save_them(tmp_path, content):
    (tmp_path / "r").write_bytes(content.encode("utf-8-sig"))
    read = Scored("samples", tmp_path / "r", Wanted())
    assert read.has_captions()
    found = [(entry.image, entry.text) for entry in read.captions()]
    assert found == [("a/1.jpg", '"Hi", it says'), ("2.png", "b")]
    (tmp_path / "r").write_text("see a.jpg for more\nand\tthis")
    assert not read.has_captions()


def test_names_and_captions_that_a_sheet_guarded_are_scored(tmp_path):
    captions = {f"{mark}1.jpg": f"{mark}{line}" for mark, line in zip("=+-@", LINES, strict=True)}
    write_sheet(tmp_path / "r.csv", pd.DataFrame(captions.items(), columns=["image", "caption"]))
    assert "'=1.jpg" in (tmp_path / "r.csv").read_text()
    assert rankgan.score(tmp_path / "r.csv", captions, tokenizer="whitespace")["rouge_l"] == 1


def test_references_may_lie_beside_their_pictures(tmp_path):
    for name, line in zip("abcd", LINES, strict=True):
        written(tmp_path, f"{name}.jpg", "")
        written(tmp_path, f"{name}.txt", line)
    captions = dict(zip("abcd", LINES, strict=True))
    assert rankgan.score(captions, tmp_path, tokenizer="words")["rouge_l"] == 1


CAPTION_FORMS = {
    "r.json": results(LINES),
    "coco.txt": {"images": [{"id": n} for n in range(4)], "annotations": results(LINES)},
    "by_id.json": {f"p{n}": [line] for n, line in enumerate(LINES)},
    "r.csv": pd.DataFrame(results(LINES)).to_csv(index=False),
    "printed.txt": "".join(f"{n}.jpg\t{line}\n" for n, line in enumerate(LINES)),
    "spaced.txt": "".join(f"{n}.jpg#0 {line}\n" for n, line in enumerate(LINES)),
}


@pytest.mark.parametrize("name", CAPTION_FORMS)
def test_captions_and_sentences_are_never_compared(tmp_path, name):
    captions = written(tmp_path, name, CAPTION_FORMS[name])
    assert rankgan.score(captions, captions, tokenizer="words")["rouge_l"] == 1
    files = [written(tmp_path, "t.txt", "\n".join(LINES)), written(tmp_path, "t.json", LINES)]
    for sentences in (LINES, *files):
        for pair in ((sentences, captions), (captions, sentences)):
            with pytest.raises(UserError, match="name no pictures"):
                rankgan.score(*pair, tokenizer="words")


@pytest.mark.parametrize(
    "texts",
    [("一只狐狸坐在墙上。", "两只乌鸦，站在电线上。"), ("สุนัขวิ่งบนหญ้า สีเขียวสดใส", "แมวนอนบนเก้าอี้ไม้")],
)
def test_a_script_with_no_spaces_needs_a_tokenizer_that_cuts_it(texts):
    with pytest.raises(UserError, match="--tokenizer characters"):
        rankgan.score(texts, texts)
    assert rankgan.score(texts, texts, tokenizer="characters")["bleu_4"] == 1
    cut = ["一只 狐狸 坐在 墙上 。", "สุนัข วิ่ง บน หญ้า"]
    assert rankgan.score(cut, cut)["bleu_4"] == 1


@needs(shutil.which("java"), "needs Java")
@pytest.mark.parametrize(
    ("caption", "flag"), [("一只狐狸坐在墙上。", "characters"), ("ಒಂದು ನಾಯಿ ಹುಲ್ಲಿನ ಮೇಲೆ", "words")]
)
def test_captions_that_the_ptb_tokenizer_cannot_cut_are_refused(caption, flag):
    captions = {"a.jpg": [caption]}
    with pytest.raises(UserError, match=f"--tokenizer {flag}"):
        rankgan.score(captions, captions)
    assert rankgan.score(captions, captions, tokenizer=flag)["bleu_4"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("samples", "references", "advice"),
    [
        (LINES, [[line] for line in LINES], "flat list"),
        ([line.split() for line in LINES], None, "flat list"),
        (results(LINES), None, "flat list"),
        (pd.DataFrame({"text": LINES}), None, "DataFrame"),
        (None, LINES, "NoneType"),
        ({"a.jpg": [None]}, None, "item 1 is None"),
        (LINES, {"a.jpg": LINES}, "name no pictures"),
        (" ".join(LINES * 9), None, "no such file.* list of"),
        (LINES, "一只狐狸。" * 99, "no such file.* list of"),
    ],
    ids=range(9),
)
def test_a_slip_in_python_is_told_what_to_pass(samples, references, advice):
    with pytest.raises(UserError, match=advice):
        rankgan.score(samples, references)


@pytest.mark.parametrize(
    "keys", [["img0", "img1", "img2", "img3"], ["fox", "crow", "hare", "toad"], list("1234")]
)
def test_a_mapping_in_a_file_scores_as_it_does_in_python(tmp_path, keys):
    guesses = dict(zip(keys, GUESSES, strict=True))
    truths = {key: [line, f"it is {key}"] for key, line in zip(keys, LINES, strict=True)}
    written(tmp_path, "r.json", dict(reversed(guesses.items())))
    written(tmp_path, "t.json", truths)
    flags = ["--references", "t.json", "--tokenizer", "whitespace", "--json"]
    scores = json.loads(cli(tmp_path, "score", "r.json", *flags).stdout)
    assert scores == pytest.approx(rankgan.score(guesses, truths, tokenizer="whitespace"))
    expected = Cider().compute_score(truths, {key: [text] for key, text in guesses.items()})[0]
    assert scores["cider"] == pytest.approx(expected)


def test_references_may_name_their_images_by_address():
    truths = {f"https://example.com/i/a%20{n}.jpg?v=1": line for n, line in enumerate(LINES)}
    guesses = {f"a {n}.jpg": line for n, line in enumerate(LINES)}
    assert rankgan.score(guesses, truths, tokenizer="words")["rouge_l"] == 1


def test_every_column_of_references_counts(tmp_path):
    pd.DataFrame({"guess": GUESSES, "a": LINES, "b": GUESSES}).to_csv(tmp_path / "t.csv")
    flags = "--column guess --references t.csv --reference-column a --reference-column b --json"
    scores = json.loads(cli(tmp_path, "score", "t.csv", *flags.split()).stdout)
    assert scores == rankgan.score(GUESSES, LINES + GUESSES)
