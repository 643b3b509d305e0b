"""Captions and responses as text: one for each row of a condition, or several that differ."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from rankgan.core.console import say
from rankgan.core.randomness import Key
from rankgan.data.condition import Condition
from rankgan.data.tokenizer import as_sentence
from rankgan.data.vocabulary import Vocabulary
from rankgan.models.decoding.decoders import best_beams, cut, decode, repeated
from rankgan.models.decoding.distinct import log_likelihoods, most_telling
from rankgan.models.decoding.settings import Decoding
from rankgan.models.decoding.text import as_typed
from rankgan.models.model_file import ModelParts

_ROUNDS = 8  # of drawing again in place of repeats
_WARMING = 1.25
_SPARE_BEAMS = 2  # two may print as one sentence
_TELLING_SAMPLES, _TELLING_TEMPERATURE = 5, 0.7  # for `distinct`, besides the usual caption


def write_out(model: ModelParts, condition: Condition, how: Decoding, key: Key) -> list[str]:
    """What `decode` gives, as text."""
    if how.distinct:
        return [own[0] for own in several_texts(model, condition, 1, how, key)]
    return model.vocabulary.texts(decode(model, condition, how, key).tolist())


def several_texts(
    model: ModelParts, condition: Condition, count: int, how: Decoding, key: Key
) -> list[list[str]]:
    """`count` for each row; fewer if the decoding does not find so many that differ."""
    whole, spares = differing(model, condition, count, how, key)
    if how.distinct:
        whole = told_apart(model, condition, whole, count, how, key)
    if unfinished := sum(not own for own in whole):
        limit = model.vocabulary.settings.max_length
        say(f"note: pictures with only captions cut at {limit} tokens: {unfinished:,}")
    return [own or spare for own, spare in zip(whole, spares, strict=True)]


def for_a_reader(captions: list[str], prompt: str, vocabulary: Vocabulary) -> list[str]:
    """As sentences, which begin with the `prompt` as it was typed."""
    sentences = [as_sentence(caption, capital=not prompt.strip()) for caption in captions]
    return as_typed(prompt, sentences, vocabulary)


def told_apart(
    model: ModelParts,
    images: Condition,
    usual: list[list[str]],
    count: int,
    how: Decoding,
    key: Key,
) -> list[list[str]]:
    """Each image's most telling `count`, of its `usual` captions and a few samples."""
    if images.rows < 2:
        return usual
    drawing = Decoding(
        strategy="sample", temperature=_TELLING_TEMPERATURE, prompt=how.prompt, whole=how.whole
    )
    others = differing(model, images, _TELLING_SAMPLES, drawing, key / "others", 1).whole
    both = ([*a, *filter(None, b)] for a, b in zip(usual, others, strict=True))
    candidates = [_different(texts, images) for texts in both]
    return most_telling(model, images.require_features(), candidates, count)


class Found(NamedTuple):
    """Each row's different texts."""

    whole: list[list[str]]
    cut: list[list[str]]


def differing(
    model: ModelParts,
    condition: Condition,
    count: int,
    how: Decoding,
    key: Key,
    rounds: int = _ROUNDS,
) -> Found:
    """Each drawing in place of repeats or cut texts is at a higher temperature, up to 1."""
    generator, vocabulary = model.require_generator(), model.vocabulary
    every, noisy = list(range(condition.rows)), how.noise and condition.features is not None
    found = Found([[] for _ in every], [[] for _ in every])

    def keep(rows: list[int], drawn: Tensor, no_repeat: int = 0) -> None:
        """Of (len(rows), N, T) texts, those with no run of `no_repeat` tokens twice."""
        cuts = cut(model, condition[torch.tensor(rows, device="cpu")], drawn, how).tolist()
        for row, tokens, own_cuts in zip(rows, drawn, cuts, strict=True):
            texts = vocabulary.texts(tokens.tolist())
            stutters = generator.space.repeats(tokens, no_repeat).tolist()
            for text, is_cut, stutter in zip(texts, own_cuts, stutters, strict=True):
                if not stutter:
                    (found.cut if is_cut else found.whole)[row].append(text)
            for kept in found:
                kept[row] = _different(kept[row], condition)[:count]

    if how.strategy == "beam" and not noisy and count > 1:
        keep(every, best_beams(model, condition, max(how.beam, count + _SPARE_BEAMS), how))
        return found
    rounds = rounds if how.strategy == "sample" or noisy else 1
    for again in range(rounds):
        short = [row for row, own in enumerate(found.whole) if len(own) < count]
        if not short:
            break
        rows = repeated(condition[torch.tensor(short, device="cpu")], count)
        tokens = decode(model, rows, how, key / "again" / again if again else key)
        # A sample that stutters is drawn again too, while there are rounds to spare.
        keep(short, tokens.unflatten(0, (-1, count)), how.no_repeat if again < rounds - 2 else 0)
        if how.temperature < 1:
            how = how.model_copy(update={"temperature": min(1.0, _WARMING * how.temperature)})
    return found


def _different(texts: list[str], condition: Condition) -> list[str]:
    """The first of those that would print alike: a caption as a sentence, a response as it is."""
    first: dict[str, str] = {}
    for text in texts:
        first.setdefault(as_sentence(text) if condition.prompt is None else text, text)
    return list(first.values())


def confidences(
    model: ModelParts, features: Tensor, captions: list[list[str]]
) -> list[list[float]]:
    """For each image's captions, the geometric mean of their tokens' probabilities."""
    pairs = [[(row, text) for text in texts] for row, texts in enumerate(captions)]
    log_p = log_likelihoods(model, features, [pair for own in pairs for pair in own])
    return [[math.exp(log_p[pair]) for pair in own] for own in pairs]
