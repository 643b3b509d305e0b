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

    def nll(texts: list[str]) -> float:
        return reader.read(texts).nll or np.inf

    training = model.vocabulary.texts(corpus.train.tokens.tolist())
    peoples, known = nll(training[:: 1 + len(training) // _PEOPLES]), set(training)
    nlls: list[float] = []
    for temperature in _TEMPERATURES:
        how = TextDecoding(temperature=temperature, top_p=_TOP_P)
        texts = model.vocabulary.texts(choose_sentences(model, _SAMPLES, how, _KEY).tolist())
        if nlls and sum(text in known for text in texts) > _MOST_COPIED * _SAMPLES:
            break  # reciting is fluent too
        nlls.append(nll(texts))
        if nlls[-1] <= peoples:
            break
    return {"temperature": crossing(nlls, peoples), "top_p": _TOP_P}


def crossing(nlls: list[float], peoples: float) -> float:
    """The temperature between the last two that were tried. If none is as fluent, the last."""
    tried = _TEMPERATURES[: len(nlls)]
    if nlls[-1] > peoples:
        return tried[-1]
    return round(float(np.interp(peoples, nlls[:-3:-1], tried[:-3:-1])), 2)
