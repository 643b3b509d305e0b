"""Time stamps, numbers and markup go when most records share them, and only then."""

import pandas as pd
import pytest

from rankgan.core.errors import UserError
from rankgan.preparation.readers.text_files import read_lines, read_stored

LINES = [
    "The mill opens at 7:30",
    "2 crows share a wire.",
    "Rain fills the trough, slowly.",
    "An owl waits.",
    "Nobody came.",
]


def saved(folder, form, name="t.txt", head=""):
    text = head + "".join(form.format(n=n, text=text) for n, text in enumerate(LINES, 1))
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize(
    ("head", "form"),
    [
        ("", "{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{text}\n\n"),
        ("", "{n}\r\n\r\n00:00:0{n},000 --> 00:00:0{n},900\r\n\r\n{{\\an8}}<i>{text}</i>\r\n\r\n"),
        ("WEBVTT\nKind: captions\n\n", "00:0{n}.000 --> 00:0{n}.900 align:start\n{text}\n\n"),
        ("WEBVTT\n\n", "NOTE by\nus\n\ncue-{n}\n00:0{n}.000 --> 00:0{n}.900\n<v Ann>{text}\n\n"),
        ("", "0:00:0{n}.000,0:00:0{n}.900\n{text}\n\n"),
        ("", "[00:0{n}.000 --> 00:0{n}.900]  {text}\n"),
        ("[ti:A song]\n", "[00:0{n}.50]{text}\n"),
        ("", "INFO 170000000{n} {text}\n"),
        ("", "{n}.00 {n}.90 {text}\n"),
        ("", "Ann Lee (00:0{n}): {text}\n"),
        ("", "Speaker 1  0:0{n}\n{text}\n"),
        ("", "0:0{n}\n{text}\n"),
        ("", "2024-03-0{n}T10:00:00Z {text}\n"),
        ("", "2024-03-0{n} 10:00:00,123 - INFO - {text}\n"),
        ("", "3/{n}/24, 9:15 PM - Ann Lee: {text}\n"),
        ("", "Mar  {n} 10:00:00 {text}\n"),
        ("", "[10:0{n}] <ann> {text}\n"),
        ("", "{text} (00:0{n}:10)\n"),
        ("", "{n}. {text}\n"),
        ("", "[{n}] {text}\n"),
        ("", "<p class='a'>{text}</p>\n"),
        ("", '<seg id="{n}">{text}</seg>\n'),
        ("<!DOCTYPE html>\n<html><style>\np {color: red}\n</style>", "<p>\n{text}\n</p>"),
    ],
)
def test_a_file_of_lines_gives_its_text_alone(tmp_path, capsys, head, form):
    path = saved(tmp_path, form, head=head)
    assert read_lines(path) == LINES
    assert "taken out" in capsys.readouterr().err
    assert read_stored(path, None) == {None: LINES}
    assert read_lines(path, "none") == path.read_text().splitlines()


def test_a_line_that_rolling_subtitles_show_again_is_read_once(tmp_path):
    cues = [" \nthe<00:00:01.200><c> mill</c>", "the mill\n ", "the mill\nopens<c> now</c>"]
    text = "".join(f"00:0{n}.000 --> 00:0{n}.900\n{cue}\n\n" for n, cue in enumerate(cues))
    (tmp_path / "t.vtt").write_text(f"WEBVTT\n\n{text}")
    assert read_lines(tmp_path / "t.vtt") == ["the mill", "opens now"]


def test_a_cue_of_two_lines_is_one_text(tmp_path):
    path = saved(tmp_path, "{n}\n00:00:0{n},000 --> 00:00:0{n},900\nSo:\n{text}\n\n", "t.srt")
    assert read_lines(path) == [f"So: {line}" for line in LINES]


@pytest.mark.parametrize(
    ("form", "plain"),
    [
        ('<p><span style="a: b;">{}</span></p><ul><li>Pen &amp; ink</li></ul>', "{} Pen & ink"),
        ("{}<br />It&#39;s <b>un</b>true: 1 < 2, <unk>", "{} It's untrue: 1 < 2, <unk>"),
        ("**New:** {} [More](https://a.org/b)", "New: {} More"),
        ("&lt;p&gt;{}&lt;/p&gt;", "{}"),
        ("{} Caf&eacute;&nbsp;a.org?b&copy=1", "{} Café a.org?b&copy=1"),
    ],
)
def test_html_in_cells_becomes_plain_text(tmp_path, form, plain):
    pd.DataFrame({"Body": map(form.format, LINES), "n": 4}).to_csv(tmp_path / "t.csv", index=False)
    assert read_lines(tmp_path / "t.csv") == list(map(plain.format, LINES))


@pytest.mark.parametrize(
    "lines",
    [
        [*LINES, "10:30 is too late.", "Write <b> for bold, and &amp; for &.", "1. Stir."],
        [f"{n} foxes run at 10:00:0{n}" for n in range(9)],
        [f"{1990 + n}: a good year" for n in range(9)],
        [f"{n} {n + 1} 7" for n in range(9)],
        [f"10:0{n}" for n in range(9)],
        [f"<s> <unk> <script>alert({n})</script> </s>" for n in range(9)],
    ],
)
def test_what_is_part_of_the_text_stays(tmp_path, lines):
    (tmp_path / "t.txt").write_text("\n".join(lines))
    assert read_lines(tmp_path / "t.txt") == lines


def test_stamps_among_other_fields_are_refused_and_shown(tmp_path):
    with pytest.raises(UserError, match=r"time stamps .* 'Line: 0,0:00:01.* --column none"):
        read_lines(saved(tmp_path, "Line: 0,0:00:0{n}.00,Default,,{text}\n"))
