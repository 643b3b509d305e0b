import pytest
import torch
from scipy.stats import chisquare

from rankgan.core.devices import as_accelerator
from rankgan.core.randomness import Key
from rankgan.data.condition import NO_CONDITION, Condition
from rankgan.data.sequences import Space
from rankgan.data.vocabulary import UNKNOWN, Vocabulary, VocabularySettings
from rankgan.models.decoding import sampling
from rankgan.models.decoding.beam import beam_search, beams
from rankgan.models.decoding.decoders import choose, decode
from rankgan.models.decoding.sampling import Sampler, sample
from rankgan.models.decoding.settings import Decoding
from rankgan.models.model_file import ModelParts
from rankgan.models.rankers.joint_encoder import JointEncoder, JointEncoderSettings
from tests.helpers import all_sentences, random_batch, tiny_generator


def fits(counts, probabilities):
    """Chi-squared, with the rare outcomes pooled."""
    expected = probabilities.double() / probabilities.double().sum() * counts.sum()
    assert counts[expected == 0].sum() == 0
    common = expected >= 5
    seen, wanted = (
        torch.cat([x[common], x[~common].sum()[None]]) for x in (counts.double(), expected)
    )
    return chisquare(seen[wanted > 0], wanted[wanted > 0]).pvalue > 1e-3


@pytest.mark.parametrize("size", [2, 7, 64, 65, 331, 1009])
@pytest.mark.parametrize(("temperature", "banned"), [(1.0, []), (0.6, [1]), (2.0, [0])])
@torch.no_grad()
def test_words_follow_the_softmax(size, temperature, banned):
    generator = tiny_generator(Space(size, 1, False))
    hidden = torch.linspace(-1, 1, 7)
    logits = generator.output(hidden) / temperature
    logits[banned] = -torch.inf
    uniforms = torch.rand(40_000, 2, generator=torch.Generator().manual_seed(size))
    words = Sampler(generator, temperature, banned).draw(hidden.expand(40_000, -1), uniforms)
    counts = words.bincount(minlength=size)
    if size - len(banned) == 1:
        assert counts[banned].sum() == 0
    else:
        assert fits(counts, logits.softmax(0))
        assert not fits(counts, (1.3 * logits).softmax(0))


@pytest.mark.parametrize("edge", [0.0, 1 - 2**-24])
@torch.no_grad()
def test_extreme_numbers_never_draw_a_masked_or_padded_word(edge):
    generator = tiny_generator(Space(13, 1, False), std=30)
    hidden = torch.randn(500, 7, generator=torch.Generator().manual_seed(0))
    words = Sampler(generator, banned=[0, 12]).draw(hidden, torch.full((500, 2), edge))
    assert 1 <= words.min() <= words.max() <= 11


@pytest.mark.parametrize("has_end", [True, False])
@torch.no_grad()
def test_sentences_follow_the_model(has_end):
    space = Space(3, 4, has_end)
    generator, every = tiny_generator(space), all_sentences(space)
    counts = (sample(generator, 30_000, Key(0))[:, None] == every).all(2).sum(0)
    assert counts.sum() == 30_000
    assert fits(counts, generator(every).sum(1).exp())


def test_a_sample_does_not_depend_on_its_batch(monkeypatch):
    generator = tiny_generator(Space(9, 6, True))
    whole = sample(generator, 50, Key(1))
    monkeypatch.setattr(sampling, "_SENTENCES_AT_ONCE", 7)
    assert torch.equal(sample(generator, 20, Key(1)), whole[:20])
    assert not torch.equal(sample(generator, 50, Key(2)), whole)


