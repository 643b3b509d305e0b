import shutil
import sys

import pytest

from rankgan.core.config.params import Params
from rankgan.core.config.runs import runs_of
from rankgan.core.jobs.job import Job
from rankgan.pipeline.sections import CLASSES
from rankgan.pipeline.validation import settings_of
from rankgan.project import defaults
from rankgan.training.likelihood import PretrainSettings
from rankgan.training.method_settings import method_run
from stages.__main__ import app
from tests.helpers import ROOT, cli, commit, edit_params, load_yaml, refused, save_yaml, shell

PARAMS = Params(ROOT / "params.yaml")


def resolved(params, experiment):
    return settings_of(params, experiment, runs_of(params, experiment))


def shipped_copy(folder, text):
    """Away from git, and its edits."""
    shutil.copytree(ROOT / "experiments", folder / "experiments")
    (folder / "params.yaml").write_text(text)
    return Params(folder / "params.yaml")


def check(project, ok=True):
    """What the pipeline's first stage says."""
    cli(project, "pipeline")
    return cli(project, "pipeline", "--check", ok=ok).stderr


def test_the_written_defaults_are_the_classes():
    path = ROOT / "params.yaml"
    assert path.read_text() == defaults.refreshed(path), "run `make params`"


@pytest.mark.parametrize("name", PARAMS.experiments)
def test_every_shipped_experiment_validates_and_warns_of_nothing(name, tmp_path, capsys):
    params = shipped_copy(tmp_path, PARAMS.path.read_text())
    trained = {f"adversarial {method}" for method in runs_of(params, name).trained}
    assert resolved(params, name).keys() >= {"pretrain", "evaluate", "report", *trained}
    assert not capsys.readouterr().err


@pytest.mark.parametrize("name", ["oracle", "poems", "paper_coco"])
def test_the_written_defaults_add_nothing_to_the_classes(name, tmp_path):
    bare = shipped_copy(tmp_path, PARAMS.path.read_text().partition(defaults.MARK)[0])
    assert resolved(bare, name) == resolved(PARAMS, name)


def test_params_is_short_and_has_every_section():
    assert len(PARAMS.path.read_text().splitlines()) <= 410
    assert set(PARAMS.get("")) == {"run", "experiments", "methods", *CLASSES}


def method_and_loop(experiment, name, params=PARAMS):
    return method_run(Job(experiment, "adversarial", name, params), name)[1:]


@pytest.mark.parametrize("name", PARAMS.experiments)
def test_the_shuffled_control_has_its_methods_settings(name):
    shuffled, part, method = {
        "captions": ("shuffled_reward", "captions", "cal"),
        "responses": ("rankgan_self_shuffled", "ranker", "rankgan_self"),
    }.get(PARAMS.kind(name), ("shuffled_reward", "text", "rankgan"))
    control, loop = method_and_loop(name, shuffled)
    assert (getattr(control, part), loop) == method_and_loop(name, method)


def test_the_shuffled_controls_own_keys_win(tmp_path):
    methods = {"rankgan": {"gamma": 9.0, "references": 5, "adversarial": {"rounds": 7}}}
    for own, expected in (
        ({}, (9.0, 5, 7)),
        ({"text": {"gamma": 2.0}}, (2.0, 5, 7)),
        ({"text": {"gamma": 2.0}, "captions": {"gamma": 10.0}}, (2.0, 5, 7)),
    ):
        values = {"methods": methods | {"shuffled_reward": own}}
        save_yaml(tmp_path / "p", values | {"experiments": {"x": {"kind": "text"}}})
        control, loop = method_and_loop("x", "shuffled_reward", Params(tmp_path / "p"))
        assert (control.text.gamma, control.text.references, loop.rounds) == expected


def test_the_loops_settings_merge_in_the_documented_order(tmp_path):
    own = {"kind": "text", "variants": {"v": {"method": "pg_bleu", "adversarial": {"rollouts": 7}}}}
    own |= {
        "adversarial": {"rollouts": 3},
        "methods": {"pg_bleu": {"adversarial": {"rollouts": 6}}},
    }
    values = {
        "adversarial": {"rollouts": 2},
        "methods": {"pg_bleu": {"adversarial": {"rollouts": 5}}},
    }

    def rollouts(name):
        save_yaml(tmp_path / "p", values | {"experiments": {"x": own}})
        return method_and_loop("x", name, Params(tmp_path / "p"))[1].rollouts

    assert [rollouts(name) for name in ("v", "pg_bleu", "seqgan")] == [7, 6, 3]
    del own["methods"], own["adversarial"]
    assert [rollouts(name) for name in ("pg_bleu", "seqgan")] == [5, 2]
    values["methods"]["pg_bleu"] = {"order": 2}
    assert rollouts("pg_bleu") == 1  # a partial block keeps the module's own
    del values["methods"]
    assert rollouts("pg_bleu") == 1  # the module's own


