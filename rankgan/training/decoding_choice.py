"""How a captioner is best decoded, by CIDEr-D on its validation images."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from rankgan.core.randomness import Key
from rankgan.data.corpus import Corpus
from rankgan.metrics.monitored.cider import Cider
from rankgan.metrics.monitored.ngrams import Numbering
from rankgan.models.decoding.settings import UNSEARCHED, Decoding
from rankgan.models.decoding.writing import several_texts
from rankgan.models.model_file import ModelParts

_KEY = Key(0) / "decoding"
_IMAGES = {1: 200, 3: 50}  # by the captions drawn for each


def best_decodings(model: ModelParts, corpus: Corpus) -> dict[str, Any]:
    """For one caption and for several. Several are sampled, since the best beams barely differ."""
    if model.require_generator().is_heavy:
        return UNSEARCHED
    plain = Decoding(strategy="beam")
    tidy = plain.model_copy(update={"no_repeat": _seldom_repeated(corpus)})
    sampling = {"strategy": "sample", "noise": True}
    sampled = [
        tidy.model_copy(update=sampling | {"temperature": temperature, "candidates": candidates})
        for candidates in ((16, 1) if model.encoder and not model.ranks_by_chance else (1,))
        for temperature in (0.3, 0.5, 0.7)
    ]
    searched = [tidy.model_copy(update={"beam": width, "length_power": 0.5}) for width in (3, 1, 5)]
    options = {"one": (1, [*searched, plain, sampled[0]]), "several": (3, sampled)}
    return {
        name: tried[clear_winner(_scores(model, corpus, count, tried))].model_dump()
        for name, (count, tried) in options.items()
    }


def _seldom_repeated(corpus: Corpus) -> int:
    """The shortest run of tokens that under a tenth of human captions hold twice, or 0."""
    tokens = corpus.train.batch(
        np.arange(0, len(corpus.train), 1 + len(corpus.train) // 500)
    ).tokens
    shares = {order: corpus.space.repeats(tokens, order).float().mean() for order in range(2, 6)}
    return next((order for order, share in shares.items() if share < 0.1), 0)


def clear_winner(scores: NDArray[np.float64]) -> int:
    """(options, images): the best that beats the first by a standard error, or else the first."""
    gains = scores - scores[0]
    clear = gains.mean(1) > gains.std(1) / np.sqrt(max(1, scores.shape[1] - 1))
    return int(np.argmax(gains.mean(1) * clear * (scores.shape[1] > 1)))


def _scores(
    model: ModelParts, corpus: Corpus, count: int, tried: list[Decoding]
) -> NDArray[np.float64]:
    """(options, images): the mean over `count` captions, where one that is missing scores 0."""
    validation, numbering = corpus.validation, Numbering(corpus.vocabulary)
    cider = Cider(numbering.references(validation.sentences()), validation.offsets)
    images = np.arange(min(_IMAGES[count], validation.items))
    scores = np.zeros((len(tried), len(images)))
    for row, how in zip(scores, tried, strict=True):
        drawn = several_texts(model, validation.condition(images), count, how, _KEY)
        owners = np.repeat(images, list(map(len, drawn)))
        tokens = corpus.vocabulary.encode_texts([text for own in drawn for text in own])
        np.add.at(row, owners, cider(numbering(torch.from_numpy(tokens).long()), owners) / count)
    return scores