@pytest.mark.parametrize("has_end", [True, False])
@pytest.mark.parametrize("seed", range(6))
@torch.no_grad()
def test_a_wide_beam_equals_exhaustive_search(has_end, seed):
    space = Space(4, 4, has_end)
    generator, features = (
        tiny_generator(space, 3, seed, std=1.5),
        random_batch(3, space, 3, seed).features,
    )
    generator.output.bias[0] = -3  # or the empty sentence would nearly always win
    every = all_sentences(space)
    every = every[(every != UNKNOWN).all(1)]
    best = [
        every[generator(every, Condition(f.expand(len(every), -1))).sum(1).argmax()]
        for f in features
    ]
    assert torch.equal(
        beam_search(generator, 3, 256, Condition(features), banned=[UNKNOWN]), torch.stack(best)
    )


def test_a_beam_of_one_is_the_coldest_sample():
    space = Space(9, 6, True)
    generator, features = tiny_generator(space, 3), random_batch(20, space, 3).features
    coldest = sample(generator, 20, Key(0), Condition(features), temperature=1e-5)
    assert torch.equal(beam_search(generator, 20, 1, Condition(features)), coldest)


@pytest.mark.parametrize(("width", "power"), [(1, 0.0), (2, 0.0), (3, 0.5)])
def test_searches_that_end_at_different_steps_keep_their_own_beams(width, power):
    space = Space(5, 9, True)
    generator, features = tiny_generator(space, 3, 1), random_batch(40, space, 3).features
    together = beams(generator, 40, width, Condition(features), length_power=power)
    assert len(space.words(together).sum(2).amax(1).unique()) > 2
    with as_accelerator():  # which takes every search to the last step
        alone = [
            beams(generator, 1, width, Condition(row[None]), length_power=power) for row in features
        ]
    assert torch.equal(together, torch.cat(alone))


@torch.no_grad()
def test_reranking_takes_each_images_best_candidate():
    torch.manual_seed(0)
    space = Space(9, 5, True)
    encoder = JointEncoder(JointEncoderSettings(embedding=5, hidden=6), space, 3, "cosine").eval()
    features, candidates = (
        random_batch(4, space, 3).features,
        random_batch(24, space).tokens.view(4, 6, 5),
    )
    model = ModelParts(Vocabulary((), VocabularySettings()), tiny_generator(space, 3), encoder)
    for image, options, chosen in zip(
        features,
        candidates,
        choose(model, Condition(features), candidates, Decoding()),
        strict=True,
    ):
        scores = torch.cosine_similarity(encoder.captions(options), encoder.images(image[None]))
        assert torch.equal(chosen, options[scores.argmax()])


@pytest.mark.parametrize("noise", [True, False])
def test_greedy_captions_vary_only_with_noise(noise):
    space = Space(30, 6, True)
    model, features = (
        ModelParts(Vocabulary((), VocabularySettings()), tiny_generator(space, 3, std=2)),
        torch.ones(40, 3),
    )
    model.generator.image.weight.data[:, 3:] *= 100
    tokens = decode(model, Condition(features), Decoding(noise=noise), Key(0))
    assert (len(tokens.unique(dim=0)) > 1) == noise
    assert UNKNOWN not in tokens


@pytest.mark.parametrize(("power", "order"), [(0.0, 2), (0.7, 0), (1.0, 1), (1.0, 3)])
@torch.no_grad()
def test_a_full_beam_ranks_by_length_and_holds_no_repeat(power, order):
    space = Space(4, 5, True)
    generator, every = tiny_generator(space, std=1.5), all_sentences(space)

    def stutters(row):
        words = [token for token in row if token]
        runs = list(zip(*(words[start:] for start in range(order)), strict=False))
        return len(set(runs)) < len(runs)

    barred = torch.tensor(list(map(stutters, every.tolist())))
    assert torch.equal(space.repeats(every, order), barred)
    scores = generator(every).sum(1) / space.actions(every).sum(1) ** power
    expected = every[scores.masked_fill(barred, -torch.inf).topk(6).indices]
    assert torch.equal(beams(generator, 1, 1024, NO_CONDITION, (), power, order)[0, :6], expected)
