"""A run's merged settings, and those that are refused before anything trains."""

from functools import partial
from pathlib import Path

import pytest

import rankgan
from rankgan.core.config.params import Params
from rankgan.core.jobs.job import Job
from rankgan.methods.registry import METHODS
from rankgan.pipeline.validation import validate
from rankgan.preparation.splitting import prepare_lines
from rankgan.project.choices import Choices
from rankgan.project.defaults import shared_values
from rankgan.project.sizing import sized_settings
from rankgan.training import phases
from rankgan.training.method_settings import method_run
from tests.helpers import cli, edit_params, refused, sentences, write_hub_model


def params_of(kind, name, **sections):
    run = {kind: {"experiments": ["x"], "methods": [name], "seeds": [0]}}
    return Params(Path("p"), sections | {"run": run, "experiments": {"x": {"kind": kind}}})


def loop_of(kind, name, **sections):
    return method_run(Job("x", "adversarial", name, params_of(kind, name, **sections)), name).loop


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ({"count_end": False}, (0, "greedy")),
        ({}, (0, "greedy")),
        ({"adversarial": {"lr": 0.5}}, (0, "greedy")),
        ({"adversarial": {"baseline": "mean"}}, (0, "mean")),
    ],
)
def test_a_partial_block_keeps_the_methods_own_loop(block, expected):
    loop = loop_of("captions", "scst", methods={"scst": block}, adversarial={"rollouts": 9})
    assert (loop.rollouts, loop.baseline) == expected


BATCH = {"adversarial": {"batch_size": 16}}
SETS = {"references": 8, "comparisons": 8}


@pytest.mark.parametrize(
    ("name", "sections", "cause"),
    [
        ("rankgan", BATCH | {"methods": {"rankgan": SETS}}, "batch_size of 16 must exceed"),
        ("rankgan_ngrams", BATCH | {"methods": {"rankgan_ngrams": SETS}}, "must exceed"),
        ("shuffled_reward", BATCH | {"methods": {"rankgan": SETS}}, "must exceed"),
        ("shuffled_reward", BATCH | {"methods": {"shuffled_reward": {"text": SETS}}}, "exceed"),
        ("rankgan_authors", {"adversarial": {"adversary_batch_size": 16}}, "adversary_batch_size"),
        (
            "constant_reward",
            {"methods": {"constant_reward": {"adversarial": {"baseline": "mean"}}}},
            "would cancel",
        ),
        ("leakgan", {}, "network: leaked"),
    ],
)
def test_settings_that_cannot_work_are_refused_with_no_data_or_model(name, sections, cause):
    with pytest.raises(rankgan.UserError, match=f"{name} on x: .*{cause}"):
        validate(params_of("text", name, **sections), "x")


def test_the_smallest_settings_that_work_are_accepted():
    methods = {"rankgan": SETS}
    assert loop_of("text", "rankgan", adversarial={"batch_size": 17}, methods=methods)
    assert loop_of("captions", "shuffled_reward", adversarial={"batch_size": 2, "draws": 2})
    assert loop_of("text", "leakgan", pretrain={"start_from": "a-leaked-model"})


def test_a_method_of_ones_own_checks_its_settings_as_early(tmp_path):
    (tmp_path / "own.py").write_text(
        "import rankgan\n"
        "def build(settings, corpus): ...\n"
        "def check_settings(settings, loop): raise rankgan.UserError(f'not {loop.rollouts}')\n"
    )
    with pytest.raises(rankgan.UserError, match="own on x: not 16"):
        loop_of("text", "own", methods={"own": {"module": str(tmp_path / "own.py")}})


@pytest.mark.parametrize("generator", ["lstm", "transformer", "relational", "leaked", "hub"])
def test_what_init_chooses_suits_every_method(tmp_path, generator):
    if generator == "hub":
        generator = write_hub_model(tmp_path, "GPT2LMHeadModel")
    read = partial(prepare_lines, {None: sentences(60)}, Path())
    sized = sized_settings(read, "text", Choices(generator=str(generator)))
    for name, method in METHODS.items():
        if "text" in method.kinds and method.generator in (None, generator):
            assert loop_of("text", name, **shared_values("text", sized))


def test_a_large_hub_model_is_not_trained_at_a_rate_that_would_undo_it(project, monkeypatch):
    write_hub_model(project / "data/raw/t/hub", "GPT2LMHeadModel")
    monkeypatch.setattr(phases, "_SMALL_NETWORK", 100)
    changes = {"pretrain": {"generator": {"network": "./hub"}, "epochs": 1}}
    edit_params(project, {"experiments": {"t": changes}})
    cli(project, "vocabulary", "t")
    assert "pretrain.lr of 0.01 would undo" in refused(project, "pretrain", "t")
    edit_params(project, {"pretrain": {"lr": 1e-4}})
    cli(project, "pretrain", "t")
    assert "adversarial.lr of 0.01 would undo" in refused(project, "adversarial", "t", "seqgan")
