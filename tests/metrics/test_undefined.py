"""A score that the data is too little to define is null, with the reason."""

import json

import pytest

import rankgan
from tests.helpers import cli, edit_params


@pytest.mark.parametrize(
    ("samples", "references", "null", "reason"),
    [
        (["a b c d"], ["a b c d"], {"self_bleu_2", "self_bleu_3", "self_bleu_4"}, "one sample"),
        (["a b c d"] * 2, ["a b c"], {"bleu_4", "bleu_4_nltk324"}, "no reference has 4 words"),
        (["a b"] * 2, ["a b c d"], {"self_bleu_3", "self_bleu_4", "distinct_3"}, "has 3 words"),
        (["a b c d"] * 2, ["e f g h"], set(), ""),
    ],
)
def test_text(samples, references, null, reason, capsys):
    scores, unasked = rankgan.score(samples, references), {"oracle_nll", "lm_nll", "mauve"}
    assert {name for name, value in scores.items() if value is None} == null | unasked
    said = capsys.readouterr().err
    assert reason in said and bool(said) == bool(null)


@pytest.mark.parametrize(("second", "defined"), [("a red cat", False), ("a blue dog", True)])
def test_cider_needs_images_whose_references_differ(second, defined, tmp_path, capsys):
    (tmp_path / "c.csv").write_text(f"image,caption\n1.jpg,a red cat\n2.jpg,{second}\n")
    captions = {"1.jpg": ["a red cat"], "2.jpg": [second]}
    scores = rankgan.score(captions, tmp_path / "c.csv", tokenizer="words")
    assert (scores["cider"] is not None) == defined
    assert ("no CIDEr" not in capsys.readouterr().err) == defined


def human_scores(project, captions_of):
    path = project / "data/prepared/c/references.json"
    references = json.loads(path.read_text())
    for number, entry in enumerate(references["test"]):
        entry["captions"] = captions_of(number)
    path.write_text(json.dumps(references))
    cli(project, "evaluate", "c", "human")
    return json.loads((project / "runs/c/scores/human/0/scores.json").read_text())


def test_a_human_caption_is_not_scored_against_its_copies(project):
    def copies(n):
        return [f"a red cat number {n}", f"A red cat number {n} ."] * 2

    run = human_scores(project, copies)
    assert [run["metrics"]["test"][name] for name in ("bleu_4", "rouge_l", "cider")] == [None] * 3
    assert "no image has a second, different caption" in run["undefined"]["test"]["cider"]
    edit_params(project, {"run": {"captions": {"methods": []}}})
    for command in ("evaluate c mle", "compare c", "report c"):
        cli(project, *command.split())
    assert json.loads((project / "reports/metrics/c.json").read_text())["human"]["cider"] is None

    run = human_scores(project, lambda n: copies(n) + ["one blue dog sits"] * (n % 2))
    assert run["metrics"]["test"]["rouge_l"] == 0
    assert run["items_by_decoding"]["one-against-the-rest"]["cider"] == [None, 0] * 6


def test_scores_that_compare_images_need_enough_of_them(finished):
    run = json.loads((finished / "runs/c/scores/cal/0/scores.json").read_text())
    assert (
        len(json.loads((finished / "data/prepared/c/references.json").read_text())["validation"])
        == 6
    )
    compared = {"recall_1", "recall_3", "recall_5", "recall_10", "unique", "vendi"}
    for split, null in (("validation", compared), ("test", {"recall_10"})):  # 6 images, and 12
        assert {name for name in compared if run["metrics"][split][name] is None} == null
        assert compared & run["undefined"][split].keys() == null
    assert "fewer than 10 images, and this split has 6" in run["undefined"]["validation"]["vendi"]
