"""Known answers on real data, when RANKGAN_DATA names its folder.

That has oracle/, poems/, shakespeare/, flickr8k/, coco-text/, coco-mini/ and caption-formats/. The
last holds the first rows of Kaggle's Flickr8k CSV, two Flickr30k files and Karpathy's JSON.
"""

import json
import shutil

import pytest
import torch

import rankgan
from rankgan.core.config.params import Params
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU
from rankgan.metrics.monitored.likelihood import oracle_nll
from rankgan.models.decoding.beam import beam_search
from rankgan.models.decoding.sampling import sample
from rankgan.models.generators.oracle import load_oracle
from rankgan.pipeline.raw_data import sources_of
from rankgan.preparation.readers.captions.caption_files import read_captions
from tests.helpers import ROOT, cli, edit_params

FOLDERS = {"coco_text": "coco-text", "coco": "coco-mini"}
PARAMS = Params(ROOT / "params.yaml")


def project_on(real_data, folder, name):
    shutil.copy(ROOT / "params.yaml", folder)
    shutil.copytree(ROOT / "experiments", folder / "experiments")
    (folder / "data/raw").mkdir(parents=True)
    data = sources_of(PARAMS, name)[0].removeprefix("paper_")
    (folder / "data/raw" / name).symlink_to(real_data / FOLDERS.get(data, data))


def test_the_published_oracle(real_data):
    oracle = load_oracle(real_data / "oracle/target_params.pkl", CPU)
    uniform = torch.randint(5000, (2000, 20), generator=torch.Generator().manual_seed(0))
    assert oracle_nll(oracle, torch.arange(20)[None]) == pytest.approx(11.6122, abs=1e-4)
    assert oracle_nll(oracle, beam_search(oracle, 1, 1)) == pytest.approx(2.7561, abs=1e-4)
    assert oracle_nll(oracle, sample(oracle, 4000, Key(0))) == pytest.approx(5.75, abs=0.03)
    assert oracle_nll(oracle, uniform) == pytest.approx(11.42, abs=0.04)


def test_bleu_on_coco_captions(real_data):
    lines = (real_data / "coco-text/captions_8to20.txt").read_text().split("\n")
    scores = rankgan.score(lines[:100], lines[100:1100], tokenizer="alphanumeric", lowercase=True)
    found = [scores[f"{name}_{n}"] for name in ("bleu", "self_bleu") for n in (2, 3, 4)]
    assert found == pytest.approx(
        [0.691847, 0.472373, 0.307067, 0.564253, 0.342652, 0.227486], abs=1e-6
    )


@pytest.mark.parametrize(
    ("name", "count", "image", "start"),
    [
        ("flickr30k-results-nospace.csv", 5, "10082347.jpg", "Young blond man"),
        ("flickr30k-results.csv", 10, "1000092795.jpg", "Two young guys"),
        ("kaggle-captions.txt", 50, "1000268201_693b08cb0e.jpg", "A child in a pink"),
        ("karpathy-head5.json", 25, "2513260012_03d33305cf.jpg", "A black dog is"),
    ],
)
def test_public_caption_files(real_data, name, count, image, start):
    records = read_captions(real_data / "caption-formats" / name)
    assert (len(records), records[0].image) == (count, image)
    assert records[0].caption.startswith(start)


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("poems", (11_098, 1000, 1025)),
        ("coco_text", (80_000, 3000, 5000)),
        ("shakespeare", (2250, 200, 565)),
        ("flickr8k", (30_000, 5000, 5000)),
    ],
)
def test_each_data_set_has_its_papers_splits(real_data, tmp_path, name, sizes):
    project_on(real_data, tmp_path, name)
    cli(tmp_path, "vocabulary", name)
    folder = tmp_path / "data/prepared" / name
    assert (
        tuple(
            (folder / f"{s}.txt").read_text().count("\n") for s in ("train", "validation", "test")
        )
        == sizes
    )


@pytest.mark.parametrize(
    "name",
    [n for n in PARAMS.experiments if "paper" in n or "full" in n],
)
def test_paper_experiments_update_at_full_model_size(real_data, tmp_path, name):
    """Only the amount of data and the schedules are cut."""
    project_on(real_data, tmp_path, name)
    loop = {
        "rounds": 1,
        "rollouts": 1,
        "adversary_pretrain_steps": 1,
        "adversary_steps": 1,
        "monitor_samples": 8,
    }
    changes = {"pretrain": {"epochs": 1, "monitor_samples": 8}, "adversarial": loop}
    first, method = ["vocabulary"], "shuffled_reward" if "shuffled" in name else "rankgan"
    if "oracle" in name:
        first, changes["oracle"] = ["oracle"], {"train": 200, "validation": 50, "test": 50}
    elif name == "paper_coco":
        files = [f"annotations/captions_{split}2017.json" for split in ("train", "val")]
        changes |= {"data": {"captions": files}, "features": {"backbone": "resnet18"}}
        changes["evaluate"] = {
            "captions": {"scoring": {"tokenizer": "vocabulary", "meteor": False}}
        }
        first, method = ["vocabulary", "features"], "cal"
    elif name == "flickr8k_paper":
        changes["data"] = {"max_train": 100}
        changes["evaluate"] = {
            "captions": {"scoring": {"tokenizer": "vocabulary", "meteor": False}}
        }
        first, method = ["vocabulary", "features"], "cal"
    else:
        changes["data"] = {"max_train": 300, "validation": 50}
    edit_params(tmp_path / "experiments" / name, changes)
    for command in (
        *([stage, name] for stage in first),
        ["pretrain", name],
        ["adversarial", name, method],
    ):
        cli(tmp_path, *command)
    before, after = json.loads((tmp_path / f"runs/{name}/models/{method}/0/curve.json").read_text())
    assert before["heldout_nll"] != after["heldout_nll"]
