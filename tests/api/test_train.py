"""`rankgan.train`, warm starts and the examples."""

import contextlib
import runpy
import sys

import pytest
import torch
from safetensors.torch import load_file

import rankgan
from rankgan.core.config.overrides import merge
from rankgan.core.runtime import CPU
from rankgan.data.corpus import Corpus
from rankgan.demos.scenes import write_scenes
from rankgan.models.generators.building import grown
from rankgan.models.model_file import load_model
from tests.helpers import ROOT, cli, edit_params, load_yaml, refused, sentences

SHORT = {
    "pretrain": {"epochs": 2, "monitor_samples": 8},
    "adversarial": {"rounds": 2, "adversary_pretrain_steps": 2, "monitor_samples": 8},
    "runtime": {"threads": 1},
}
NEW = [line.replace("cat", "okapi").replace("red", "striped") for line in sentences(80, seed=1)]


def weights(path):
    return {name: tensor.tolist() for name, tensor in load_file(path).items()}


def example(folder, monkeypatch, capsys, name, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    with contextlib.chdir(folder):
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
    return capsys.readouterr().out.splitlines()


def test_train_gives_the_pipelines_own_model(tmp_path):
    (tmp_path / "t.txt").write_text("\n".join(NEW))
    cli(
        tmp_path,
        "init",
        "p",
        "--text",
        "t.txt",
        "--generator",
        "transformer",
        "--tokenizer",
        "subwords",
    )
    edit_params(tmp_path / "p", SHORT)
    for command in (
        "vocabulary mine",
        "pretrain mine --seed 3",
        "adversarial mine rankgan --seed 3",
    ):
        cli(tmp_path / "p", *command.split())
    (tmp_path / "empty").mkdir()
    with contextlib.chdir(tmp_path / "empty"):
        options = {
            "generator": "transformer",
            "tokenizer": "subwords",
            "settings": SHORT,
            "seed": 3,
        }
        rankgan.train(iter(NEW), "rankgan", **options).save("m")
    assert [path.name for path in (tmp_path / "empty").iterdir()] == ["m"]
    theirs = tmp_path / "p/runs/mine/models/rankgan/3/model.safetensors"
    assert weights(tmp_path / "empty/m") == weights(theirs)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ([], {}, "0 usable sentences"),
        (["a b", 3], {}, "item 2 is 3"),
        (["a b", ("a.png", "a b")], {}, "item 2 is"),
        ({"absent.png": "a b"}, {}, "absent.png: no such file"),
        (NEW, {"method": 3}, "give a name, a function"),
        (NEW, {"method": "rankgan", "settings": {"adversarial": {"batch_size": 4}}}, "must exceed"),
        (NEW, {"settings": {"methods": {"rankgn": {"gamma": 2}}}}, "did you mean 'rankgan'"),
        (NEW, {"settings": {"vocabulary": {"tokenizer": "subwords"}}}, "the keyword tokenizer"),
        ([("absent.png", "a b")], {}, "absent.png: no such file"),
        (NEW, {"method": "rankgn"}, "did you mean 'rankgan'"),
        (NEW, {"method": "cal"}, "this needs captions"),
        (NEW, {"tokenizer": "bpe"}, "options.tokenizer"),
        (NEW, {"settings": {"pretrain": {"epoch": 1}}}, "pretrain.epoch: unknown key"),
        (NEW, {"settings": {"epochs": 1}}, "epochs: train reads only"),
        (NEW, {"settings": {"runtime": {"processes": 2}}}, "need a project"),
        (NEW, {"start_from": "absent"}, "absent: no such file"),
        (NEW, {"start_from": "m", "generator": "lstm"}, "m decides the generator"),
        (NEW, {"start_from": ROOT / "tests/stored/v1/captioner.safetensors"}, "is a captioner"),
    ],
)
def test_a_mistake_is_refused_before_any_training(data, options, cause, capsys):
    with pytest.raises(rankgan.UserError, match=cause):
        rankgan.train(data, **options)
    assert "pretrain 1" not in capsys.readouterr().err


def test_train_heeds_its_caller_and_leaves_torch_alone(tmp_path):
    settings = merge(SHORT, {"adversarial": {"rollouts": 0}, "runtime": {"threads": 2}})
    before = torch.get_rng_state()
    first = rankgan.train(NEW, settings=SHORT)
    rankgan.train(NEW, "pg_bleu", start_from=first, settings=settings).save(tmp_path / "m")
    assert torch.equal(torch.get_rng_state(), before)
    assert torch.get_num_threads() == 1
    assert load_model(tmp_path / "m", CPU).provenance["settings"]["adversarial"]["rollouts"] == 0