@pytest.mark.parametrize(
    ("changes", "committed", "winner"),
    [
        ({"adversarial": {"rounds": 5}}, False, "experiments.t.adversarial.rounds"),
        ({"adversarial": {"rounds": 5}}, True, "experiments.t.adversarial.rounds"),
        ({"adversarial": {"rounds": 3}}, False, None),  # what the experiment has too
        ({"adversarial": {"clip": 1.0}}, False, None),
        (
            {"methods": {"rankgan": {"network": {"embedding": 3}}}},
            False,
            "experiments.t.methods.rankgan.network.embedding",
        ),
        (
            {"adversarial": {"baseline": "mean"}},
            False,
            "methods.constant_reward.adversarial.baseline",
        ),
        ({"adversarial": {"baseline": "mean"}}, "with a run", None),  # it is meant to differ
    ],
)
def test_a_hidden_change_gets_a_warning_that_names_the_key(project, changes, committed, winner):
    edit_params(project, {"run": {"oracle": {"experiments": []}, "captions": {"experiments": []}}})
    edit_params(project, {"run": {"text": {"methods": ["rankgan", "constant_reward"]}}})
    shell(project, "git", "init", "--quiet")
    (project / "dvc.lock").write_text("schema: '2.0'\n")
    commit(project)
    edit_params(project, changes)
    if committed == "with a run":
        (project / "dvc.lock").write_text("schema: '2.0'\nstages: {}\n")
    if committed:
        commit(project)
    warnings = check(project).splitlines()
    assert len(warnings) == bool(winner)
    assert all(f"but {winner} overrides it" in warning for warning in warnings)


def test_a_variant_of_a_tuned_method_gets_no_warning(project):
    changes = variant("v", method="rankgan", gamma=2.0, adversarial={"lr": 0.3})
    edit_params(
        project, changes | {"methods": {"rankgan": {"gamma": 9.0}}, "adversarial": {"lr": 0.2}}
    )
    assert "warning: params" not in cli(project, "adversarial", "t", "v").stderr


def test_a_stage_by_itself_warns_too(project):
    shell(project, "git", "init", "--quiet")
    commit(project)
    edit_params(project, {"pretrain": {"epochs": 5}})
    assert "but experiments.t.pretrain.epochs overrides" in cli(project, "pretrain", "t").stderr


def test_an_experiments_own_lists(project):
    own = {"run": {"methods": ["seqgan"], "seeds": [4, 5]}, "variants": {"v": {"method": "seqgan"}}}
    edit_params(project, {"experiments": {"t": own}})
    runs = runs_of(Params(project / "params.yaml"), "t")
    assert (runs.trained, runs.seeds) == (("seqgan", "v"), (4, 5))


def test_an_experiment_in_its_own_file_is_the_same_experiment(project):
    before, values = (
        resolved(Params(project / "params.yaml"), "t"),
        load_yaml(project / "params.yaml"),
    )
    (own := project / "experiments/t/params.yaml").parent.mkdir(parents=True)
    save_yaml(own, block := values["experiments"].pop("t"))
    assert "t is in both params.yaml and experiments/t/params.yaml" in refused(
        project, "report", "t"
    )
    save_yaml(project / "params.yaml", values)
    assert resolved(Params(project / "params.yaml"), "t") == before
    save_yaml(own, block | {"pretrain": {"epocs": 1}})
    assert "experiments/t/params.yaml: pretrain.epocs: unknown" in refused(project, "pretrain", "t")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"report": {"smaples": 1}}, "report.smaples: unknown key"),
        ({"run": {"text": {"methods": ["cal"]}}}, "is of kind text; this needs captions"),
        ({"cluster": {"stages": {"pretrian": {}}}}, "did you mean 'pretrain'?"),
    ],
)
def test_the_first_stage_finds_a_later_ones_mistake(project, changes, message):
    edit_params(project, changes)
    assert message in check(project, ok=False)


def test_exponents_are_numbers_and_overrides_merge(tmp_path):
    (tmp_path / "p").write_text(
        "pretrain: {lr: 5e-4, generator: {hidden: 3}}\n"
        "experiments: {x: {pretrain: {generator: {noise: 1}}}}"
    )
    params = Params(tmp_path / "p")
    settings = params.settings(PretrainSettings, params.blocks("x", "pretrain"))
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
        ({}, "features t", "is of kind text; this needs captions"),
        ({}, "vocabulary o", "is of kind oracle; this needs text or captions"),
        ({"experiments": {"t": {"kind": ["text"]}}}, "pretrain t", "experiments.t.kind: "),
        ({}, "pretrain tt", "no experiments.tt; did you mean 't'?"),
        ({}, "adversarial t seqgan --seed 4", "`rankgan pretrain t --seed 4`"),
        ({}, "evaluate t rnakgan", "did you mean 'rankgan'?"),
        ({"evaluate": {"txet": {}}}, "evaluate t mle", "did you mean 'text'?"),
        ({"run": {"text": {"experiments": ["c"]}}}, "run", "lists c, which is of kind captions"),
        ({}, "run t --dry --method rnakgan", "unknown method 'rnakgan'; did you mean 'rankgan'?"),
        ({}, "run t --dry --seed -1", "options.seeds.0"),
        ({}, "run t", "dvc.yaml: no such file"),
        ({}, "publish t", "run `rankgan run t` first"),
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
        ("run: {}\nrun: {text: {}}", "line 2 (run: {text: {}}) repeats a key"),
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
