"""Skipped without CUDA. `make gpu` runs them; they need no DVC and no download."""

import shutil
import sys

import h5py
import pytest
import torch
import torchvision

import rankgan
from rankgan.api.training import _leaving_torch_as_it_was
from rankgan.core import hub
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime, initialising
from rankgan.data.sequences import Space
from rankgan.demos.scenes import write_scenes
from rankgan.models.decoding.beam import beam_search
from rankgan.models.decoding.sampling import Sampler, draw_uniforms, sample
from tests.gradients import gradients
from tests.helpers import (
    RUNTIME,
    all_sentences,
    cli,
    contents,
    edit_params,
    finish,
    refused,
    sentences,
    shell,
    tiny_generator,
    use_generator,
    use_pictures,
    write_hub_model,
)
from tests.methods.test_rewards import EVERY
from tests.models.test_decoding import fits
from tests.tiny_captioner import write_captioner
from tests.training.test_faults import after_saves, interrupt

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA"),
]


@pytest.fixture(autouse=True)
def _apart():
    with _leaving_torch_as_it_was():
        yield


@torch.no_grad()
def test_sentences_follow_the_model():
    space = Space(3, 4, True)
    generator, every = tiny_generator(space), all_sentences(space)
    probabilities = generator(every).sum(1).exp()
    tokens = sample(generator.cuda(), 30_000, Key(0)).cpu()
    assert fits((tokens[:, None] == every).all(2).sum(0), probabilities)


def test_decoding_never_synchronises():
    generator = tiny_generator(Space(300, 8, True)).cuda()
    sampler, uniforms = Sampler(generator), draw_uniforms(Key(0), 16, generator)
    torch.cuda.set_sync_debug_mode("error")
    try:
        tokens = sampler.sentences(uniforms), beam_search(generator, 16, 3, banned=[1])
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert tokens[0].shape == tokens[1].shape == (16, 8)


def test_rewards_and_gradients_equal_the_cpus(pretrained):
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        ours = gradients(pretrained, Runtime(torch.device("cuda")))
    torch.testing.assert_close(ours, gradients(pretrained, RUNTIME), atol=1e-3, rtol=1e-3)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_two_gpus_give_one_ranks_gradients(project):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    shell(project, *launch, "-m", "tests.gradients", "out", "cuda", NVIDIA_TF32_OVERRIDE="0")
    torch.testing.assert_close(
        torch.load(project / "out-1"), gradients(project, RUNTIME), atol=1e-3, rtol=1e-3
    )


def on_gpu(project, **runtime):
    edit_params(project, {"runtime": {"device": "cuda", **runtime}, "pretrain": {"dropout": 0.1}})


def stages_of(kind, method):
    judge = [["encoder", kind]] if kind == "c" else []
    return [*judge, ["pretrain", kind], ["adversarial", kind, method], ["evaluate", kind, method]]


def twice(project, name, method):
    """The outputs of a whole run, and those of the same run again."""
    for _ in range(2):
        for command in stages_of(name, method):
            cli(project, *command)
        yield contents(project / "runs")
        shutil.rmtree(project / ".rankgan")


@pytest.mark.parametrize(
    ("kind", "method", "network", "precision"),
    [
        *((*case, "lstm", "float32") for case in [("o", "rankgan"), *EVERY]),
        *((*case, "lstm", "bf16") for case in [("t", "rankgan"), ("t", "seqgan"), ("c", "cal")]),
        ("t", "rankgan", "transformer", "float32"),
        ("c", "cal", "transformer", "float32"),
        ("c", "scst", "transformer", "bf16"),
        ("t", "seqgan", "./hub", "float32"),
        ("t", "seqgan", "./hub", "bf16"),
        ("t", "relgan", "relational", "float32"),
        ("t", "leakgan", "leaked", "float32"),
    ],
)
def test_a_run_repeats_to_the_byte(project, kind, method, network, precision):
    if network != "lstm":
        use_generator(project, kind, network)
    on_gpu(project, precision=precision)
    first, second = twice(project, kind, method)
    assert first == second


@pytest.mark.parametrize(("kind", "method"), [("t", "rankgan"), ("c", "cal")])
def test_a_run_resumed_by_another_process_ends_with_the_same_bytes(
    project, monkeypatch, kind, method
):
    on_gpu(project, checkpoint_seconds=0)
    cli(project, "adversarial", kind, method)
    unbroken = contents(project / "runs")
    after_saves(monkeypatch, 5, interrupt)
    refused(project, "adversarial", kind, method)
    resumed = finish(project, sys.executable, "-m", "stages", "adversarial", kind, method)
    assert "resuming after round 1 of 3" in resumed.stderr
    assert contents(project / "runs") == unbroken


