"""What can be shown about GPU code without a GPU."""

import json
import shutil
from types import SimpleNamespace

import pytest
import torch

import rankgan
from rankgan.api.training import _leaving_torch_as_it_was
from rankgan.core.files import MEGABYTE
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime, RuntimeSettings, cuda_kernels, pick_device
from rankgan.data.condition import Condition
from rankgan.data.sequences import Space
from rankgan.models.decoding.beam import beam_search
from rankgan.models.decoding.rollouts import complete
from rankgan.models.decoding.sampling import Sampler, sample
from rankgan.models.rankers.joint_encoder import JointEncoder, JointEncoderSettings
from rankgan.models.rankers.text_cnn import TextCNN, TextCNNSettings
from tests.helpers import cli, contents, edit_params, tiny_generator, use_pictures
from tests.methods.test_rewards import EVERY


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda:0"), (False, True, "mps"), (False, False, "cpu")]
)
def test_auto_prefers_cuda_then_mps(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert str(pick_device("auto")) == chosen


@pytest.mark.parametrize("precision", ["float32", "tf32", "bf16"])
def test_tf32_is_only_for_who_asks_and_the_callers_choices_come_back(precision):
    def choices():
        filling = torch.utils.deterministic.fill_uninitialized_memory
        return torch.backends.cuda.matmul.allow_tf32, filling

    with _leaving_torch_as_it_was(), cuda_kernels(RuntimeSettings(precision=precision)):
        assert choices() == (precision == "tf32", False)
    assert choices() == (False, True)


@pytest.mark.parametrize(
    ("device", "given", "budget"), [("cpu", None, 512), ("cuda", None, 8192), ("cuda", 9, 9)]
)
def test_the_rollout_budget_follows_the_card(monkeypatch, device, given, budget):
    card = SimpleNamespace(total_memory=81_920 * MEGABYTE)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
    settings = RuntimeSettings(rollout_memory_mb=given)
    assert Runtime(torch.device(device), settings).rollout_memory_mb == budget


def test_no_tensor_is_made_on_the_default_device(project, finished):
    """With `meta` as the default, such a tensor would have no values."""
    commands = [
        "oracle o",
        "pretrain o",
        "pretrain t",
        "pretrain c",
        "encoder c",
        "adversarial o rankgan",
    ]
    commands += [f"adversarial {kind} {name}" for kind, name in EVERY]
    commands += ["evaluate o human rankgan", "evaluate t mle"]
    # A captioner is scored by its discriminator's kind alone: none, cosine or dot.
    commands += ["evaluate c human mle cal ggan", "compare c"]
    shutil.copytree(finished / "runs/c/scores", project / "runs/c/scores")
    with torch.device("meta"):
        for command in commands:
            cli(project, *command.split())
        made, expected = contents(project / "runs"), contents(finished / "runs")
        assert made == {name: expected[name] for name in made}
        pictures = use_pictures(project, 6)
        for stage in ("vocabulary", "features", "pretrain"):
            cli(project, stage, "c")
        assert len(rankgan.caption(project / "runs/c/models/mle/0", pictures, device="cpu")) == 6


@pytest.mark.parametrize("network", ["lstm", "transformer"])
def test_decoding_and_scoring_never_read_a_value_on_the_host(network):
    """Meta tensors have no values, so any synchronisation would raise."""
    space = Space(11, 5, True)
    generator = tiny_generator(space, 4, network=network).to("meta")
    condition = Condition(torch.ones(3, 4, device="meta"))
    tokens = sample(generator, 3, Key(0), generator.with_noise(condition, Key(0)), banned=[1])
    assert beam_search(generator, 3, 2, condition, banned=[1]).shape == tokens.shape == (3, 5)
    assert generator(tokens, condition).shape == (3, 5)
    with torch.no_grad():
        states = generator.prefixes(tokens[:, :-1], generator.begin(3, condition))
        candidates = complete(
            Sampler(generator), tokens, states, torch.rand(3, 2, 4, 4, 2, device="meta")
        ).flatten(0, 2)
        cnn = TextCNN(TextCNNSettings(filters=((2, 6),)), space).to("meta").eval()
        joint = (
            JointEncoder(JointEncoderSettings(embedding=4, hidden=6), space, 4, "dot")
            .to("meta")
            .eval()
        )
        assert cnn(candidates).shape == joint.captions(candidates).shape == (24, 6)


@pytest.mark.parametrize(("kind", "method"), [("t", "rankgan"), ("t", "seqgan"), ("c", "cal")])
def test_bf16_trains_near_float32(project, finished, kind, method):
    edit_params(project, {"runtime": {"precision": "bf16"}})
    cli(project, "pretrain", kind)
    cli(project, "adversarial", kind, method)
    half, full = (
        json.loads((folder / f"runs/{kind}/models/{method}/0/curve.json").read_text())[-1]
        for folder in (project, finished)
    )
    assert half != full
    assert half["heldout_nll"] == pytest.approx(full["heldout_nll"], rel=0.15)
