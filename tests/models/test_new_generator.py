"""A new generator is one file and one line in the registry."""

import sys

import rankgan
from rankgan.core.settings import BUILT_IN_GENERATORS
from rankgan.models import generators
from tests.helpers import cli, use_generator

BIGRAM = """
from torch import nn
from rankgan.models.generators.policy import Policy

class BigramPolicy(Policy):
    def __init__(self, settings, space):
        super().__init__(settings, space)
        self.embedding = nn.Embedding(space.size, settings.hidden)
        self.output = nn.Linear(settings.hidden, space.size)

    def start(self, count, condition):
        return (self.output.weight.new_zeros(count, self.settings.hidden),)

    def advance(self, token, state):
        return (self.embedding(token),)

    def read(self, inputs, condition, dropout):
        return self.embedding(inputs)

    def floats_per_row(self):
        return self.settings.hidden
"""


def test_it_trains_is_stored_and_samples(project, tmp_path, monkeypatch):
    (tmp_path / "bigram.py").write_text(BIGRAM)
    monkeypatch.setattr(generators, "__path__", [*generators.__path__, str(tmp_path)])
    monkeypatch.setitem(BUILT_IN_GENERATORS, "bigram", "BigramPolicy")
    use_generator(project, "t", "bigram")
    cli(project, "adversarial", "t", "rankgan")
    model = rankgan.load(project / "runs/t/models/rankgan/0")
    assert (
        type(model._parts.generator)
        is sys.modules.pop("rankgan.models.generators.bigram").BigramPolicy
    )
    assert all(line.startswith("the red") for line in model.sample(3, prompt="the red"))
