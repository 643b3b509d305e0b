"""Captions that tell look-alikes apart, and captions that begin with a prompt."""

import pytest
import torch

from rankgan.core.devices import as_accelerator
from rankgan.core.randomness import Key
from rankgan.data.condition import Condition
from rankgan.data.corpus import space_of
from rankgan.data.vocabulary import BOUNDARY, UNKNOWN, Vocabulary, VocabularySettings
from rankgan.models.decoding import distinct
from rankgan.models.decoding.decoders import decode
from rankgan.models.decoding.settings import Decoding
from rankgan.models.decoding.writing import several_texts, write_out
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
def guided_by_hand(model, image, neutral, words, weight):
    """The next word's distribution, from whole passes and no state."""
    inputs = torch.tensor([[BOUNDARY, *words]])
    own, other = (
        model.generator.output(model.generator.read(inputs, Condition(x[None]), 0.0))[0, -1]
        .index_fill(0, torch.tensor(UNKNOWN), -1e9)
        .softmax(0)
        for x in (image, neutral)
    )
    mass = (own * (own / other) ** weight).where(own >= 0.3 * own.max(), 0)
    return mass / mass.sum()


@pytest.mark.parametrize("accelerator", [False, True])
def test_guidance_picks_each_word_by_its_formula(model, accelerator):
    features, expected = 3 * pictures(16), []
    for image in features:
        words = []
        while len(words) < 3 and BOUNDARY not in words:
            words.append(int(guided_by_hand(model, image, features.mean(0), words, 2).argmax()))
        expected += model.vocabulary.texts([words])
    with as_accelerator() if accelerator else torch.no_grad():
        found = write_out(model, Condition(features), Decoding(guidance=2), Key(0))
        wide = write_out(model, Condition(features), Decoding(strategy="beam", guidance=2), Key(0))
    assert found == expected != write_out(model, Condition(features), Decoding(), Key(0))
    assert wide == write_out(
        model, Condition(features), Decoding(strategy="beam", guidance=2), Key(0)
    )


def test_guided_samples_follow_the_same_formula(model):
    image, neutral = 3 * pictures(2)
    model.neutral, how = Condition(neutral[None]), Decoding(strategy="sample", guidance=1)
    tokens = decode(model, Condition(image.expand(8000, -1)), how, Key(0))
    first = int(tokens[tokens[:, 0] != BOUNDARY, 0].mode().values)
    for words, drawn in (([], tokens[:, 0]), ([first], tokens[tokens[:, 0] == first, 1])):
        shares, expected = (
            drawn.bincount(minlength=5) / len(drawn),
            guided_by_hand(model, image, neutral, words, 1),
        )
        torch.testing.assert_close(shares, expected, atol=0.03, rtol=0)
        assert not shares[expected == 0].any()


def test_a_caption_goes_to_one_picture_and_those_left_to_share_are_named():
    taken = set()
    assert distinct.unshared(["A dog.", "a cat"], 1, taken) == ["A dog."]
    assert distinct.unshared(["a dog", "a brown dog", "a cat"], 1, taken) == ["a brown dog"]
    assert distinct.still_alike({"x": ["a cat"], "y": ["A dog."], "z": ["a dog"]}) == [["y", "z"]]


def test_distinct_parts_even_equal_pictures_and_avoids_what_earlier_ones_took(model):
    images, taken = Condition(pictures(1).expand(3, -1)), set()
    plain = several_texts(model, images, 1, Decoding(), Key(0))
    first, later = (
        several_texts(model, images, 1, Decoding(distinct=True), Key(n), taken) for n in (0, 1)
    )
    assert len({own[0] for own in plain}) == 1 and len({own[0] for own in first + later}) == 6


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
