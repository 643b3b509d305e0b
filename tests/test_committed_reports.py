"""The committed reports, which are outputs of `dvc repro`, and what the README quotes of them."""

import json

import pytest

from tests.helpers import ROOT

COLUMNS = {
    "Oracle NLL": ("oracle", "oracle_nll", 2),
    "Held-out NLL": ("oracle", "heldout_nll", 2),
    "Poems BLEU-2": ("poems", "bleu_2", 2),
    "Shakespeare BLEU-2": ("shakespeare", "bleu_2", 2),
    "COCO BLEU-2": ("coco_text", "bleu_2", 2),
    "Flickr8k CIDEr": ("flickr8k", "cider", 3),
    "Recall at 1": ("flickr8k", "recall_1", 1),
}


def metrics(experiment):
    return json.loads((ROOT / f"reports/metrics/{experiment}.json").read_text())


def test_the_demo_captioner_names_what_is_in_held_out_pictures():
    for method in ("mle", "cal"):  # chance is 1 in 5 colours and 1 in 4 shapes
        scores = metrics("demo_scenes")[method]
        assert min(scores["names_colour"], scores["names_shape"]) > 0.8


@pytest.mark.parametrize("column", COLUMNS)
def test_the_readme_quotes_the_reports(column):
    experiment, metric, digits = COLUMNS[column]
    blocks = (ROOT / "README.md").read_text(encoding="utf-8").split("\n\n")
    (table,) = [block for block in blocks if f"| {column} |" in block]
    head, _, *rows = ([cell.strip("` ") for cell in row.split("|")] for row in table.splitlines())
    assert rows
    for row in rows:
        scores = metrics(experiment)[row[1]]
        values = [scores[key] for key in (metric, f"{metric}_std") if scores[key] is not None]
        assert row[head.index(column)] == " ± ".join(f"{value:.{digits}f}" for value in values)
