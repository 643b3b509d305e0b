"""A prompt stays as it was typed, and a caption that the limit cut loses to a whole one."""

import pytest
import torch

import rankgan
from rankgan.core.randomness import Key
from rankgan.data.corpus import space_of
from rankgan.data.tokenizer import as_sentence
from rankgan.data.vocabulary import BOUNDARY, Vocabulary, VocabularySettings
from rankgan.demos.scenes import write_scenes
from rankgan.models.decoding.settings import Decoding, decoding_with
from rankgan.models.decoding.writing import for_a_reader, several_texts, write_out
from rankgan.models.model_file import ModelParts
from rankgan.models.rankers.joint_encoder import JointEncoder, JointEncoderSettings
from tests.api.test_train import SHORT
from tests.helpers import random_batch, sentences, tiny_generator
from tests.tiny_captioner import write_captioner

PROMPTS = ["iPhone photo of", "a photo , of ( 3. 5", "ßeta's NASA-made, $5 photo:"]


def test_a_caption_begins_with_the_prompt_as_typed(tmp_path):
    write_captioner(tmp_path / "tiny")
    write_scenes(tmp_path, 2, 0)
    model = rankgan.load(tmp_path / "tiny", device="cpu")
    for prompt in PROMPTS:
        for (caption,) in model.caption(tmp_path / "images", prompt=prompt, beam=1).values():
            assert caption.startswith(prompt)


@pytest.mark.parametrize("tokenizer", ["words", "subwords"])
def test_a_sample_begins_with_the_prompt_as_typed(tokenizer):
    lines = [f"{prompt} {line}" for prompt in PROMPTS for line in sentences(20)]
    model = rankgan.train(lines, generator="lstm", tokenizer=tokenizer, settings=SHORT)
    vocabulary = model._parts.vocabulary
    for prompt in PROMPTS:
        (written,) = vocabulary.texts([vocabulary.spell(prompt)])
        rests = [text.removeprefix(written) for text in model.sample(5, prompt=written)]
        assert any(rests) and model.sample(5, prompt=prompt) == [prompt + rest for rest in rests]


def test_a_word_with_a_capital_inside_gets_no_other():
    assert as_sentence("iPhone on a desk") == "iPhone on a desk."


@pytest.fixture
def rambler():
    """Whatever it has read, it says "a" at 0.7, ends at 0.2 and says "b" at 0.1."""
    vocabulary = Vocabulary(("a", "b"), VocabularySettings(max_length=4))
    space = space_of(vocabulary)
    generator = tiny_generator(space, 3)
    generator.output.weight.data.zero_()
    generator.output.bias.data = torch.tensor([0.2, 1e-9, 0.7, 0.1]).log()
    encoder = JointEncoder(JointEncoderSettings(embedding=4, hidden=6), space, 3, "dot").eval()
    return ModelParts(vocabulary, generator, encoder), random_batch(12, space, 3).condition


@pytest.mark.parametrize(
    ("count", "given"),
    [
        (1, {"strategy": "beam"}),
        (2, {"strategy": "beam"}),
        (1, {"strategy": "beam", "distinct": True}),
        (1, {"strategy": "sample"}),
        (3, {"strategy": "sample"}),
        (1, {"candidates": 8}),
    ],
)
def test_a_cut_caption_loses_for_a_reader_and_counts_for_a_score(rambler, count, given):
    model, images = rambler

    def lengths(how):
        found = several_texts(model, images, count, how, Key(0))
        assert all(found)
        return {len(caption.split()) for own in found for caption in own}

    how = decoding_with(model, count, given)
    assert max(lengths(how)) < 4
    assert max(lengths(Decoding(**how.model_dump()))) == 4


def test_evaluations_beam_search_keeps_the_likeliest_though_it_is_cut(rambler):
    assert set(write_out(*rambler, Decoding(strategy="beam"), Key(0))) == {"a a a a"}


def test_with_no_whole_caption_the_cut_one_trails_off(rambler):
    model, images = rambler
    found = several_texts(model, images, 1, decoding_with(model, 1, {"strategy": "greedy"}), Key(0))
    (printed,) = for_a_reader(found[0], "", model.vocabulary)
    assert printed == "A a a a…" and isinstance(printed, rankgan.Cut)


def test_a_sample_is_whole_or_marked_and_may_be_unique(rambler):
    generator = tiny_generator(rambler[0].generator.space)
    generator.output = rambler[0].generator.output
    model = rankgan.Model(ModelParts(rambler[0].vocabulary, generator))
    texts = model.sample(400)
    cuts = [text for text in texts if isinstance(text, rankgan.Cut)]
    assert cuts == [text for text in texts if len(text.split()) == 4]
    assert 0 < len(cuts) < 25  # 0.8 ** 16 of them, where one draw would leave 164
    assert len(set(model.sample(6, unique=True))) == 6 > len(set(model.sample(6)))
    with pytest.raises(rankgan.UserError, match=r"unique: .* of 40 samples were copies"):
        model.sample(40, unique=True)  # there are 31 sentences


def test_a_cut_sample_that_is_drawn_again_leaves_its_text_to_the_others(rambler):
    generator = tiny_generator(rambler[0].generator.space)
    generator.output.weight.data.zero_()
    generator.output.bias.data = torch.tensor([1e-9, 1e-9, 0.5, 0.5]).log()
    model = rankgan.Model(ModelParts(rambler[0].vocabulary, generator))
    for seed in range(5):  # there are 16 sentences, all cut and equally likely
        assert len(set(model.sample(10, unique=True, seed=seed))) == 10


@pytest.mark.parametrize(("words", "is_cut"), [(4, False), (6, True)])
def test_text_of_a_fixed_length_is_whole_at_its_limit(tmp_path, words, is_cut):
    lines = [" ".join((line.split() * 3)[:words]) for line in sentences(200)]
    options = {"generator": "lstm", "tokenizer": "words", "settings": {"pretrain": {"epochs": 8}}}
    rankgan.train(lines, max_length=4, **options).save(tmp_path / "m")
    assert {isinstance(text, rankgan.Cut) for text in rankgan.sample(tmp_path / "m", 6)} == {is_cut}
    assert all(isinstance(t, rankgan.Cut) for t in rankgan.sample(tmp_path / "m", max_length=2))


def test_a_caption_that_ends_just_at_the_limit_is_whole(rambler, capsys):
    model, images = rambler
    model.generator.output.bias.data[BOUNDARY] += 5
    how = decoding_with(model, 30, {"strategy": "beam", "prompt": "a a a"})
    found = several_texts(model, images[:1], 3, how, Key(0))
    assert found == [["a a a", "a a a a", "a a a b"]]
