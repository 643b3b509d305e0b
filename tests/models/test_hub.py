"""Pretrained generators, text encoders and backbones: tiny local ones, and three from the hub."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

import rankgan
from rankgan.core import hub
from rankgan.core.runtime import CPU
from rankgan.data.corpus import space_of
from rankgan.data.feature_store import FeatureStore
from rankgan.data.vocabulary import VocabularySettings
from rankgan.demos.scenes import write_scenes
from rankgan.models.generators.hub.policy import HubPolicy
from rankgan.models.generators.policy import GeneratorSettings
from rankgan.models.model_file import load_model
from rankgan.models.rankers.text_cnn import TextCNNSettings
from rankgan.models.rankers.text_ranker import text_network
from rankgan.preparation.vocabularies import inherited
from tests.api.test_train import SHORT
from tests.helpers import (
    HUB_SIZES,
    TEXT_METHODS,
    cli,
    edit_params,
    refused,
    sentences,
    use_pictures,
    write_hub_model,
)

LINES = ["The quick brown fox, naïvely.", "a red cat"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name in ("GPT2LMHeadModel", "LlamaForCausalLM", "BertModel"):
        write_hub_model(folder / name, name)
    (folder / "t.txt").write_text("\n".join(sentences(60)))
    return folder


@pytest.mark.parametrize("name", ["GPT2LMHeadModel", "LlamaForCausalLM", "distilbert/distilgpt2"])
@torch.no_grad()
def test_a_hub_generator_gives_the_models_own_probabilities(models, name):
    vocabulary = inherited(VocabularySettings(source=name, max_length=40), models)
    space, settings = space_of(vocabulary), GeneratorSettings(network=name)
    policy = HubPolicy.pretrained(settings, space, vocabulary, models)
    ours = policy(torch.from_numpy(vocabulary.encode_texts(LINES)).long()).sum(1)
    path = hub.locate(name, models)
    network = transformers.AutoModelForCausalLM.from_pretrained(path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(path)
    for line, found in zip(LINES, ours, strict=True):
        words = tokenizer.encode(line, add_special_tokens=False)
        ids = torch.tensor([tokenizer.bos_token_id, *words, tokenizer.eos_token_id])
        log_p = network(ids[None, :-1]).logits[0, :, : space.size].log_softmax(1)
        assert found.item() == pytest.approx(log_p.gather(1, ids[1:, None]).sum().item(), rel=1e-4)


@pytest.mark.usefixtures("any_adversary")
def test_a_project_takes_a_folder_in_and_every_method_continues_from_it(models, tmp_path):
    source = shutil.copytree(models / "LlamaForCausalLM", tmp_path / "my model")
    cli(tmp_path, "init", "p", "--text", models / "t.txt", "--generator", "my model")
    shutil.rmtree(source)
    project = tmp_path / "p"
    edit_params(project, SHORT)
    for stage in ("vocabulary", "pretrain"):
        cli(project, stage, "mine")
    for method in TEXT_METHODS:
        cli(project, "adversarial", "mine", method)
    cli(project, "evaluate", "mine", "human", "mle", "mle_best", "rankgan", "rankgan_self")
    cli(project, "report", "mine")
    scores = json.loads((project / "runs/mine/scores/rankgan/0/scores.json").read_text())
    assert scores["metrics"]["test"]["bits_per_byte"] > 0
    assert scores["curve"][-1]["kl"] != 0
    model = shutil.move(project / "runs/mine/models/rankgan/0/model.safetensors", tmp_path)
    before = rankgan.sample(model, 3, prompt="Ünknown", candidates=2)
    shutil.rmtree(project)
    assert rankgan.sample(model, 3, prompt="Ünknown", candidates=2) == before
    assert all(line.startswith("Ünknown") for line in before)
    assert rankgan.train(LINES * 5, start_from=model, settings=SHORT).sample(1, prompt="The")


def test_code_beside_a_model_is_never_run_or_named(models, tmp_path):
    folder = shutil.copytree(models / "GPT2LMHeadModel", tmp_path / "m")
    (folder / "remote.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = dict.fromkeys(("AutoConfig", "AutoModelForCausalLM"), "remote.Model")
    (folder / "config.json").write_text(json.dumps(config))
    rankgan.train(models / "t.txt", generator=folder, settings=SHORT).save(tmp_path / "saved")
    assert b"remote" not in (tmp_path / "saved").read_bytes()
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "unheard_of"}))
    with pytest.raises(rankgan.UserError, match="cannot open it"):
        rankgan.train(models / "t.txt", generator=folder)
    assert not (tmp_path / "ran").exists()


def test_each_obstacle_gets_one_message(models, tmp_path, monkeypatch):
    def init(generator, *more):
        message = refused(
            models, "init", tmp_path / "p", "--text", "t.txt", "--generator", generator, *more
        )
        assert message.count("\n") == 1
        assert not (tmp_path / "p").exists()
        return message

    assert "not a causal language model" in init("BertModel")
    assert "brings its own subwords" in init("GPT2LMHeadModel", "--tokenizer", "words")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "if you are offline" in init("nobody/no-such-model")
    assert "did you mean 'transformer'" in init("transformers")


@torch.no_grad()
def test_a_pretrained_encoder_gives_the_models_own_mean_of_tokens(corpora):
    name, vocabulary = "sentence-transformers/all-MiniLM-L6-v2", corpora["t"].vocabulary
    lines = [*sentences(3), sentences(1)[0], ""]
    encoder = text_network(TextCNNSettings(pretrained=name), vocabulary).eval()
    found = encoder(torch.from_numpy(vocabulary.encode_texts(lines)).long())
    network = transformers.AutoModel.from_pretrained(hub.locate(name))
    tokenizer = transformers.AutoTokenizer.from_pretrained(hub.locate(name))
    hidden = [network(**tokenizer(line, return_tensors="pt")).last_hidden_state for line in lines]
    torch.testing.assert_close(found, torch.cat([each.mean(1) for each in hidden]))


@pytest.mark.parametrize("method", ["rankgan", "seqgan", "rankgan_authors"])
@pytest.mark.usefixtures("any_adversary")
def test_a_pretrained_adversary_is_tuned_at_its_own_rate_and_kept(models, project, method):
    folder = shutil.copytree(models / "BertModel", project / "encoder")
    first = transformers.AutoModel.from_pretrained(folder).embeddings.word_embeddings.weight
    network = {"pretrained": "encoder", "pretrained_lr": 1e-5}
    changes = {"methods": {method: {"network": network}}, "adversarial": {"adversary_lr": 0.1}}
    edit_params(project, changes)
    cli(project, "adversarial", "t", method)
    shutil.rmtree(folder)
    path = project / f"runs/t/models/{method}/0"
    tuned = load_model(path, CPU).ranker.network.body.embeddings.word_embeddings.weight
    assert 1e-5 < (tuned - first).abs().max() < 1e-4
    assert len(set(rankgan.rank(path, ["a red cat", "cat red a"]))) == 2


def test_a_hub_backbone_stores_the_models_own_features_and_captions_with_them(project):
    name, pictures = "facebook/dinov2-small", use_pictures(project, 5)
    changes = {"features": {"backbone": name, "grid": 2}}
    changes["pretrain"] = {"generator": {"network": "transformer"}}
    edit_params(project, {"experiments": {"c": changes}})
    for stage in ("vocabulary", "features", "pretrain"):
        cli(project, stage, "c")
    store, path = FeatureStore(project / "data/features/c.h5"), hub.locate(name)
    pixels = transformers.AutoImageProcessor.from_pretrained(path)(
        Image.open(pictures / store.names[0]), return_tensors="pt"
    )
    output = transformers.AutoModel.from_pretrained(path)(**pixels)
    top_right = output.last_hidden_state[0, 1:].view(16, 16, 384)[:8, 8:].mean((0, 1))
    stored = torch.from_numpy(store.read(np.array([0]))).view(5, 384)
    expected = torch.stack([output.pooler_output[0], top_right])
    torch.testing.assert_close(stored[[0, 2]], expected, atol=1e-2, rtol=1e-3)
    assert len(rankgan.caption(project / "runs/c/models/mle/0", pictures / store.names[0])) == 1


def test_a_local_backbone_goes_with_its_project_and_into_a_warm_start(tmp_path):
    sizes = HUB_SIZES | {"image_size": 32, "patch_size": 8}
    transformers.ViTModel(transformers.ViTConfig(**sizes)).save_pretrained(tmp_path / "vit")
    transformers.ViTImageProcessor(size=32).save_pretrained(tmp_path / "vit")
    write_scenes(tmp_path, 6, 0)
    data = ["--images", "images", "--captions", "captions.csv"]
    for name, start in (
        ("a", ["--backbone", "vit"]),
        ("b", ["--from", "a/runs/mine/models/mle/0"]),
    ):
        cli(tmp_path, "init", name, *data, *start)
        shutil.rmtree(tmp_path / "vit", ignore_errors=True)
        edit_params(tmp_path / name, SHORT | {"features": {"crop": False}})
        for stage in ("vocabulary", "features", "pretrain"):
            cli(tmp_path / name, stage, "mine")
    shutil.rmtree(tmp_path / "a")
    model = tmp_path / "b/runs/mine/models/mle/0/model.safetensors"
    assert len(cli(tmp_path, "caption", model, "images").stdout.splitlines()) == 6
    assert "as --weights" in refused(tmp_path, "caption", shutil.copy(model, tmp_path), "images")
