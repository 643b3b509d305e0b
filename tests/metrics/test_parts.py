"""What one seed stores for the bootstrap, and the weights that compare text at equal lengths."""

import json
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rankgan.evaluation.text_parts import BLOCKS, TextParts, block_parts, length_weights
from rankgan.metrics.monitored.bleu import Bleu, BlockBleu, self_bleu
from rankgan.metrics.monitored.ngrams import Sentences

FIVE_WORDS = st.lists(st.sampled_from("abc"), min_size=5, max_size=5)


@given(
    st.lists(st.lists(st.sampled_from("abcd"), max_size=9), min_size=1, max_size=5),
    st.lists(FIVE_WORDS, min_size=2, max_size=8),
)
def test_leaving_a_block_out_equals_scoring_without_it(samples, references):
    def numbered(sentences):
        return Sentences.from_words(sentences, {word: n for n, word in enumerate("abcd")})

    found = BlockBleu(numbered(references), 3)(numbered(samples), 4)
    for column, left_out in enumerate((None, 0, 1, 2)):
        kept = [words for n, words in enumerate(references) if n % 3 != left_out]
        np.testing.assert_allclose(found[:, column], Bleu(numbered(kept))(numbered(samples)))


def test_the_parts_spread_is_that_of_repeating_the_measurement():
    rng = np.random.default_rng(0)

    def draw():
        lengths = rng.integers(5, 12, 200)
        return Sentences(rng.zipf(1.3, lengths.sum()) % 300, lengths)

    def measure():
        samples = draw()
        bleu = BlockBleu(draw(), BLOCKS)(samples, 2)[..., 1]
        quality = block_parts(bleu[:, 0], BLOCKS, without=bleu[:, 1:])
        return quality, block_parts(self_bleu(samples)[:, 1], BLOCKS)

    parts = np.array([measure() for _ in range(150)])
    ratios = stats.sem(parts, axis=2).mean(0) / parts.mean(2).std(0)
    assert ((ratios > 0.85) & (ratios < 1.4)).all()  # too wide is the safe side


def test_weights_give_samples_the_human_lengths():
    human, long = np.repeat([5, 10, 15], [500, 300, 200]), np.repeat([5, 10, 15, 30], 250)
    assert np.average(long, weights=length_weights(long, human)) == pytest.approx(human.mean())
    assert length_weights(np.repeat([15, 30], 500), human) is None


def test_at_equal_lengths_one_source_scores_alike_however_long_it_writes():
    rng = np.random.default_rng(0)

    def draw(count, shares):
        lengths = rng.choice([8, 16, 24], count, p=shares)
        return [[str(word) for word in rng.zipf(1.2, length) % 500] for length in lengths]

    human = draw(500, [0.3, 0.4, 0.3])
    split = Mock(sentences=lambda: human)
    corpus = Mock(held_out={"validation": split}, vocabulary=Mock(decode=lambda _: human))
    parts = TextParts(corpus, BLOCKS, 1000, 1000)
    short, long = (
        parts(draw(2000, shares), {}, {"validation": 2})["validation"]
        for shares in ([0.6, 0.3, 0.1], [0.1, 0.3, 0.6])
    )
    gaps = {name: np.mean(long[name]) - np.mean(short[name]) for name in short}
    assert gaps["self_bleu_2"] > 0.03
    assert max(abs(gaps["self_bleu_2_matched"]), abs(gaps["bleu_2_matched"])) < 0.01


def test_a_runs_parts_average_to_its_scores_and_its_lengths_are_its_samples(finished):
    folder = finished / "runs/t/scores/rankgan/0"
    run = json.loads((folder / "scores.json").read_text())
    pairs = [(run["metrics"][split], run["parts"][split]) for split in ("validation", "test")]
    for scores, parts in (*pairs, *zip(run["sweep"], run["parts"]["sweep"], strict=True)):
        assert np.mean(parts["bleu_2"]) == pytest.approx(scores["bleu_2"], abs=1e-5)
    lengths = np.array([len(s.split()) for s in (folder / "samples.txt").read_text().splitlines()])
    test = run["metrics"]["test"]
    assert (test["length"], test["cut"]) == pytest.approx((lengths.mean(), (lengths == 7).mean()))
    assert 0 < test["cut"] < 1
