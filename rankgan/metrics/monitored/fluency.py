"""The highest temperature at which a generator is as fluent as people, to another model."""

from typing import Any

import numpy as np

from rankgan.core.randomness import Key
from rankgan.data.corpus import Corpus
from rankgan.metrics.monitored.language_model import LanguageModel, LanguageModelSettings
from rankgan.models.decoding.text import TextDecoding, choose_sentences
from rankgan.models.model_file import ModelParts

_KEY = Key(0) / "fluency"
_TOP_P = 0.9  # one unlikely word spoils a sentence, and hardly moves its mean NLL
_TEMPERATURES = (1.0, 0.8, 0.6, 0.4)
_MOST_COPIED = 0.1
_SAMPLES, _PEOPLES = 64, 200


def fluent_decoding(model: ModelParts, corpus: Corpus, language_model: str) -> dict[str, Any]:
    """That model has not trained on this data, so training sentences can stand for people's."""
    reader = LanguageModel(LanguageModelSettings(model=language_model), corpus.train.device)

    def nll(tokens: list[list[int]]) -> float:
        return reader.read(model.vocabulary.texts(tokens)).nll or np.inf

    peoples = nll(corpus.train.tokens[:: 1 + len(corpus.train) // _PEOPLES].tolist())
    nlls: list[float] = []
    training = {*model.vocabulary.texts(corpus.train.tokens.tolist())}
    for temperature in _TEMPERATURES:
        how = TextDecoding(temperature=temperature, top_p=_TOP_P)
        tokens = choose_sentences(model, _SAMPLES, how, _KEY).tolist()
        copied = sum(text in training for text in model.vocabulary.texts(tokens))
        if nlls and copied > _MOST_COPIED * _SAMPLES:
            break  # reciting is fluent too
        nlls.append(nll(tokens))
        if nlls[-1] <= peoples:
            break
    return {"temperature": crossing(nlls, peoples), "top_p": _TOP_P}


def crossing(nlls: list[float], peoples: float) -> float:
    """The temperature between the last two that were tried. If none is as fluent, the last."""
    tried = _TEMPERATURES[: len(nlls)]
    if nlls[-1] > peoples:
        return tried[-1]
    return round(float(np.interp(peoples, nlls[:-3:-1], tried[:-3:-1])), 2)
