"""A new kind of ranker is one file and one line in the registry, and may share the base."""

import sys

import pytest
import torch

import rankgan
from rankgan.core import hub
from rankgan.models import rankers
from rankgan.models.rankers.text_network import TEXT_NETWORKS
from rankgan.training import phases
from tests.helpers import cli, edit_params, use_generator, write_hub_model

OWN_BASE = """
from rankgan.core.settings import Settings
from rankgan.data.condition import NO_CONDITION
from rankgan.models.rankers.text_network import TextNetwork

class OwnBase(TextNetwork):
    size, settings = 16, Settings()

    @classmethod
    def blank(cls, stored, vocabulary):
        return cls()

    def attach(self, generator):
        self.reader = generator.copy()

    def forward(self, tokens):
        hidden = self.reader.read(tokens, NO_CONDITION, 0.0)
        return (hidden * self.reader.space.words(tokens)[..., None]).mean(1)

    def floats_per_sentence(self):
        return self.reader.floats_per_row()
"""
METHOD = """
from rankgan.methods.rankgan import RankGAN, RankSettings
from rankgan.models.rankers.own_base import OwnBase

def build(settings, corpus):
    return RankGAN(RankSettings(), OwnBase())
"""


@pytest.mark.usefixtures("any_adversary")
@pytest.mark.parametrize("bfloat16", [False, True])
def test_it_trains_is_stored_and_ranks_on_the_generators_own_base(
    project, tmp_path, monkeypatch, request, bfloat16
):
    (tmp_path / "own_base.py").write_text(OWN_BASE)
    monkeypatch.setattr(rankers, "__path__", [*rankers.__path__, str(tmp_path)])
    monkeypatch.setitem(TEXT_NETWORKS, "own", ("own_base", "OwnBase"))
    request.addfinalizer(lambda: sys.modules.pop("rankgan.models.rankers.own_base"))
    base = write_hub_model(tmp_path / "base", "LlamaForCausalLM")
    monkeypatch.setattr(hub, "locate", lambda *_, **__: base)  # as if from the hub
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: bfloat16)
    (project / "own.py").write_text(METHOD)
    edit_params(project, {"methods": {"own": {"module": "own.py"}}})
    edit_params(project, {"pretrain": {"generator": {"adapter_rank": 2}}})
    use_generator(project, "t", "nobody/tiny")
    trained, train = [], phases.adversarial_model
    monkeypatch.setattr(
        phases, "adversarial_model", lambda m, *a: trained.append(m) or train(m, *a)
    )
    cli(project, "adversarial", "t", "own")

    model, lines = rankgan.load(project / "runs/t/models/own/0"), ["a red cat", "fox a", "the dog"]
    assert model.rank(lines) == rankgan.Model(trained[0]).rank(lines)
    assert len(set(model.rank(lines))) == 3
    for parts in (trained[0], model._parts):
        ours, generator = parts.ranker.network.reader, parts.generator
        assert ours.in_bfloat16 == generator.in_bfloat16 == bfloat16
        assert [*map(id, ours.buffers())] == [*map(id, generator.buffers())]
        assert not all(map(torch.equal, ours.parameters(), generator.parameters()))
