"""How a model is best decoded, by the objective on its validation items."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgan.core.randomness import Key
from rankgan.data.corpus import Corpus, Rows
from rankgan.metrics.monitored.fluency import fluent_decoding
from rankgan.metrics.monitored.objective import Objective
from rankgan.models.decoding.decoders import choose, decode, draw_candidates
from rankgan.models.decoding.settings import CANDIDATES, ONE_ANSWER, UNSEARCHED, VARIED, Decoding
from rankgan.models.decoding.writing import several_texts
from rankgan.models.model_file import ModelParts
from rankgan.training.monitor import validation_items

_KEY = Key(0) / "decoding"
_IMAGES = {1: 200, 3: 50}  # by the captions drawn for each


def best_decodings(
    model: ModelParts, corpus: Corpus, objective: Objective | None = None, count: int = 200
) -> dict[str, Any] | None:
    """For `one` text and for `several`. A costly model is tried on `count` items."""
    if not corpus.is_conditioned:
        return _of_free_text(model, corpus)
    if corpus.kind.has_images and not model.require_generator().is_heavy:
        return _searched(model, corpus, objective or Objective.default(corpus))
    varied = {"strategy": "sample", "temperature": VARIED}
    usual = {"one": varied if corpus.labels else {"strategy": "greedy"}, "several": varied}
    decodings: dict[str, Any] = UNSEARCHED if corpus.kind.has_images else usual
    if model.ranker is None:
        return decodings
    items, plain = validation_items(corpus, count), Decoding(**decodings["one"])
    one = _best_chooser(model, corpus, objective or Objective.default(corpus), items, plain)
    choice = {"candidates": one.candidates, "chosen_by": one.chosen_by}
    return {"one": one.model_dump(), "several": decodings["several"] | choice}


def _of_free_text(model: ModelParts, corpus: Corpus) -> dict[str, Any] | None:
    """A model keeps the name of its `language_model`, for any that is trained on from it."""
    reader, how = (model.decodings or {}).get("language_model"), dict[str, Any]()
    if reader:
        how |= fluent_decoding(model, corpus, reader)
    if model.ranker and model.ranker.kind == "self" and not model.ranks_by_chance:
        how |= {"candidates": CANDIDATES}
    decodings = dict.fromkeys(("one", "several"), {"strategy": "sample"} | how)
    return decodings | ({"language_model": reader} if reader else {}) if how else None


def _best_chooser(
    model: ModelParts, corpus: Corpus, objective: Objective, items: Rows, plain: Decoding
) -> Decoding:
    """The ranker's choice, the `plain` decoding or the likeliest, from one draw of candidates."""
    temperature = VARIED if corpus.labels else ONE_ANSWER
    ranked = Decoding(strategy="sample", temperature=temperature, candidates=CANDIDATES)
    likeliest = ranked.model_copy(update={"chosen_by": "likelihood"})
    tried = [plain, ranked] if model.ranks_by_chance else [ranked, plain]
    tried += [] if corpus.labels else [likeliest]
    condition = corpus.validation.condition(items)
    candidates, scores = draw_candidates(model, condition, ranked, _KEY), []
    for how in tried:
        if how.strategy == "sample":
            tokens = choose(model, condition, candidates[:, : how.candidates], how)
        else:
            tokens = decode(model, condition, how, _KEY)
        scores.append(_merits(objective, corpus, corpus.vocabulary.texts(tokens.tolist()), items))
    return tried[clear_winner(np.stack(scores))]


def _searched(model: ModelParts, corpus: Corpus, objective: Objective) -> dict[str, Any]:
    """Of a cheap captioner. Several are sampled, since the best beams barely differ."""
    plain = Decoding(strategy="beam")
    tidy = plain.model_copy(update={"no_repeat": _seldom_repeated(corpus)})
    sampling = {"strategy": "sample", "noise": True}
    chooses = (model.encoder or model.ranker) and not model.ranks_by_chance
    sampled = [
        tidy.model_copy(update=sampling | {"temperature": temperature, "candidates": candidates})
        for candidates in ((16, 1) if chooses else (1,))
        for temperature in (0.3, 0.5, 0.7)
    ]
    searched = [tidy.model_copy(update={"beam": width, "length_power": 0.5}) for width in (3, 1, 5)]
    options = {"one": (1, [*searched, plain, sampled[0]]), "several": (3, sampled)}
    return {
        name: tried[clear_winner(_scores(model, corpus, objective, count, tried))].model_dump()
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
    """(options, items): the best that beats the first by a standard error, or else the first."""
    gains = scores - scores[0]
    clear = gains.mean(1) > gains.std(1) / np.sqrt(max(1, scores.shape[1] - 1))
    return int(np.argmax(gains.mean(1) * clear * (scores.shape[1] > 1)))


def _scores(
    model: ModelParts, corpus: Corpus, objective: Objective, count: int, tried: list[Decoding]
) -> NDArray[np.float64]:
    """(options, images): the mean over `count` captions, where one that is missing is empty."""
    images, scores = validation_items(corpus, _IMAGES[count]), []
    for how in tried:
        drawn = several_texts(model, corpus.validation.condition(images), count, how, _KEY)
        texts = [text for own in drawn for text in [*own, *[""] * count][:count]]
        scores.append(_merits(objective, corpus, texts, images.repeat(count)).reshape(-1, count))
    return np.asarray(np.mean(scores, 2))


def _merits(
    objective: Objective, corpus: Corpus, texts: list[str], items: Rows
) -> NDArray[np.float64]:
    """(N,), where higher is better. A metric of the whole set gives each text its one number."""
    each = objective.each(texts, items, corpus.validation)
    if each is None:
        each = np.full(len(texts), objective(texts, items, corpus.validation))
    return np.nan_to_num(each * (1.0 if objective.higher_is_better else -1.0))
