import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from pycocoevalcap.cider.cider import Cider as CocoCider

from rankgan.metrics import embedding
from rankgan.metrics.captions import naming_accuracy, word_use
from rankgan.metrics.monitored.bleu import Bleu, self_bleu
from rankgan.metrics.monitored.cider import Cider
from rankgan.metrics.monitored.ngrams import Sentences
from rankgan.metrics.monitored.text import References, variety
from rankgan.models.rankers.joint_encoder import cosines

SENTENCE = st.lists(st.sampled_from("abcd"), max_size=9)
REFERENCES = st.lists(SENTENCE.filter(bool), min_size=1, max_size=6)


def nltk_bleu(references, sample):
    smoothing = SmoothingFunction().method1
    return [sentence_bleu(references, sample, [1 / n] * n, smoothing) for n in (1, 2, 3, 4)]


@given(st.lists(SENTENCE, min_size=1, max_size=6), REFERENCES)
def test_bleu_equals_nltk(samples, references):
    lexicon = {}
    ours = Bleu(Sentences.from_words(references, lexicon))(Sentences.from_words(samples, lexicon))
    np.testing.assert_allclose(ours, [nltk_bleu(references, s) for s in samples], atol=1e-9)


@given(st.lists(SENTENCE, min_size=2, max_size=7))
def test_self_bleu_equals_nltk(samples):
    expected = [nltk_bleu(samples[:i] + samples[i + 1 :], s) for i, s in enumerate(samples)]
    np.testing.assert_allclose(self_bleu(Sentences.from_words(samples, {})), expected, atol=1e-9)


def test_the_old_convention_skips_orders_with_no_match():
    scores = References([list("abxyz")]).score([list("abqr")])
    # 2 of 4 words and 1 of 3 bigrams match; four words against five.
    assert scores["bleu_4_nltk324"] == pytest.approx(math.exp(1 - 5 / 4) * (2 / 4 * 1 / 3) ** 0.25)
    assert scores["bleu_4"] == pytest.approx(scores["bleu_4_nltk324"] * (0.1 / 2 * 0.1 / 1) ** 0.25)


@given(
    st.lists(
        st.tuples(st.lists(st.sampled_from("abcde"), max_size=9), REFERENCES),
        min_size=1,
        max_size=6,
    )
)
def test_cider_equals_pycocoevalcap(images):
    truths = {i: [" ".join(r) for r in references] for i, (_, references) in enumerate(images)}
    results = {i: [" ".join(caption)] for i, (caption, _) in enumerate(images)}
    lexicon, offsets = {}, np.cumsum([0] + [len(references) for _, references in images])
    cider = Cider(Sentences.from_words((r for _, group in images for r in group), lexicon), offsets)
    backwards = Sentences.from_words([caption for caption, _ in images[::-1]], lexicon)
    ours = cider(backwards, np.arange(len(images))[::-1])[::-1]
    np.testing.assert_allclose(ours, CocoCider().compute_score(truths, results)[1], atol=1e-9)


def test_distinct_ngrams():
    scores = variety([list("aab"), list("ab")])
    assert [scores[f"distinct_{n}"] for n in (1, 2, 3)] == [2 / 5, 2 / 3, 1]
    assert variety([["a"]])["self_bleu_2"] is None


def test_diversity_is_the_sum_of_the_covariances_singular_values():
    points = np.random.default_rng(0).normal(size=(30, 5))
    unit = points / np.linalg.norm(points, axis=1, keepdims=True)
    for normalise, rows in ((False, points), (True, unit)):
        expected = np.linalg.svd(np.cov(rows.T))[1].sum()
        assert embedding.diversity(torch.tensor(points), normalise) == pytest.approx(expected)


def test_recall_ranks_images_for_each_caption(monkeypatch):
    class Identity:
        images, similarity = staticmethod(torch.clone), staticmethod(cosines)

    monkeypatch.setattr(embedding, "_BLOCK", 3)
    captions = torch.tensor([[1.0, 0, 0, 0], [3, 2, 1, 0], [4, 3, 1, 2], [1, 1, 1, 1]])
    places = embedding.ranks(Identity(), torch.eye(4), captions)
    assert places.tolist() == [1, 2, 4, 4]
    assert embedding.recall(places) == {
        "recall_1": 25,
        "recall_3": 50,
        "recall_5": 100,
        "recall_10": 100,
    }


def test_clusters_follow_the_features():
    labels = embedding.cluster(torch.eye(3).repeat(4, 1), 5)
    assert len(set(labels[:3])) == 3
    assert labels.tolist() == labels[:3].tolist() * 4
    assert embedding.diversity_by_cluster(torch.eye(3).repeat(4, 1), labels) == [0, 0, 0]


def test_word_use_merges_rare_words():
    rows = word_use([["a", "dog"]] * 299 + [["the"]])
    assert [(r["word"], r["share"]) for r in rows if r["position"] == 1] == [
        ("a", 299 / 300),
        ("", 1 / 300),
    ]
    assert [(r["word"], r["share"]) for r in rows if r["position"] == 2] == [("dog", 1), ("", 0)]


def test_naming_needs_the_right_term_and_no_wrong_one():
    captions = [["red"], ["red", "blue"], ["thing"], ["red"]]
    assert naming_accuracy(captions, [[["red"]]] * 3 + [[["thing"]]], ["red", "blue"]) == 1 / 3
