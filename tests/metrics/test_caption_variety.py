"""Diversity of captions, on planted sets and against plain definitions."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk import ngrams
from nltk.translate.bleu_score import corpus_bleu
from pycocoevalcap.cider.cider import Cider

from rankgan.metrics.captions import across_images, novel_share, vendi, within_images
from tests.helpers import sentences

CAPTIONS = st.lists(st.lists(st.sampled_from("abcde"), max_size=7), min_size=1, max_size=12)


def unrelated(count, length=6, tag=""):
    return [[f"{tag}{n}.{place}" for place in range(length)] for n in range(count)]


def groups_of(size, images, seed):
    lines = [line.split() for line in sentences(size * images, seed)]
    return [lines[at : at + size] for at in range(0, len(lines), size)]


@pytest.mark.parametrize("kinds", [1, 2, 50, 200])
def test_vendi_counts_the_kinds_of_caption(kinds):
    captions = unrelated(kinds) * (200 // kinds)
    expected = {"unique": kinds / 200, "words_used": 6 * kinds, "vendi": kinds}
    assert across_images(captions) | {"vendi": vendi(captions)} == pytest.approx(expected)


def test_vendi_sees_captions_that_differ_by_one_word():
    alike = [["a", "dog", "runs", "on", "the", f"w{n}"] for n in range(50)]
    cosine = np.mean([5 / 6, 4 / 5, 3 / 4, 2 / 3])
    shares = np.array([1 + 49 * cosine] + [1 - cosine] * 49) / 50
    assert across_images(alike)["unique"] == 1
    assert vendi(alike) == pytest.approx(math.exp(-shares @ np.log(shares)))
    assert vendi(alike) < 5


@given(CAPTIONS)
def test_vendi_ignores_order_and_doubling(captions):
    assert 1 - 1e-9 <= vendi(captions) <= len(set(map(tuple, captions))) + 1e-6
    assert vendi(captions[::-1] * 2) == pytest.approx(vendi(captions))


def test_novel_captions_equal_no_training_caption():
    assert novel_share([["a", "b"], ["a", "b"], ["a"], ["b", "a"]], {("a", "b")}) == 0.5


def test_the_two_extremes_for_one_image():
    references = [unrelated(2, tag=f"r{image}") for image in range(3)]
    same = within_images([[group[0]] * 5 for group in references], references)
    assert same == pytest.approx(
        {"div_1": 1 / 5, "div_2": 5 / 30, "mbleu_4": 1, "self_cider": 0, "oracle_cider": 5}
    )
    apart = within_images([unrelated(5)] * 3, references)
    assert apart == pytest.approx(
        {"div_1": 1, "div_2": 5 / 6, "mbleu_4": 0, "self_cider": 1, "oracle_cider": 0}, abs=1e-9
    )


def plain_self_cider(group, references):
    def vector(words, n):
        def having(gram):
            return sum(any(gram in ngrams(r, n) for r in own) for own in references)

        counts = Counter(ngrams(words, n))
        return {g: c * math.log(len(references) / max(1, having(g))) for g, c in counts.items()}

    def cosine(a, b):
        scale = math.hypot(*a.values()) * math.hypot(*b.values())
        return sum(a[gram] * b.get(gram, 0) for gram in a) / (scale or 1)

    vectors = [[vector(words, n) for n in (1, 2, 3, 4)] for words in group]
    kernel = [[np.mean([*map(cosine, a, b)]) for a in vectors] for b in vectors]
    roots = np.sqrt(np.linalg.svd(kernel, compute_uv=False))
    return -math.log(roots[0] / roots.sum(), len(group))


@pytest.mark.parametrize("seed", range(3))
def test_scores_for_one_image_equal_their_definitions(seed):
    groups, references = groups_of(4, 30, seed), groups_of(3, 30, seed + 10)
    found = within_images(groups, references)
    truths = {image: list(map(" ".join, own)) for image, own in enumerate(references)}
    ciders = [
        Cider().compute_score(truths, {i: [" ".join(g[n])] for i, g in enumerate(groups)})[1]
        for n in range(4)
    ]
    assert found["oracle_cider"] == pytest.approx(np.max(ciders, 0).mean())
    bleus = [
        corpus_bleu([g[:n] + g[n + 1 :] for g in groups], [g[n] for g in groups]) for n in range(4)
    ]
    assert found["mbleu_4"] == pytest.approx(np.mean(bleus), abs=1e-3)
    spreads = [plain_self_cider(group, references) for group in groups]
    assert found["self_cider"] == pytest.approx(np.mean(spreads), abs=1e-6)


def test_an_image_with_one_caption_is_left_out():
    groups, references = groups_of(3, 5, 0), groups_of(3, 6, 1)
    assert within_images([*groups, [["x"]]], references)["div_1"] == pytest.approx(
        within_images(groups, references[:5])["div_1"]
    )
    assert set(within_images([[["x"]]] * 6, references).values()) == {None}
    assert within_images([[[], []]] * 6, references)["self_cider"] == 0
