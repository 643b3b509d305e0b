"""Captions and responses as text: one for each row of a condition, or several that differ."""

import re
from typing import NamedTuple

import torch
from torch import Tensor

from rankgan.core.randomness import Key
from rankgan.data.condition import Condition
from rankgan.data.subwords import Subwords
from rankgan.data.tokenizer import Cut, as_sentence
from rankgan.data.vocabulary import Vocabulary
from rankgan.models.decoding.decoders import best_beams, cut, decode, repeated, with_neutral
from rankgan.models.decoding.distinct import unshared
from rankgan.models.decoding.settings import CANDIDATES, VARIED, Decoding
from rankgan.models.decoding.text import as_typed
from rankgan.models.model_file import ModelParts

_ROUNDS = 8  # of drawing again in place of repeats
_WARMING = 1.25
_SPARE_BEAMS = 2  # two may print as one sentence
_ROWS_AT_ONCE = 256
_SENTENCE_END = re.compile(r"[.!?][ \"')]*$")


def write_out(model: ModelParts, condition: Condition, how: Decoding, key: Key) -> list[str]:
    """What `decode` gives, as text."""
    if how.distinct:
        return [own[0] for own in several_texts(model, condition, 1, how, key)]
    return model.vocabulary.texts(decode(model, condition, how, key).tolist())


def several_texts(
    model: ModelParts,
    condition: Condition,
    count: int,
    how: Decoding,
    key: Key,
    taken: set[str] | None = None,
) -> list[list[str]]:
    """`count` for each row; fewer if the decoding does not find so many that differ.

    They are `Cut` only where none is whole. With `distinct`, they avoid and join those `taken`.
    """
    found = differing(model, condition, count, how, key)
    texts = [whole or [*map(Cut, spares)] for whole, spares in zip(*found, strict=True)]
    if how.distinct:
        return _told_apart(model, condition, texts, how, key, set() if taken is None else taken)
    return texts


def for_a_reader(captions: list[str], prompt: str, vocabulary: Vocabulary) -> list[str]:
    """As sentences, which begin with the `prompt` as it was typed. A cut one trails off."""

    def printed(text: str) -> str:
        if isinstance(text, Cut):
            return Cut(printed(f"{text}\N{HORIZONTAL ELLIPSIS}"))
        # Subwords keep the user's own case and marks, and she may write tags and no sentences.
        if isinstance(vocabulary, Subwords) and not _SENTENCE_END.search(text):
            return text
        return as_sentence(text, capital=not prompt.strip())

    return as_typed(prompt, [*map(printed, captions)], vocabulary)


def _told_apart(
    model: ModelParts,
    images: Condition,
    usual: list[list[str]],
    how: Decoding,
    key: Key,
    taken: set[str],
) -> list[list[str]]:
    """For each `usual` caption that another image has, the likeliest sample that none has."""
    chosen = [unshared(own, len(own), taken) for own in usual]
    if not (short := [row for row, own in enumerate(usual) if len(chosen[row]) < len(own)]):
        return chosen
    rest = images[torch.tensor(short, device="cpu")]
    drawing = Decoding(strategy="sample", temperature=VARIED, prompt=how.prompt, whole=how.whole)
    found = differing(model, rest, CANDIDATES, drawing, key / "others", _ROUNDS // 2)
    others = [  # a cut sample may replace only a caption that is cut too
        whole or [Cut(text) for text in spares if isinstance(usual[row][0], Cut)]
        for row, whole, spares in zip(short, *found, strict=True)
    ]
    sure = confidences(model, rest.require_features(), others)
    for row, texts, own in zip(short, others, sure, strict=True):
        ranked = [text for _, text in sorted(zip(own, texts, strict=True), reverse=True) if text]
        chosen[row] += unshared(ranked, len(usual[row]) - len(chosen[row]), taken)
    return [own or shared for own, shared in zip(chosen, usual, strict=True)]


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
    model = with_neutral(model, condition, how)  # of all the rows, though few are drawn again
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


@torch.no_grad()
def confidences(
    model: ModelParts, features: Tensor, captions: list[list[str]]
) -> list[list[float]]:
    """For each image's captions, the geometric mean of their tokens' probabilities."""
    pairs = [(row, text) for row, texts in enumerate(captions) for text in texts]
    generator, found = model.require_generator(), []
    size = generator.rows_at_once(_ROWS_AT_ONCE)
    for start in range(0, len(pairs), size):
        rows, texts = zip(*pairs[start : start + size], strict=True)
        tokens = torch.from_numpy(model.vocabulary.encode_texts(texts)).long().to(features.device)
        tokens = tokens[:, : generator.space.max_length]  # a cut one has no end token
        found += model.likelihoods(tokens, Condition(features[list(rows)])).exp().tolist()
    each = iter(found)
    return [[next(each) for _ in texts] for texts in captions]
