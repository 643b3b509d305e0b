"""GPUs, Macs, Windows, containers and terminals, as far as a Linux CPU can stand in for them."""

import fcntl
import os

import pytest
import torch
from torchvision.models import get_model_weights

import rankgan
from rankgan.core.devices import as_accelerator
from rankgan.core.files import atomic
from rankgan.core.runtime import pick_device
from rankgan.data.condition import NO_CONDITION
from rankgan.data.sequences import Space
from rankgan.features.settings import FeatureSettings
from rankgan.models.kernels import softmax
from tests.helpers import cli, edit_params, random_batch, refused, sentences, tiny_generator


def test_an_accelerator_keeps_no_more_than_a_block_of_logits(monkeypatch):
    space = Space(500, 6, True)
    generator, tokens = tiny_generator(space), random_batch(40, space).tokens

    def run():
        kept = []
        hooks = torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t) or t, lambda t: t)
        with as_accelerator(), hooks:
            log_p = generator(tokens)
        logits = sum(t.numel() for t in kept if t.shape[-1:] == (500,) and len(t) >= 16)
        return logits, (log_p, torch.autograd.grad(log_p.sum(), list(generator.parameters())))

    whole, expected = run()
    monkeypatch.setattr(softmax, "_LOGITS_AT_ONCE", 20 * 500)
    blocked, found = run()
    assert blocked <= 20 * 500 < 240 * 500 <= whole
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_the_lstm_stays_in_float32_under_autocast():
    space = Space(9, 6, True)
    generator, tokens = tiny_generator(space), random_batch(4, space).tokens
    with torch.autocast("cpu", torch.bfloat16):
        hidden = generator.read(tokens, NO_CONDITION, 0.0)
    assert torch.equal(hidden, generator.read(tokens, NO_CONDITION, 0.0))


def test_running_out_of_memory_is_a_message(tmp_path, monkeypatch):
    monkeypatch.setattr(rankgan, "load", lambda *_, **__: torch.empty(2**60, dtype=torch.uint8))
    assert "out of memory. Lower" in refused(tmp_path, "sample", "m")
    monkeypatch.setattr(rankgan, "load", lambda *_, **__: torch.ones(2) @ torch.ones(3))
    with pytest.raises(RuntimeError):
        cli(tmp_path, "sample", "m")


def test_several_processes_never_take_mps(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert pick_device("auto").type == "cpu"
    with pytest.raises(rankgan.UserError, match=r"runtime\.processes"):
        pick_device("mps")


def test_only_writable_handles_are_synced(tmp_path, monkeypatch):
    modes = []
    monkeypatch.setattr(os, "fsync", lambda file: modes.append(fcntl.fcntl(file, fcntl.F_GETFL)))
    with atomic(tmp_path / "f") as partial:
        partial.touch()
    assert [mode & os.O_ACCMODE for mode in modes] == [os.O_RDWR]


@pytest.mark.parametrize("backbone", ["resnet18", "resnet50", "resnet101", "resnet152"])
def test_torchvisions_files_are_resized_as_it_does(backbone):
    for weights in get_model_weights(backbone):
        settings = FeatureSettings(backbone=backbone, weights=weights.url.rpartition("/")[2])
        assert [settings.extractor().resize] == weights.transforms().resize_size


@pytest.mark.usefixtures("any_adversary")
def test_control_characters_in_the_text_are_never_printed(project):
    lines = [f"\x1b[2J\x07\x9b {line}" for line in sentences(40)]
    (project / "data/raw/t/my text é.txt").write_text("\n".join(lines), encoding="utf-8")
    edit_params(project, {"vocabulary": {"tokenizer": "whitespace", "lowercase": False}})
    for command in ("vocabulary t", "pretrain t", "adversarial t seqgan"):
        cli(project, *command.split())
    model = "runs/t/models/seqgan/0"
    for printed in (
        cli(project, "sample", model, "-n", 50).stdout,
        cli(project, "rank", model, "data/raw/t/my text é.txt").stdout,
        refused(project, "sample", model, "--prompt", "\x1b[2J\x07\x9b!"),
    ):
        assert r"\x1b[2J\x07\x9b" in printed
        assert not set(printed) & set("\x1b\x07\x9b")
