"""The judge on pretrained encoders, and its check against people's grades."""

import json
import re
import shutil

import h5py
import numpy as np
import pytest
import torch

from rankgan.core.errors import UserError
from rankgan.core.runtime import CPU
from rankgan.judging.agreement import Graded, read_grades, tau_c
from rankgan.models.rankers.judge import Judge
from tests.helpers import (
    COLOURS,
    ROOT,
    cli,
    edit_params,
    refused,
    use_pictures,
    write_hub_model,
)
from tests.metrics.test_java import with_java

SMALL = {"text": "reader", "steps": 150, "lr": 0.01, "monitor_every": 50}
SMALL |= {"network": {"hidden": 32, "joint": 8, "dropout": 0.0}}
GIVEN = SMALL | {"precomputed": "other.h5", "features": {"backbone": "other"}}
CAPTIONS = {"a.jpg": ["a dog", "the dog"], "b é.jpg": ["a cat", "a dog"]}


def with_judge(project, settings):
    """Its features tell the pictures' colours, in another way than the captioners' do."""
    if not (project / "reader").exists():
        write_hub_model(project / "reader", "BertModel")
    rng = np.random.default_rng(1)
    with h5py.File(project / "data/raw/c/other.h5", "w") as file:
        file["names"] = [f"{n}.jpg" for n in range(60)]
        file["features"] = rng.random((4, 6))[np.arange(60) % 4] + 0.01 * rng.random((60, 6))
    edit_params(project, {"experiments": {"c": {"encoder": {"steps": 2, "judge": settings}}}})


def scores(project, method):
    return json.loads((project / f"runs/c/scores/{method}/0/scores.json").read_text())


def names(project, split):
    return json.loads((project / "data/prepared/c/images.json").read_text())["names"][split]


def test_a_judge_adds_its_scores_and_moves_no_other(project):
    with_judge(project, GIVEN | {"text": None})
    found = []
    for text in (None, "reader"):
        with_judge(project, {"text": text})
        cli(project, "encoder", "c")
        shutil.rmtree(project / "reader")  # the file holds it whole
        cli(project, "evaluate", "c", "human")
        found.append(scores(project, "human")["metrics"]["test"])
    before, after = found
    changed = {name for name in before if after[name] != before[name]}
    assert changed == {f"judge_recall_{k}" for k in (1, 3, 5)}  # 12 images are too few for 10
    # A caption tells the colour and no more, so it finds its picture among those of that colour.
    alike = np.bincount([int(name[:-4]) % len(COLOURS) for name in names(project, "test")])
    assert alike.max() <= 5
    assert after["judge_recall_5"] == 100


def test_the_report_goes_by_the_judge(finished, tmp_path):
    project = shutil.copytree(finished, tmp_path / "p")
    with_judge(project, GIVEN)
    edit_params(project, {"run": {"captions": {"methods": ["cal"]}}, "report": {"paper": "coco"}})
    for command in ("encoder c", "evaluate c human mle cal", "compare c", "report c"):
        cli(project, *command.split())
    assert "Judge's recall at 1 (higher" in (project / "reports/c/accuracy_recall.svg").read_text()
    page = (project / "reports/c/README.md").read_text("utf-8")
    assert "apart (judge's recall at 1)" in page and "by the pretrained judge (Table 4)" in page


def test_test_pictures_do_not_shape_the_judge(project):
    with_judge(project, GIVEN | {"steps": 20})
    weights = []
    for scale in (1, -3):
        with h5py.File(project / "data/raw/c/other.h5", "r+") as file:
            for name in names(project, "test"):
                file["features"][int(name[:-4])] *= scale
        cli(project, "encoder", "c")
        weights.append((project / "runs/c/encoder/judge.safetensors").read_bytes())
    assert weights[0] == weights[1]


def test_it_learns_from_the_pictures_that_max_train_leaves_out(project):
    with_judge(project, GIVEN)
    everyone = len(names(project, "train"))
    edit_params(project, {"experiments": {"c": {"data": {"max_train": 2}}}})
    for command in ("vocabulary c", "features c", "encoder c", "evaluate c human"):
        cli(project, *command.split())
    found = scores(project, "human")
    assert f"|learned-from:{everyone}" in found["signatures"]["judge_recall_K"]
    assert found["metrics"]["test"]["judge_recall_5"] == 100  # two pictures have not four colours


