"""Skipped without CUDA. `make gpu` runs them; they need no DVC and no download."""

import shutil
import sys

import pytest
import torch

from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime
from rankgan.data.sequences import Space
from rankgan.decoding.beam import beam_search
from rankgan.decoding.sampling import Sampler, draw_uniforms, sample
from tests.gradients import gradients
from tests.helpers import RUNTIME, all_sentences, contents, edit_params, shell, tiny_generator
from tests.test_decoding import fits

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA"),
]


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
        tokens = sampler.sentences(uniforms, None, None), beam_search(generator, 16, 3, banned=[1])
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert tokens[0].shape == tokens[1].shape == (16, 8)


def test_rewards_and_gradients_equal_the_cpus(pretrained):
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        on_gpu = gradients(pretrained, Runtime(torch.device("cuda")))
    torch.testing.assert_close(on_gpu, gradients(pretrained, RUNTIME), atol=1e-3, rtol=1e-3)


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


@pytest.mark.parametrize("precision", ["float32", "bf16"])
@pytest.mark.parametrize(("kind", "method"), [("t", "rankgan"), ("c", "cal")])
def test_the_deterministic_mode_repeats_to_the_byte(project, precision, kind, method):
    edit_params(project, {"runtime": {"device": "cuda", "precision": precision}})
    runs = []
    for _ in range(2):
        for command in (
            ["pretrain", kind],
            ["adversarial", kind, method],
            ["evaluate", kind, method],
        ):
            shell(project, sys.executable, "-m", "stages", *command)
        runs.append(contents(project / "runs"))
        shutil.rmtree(project / ".rankgan")
    assert runs[0] == runs[1]