def test_keep_case():
    model = rankgan.train([line.title() for line in NEW], keep_case=True, settings=SHORT)
    assert model.sample(1, prompt="The Striped")[0].startswith("The Striped")


@pytest.mark.parametrize("network", ["lstm", "transformer"])
def test_a_warm_start_keeps_what_the_model_knew_and_learns_new_words(tmp_path, network):
    settings = SHORT | {"pretrain": {"epochs": 12, "batch_size": 16, "monitor_samples": 8}}
    first = rankgan.train(sentences(120), generator=network, tokenizer="words", settings=settings)
    first.save(tmp_path / "old")
    (tmp_path / "t.txt").write_text("\n".join(NEW))
    cli(tmp_path, "init", "p", "--text", "t.txt", "--from", "old")
    old, project = load_model(tmp_path / "old", CPU), tmp_path / "p"
    (tmp_path / "old").unlink()
    edit_params(project, {"pretrain": {"epochs": 25, "batch_size": 16, "lr": 0.01}})
    edit_params(project, {"pretrain": {"monitor_samples": 8}})
    cli(project, "vocabulary", "mine")
    corpus = Corpus(project / "data/prepared/mine", None, CPU)
    assert corpus.vocabulary.words == (*old.vocabulary.words, "okapi", "striped")
    known = torch.from_numpy(old.vocabulary.encode_texts(sentences(9))).long()
    torch.testing.assert_close(grown(old.generator, corpus)(known), old.generator(known))
    assert "no effect" not in cli(project, "pretrain", "mine").stderr
    model = rankgan.load(project / "runs/mine/models/mle/0")
    assert sum("okapi" in line for line in model.sample(100)) > 15
    edit_params(project, {"pretrain": {"epochs": 1, "generator": {"hidden": 8}}})
    assert "pretrain.generator has no effect" in cli(project, "pretrain", "mine").stderr


def test_a_version_1_model_can_be_continued():
    old = ROOT / "tests/stored/v1/text.safetensors"
    assert rankgan.train(NEW, start_from=old, settings=SHORT).sample(1, prompt="okapi cat")


@pytest.mark.usefixtures("any_adversary")  # the generator learns this text too well for any
def test_the_text_examples(tmp_path, monkeypatch, capsys):
    (tmp_path / "t.txt").write_text("\n".join(sentences(200)))
    ranked = example(tmp_path, monkeypatch, capsys, "text.py", "t.txt")
    assert len(ranked) == 5
    assert rankgan.rank(tmp_path / "text.safetensors", [ranked[0][6:]]) == [
        pytest.approx(float(ranked[0][:4]), abs=0.006)
    ]
    brief = example(tmp_path, monkeypatch, capsys, "own_reward.py", "t.txt")
    assert sum(len(line.split()) for line in brief) / 20 < 4.3  # the text's mean is 5


def test_the_captions_example_and_a_warm_start_from_its_model(tmp_path, monkeypatch, capsys):
    write_scenes(tmp_path, 8, 0)
    (printed,) = example(tmp_path, monkeypatch, capsys, "captions.py", "images", "captions.csv")
    with contextlib.chdir(tmp_path):
        assert printed == str(rankgan.caption("captioner.safetensors", "images/0000.png"))
    table = tmp_path / "captions.csv"
    table.write_text(table.read_text().replace("a ", "some "))
    data = ["--images", "images", "--captions", "captions.csv"]
    assert "a captioner is an lstm" in refused(
        tmp_path, "init", "p", *data, "--generator", "leaked"
    )
    cli(tmp_path, "init", "p", *data, "--from", "captioner.safetensors")
    features = load_yaml(tmp_path / "p/params.yaml")["features"]
    assert (features["backbone"], features["grid"]) == ("resnet18", 4)
    edit_params(tmp_path / "p", SHORT)
    for stage in ("vocabulary", "features", "pretrain"):
        cli(tmp_path / "p", stage, "mine")
    old, new = (
        load_model(tmp_path / path, CPU)
        for path in ("captioner.safetensors", "p/runs/mine/models/mle/0")
    )
    assert "some" in new.vocabulary.words[len(old.vocabulary.words) :]
    assert torch.cosine_similarity(old.generator.places, new.generator.places).min() > 0.95
