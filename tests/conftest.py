import os
import shutil
from functools import partial
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from rankgan.core.runtime import CPU
from rankgan.data.corpus import Corpus
from rankgan.models.model_file import ModelParts
from tests.helpers import CAPTION_METHODS, TEXT_METHODS, cli, commit, write_tiny_project
from tests.responses import responses_project  # noqa: F401
from tests.shortcuts import _shortcuts, _undrawn, built_once  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)
# Pretrained models are compared in float32 on every processor. Two tests turn bfloat16 on.
torch.cpu._is_avx512_bf16_supported = lambda: False
# Workers take files in this order, so that none is left with a long one at the end.
_FIRST = ("pipeline/test_slurm", "pipeline/test_believable", "pipeline/", "project/", "training/")


def pytest_collection_modifyitems(items):
    def place(item):
        return [not item.nodeid.startswith(f"tests/{start}") for start in _FIRST]

    items.sort(key=place)


@pytest.fixture(scope="session")
def pretrained(tmp_path_factory):
    """The tiny project up to MLE. Tests that change it take `project`, a copy."""
    return built_once(tmp_path_factory, "pretrained", _pretrain)


def _pretrain(folder):
    write_tiny_project(folder)
    for command in ("oracle o", "vocabulary t", "vocabulary c", "features c", "encoder c"):
        cli(folder, *command.split())
    for name in "otc":
        cli(folder, "pretrain", name)


@pytest.fixture
def project(pretrained, tmp_path):
    return shutil.copytree(
        pretrained, tmp_path / "a projéct", ignore=shutil.ignore_patterns(".rankgan")
    )


@pytest.fixture
def any_adversary(monkeypatch):
    """Lets the tiny project's adversaries rank, though a few updates leave them at chance."""
    monkeypatch.setattr(ModelParts, "require_better_than_chance", lambda _: None)


@pytest.fixture(scope="session")
def finished(pretrained, tmp_path_factory):
    """The tiny project with every method trained, evaluated and reported."""
    return built_once(tmp_path_factory, "finished", partial(_finish, pretrained)) / "project"


def _finish(pretrained, parent):
    folder = shutil.copytree(pretrained, parent / "project")
    for name, methods in (("o", ["rankgan"]), ("t", TEXT_METHODS), ("c", CAPTION_METHODS)):
        for method in methods:
            cli(folder, "adversarial", name, method)
        cli(
            folder,
            "evaluate",
            name,
            "human",
            "mle",
            *([] if name == "c" else ["mle_best"]),
            *methods,
        )
        if name == "c":
            cli(folder, "compare", name)
        cli(folder, "report", name)


@pytest.fixture(scope="session")
def own_after_a_run(tmp_path_factory):
    """From `init`, with RankGAN run on one seed, published and committed. `own` is a copy."""
    return built_once(tmp_path_factory, "own", _run_own) / "a project"


def _run_own(parent):
    from tests.projects import own_project, run  # a machine for the GPU tests may lack DVC

    folder = own_project(parent)
    (parent / "printed.txt").write_text(run(folder, "mine").stdout)
    cli(folder, "publish", "mine")
    commit(folder)


@pytest.fixture
def own(own_after_a_run, tmp_path):
    return shutil.copytree(own_after_a_run, tmp_path / "a copy")


@pytest.fixture(scope="session")
def corpora(pretrained):
    prepared = pretrained / "data/prepared"
    return {
        "t": Corpus(prepared / "t", None, CPU),
        "c": Corpus(prepared / "c", pretrained / "data/features/c.h5", CPU),
    }


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("RANKGAN_DATA"):
        pytest.skip("RANKGAN_DATA does not name a folder of real data")
    return Path(os.environ["RANKGAN_DATA"]).resolve()
