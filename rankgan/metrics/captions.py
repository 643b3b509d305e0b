"""Which words captions use, and how much they differ across images and for one image."""

from collections import Counter
from collections.abc import Callable, Container, Sequence
from itertools import pairwise

import numpy as np
from pycocoevalcap.bleu.bleu import Bleu
from scipy import sparse
from scipy.special import entr

from rankgan.metrics.monitored.cider import Cider
from rankgan.metrics.monitored.ngrams import Floats, Keys, Sentences, Words
from rankgan.metrics.monitored.text import duplicate_share

WITHIN = ("div_1", "div_2", "mbleu_4", "self_cider", "oracle_cider")
VENDI_CAPTIONS = 1000  # the score grows with the count, and its cost with the cube
_ORDERS = (1, 2, 3, 4)
RARE = 0.005
POSITIONS = 5


def across_images(captions: Words) -> dict[str, float]:
    """One caption for each image."""
    words = {word for caption in captions for word in caption}
    return {"unique": 1 - duplicate_share(captions), "words_used": len(words)}


def novel_share(captions: Words, training: Container[tuple[str, ...]]) -> float:
    return sum(tuple(caption) not in training for caption in captions) / len(captions)


def vendi(captions: Words, references: Sequence[Words] = ()) -> float:
    """The effective number of different captions (Friedman and Dieng, 2023, Eq. 1)."""
    captions = captions[:VENDI_CAPTIONS]
    rows = _unit_rows(Sentences.from_words((words or [""] for words in captions), {}))
    kernel = (rows @ rows.T).toarray()
    scale = np.sqrt(kernel.diagonal())  # under 1 for a caption with no 4-gram
    shares = np.linalg.eigvalsh(kernel / np.outer(scale, scale)) / len(captions)
    return float(np.exp(entr(shares.clip(min=0)).sum()))


def within_images(groups: Sequence[Words], references: Sequence[Words]) -> dict[str, float | None]:
    """Several captions for each image, and its references. An image with one is left out."""
    kept = [image for image, group in enumerate(groups) if len(group) > 1]
    if not kept:
        return dict.fromkeys(WITHIN)
    groups, lexicon = [groups[image] for image in kept], dict[str, int]()
    cider = Cider.from_words(references, lexicon)
    captions = Sentences.from_words((words for group in groups for words in group), lexicon)
    bounds = np.cumsum([0, *map(len, groups)])
    accuracy = cider(captions, np.repeat(kept, np.diff(bounds)))
    rows = _unit_rows(captions, cider.weights)
    return {
        **{f"div_{n}": float(np.mean([_div(group, n) for group in groups])) for n in (1, 2)},
        "mbleu_4": _mutual_bleu(groups),
        "self_cider": float(np.mean([_self_cider(rows[a:b]) for a, b in pairwise(bounds)])),
        "oracle_cider": float(np.maximum.reduceat(accuracy, bounds[:-1]).mean()),
    }


def _div(group: Words, order: int) -> float:
    """Distinct n-grams over all words (Shetty et al., 2017)."""
    grams = {tuple(c[at : at + order]) for c in group for at in range(len(c) - order + 1)}
    return len(grams) / max(1, sum(map(len, group)))


def _mutual_bleu(groups: Sequence[Words]) -> float:
    """Corpus BLEU-4 of each image's n-th caption against its others, in the mean over n."""
    texts, scores, images = [[" ".join(words) for words in group] for group in groups], [], []
    for n in range(max(map(len, texts))):
        having = dict(enumerate(group for group in texts if len(group) > n))
        others = {image: group[:n] + group[n + 1 :] for image, group in having.items()}
        own = {image: [group[n]] for image, group in having.items()}
        scores.append(Bleu(4).compute_score(others, own, verbose=0)[0][3])
        images.append(len(having))
    return float(np.average(scores, weights=images))


def _self_cider(rows: sparse.csr_array) -> float:
    """Self-CIDEr (Wang and Chan, 2019): -log_m of the largest singular value's share."""
    roots = np.sqrt(np.linalg.eigvalsh((rows @ rows.T).toarray()).round(12).clip(min=0))
    return float(np.log(roots.sum() / roots[-1]) / np.log(len(roots))) if roots[-1] else 0.0


def _unit_rows(
    sentences: Sentences, weights: Callable[[int, Keys], Floats] | None = None
) -> sparse.csr_array:
    """(N, n-grams). The product of two rows is their n-gram cosine, in the mean over orders."""
    blocks = []
    for order in _ORDERS:
        keys, rows, counts = sentences.ngrams(order)
        values = counts * (weights(order, keys) if weights else 1.0)
        norms = np.sqrt(len(_ORDERS) * np.bincount(rows, values**2, len(sentences)))
        grams, columns = np.unique(keys, return_inverse=True)
        entries = values / np.where(norms > 0, norms, 1)[rows], (rows, columns)
        blocks.append(sparse.csr_array(entries, (len(sentences), len(grams))))
    return sparse.hstack(blocks, "csr")


def word_use(captions: Words) -> list[dict[str, int | str | float]]:
    """CAL Figure 7: each word's share of the first positions. Rare words merge into ''."""
    rows: list[dict[str, int | str | float]] = []
    for position in range(POSITIONS):
        counts = Counter(words[position] for words in captions if len(words) > position)
        shares = {word: count / counts.total() for word, count in counts.most_common()}
        common = {word: share for word, share in shares.items() if share >= RARE}
        common[""] = sum(share for share in shares.values() if share < RARE)
        rows += [{"position": position + 1, "word": w, "share": s} for w, s in common.items()]
    return rows


def naming_accuracy(
    captions: Words, references: Sequence[Words], terms: Sequence[str]
) -> float | None:
    """How often a caption uses some of `terms`, and only those that its references use.

    Images whose references use none are left out.
    """
    right = []
    for words, group in zip(captions, references, strict=True):
        if true := {word for reference in group for word in reference}.intersection(terms):
            named = set(words).intersection(terms)
            right.append(bool(named) and named <= true)
    return sum(right) / len(right) if right else None
