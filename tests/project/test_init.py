import json
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest
import typer

from rankgan.core import hub
from rankgan.data.splits import DataSettings
from rankgan.data.vocabulary import VocabularySettings
from rankgan.demos.scenes import write_scenes
from rankgan.preparation.splitting import prepare_lines
from rankgan.project.choices import WRITER, Choices
from rankgan.project.defaults import shared_values
from rankgan.project.hub_models import hub_models
from rankgan.project.sizing import sized_settings
from stages.__main__ import app
from tests.helpers import (
    ROOT,
    cli,
    commit,
    contents,
    edit_params,
    load_yaml,
    refused,
    sentences,
    shell,
    tiny_params,
)
from tests.projects import in_dvc, stale


@pytest.fixture
def text(tmp_path):
    path = tmp_path / "mes poèmes.txt"
    path.write_text("\r\n".join([*sentences(100), "", "word " * 60]), encoding="utf-8-sig")
    return path


def test_init_says_what_it_found_and_sizes_the_params(tmp_path, text):
    said = cli(tmp_path, "init", "new", "--text", text, "--name", "2024").stderr
    for fact in (f"as read:\n  {sentences(1)[0]}", "cut to 20 subwords: 1", "--generator Hugging"):
        assert fact in said
    params = load_yaml(tmp_path / "new/params.yaml")
    assert list(params["experiments"]) == params["run"]["text"]["experiments"] == ["2024"]
    assert "# rarer words become" in (tmp_path / "new/params.yaml").read_text()
    assert cli(tmp_path / "new", "vocabulary", "2024").stderr in said


def sized(lines, **choices):
    return sized_settings(partial(prepare_lines, {None: lines}, Path()), "text", Choices(**choices))


def as_trained_on(lines):
    settings = sized(lines)
    reading = DataSettings(**settings["data"]), VocabularySettings(**settings["vocabulary"])
    prepared = prepare_lines({None: lines}, Path(), *reading)
    texts = [text for split in prepared.splits for text in prepared.texts(split)]
    tokens = prepared.vocabulary.encode_texts(prepared.texts("train"))
    assert prepared.vocabulary.texts(tokens.tolist()) == prepared.texts("train")
    return texts, (tokens > 0).sum(1).min()


@pytest.mark.parametrize(
    "form",
    [
        "Cc1ccccc1{}N",
        "แมวนอนบนเสื่อ{}",
        "{}只猫 OK 在睡觉，很安静，很可爱",
        "See, it's £{}.50 (net)!",
    ],
)
def test_by_default_any_text_is_several_tokens_and_comes_back_as_written(form):
    lines = [form.format(n) * (1 + 7 * (n == 3 and " " not in form)) for n in range(30)]
    texts, fewest = as_trained_on(lines)
    assert sorted(texts) == sorted(lines)
    assert fewest > 4


def test_another_models_markers_are_removed():
    lines = [f"<|startoftext|>fox {n}<|endoftext|>crow <|sep|> {n}<|endoftext|>" for n in range(9)]
    assert set(as_trained_on(lines)[0]) == {f"{w} {n}" for w in ("fox", "crow") for n in range(9)}


def test_the_vocabulary_and_the_epochs_are_bounded_for_large_text():
    settings = sized([f"w{n} v{n % 977} and so on" for n in range(70_000)], tokenizer="words")
    assert settings["vocabulary"]["size"] == 10_000
    assert settings["pretrain"]["generator"]["network"] == "transformer"
    assert settings["pretrain"]["epochs"] <= 12
    assert settings["data"]["test"] * 70_000 == pytest.approx(5000, rel=0.02)


PROSE = [f"the {a}{b} is in a field" for a in "abcdefghijklm" for b in "aeiouyst"]


@pytest.mark.parametrize(
    ("kind", "texts", "given", "generator"),
    [
        ("text", PROSE, {}, WRITER),
        ("captions", PROSE, {}, hub.CAPTIONER),
        ("text", PROSE, {"tokenizer": "words"}, "lstm"),
        ("captions", PROSE, {"backbone": "resnet152"}, "transformer"),
        ("text", PROSE * 1000, {}, "transformer"),  # hours on a processor
        ("text", sentences(200), {}, "lstm"),
        ("text", [text.split()[1] for text in PROSE], {}, "lstm"),
        (
            "captions",
            [f"der {text.split()[1]} läuft über das Feld" for text in PROSE],
            {},
            "transformer",
        ),
    ],
)
def test_english_prose_gets_a_pretrained_generator(monkeypatch, kind, texts, given, generator):
    monkeypatch.setattr(hub, "locate", lambda *_, **__: None)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    assert Choices(**given).completed(kind, texts).generator == generator