def test_it_reads_pictures_by_a_backbone_that_no_captioner_has(project):
    use_pictures(project, 8)
    cli(project, "vocabulary", "c")
    cli(project, "features", "c")
    with_judge(project, SMALL | {"steps": 2, "features": {"backbone": "resnet18"}})
    assert "would not be independent" in refused(project, "encoder", "c")
    with_judge(project, {"features": {"backbone": "resnet50"}})
    cli(project, "encoder", "c")
    judge = Judge.load(project / "runs/c/encoder/judge.safetensors", CPU)
    assert re.fullmatch("timm/resnet50.a1_in1k@[0-9a-f]{40}", judge.about["images"])
    assert judge.about["width"] == 2048


@with_java
def test_it_agrees_with_grades_that_follow_the_pictures(project):
    tested = names(project, "test")
    rows = [
        f"{image}\t{source}#0\t{4 if int(image[:-4]) % 4 == int(source[:-4]) % 4 else 1}\t2"
        for image in tested
        for source in tested
    ]
    (project / "data/raw/c/grades.txt").write_text("\n".join(rows))
    with_judge(project, GIVEN | {"grades": "grades.txt"})
    cli(project, "encoder", "c")
    cli(project, "evaluate", "c", "human")
    taus = Judge.load(project / "runs/c/encoder/judge.safetensors", CPU).about["tau_c"]
    assert min(taus["judge"], taus["cider"]) > 0.1
    signature = scores(project, "human")["signatures"]["judge_recall_K"]
    assert f"tau-c-of-judge:{taus['judge']}" in signature


def test_tau_c_by_hand():
    pairs = [Graded("", "", grades) for grades in ([1, 1], [1, 2], [3, 2])]
    # 9 pairs agree and none disagrees; 2 (9 - 0) / (6^2 (3 - 1) / 3).
    assert tau_c(pairs, [0.1, 0.2, 0.3]) == 0.75
    assert tau_c(pairs, [0.3, 0.2, 0.1]) == -0.75
    assert tau_c(pairs, [0.1, 0.1, 0.1]) is None


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", " \r\n\r\n"), ("", "\t\r")])
def test_a_pictures_own_captions_are_left_out_of_the_grades(tmp_path, start, end):
    rows = ["a.jpg\tb é.jpg#0\t1\t2", "a.jpg\ta.jpg#1\t4\t4", "b é.jpg\ta.jpg#1\t3.5"]
    (tmp_path / "g").write_bytes((start + end.join(rows) + end).encode())
    assert read_grades(tmp_path / "g", CAPTIONS) == [
        Graded("a.jpg", "a cat", [1, 2]),
        Graded("b é.jpg", "the dog", [3.5]),
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.jpg\tb é.jpg\t1", "line 1: not PICTURE"),
        ("c.jpg\ta.jpg#0\t1", "c.jpg is not in the test split"),
        ("a.jpg\tb é.jpg#2\t1", "has no caption #2"),
        ("a.jpg\tb é.jpg#0\t1\t1", "two different grades"),
    ],
)
def test_bad_grades_are_refused(tmp_path, row, cause):
    (tmp_path / "g").write_text(row, encoding="utf-8")
    with pytest.raises(UserError, match=cause):
        read_grades(tmp_path / "g", CAPTIONS)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_stored_judge_scores_as_it_did(version):
    folder = ROOT / "tests/stored/v1"
    judge = Judge.load(folder.with_name(version) / "judge.safetensors", CPU)
    captions = judge.captions([["a", "red", "cat"], ["one", "blue", "dog", "sits"]])
    found = judge.heads.similarity(judge.images(torch.eye(6)[:2]), captions)
    expected = json.loads((folder / "judge.json").read_text())
    assert found.flatten().tolist() == pytest.approx(expected, abs=1e-4)