@pytest.mark.usefixtures("any_adversary")
def test_a_model_trained_on_the_gpu_is_the_same_on_the_cpu(tmp_path):
    short = {"rounds": 2, "adversary_pretrain_steps": 3}
    settings = {"pretrain": {"epochs": 3}, "adversarial": short}
    before = torch.cuda.get_rng_state()
    model = rankgan.train(sentences(120), "rankgan", settings=settings, device="cuda")
    assert torch.equal(torch.cuda.get_rng_state(), before)
    assert not torch.are_deterministic_algorithms_enabled()
    model.save(tmp_path / "m")
    moved, options = rankgan.load(tmp_path / "m", device="cpu"), {"prompt": "the", "top_p": 0.9}
    assert model.sample(5, **options) == moved.sample(5, **options)
    assert model.rank(sentences(5)) == pytest.approx(moved.rank(sentences(5)), abs=1e-4)


def test_features_and_captions_equal_the_cpus(project):
    """The backbone's weights are a file of our own, so that nothing is downloaded."""
    pictures, found = use_pictures(project), {}
    with initialising(Key(0)):
        torch.save(torchvision.models.resnet18().state_dict(), project / "data/raw/c/own.a1.pth")
    edit_params(project, {"experiments": {"c": {"features": {"weights": "own.a1.pth"}}}})
    cli(project, "vocabulary", "c")
    for device in ("cpu", "cuda"):
        cli(project, "features", "c", "--device", device)
        with h5py.File(project / "data/features/c.h5") as file:
            found[device] = torch.from_numpy(file["features"][:])
        shutil.rmtree(project / ".rankgan")
    torch.testing.assert_close(found["cuda"], found["cpu"], atol=1e-3, rtol=1e-3)
    cli(project, "pretrain", "c", "--device", "cuda")
    model, weights = project / "runs/c/models/mle/0", project / "data/raw/c/own.a1.pth"
    ours, theirs = (rankgan.caption(model, pictures, weights=weights, device=d) for d in found)
    assert ours == theirs


@pytest.fixture
def bases(tmp_path, monkeypatch):
    """Tiny models that seem to come from the hub, since only those are kept in bfloat16."""
    folders = {"text": write_hub_model(tmp_path / "text", "LlamaForCausalLM")}
    folders["bert"] = write_hub_model(tmp_path / "bert", "BertModel")
    folders["captioner"] = write_captioner(tmp_path / "captioner")
    monkeypatch.setattr(hub, "locate", lambda name, *_, **__: folders[hub.repository(name)[7:]])


def adapter_on(base, bfloat16):
    generator = {"network": f"nobody/{base}", "adapter_rank": 4, "bfloat16": bfloat16}
    return {"pretrain": {"generator": generator, "epochs": 1}, "adversarial": {"kl_weight": 0.1}}


@pytest.mark.parametrize("bfloat16", [False, True])
def test_an_adapter_repeats_to_the_byte_and_opens_on_the_cpu(project, bases, bfloat16):
    edit_params(project, {"experiments": {"t": adapter_on("text", bfloat16)}})
    on_gpu(project)
    cli(project, "vocabulary", "t")
    first, second = twice(project, "t", "rankgan")
    assert first == second
    ours, theirs = (
        rankgan.load(project / "runs/t/models/rankgan/0", device=device)._parts.generator
        for device in ("cuda", "cpu")
    )
    tokens = sample(theirs, 8, Key(0))
    assert (ours(tokens.cuda()).cpu() - theirs(tokens)).abs().max() < (0.2 if bfloat16 else 1e-3)


@pytest.mark.parametrize("bfloat16", [False, True])
def test_the_pretrained_captioner_repeats_to_the_byte_and_captions(project, bases, bfloat16):
    write_scenes(raw := project / "data/raw/c", 16, 0)
    changes = adapter_on("captioner", bfloat16) | {
        "data": {"precomputed": None, "images": "images", "validation": 3, "test": 3},
        "features": {"backbone": "nobody/captioner"},
        "methods": {"cal_cider": {"look_alikes": 2, "network": {"pretrained": "nobody/bert"}}},
        "evaluate": {"captions": {"decodings": {"apart": {"distinct": True}}, "clusters": 2}},
    }
    edit_params(project, {"experiments": {"c": changes}})
    on_gpu(project)
    for stage in ("vocabulary", "features"):
        cli(project, stage, "c")
    first, second = twice(project, "c", "cal_cider")
    assert first == second
    model, pictures = project / "runs/c/models/cal_cider/0", raw / "images"
    assert len(rankgan.caption(model, pictures, distinct=True, device="cuda")) == 16
