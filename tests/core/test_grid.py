"""A variant's grid."""

from pathlib import Path

import pytest

from rankgan.core.config.params import Params
from rankgan.core.config.runs import runs_of
from rankgan.core.errors import UserError
from rankgan.core.jobs.job import Job
from rankgan.evaluation.settings import evaluation_settings
from rankgan.pipeline.files.params_file import asked_runs, longer_lists
from rankgan.pipeline.running.cluster_settings import resources
from rankgan.pipeline.stage import StageId
from rankgan.training.method_settings import method_run


def with_grid(grid, fixed=None, **block):
    variants = {"s": {"method": "rankgan", "grid": grid} | (fixed or {})}
    block["variants"] = variants | block.get("variants", {})
    return Params(Path("params.yaml"), {"experiments": {"t": {"kind": "text", **block}}})


def settings(params):
    runs = runs_of(params, "t").trained
    return {run: method_run(Job("t", "adversarial", run, params), run) for run in runs}


@pytest.mark.parametrize(
    "grid",
    [
        {"gamma": [1, 0.5], "adversarial.lr": [0.01, 1e-5]},
        {"adversarial": {"lr": [1e-5, 0.01]}, "gamma": [0.5, 1.0]},
    ],
)
def test_each_combination_is_a_run_whose_name_depends_on_its_values_alone(grid):
    runs = settings(with_grid(grid, {"references": 2, "adversarial": {"rounds": 7}}))
    assert {name: (run.own.gamma, run.loop.lr) for name, run in runs.items()} == {
        "s_adversarial_lr-0p01_gamma-1": (1, 0.01),
        "s_adversarial_lr-0p01_gamma-0p5": (0.5, 0.01),
        "s_adversarial_lr-1e-05_gamma-1": (1, 1e-5),
        "s_adversarial_lr-1e-05_gamma-0p5": (0.5, 1e-5),
    }
    assert {(run.own.references, run.loop.rounds) for run in runs.values()} == {(2, 7)}


def test_any_value_gives_a_name_that_is_safe_in_a_path():
    values = ["../a b", "../a_b", "x" * 300, [[1, 8]], [[2, 8]], None, True, -1.5]
    names = with_grid({"network.pretrained": values}).variants("t")
    assert len(names) == len(values)
    assert all(len(n) < 50 and n.replace("-", "_").isidentifier() for n in names)


def test_its_name_stands_for_all_of_its_runs():
    both = ("s_gamma-1", "s_gamma-8")
    params = with_grid(
        {"gamma": [1, 8]},
        run={"variants": ["s"]},
        evaluate={"text": {"candidates": {"s_gamma-8": 2, "s": 4}}},
        cluster={"stages": {"s": {"minutes": 7}}},
    )
    assert runs_of(params, "t").trained == asked_runs(params, "t", ["s"], []).trained == both
    chosen = evaluation_settings(Job("t", "evaluate", params=params)).candidates
    assert chosen == {"s_gamma-1": 4, "s_gamma-8": 2}
    assert resources(params, StageId("adversarial", "t", ("s_gamma-8",))).minutes == 7
    with pytest.raises(UserError, match="s is a grid; name one of its runs: s_gamma-1"):
        method_run(Job("t", "adversarial", "s", params), "s")


@pytest.mark.parametrize(("listed", "asked"), [("s", "v"), ("v", "s")])
def test_a_list_that_grows_has_the_grid_by_its_name(listed, asked):
    other = {"v": {"method": "seqgan"}}
    params = with_grid({"gamma": [1, 8]}, variants=other, run={"variants": [listed]})
    changes = longer_lists(params, "t", asked_runs(params, "t", [asked], []))
    assert changes == {"experiments.t.run.variants": [listed, asked]}


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({}, "s.grid: needs settings and their values"),
        ([1, 8], "s.grid: needs settings and their values"),
        ({"gamma": 8}, r"s.grid.gamma: must be a list of values \(got 8\)"),
        ({"gamma": []}, "s.grid.gamma: must be a list"),
        ({"gama": [1]}, "s.grid.gama: unknown key.*gamma"),
        ({"adversarial.rate": [1]}, "s.grid.adversarial.rate: unknown key"),
        ({"gamma": [1, -1]}, r"s.grid.gamma: .*greater than 0 \(got -1\)"),
        ({"gamma": [8, 1, 8.0]}, "s.grid.gamma: 8 is there twice"),
        ({"references": [1]}, "also sets it outside the grid"),
        ({"seed": [0, 1]}, "list seeds and methods under `run`"),
        ({key: [*range(100)] for key in "abcde"}, "10,000,000,000 combinations are over the limit"),
        ({"gamma": [3]}, "two runs would be named s_gamma-3"),
    ],
)
def test_a_mistake_is_named(grid, message):
    other = {"s_gamma-3": {"method": "rankgan"}}
    with pytest.raises(UserError, match=message):
        settings(with_grid(grid, {"references": 2}, variants=other))
