"""A caller's slip in Python is a `UserError` that says what to pass."""

import numpy as np
import pandas as pd
import pytest

import rankgan
from tests.helpers import ROOT

FILE = ROOT / "tests/stored/v4/text.safetensors"
LINES = ["a red cat", "a dog"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: model.rank([None]), "flat list of strings; item 1 is None"),
        (lambda model: model.rank(["a", float("nan")]), "item 2 is nan"),
        (lambda model: model.rank(None), "got NoneType"),
        (lambda model: model.rank("a red cat"), "no such file; as sentences, pass"),
        (lambda model: model.rank(pd.DataFrame({"text": LINES})), "got DataFrame"),
        (lambda model: model.sample("a red"), "n: pass a whole number"),
        (lambda model: model.sample(seed=None), "seed: pass a whole number"),
        (lambda model: model.sample(prompt=LINES), "prompt"),
        (lambda model: model.caption([3]), "list of paths; item 1 is 3"),
        (lambda model: model.save(FILE / "x"), "is a file, and not a folder"),
        (lambda model: model.save(None), "pass a path"),
        (rankgan.sample, "model: pass a path"),
        (lambda _: rankgan.load("x" * 300), "too long"),
        (lambda _: rankgan.load(FILE, device=0), "device: pass a string"),
        (lambda _: rankgan.score(LINES, [[line] for line in LINES]), "references: pass"),
        (lambda _: rankgan.score([line.split() for line in LINES]), "samples: pass"),
        (lambda _: rankgan.train("A long text. " * 50), "a list of sentences"),
        (lambda _: rankgan.train(3), "data: pass a file"),
        (lambda _: rankgan.train(LINES, start_from=3), "start_from: pass a path or a Model"),
        (lambda _: rankgan.train(LINES, settings="params.yaml"), "settings: pass a dict"),
        (lambda _: rankgan.train(LINES * 9, settings={"adversarial": 3}), "adversarial"),
    ],
)
def test_a_slip_says_what_to_pass(call, cause):
    with pytest.raises(rankgan.UserError, match=cause):
        call(rankgan.load(FILE))


def test_other_sequences_and_integers_are_taken():
    model = rankgan.load(FILE)
    for lines in (iter(LINES), np.array(LINES), pd.Series(LINES)):
        assert model.rank(lines) == model.rank(LINES)
    assert model.sample(np.int64(2), seed=np.int32(1)) == model.sample(2, seed=1)
