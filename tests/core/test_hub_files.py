"""Pinned commits, broken downloads and quantised weights, with a small hub on loopback."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import torch
import transformers
from huggingface_hub import constants
from safetensors.torch import load_file, save_file

import rankgan
from rankgan.core import hub
from rankgan.data.model_header import read_header
from tests.api.test_train import SHORT
from tests.helpers import (
    HUB_SIZES,
    cli,
    edit_params,
    load_yaml,
    refused,
    sentences,
    write_hub_model,
)
from tests.tiny_captioner import write_captioner

NAME, FIRST, SECOND = "tests/tiny", "1" * 40, "2" * 40


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Each commit is a folder. `main` names one, and the file `broken` cannot be had."""
    state = SimpleNamespace(main=FIRST, broken=None, gated=False, folder=tmp_path / "commits")
    write_hub_model(state.folder / FIRST, "GPT2LMHeadModel")

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            parts = urlsplit(self.path).path.partition(f"{NAME}/")[2].split("/")
            commit = state.main if parts[1] == "main" else parts[1]
            files = {file.name: file.read_bytes() for file in (state.folder / commit).iterdir()}
            listed = [
                {"type": "file", "path": n, "size": len(b), "oid": n} for n, b in files.items()
            ]
            about = {"id": NAME, "sha": commit, "siblings": [{"rfilename": n} for n in files]}
            body = json.dumps(listed if parts[0] == "tree" else about).encode()
            body = files.get(parts[-1], body)
            gated = state.gated and parts[0] == "resolve"
            self.send_response(401 if gated else 403 if parts[-1] == state.broken else 200)
            if gated:
                self.send_header("X-Error-Code", "GatedRepo")
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        yield state
        server.shutdown()


def test_a_project_keeps_its_commit_and_every_model_names_its_own(served, tmp_path):
    (tmp_path / "t.txt").write_text("\n".join(sentences(40)))
    cli(tmp_path, "init", "p", "--text", "t.txt", "--generator", NAME)
    project = tmp_path / "p"
    assert load_yaml(project / "params.yaml")["pretrain"]["generator"]["network"].endswith(FIRST)
    write_hub_model(served.folder / SECOND, "LlamaForCausalLM")
    served.main = SECOND
    shutil.rmtree(tmp_path / "cache")  # as on another machine
    edit_params(project, SHORT)
    for changes, kind, commit in (({}, "gpt2", FIRST), ({"network": NAME}, "llama", SECOND)):
        edit_params(project, {"pretrain": {"generator": changes}})
        for stage in ("vocabulary", "pretrain"):
            cli(project, stage, "mine")
        rankgan.load(project / "runs/mine/models/mle/0").save(tmp_path / "saved")
        config = read_header(tmp_path / "saved")["architecture"]["config"]
        assert (config["model_type"], config["started_from"]) == (kind, f"{NAME}@{commit}")


@pytest.mark.parametrize("lost", ["model-00002*", "*.index.json", "tokenizer_config.json"])
def test_a_broken_download_goes_on(served, lost):
    folder = served.folder / FIRST
    network = transformers.AutoModelForCausalLM.from_pretrained(folder)
    (folder / "model.safetensors").unlink()
    network.save_pretrained(folder, max_shard_size="10KB")
    served.broken = next(folder.glob(lost)).name
    with pytest.raises(rankgan.UserError, match="cannot be had"):
        hub.locate(NAME)
    served.broken = None
    assert {p.name for p in hub.locate(NAME).iterdir()} == {p.name for p in folder.iterdir()}
    served.main = "no commit, so any request fails"
    loaded = hub.pretrained_network("AutoModelForCausalLM", NAME)
    torch.testing.assert_close(loaded.state_dict(), network.state_dict())


@pytest.mark.parametrize(
    ("config", "change", "cause"),
    [
        ({"quantization_config": {"quant_method": "fp8"}}, torch.clone, "quantised"),
        ({}, lambda weight: (100 * weight).to(torch.int8), "quantised"),
        ({}, lambda weight: weight.to(torch.float8_e4m3fn), "quantised"),
        ({}, lambda weight: weight * torch.nan, "not finite"),
    ],
)
def test_weights_that_would_load_wrongly_are_refused(tmp_path, config, change, cause):
    folder = write_hub_model(tmp_path, "LlamaForCausalLM")
    weights, name = load_file(folder / "model.safetensors"), "model.layers.0.mlp.up_proj.weight"
    save_file(weights | {name: change(weights[name])}, folder / "changed")
    (folder / "changed").replace(folder / "model.safetensors")
    stated = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(stated | config))
    with pytest.raises(rankgan.UserError, match=cause):
        hub.pretrained_network("AutoModelForCausalLM", str(folder))


@pytest.mark.parametrize(
    ("kind", "own"),
    [
        ("gemma2", {}),
        ("granite", {"logits_scaling": 8.0}),
        ("lfm2", {"num_hidden_layers": 4, "full_attn_idxs": [2]}),
        ("qwen3_moe", {"num_experts": 8}),
        ("mamba", {}),
    ],
)
def test_init_refuses_an_unfit_model_before_its_weights_download(served, tmp_path, kind, own):
    transformers.AutoConfig.for_model(kind, **HUB_SIZES | own).save_pretrained(
        served.folder / FIRST
    )
    (tmp_path / "t.txt").write_text("\n".join(sentences(40)))
    message = refused(tmp_path, "init", "p", "--text", "t.txt", "--generator", NAME)
    assert "cannot be a generator" in message or "cannot take an adapter" in message
    assert not [*(tmp_path / "cache").rglob("model.safetensors")]


@pytest.mark.parametrize("fetch", [hub.locate, hub.require_base])
def test_a_gated_model_is_called_so(served, fetch):
    served.gated = True
    with pytest.raises(rankgan.UserError, match=f"{NAME} is a gated model. Accept its terms"):
        fetch(NAME)


@pytest.mark.parametrize("lost", ["*processor_config.json", "chat_template.*", "tokenizer.json"])
def test_a_cache_without_a_captioners_processor_is_made_whole(served, lost):
    shutil.rmtree(served.folder / FIRST)
    write_captioner(served.folder / FIRST)
    cached = hub.locate(NAME)
    next(cached.glob(lost)).unlink()
    assert [*hub.locate(NAME).glob(lost)]
    served.main = "no commit, so any request fails"
    assert hub.open_processor(NAME).chat_template
