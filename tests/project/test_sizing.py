"""What `init` and `train` make of the data's size and lengths."""

import random
import string

import pytest

from rankgan.data.enough import too_little_data
from rankgan.project.choices import Choices
from rankgan.project.sizing import sentence_reader, sized_settings


def made_up(count, words, vocabulary=3000, seed=0):
    rng = random.Random(seed)
    known = ["".join(rng.choices(string.ascii_lowercase, k=5)) for _ in range(vocabulary)]
    return [" ".join(rng.choices(known, k=words)) for _ in range(count)]


def sized(lines, **choices):
    return sized_settings(sentence_reader({None: lines}), "text", Choices(**choices))


@pytest.mark.parametrize(
    ("count", "vocabulary", "too_little"), [(60, 3000, True), (300, 20, False), (3000, 3000, False)]
)
def test_too_little_data_is_said(count, vocabulary, too_little, capsys):
    sized(made_up(count, 10, vocabulary), generator="lstm")
    assert ("Too little data" in capsys.readouterr().err) == too_little


def test_a_pretrained_model_needs_little_data():
    assert too_little_data(500, 300, pretrained=False)
    assert not too_little_data(500, 300, pretrained=True)
