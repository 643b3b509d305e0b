"""Captions that tell look-alikes apart, and captions that begin with a prompt."""

import pytest
import torch

from rankgan.core.randomness import Key
from rankgan.data.condition import Condition
from rankgan.data.corpus import space_of
from rankgan.data.vocabulary import Vocabulary, VocabularySettings
from rankgan.models.decoding import distinct
from rankgan.models.decoding.settings import Decoding
from rankgan.models.decoding.writing import several_texts
from rankgan.models.model_file import ModelParts
from rankgan.models.rankers.look_alikes import look_alikes
from tests.helpers import all_sentences, tiny_generator


@pytest.fixture
def model():
    vocabulary = Vocabulary(("a", "b", "c"), VocabularySettings(max_length=3))
    return ModelParts(vocabulary, tiny_generator(space_of(vocabulary), 4))


def pictures(count):
    return torch.from_numpy(Key(0).rng().normal(size=(count, 4))).float()


def test_look_alikes_are_the_nearest_others_and_never_a_copy():
    angles = torch.tensor([0.0, 0.0, 0.3, 2.0, 2.2, 4.0])
    points = torch.stack([angles.cos(), angles.sin()], 1)
    assert look_alikes(points, points, 1)[[0, 1, 3, 4], 0].tolist() == [2, 2, 4, 3]


@torch.no_grad()
def test_candidates_are_ranked_by_their_lead_over_the_look_alike(model):
    features, texts = pictures(2), ["a", "b c", "c c a", "b", "a a"]

    def mean_log_p(picture, text):
        tokens = torch.from_numpy(model.vocabulary.encode_texts([text])).long()
        count = min(3, len(text.split()) + 1)
        return model.generator(tokens, Condition(features[[picture]])).sum().item() / count

    expected = sorted(texts, key=lambda t: distinct.WEIGHT * mean_log_p(1, t) - mean_log_p(0, t))
    assert distinct.most_telling(model, features, [texts, ["c b a"]], 5)[0] == expected


def test_a_caption_goes_to_one_picture_and_those_left_to_share_are_named():
    ranked = [(1, "A dog."), (0, "a dog"), (2, "a dog"), (0, "a brown dog"), (1, "a cat")]
    chosen = distinct.unshared(ranked, 3, 1)
    assert chosen == [["a brown dog"], ["A dog."], ["a dog"]]
    assert distinct.still_alike(dict(zip("xyz", chosen, strict=True))) == [["y", "z"]]


def test_distinct_parts_pictures_that_plain_decoding_does_not_at_a_linear_cost(model, monkeypatch):
    def captions(count, **how):
        found = several_texts(model, Condition(pictures(count)), 1, Decoding(**how), Key(0))
        return len({own[0] for own in found})

    assert captions(8, distinct=True) > captions(8)
    asked, real = [], distinct.log_likelihoods
    monkeypatch.setattr(distinct, "log_likelihoods", lambda *a: asked.append(len(a[2])) or real(*a))
    captions(200, distinct=True)
    assert 200 < asked[0] <= 200 * 6 * (1 + distinct.LOOK_ALIKES)


@torch.no_grad()
def test_a_search_after_a_prompt_finds_the_likeliest_caption_that_begins_so(model):
    features, every = pictures(3), all_sentences(model.generator.space)
    every = every[(every[:, 0] == model.vocabulary.ids["b"]) & (every != 1).all(1)]
    found = several_texts(
        model, Condition(features), 1, Decoding(strategy="beam", beam=30, prompt="b"), Key(0)
    )
    for picture, (text,) in zip(features, found, strict=True):
        log_p = model.generator(every, Condition(picture.expand(len(every), -1))).sum(1)
        assert [text] == model.vocabulary.texts([every[log_p.argmax()].tolist()])
    for how in ({"strategy": "sample"}, {"strategy": "beam"}, {"distinct": True}):
        drawn = several_texts(model, Condition(features), 2, Decoding(**how, prompt="c a"), Key(0))
        assert all(text.startswith("c a") for own in drawn for text in own)
