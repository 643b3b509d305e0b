import sys

import pytest

from rankgan.core.params import Params
from rankgan.data.splits import DataSettings
from rankgan.data.vocabulary import VocabularySettings
from rankgan.evaluation.comparison import CompareSettings
from rankgan.evaluation.settings import EvaluateSettings
from rankgan.models.backbone import FeatureSettings
from rankgan.models.oracle import OracleSettings
from rankgan.reporting.report import ReportSettings
from rankgan.rewards.registry import load_method
from rankgan.training.adversarial import AdversarialSettings
from rankgan.training.encoder import EncoderSettings
from rankgan.training.likelihood import PretrainSettings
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


@pytest.mark.parametrize("name", PARAMS.get("experiments"))
def test_every_shipped_experiment_validates_and_has_the_keys_that_dvc_tracks(name):
    def keys(*sections):
        return [key for s in sections for key in (s, f"experiments.{name}.{s}")]

    block, kind = PARAMS.get(f"experiments.{name}"), PARAMS.kind(name)
    assert set(block) == NEEDED[kind] | {
        "kind",
        "pretrain",
        "adversarial",
        "methods",
        "evaluate",
        "report",
    }
    assert set(PARAMS.get(f"run.{kind}.methods")) <= set(block["methods"])
    for section, model in SECTIONS.items():
        PARAMS.settings(model, keys(section))
    for method in block["methods"]:
        assert kind in load_method(method).KINDS
        PARAMS.settings(
            load_method(method).MethodSettings, keys(f"methods.{method}"), "adversarial"
        )
        PARAMS.settings(AdversarialSettings, keys("adversarial", f"methods.{method}.adversarial"))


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
