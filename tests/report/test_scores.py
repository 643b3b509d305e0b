"""Stored scores, as the report reads them."""

import json
import zipfile

import pytest

from rankgan.publishing.publication import open_publication
from rankgan.report.statistics.scores import upgrade
from tests.helpers import ROOT


def test_counts_and_the_start_epoch_are_those_that_the_experiment_was_run_with():
    results = open_publication(ROOT / "reports/published/oracle")
    nlls = [point["heldout_nll"] for point in results.first("mle").curve]
    assert results.first("rankgan").start_epoch == len(nlls)
    assert results.first("rankgan_from_best").start_epoch == nlls.index(min(nlls)) + 1 < len(nlls)
    coco = open_publication(ROOT / "reports/published/coco_text").first("rankgan")
    assert (coco.test_items, coco.self_bleu_samples, coco.candidates) == (5000, 1000, 0)


def test_a_captioners_scores_of_version_1_name_their_decoding_and_count_their_images():
    with zipfile.ZipFile(ROOT / "tests/stored/v1/caption_publication.zip") as stored:
        scores = upgrade(json.loads(stored.read("scores/cal/0/scores.json")), [])
    assert (scores.version, scores.decoding) == (1, "rerank")
    assert scores.test_items == len(scores.items["cider"]) > 0


@pytest.mark.parametrize("name", ["o", "t", "c"])
def test_stored_fields_are_what_an_earlier_releases_scores_are_given(finished, name):
    added = {"test_items", "self_bleu_samples", "distinct_samples", "candidates", "decoding"}
    folder = finished / "runs" / name / "scores"
    runs = {path.parts[-3]: json.loads(path.read_text()) for path in folder.glob("*/0/scores.json")}
    for stored in runs.values():
        earlier = {key: value for key, value in stored.items() if key not in added}
        assert stored["test_items"] > 0 and upgrade(stored, []) == upgrade(earlier, [])
    trained = runs["cal" if name == "c" else "rankgan"]
    guessed = upgrade(trained | {"start_epoch": None}, runs["mle"]["curve"]).start_epoch
    assert trained["start_epoch"] == upgrade(trained, []).start_epoch == guessed > 0
