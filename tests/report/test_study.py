"""The answers here are made up by the tests, to check the arithmetic."""

import json

import pandas as pd
import pytest

from rankgan.core.errors import UserError
from rankgan.report.human_study import export, tally
from tests.helpers import cli

TEXTS = {"first": [f"good {n}" for n in range(9)], "second": [f"poor {n}" for n in range(9)]}


def exported(folder, pairs):
    export(folder / "s", TEXTS, {}, pairs, 6, 0)
    return pd.read_csv(folder / "s/sheet.csv"), folder / "s/key.json"


def test_grades_are_blind_shuffled_and_tallied(tmp_path):
    sheet, key = exported(tmp_path, False)
    good = sheet.text.str.startswith("good")
    assert list(sheet.columns) == ["item", "text", "grade"]
    assert list(good) not in ([True, False] * 6, sorted(good), sorted(good)[::-1])
    sheet.assign(grade=good * 6 + 2).to_csv(tmp_path / "1.csv", index=False)
    sheet.assign(grade=good * 4.0 + 2).rename(columns=str.upper)[::-1].to_csv(
        tmp_path / "2.csv", sep=";", decimal=","
    )
    rows = json.loads(cli(tmp_path, "study", "tally", key, "1.csv", "2.csv", "--json").stdout)
    assert [(r["name"], r["mean"], r["items"], r["answers"]) for r in rows] == [
        ("first", 7, 6, 12),
        ("second", 2, 6, 12),
    ]


def test_choices_follow_the_method_whichever_side_it_is_on(tmp_path):
    sheet, key = exported(tmp_path, True)
    choices = ["A" if text.startswith("good") else "b " for text in sheet.a]
    assert len(set(choices)) == 2
    sheet.assign(choice=[*choices[:4], "tie", ""]).to_csv(tmp_path / "1.csv", index=False)
    (row,) = tally(key, [tmp_path / "1.csv"])
    assert (row["name"], row["mean"], row["low"]) == (
        "first over second",
        0.9,
        pytest.approx(0.9 - 2.776445 * 0.1),
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"grade": 11}, "row 2: '11' is not one of"),
        ({"grade": 5, "item": "x"}, "not of this study"),
        ({}, "no answers"),
    ],
)
def test_a_bad_sheet_gets_its_cause(tmp_path, changes, message):
    sheet, key = exported(tmp_path, False)
    sheet.assign(**changes).to_csv(tmp_path / "1.csv", index=False)
    with pytest.raises(UserError, match=message):
        tally(key, [tmp_path / "1.csv"])


def test_a_key_is_never_overwritten(tmp_path):
    exported(tmp_path, False)
    with pytest.raises(UserError, match="exists"):
        exported(tmp_path, True)
