import sys

import pytest

from rankgan.core.params import Params
from rankgan.data.splits import DataSettings
from rankgan.data.vocabulary import VocabularySettings
from rankgan.evaluation.comparison import CompareSettings
from rankgan.evaluation.settings import EvaluateSettings
from rankgan.models.oracle import OracleSettings
from rankgan.reporting.report import ReportSettings
from rankgan.rewards.registry import load_method
from rankgan.training.adversarial import AdversarialSettings
from rankgan.training.encoder import EncoderSettings
from rankgan.training.likelihood import PretrainSettings
from rankgan.vision.backbone import FeatureSettings
from stages.__main__ import app
from tests.helpers import ROOT, cli, edit_params, refused, shell

PARAMS = Params(ROOT / "params.yaml")
SECTIONS = {
    "oracle": OracleSettings,
    "data": DataSettings,
    "vocabulary": VocabularySettings,
    "features": FeatureSettings,
    "pretrain": PretrainSettings,
    "encoder": EncoderSettings,
    "evaluate": EvaluateSettings,
    "compare": CompareSettings,
    "report": ReportSettings,
}
NEEDED = {
    "oracle": {"oracle"},
    "text": {"data", "vocabulary"},
    "captions": {"data", "vocabulary", "features", "encoder", "compare"},
}


def keys(experiment, *sections):
    return [key for s in sections for key in (s, f"experiments.{experiment}.{s}")]


@pytest.mark.parametrize("name", PARAMS.get("experiments"))
def test_every_shipped_experiment_validates_and_has_the_keys_that_dvc_tracks(name):
    block, kind = PARAMS.get(f"experiments.{name}"), PARAMS.kind(name)
    assert set(block) - {"variants"} == NEEDED[kind] | {
        "kind",
        "pretrain",
        "adversarial",
        "methods",
        "evaluate",
        "report",
    }
    assert set(PARAMS.get(f"run.{kind}.methods")) <= set(block["methods"])
    for section, model in SECTIONS.items():
        PARAMS.settings(model, keys(name, section))
    for run, method in ({m: m for m in block["methods"]} | PARAMS.variants(name)).items():
        assert kind in load_method(method).KINDS
        method_and_loop(name, method, run)


def method_and_loop(experiment, method, run=""):
    blocks = (f"methods.{method}", f"variants.{run}")
    own = load_method(method).MethodSettings
    loops = keys(experiment, "adversarial", *(f"{block}.adversarial" for block in blocks))
    return (
        PARAMS.settings(own, keys(experiment, *blocks), ("adversarial", "method")),
        PARAMS.settings(AdversarialSettings, loops),
    )


@pytest.mark.parametrize(
    "name", [name for name in PARAMS.get("experiments") if name != "coco_mini"]
)
def test_the_shuffled_control_has_its_methods_settings(name):
    captions = PARAMS.kind(name) == "captions"
    control, loop = method_and_loop(name, "shuffled_reward")
    own = control.captions if captions else control.text
    assert (own, loop) == method_and_loop(name, "cal" if captions else "rankgan")


def test_exponents_are_numbers_and_overrides_merge(tmp_path):
    (tmp_path / "p").write_text(
        "pretrain: {lr: 5e-4, generator: {hidden: 3}}\n"
        "experiments: {x: {pretrain: {generator: {noise: 1}}}}"
    )
    params = Params(tmp_path / "p")
    settings = params.settings(PretrainSettings, ["pretrain", "experiments.x.pretrain"])
    assert (params.get("pretrain.lr"), settings.generator.hidden, settings.generator.noise) == (
        5e-4,
        3,
        1,
    )


def variant(name, **block):
    return {"experiments": {"t": {"variants": {name: block}}}}


def test_a_variant_trains_as_its_method_would_with_those_settings(project):
    changes = {"gamma": 9.0, "adversarial": {"lr": 0.1}}
    edit_params(project, variant("sharp", method="rankgan", **changes))
    cli(project, "adversarial", "t", "sharp")
    curves = []
    for methods in ({}, {"rankgan": changes}):
        edit_params(project, {"experiments": {"t": {"methods": methods}}})
        cli(project, "adversarial", "t", "rankgan")
        curves.append((project / "runs/t/models/rankgan/0/curve.json").read_text())
    assert curves[0] != (project / "runs/t/models/sharp/0/curve.json").read_text() == curves[1]


@pytest.mark.parametrize(
    ("changes", "command", "message"),
    [
        (
            {"pretrain": {"epocs": 1}},
            "pretrain t",
            "params.yaml: pretrain.epocs: unknown key; did you mean 'epochs'?",
        ),
        (
            {"experiments": {"t": {"pretrain": {"generator": {"hidden": -1}}}}},
            "pretrain t",
            "experiments.t.pretrain.generator.hidden: Input should be greater than 0 (got -1)",
        ),
        ({"experiments": {"t": {"pretrian": {}}}}, "pretrain t", "did you mean 'pretrain'?"),
        (
            {"methods": {"rankgan": {"gama": 2}}},
            "adversarial t rankgan",
            "methods.rankgan.gama: unknown key; did you mean 'gamma'?",
        ),
        (
            {"methods": {"rnakgan": {"gamma": 2}}},
            "adversarial t rankgan",
            "did you mean 'rankgan'?",
        ),
        (variant("big", references=2), "adversarial t big", "variants.big: needs `method: NAME`"),
        (variant("big", method="rnakgan"), "adversarial t big", "did you mean 'rankgan'?"),
        (variant("big", method="rankgan"), "adversarial t bigg", "did you mean 'big'?"),
        (variant("mle", method="rankgan"), "adversarial t mle", "a variant's name"),
        (variant("seqgan", method="rankgan"), "adversarial t seqgan", "a variant's name"),
        (variant("../x", method="rankgan"), "adversarial t ../x", "a variant's name"),
        (
            variant("big", method="rankgan", gama=1),
            "adversarial t big",
            "experiments.t.variants.big.gama: unknown key",
        ),
        ({}, "adversarial t rank_gan", "did you mean 'rankgan'?"),
        ({}, "adversarial t cal", "is of kind text; this needs captions"),
        ({}, "pretrain tt", "no experiments.tt; did you mean 't'?"),
        ({}, "adversarial t seqgan --seed 4", "`rankgan pretrain t --seed 4`"),
        ({}, "evaluate t rnakgan", "did you mean 'rankgan'?"),
        ({}, "pretrain t --device gpu", "choose from auto"),
        (
            {"experiments": {"t": {"data": {"text": "../x"}}}},
            "vocabulary t",
            "must lie inside data/raw",
        ),
    ],
)
def test_a_mistake_gets_one_message(project, changes, command, message):
    edit_params(project, changes)
    assert message in refused(project, *command.split())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("run: [", "not valid YAML"),
        ("run: &a {}\ndemo: *a", "anchors"),
        ("run: " + "[" * 500, "limit of 20"),
        ("", "must be a block"),
    ],
)
def test_an_unusable_params_file(tmp_path, text, message):
    (tmp_path / "params.yaml").write_text(text)
    assert message in refused(tmp_path, "pretrain", "x")


@pytest.mark.parametrize("command", [c.callback.__name__ for c in app.registered_commands])
def test_every_command_has_help(tmp_path, command):
    assert f"{command} [OPTIONS]" in cli(tmp_path, command, "--help").stdout


def test_help_imports_nothing_heavy(tmp_path):
    code = "import sys, stages.__main__; print({'torch', 'numpy', 'pydantic'} & set(sys.modules))"
    assert shell(tmp_path, sys.executable, "-c", code) == "set()\n"