def test_offline_the_networks_are_our_own_and_init_says_so(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    chosen = Choices().completed("captions", PROSE)
    assert (chosen.generator, chosen.backbone) == ("transformer", "resnet50")
    assert f"{hub.CAPTIONER} would do better" in capsys.readouterr().err


def test_init_on_pictures_leaves_out_and_names_the_broken(tmp_path):
    write_scenes(tmp_path / "mes photos", 12, 0)
    (tmp_path / "mes photos/images/0004.png").write_bytes(b"")
    said = cli(
        tmp_path,
        "init",
        "new",
        "--images",
        "mes photos/images",
        "--captions",
        "mes photos/captions.csv",
    ).stderr
    assert "0004.png: empty" in said
    assert len(list((tmp_path / "new/data/raw/mine/images").iterdir())) == 11
    assert cli(tmp_path / "new", "vocabulary", "mine").stderr.splitlines()[1] in said
    stages = in_dvc(tmp_path / "new", "stage", "list", "--name-only").split()
    assert "mine_cal@0" in stages and "mine_features" in stages


def test_init_fetches_the_backbones_of_the_captioner_and_of_its_judge(tmp_path, monkeypatch):
    fetched = []

    def locate(name, folder=None, weights=True):
        fetched.extend([hub.repository(name)] if weights else [])
        return real(name, weights=False)

    real = hub.locate
    monkeypatch.setattr(hub, "locate", locate)
    monkeypatch.setattr(
        "rankgan.features.backbones.find_weights", lambda made, *_: fetched.append(made.weights)
    )
    write_scenes(tmp_path, 12, 0)
    cli(tmp_path, "init", "new", "--images", "images", "--captions", "captions.csv")
    assert sorted(fetched) == [
        "facebook/dinov2-small",
        "sentence-transformers/all-MiniLM-L6-v2",
        "timm/resnet50.a1_in1k",
    ]
    fetched.clear()
    cli(tmp_path, "init", "demos")
    assert fetched == ["timm/resnet18.a1_in1k"]


def test_the_models_to_fetch_are_all_that_the_settings_name_but_for_local_ones():
    settings = {
        "pretrain": {"generator": {"network": "./generator"}},
        "features": {"backbone": "resnet18", "weights": "own.pth"},
        "methods": {"cal": {"network": {"pretrained": "a/encoder"}}},
    }
    assert list(hub_models(shared_values("captions", settings))) == ["a/encoder"]
    settings = {
        "pretrain": {"generator": {"network": "a/writer@1"}},
        "evaluate": {"text": {"judge": {"model": "gpt2"}}},
    }
    assert list(hub_models(shared_values("text", settings))) == ["a/writer@1", "gpt2"]


def options_of(command, words=()):
    for name, inner in getattr(command, "commands", {}).items():
        yield from options_of(inner, (*words, name))
    yield from ((words, p) for p in command.params if p.param_type_name == "option" and words)


def test_no_command_drops_the_first_of_two_values(tmp_path):
    refusals = 0
    for words, option in options_of(typer.main.get_command(app)):
        flag = option.opts[0]
        twice = [flag, *option.secondary_opts] if option.is_flag else [flag, "1", flag, "2"]
        if len(twice) > 1 and not option.multiple:
            assert "is given 2 times" in refused(tmp_path, *words, *twice)
            refusals += 1
    assert refusals > 50


def test_raw_data_added_to_dvc_reaches_a_clone_through_a_remote(tmp_path, text):
    cli(tmp_path, "init", "new", "--text", text)
    project = tmp_path / "new"
    in_dvc(project, "add", "data/raw/mine")
    in_dvc(project, "remote", "add", "--default", "store", tmp_path / "remote")
    commit(project)
    in_dvc(project, "push")
    shell(tmp_path, "git", "clone", "--quiet", "new", "copy")
    in_dvc(tmp_path / "copy", "pull", "--allow-missing")
    assert (tmp_path / "copy/data/raw/mine/text.txt").read_bytes() == text.read_bytes()


def test_init_with_no_data_writes_the_demos(tmp_path):
    cli(tmp_path, "init", ".")
    assert (tmp_path / "params.yaml").read_text() == (ROOT / "params.yaml").read_text()
    assert contents(tmp_path / "experiments") == contents(ROOT / "experiments")
    for reaches_the_network in ("core.analytics", "core.check_update"):
        assert in_dvc(tmp_path, "config", "--project", reaches_the_network).lower() == "false\n"
    ours, theirs = (load_yaml(folder / "dvc.yaml")["stages"] for folder in (tmp_path, ROOT))
    assert [stage["cmd"] for stage in ours.values()] == [stage["cmd"] for stage in theirs.values()]


def test_init_never_overwrites_and_leaves_nothing_when_it_fails(tmp_path, text):
    assert "never overwrites" in refused(tmp_path, "init", ".", "--text", text)
    assert "no such file" in refused(tmp_path, "init", "new", "--text", "absent.txt")
    assert "--captions" in refused(tmp_path, "init", "new", "--images", ".")
    assert "is not metrics" in refused(tmp_path, "init", "new", "--text", text, "--name", "metrics")
    assert "or published" in refused(tmp_path, "init", "new", "--text", text, "--name", "published")
    assert list(tmp_path.iterdir()) == [text]


def test_from_a_wheel_a_project_runs_and_a_new_version_makes_it_stale(tmp_path, text):
    source, venv, project = tmp_path / "source", tmp_path / "venv", tmp_path / "mon répertoire"
    for name in ("rankgan", "stages", "experiments"):
        litter = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, source / name, symlinks=True, ignore=litter)
    for name in ("pyproject.toml", "README.md", "LICENSE", "params.yaml"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    shell(
        tmp_path,
        *pip,
        "wheel",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        source,
        PYTHONPATH="",
    )
    shutil.rmtree(source)
    # The dependencies are borrowed by path, which leaves out this checkout's editable install.
    shell(tmp_path, sys.executable, "-m", "venv", "--without-pip", venv)
    (packages,) = venv.glob("lib/*/site-packages")
    shell(
        tmp_path,
        *pip,
        "--python",
        venv / "bin/python",
        "install",
        "--no-deps",
        "--no-index",
        *tmp_path.glob("*.whl"),
        PYTHONPATH="",
    )
    (packages / "borrowed.pth").write_text(str(Path(typer.__file__).parents[1]))
    assert not (packages / "stages").exists()
    assert contents(packages / "rankgan/project/experiments") == contents(ROOT / "experiments")
    assert contents(ROOT / "rankgan").keys() - contents(packages / "rankgan").keys() == set()

    def run(folder, *command):
        return shell(
            folder,
            *command,
            PYTHONPATH="",
            PATH=f"{venv / 'bin'}:{Path(shutil.which('git')).parent}:/usr/bin",
        )

    run(tmp_path, "rankgan", "init", project, "--text", text)
    tiny = {
        key: tiny_params()["experiments"]["t"][key]
        for key in ("pretrain", "adversarial", "evaluate")
    }
    edit_params(project, tiny | {"run": {"text": {"methods": []}}})  # each stage imports torch
    run(project, "rankgan", "pipeline")
    run(project, "python", "-m", "dvc", "exp", "run", "-S", "pretrain.epochs=5")
    curve = json.loads((project / "runs/mine/models/mle/0/curve.json").read_text())
    assert curve[-1]["step"] == 5
    assert json.loads((project / "reports/metrics/mine.json").read_text())["mle"]["bleu_2"] > 0
    assert run(project, "rankgan", "run", "mine", "--dry") == "mine is up to date\n"

    with (packages / "rankgan/__init__.py").open("a") as file:
        file.write('__version__ = "9"\n')
    with pytest.raises(AssertionError, match=r"this is rankgan 9 .* run `rankgan pipeline`"):
        run(project, "rankgan", "run")
    run(project, "rankgan", "pipeline")
    assert "mine_pretrain@0" in stale(project)
    in_dvc(project, "commit", "--force")
    assert not stale(project)
