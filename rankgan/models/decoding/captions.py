"""One caption for each image, by any strategy, optionally the best of several."""

import math
from typing import Any, Literal, NamedTuple, Self

import torch
import torch.nn.functional as F
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)
from torch import Tensor

from rankgan.core.console import say, tracked
from rankgan.core.randomness import Key
from rankgan.core.settings import Settings
from rankgan.data.condition import Condition
from rankgan.data.tokenizer import as_sentence
from rankgan.data.vocabulary import BOUNDARY, Vocabulary
from rankgan.models.decoding.beam import beams
from rankgan.models.decoding.distinct import log_likelihoods, most_telling
from rankgan.models.decoding.sampling import sample
from rankgan.models.decoding.text import as_typed, spelled
from rankgan.models.model_file import ModelParts
from rankgan.models.rankers.joint_encoder import JointEncoder

Strategy = Literal["greedy", "sample", "beam"]
_ROWS_AT_ONCE = 1024
_ROUNDS = 8  # of drawing again in place of repeats
_WARMING = 1.25
_SPARE_BEAMS = 2  # two may print as one sentence
_READ_BY = {"beam": "beam", "length_power": "beam", "temperature": "sample"}
_TELLING_SAMPLES, _TELLING_TEMPERATURE = (
    5,
    0.7,
)  # for `distinct`, besides the usual caption
# For a captioner that is too costly to try every decoding on.
UNSEARCHED = {
    "one": {"strategy": "beam", "beam": 3, "length_power": 0.5},
    "several": {"strategy": "sample", "temperature": 0.5},
}


class Decoding(Settings):
    strategy: Strategy = "greedy"
    temperature: PositiveFloat = 1.0
    beam: PositiveInt = 3
    noise: bool = False
    candidates: PositiveInt = 1  # more than one: the discriminator picks the best
    length_power: NonNegativeFloat = 0.0  # 1 ranks beams by their mean log-probability
    no_repeat: NonNegativeInt = 0  # a search bars a second run of so many tokens
    distinct: bool = Field(False, repr=False)  # tell each image from its look-alikes
    prompt: str = Field("", repr=False)
    # For a reader, a caption that the limit cut loses to a whole one. Scores count it as it is.
    whole: bool = Field(False, repr=False, exclude=True)

    @property
    def search(self) -> tuple[float, int]:
        return self.length_power, self.no_repeat

    @model_validator(mode="after")
    def _candidates_differ(self) -> Self:
        if self.candidates > 1 and self.strategy != "sample" and not self.noise:
            raise ValueError("candidates would all be the same; sample them or turn noise on")
        return self


def decoding_with(model: ModelParts, count: int, given: dict[str, Any]) -> Decoding:
    """The model's own decoding for `count` captions, with only the `given` settings changed.

    Noise and candidates belong to a strategy, so another strategy starts from its own.
    """
    usual = {"strategy": "beam"} if count == 1 else {"strategy": "sample", "noise": True}
    own = model.decodings["one" if count == 1 else "several"] if model.decodings else usual
    needed = "sample" if given.get("candidates", 1) > 1 else own["strategy"]
    if (strategy := given.get("strategy", needed)) != own["strategy"]:
        own = own | {"strategy": strategy, "noise": strategy == "sample", "candidates": 1}
    how = Decoding.parse("caption", own | given | {"whole": True})
    for name, reader in _READ_BY.items():
        if name in given and reader != strategy:
            say(f"note: {name} is for the strategy {reader}, and this decoding's is {strategy}")
    return how


@torch.no_grad()
def decode(model: ModelParts, features: Tensor, how: Decoding, key: Key) -> Tensor:
    """(N, F) -> (N, T). Captions never hold the unknown token."""
    generator, banned = model.require_generator(), model.vocabulary.unknown
    width, prompt = how.beam if how.strategy == "beam" else 1, spelled(how.prompt, model.vocabulary)
    size, captions = max(1, generator.rows_at_once(_ROWS_AT_ONCE) // how.candidates // width), []
    for index, images in enumerate(tracked("captions", features.split(size))):
        rows = images.repeat_interleave(how.candidates, 0)
        condition = Condition(rows)
        if how.noise:
            condition = generator.with_noise(condition, key / index / "noise")
        if how.strategy == "sample":
            rules = how.temperature, banned, prompt
            tokens = sample(generator, len(rows), key / index, condition, *rules)
        else:
            found = beams(generator, len(rows), width, condition, banned, *how.search, prompt)
            first_whole = _cut(model, rows, found, how).byte().argmin(1)
            tokens = found[torch.arange(len(rows), device=found.device), first_whole]
        if how.candidates > 1:
            found = tokens.unflatten(0, (len(images), -1))
            tokens = rerank(model.require_encoder(), images, found, _cut(model, images, found, how))
        captions.append(tokens)
    return torch.cat(captions)


@torch.no_grad()
def _cut(model: ModelParts, features: Tensor, captions: Tensor, how: Decoding) -> Tensor:
    """(B, F), (B, N, T) -> (B, N): true where a caption fills the limit and would have gone on.

    Unless `how` asks for whole captions, none counts as cut.
    """
    generator = model.require_generator()
    cut = generator.space.words(captions)[..., -1] & how.whole
    if how.whole and cut.any():
        inputs, images = F.pad(captions[cut], (1, 0), value=BOUNDARY), cut.nonzero()[:, 0]
        size = generator.rows_at_once(_ROWS_AT_ONCE)
        blocks = zip(inputs.split(size), features[images].split(size), strict=True)
        hidden = torch.cat([generator.read(t, Condition(f), 0.0)[:, -1] for t, f in blocks])
        cut[cut.clone()] = generator.output(hidden).argmax(1) != BOUNDARY
    return cut


def write_out(model: ModelParts, features: Tensor, how: Decoding, key: Key) -> list[str]:
    """The captions of `decode`, as text."""
    if how.distinct:
        return [own[0] for own in several_captions(model, features, 1, how, key)]
    return model.vocabulary.texts(decode(model, features, how, key).tolist())


def several_captions(
    model: ModelParts, features: Tensor, count: int, how: Decoding, key: Key
) -> list[list[str]]:
    """`count` captions for each image; fewer if the decoding does not find so many that differ."""
    whole, cut = _differing(model, features, count, how, key)
    if how.distinct:
        whole = told_apart(model, features, whole, count, how, key)
    if unfinished := sum(not own for own in whole):
        limit = model.vocabulary.settings.max_length
        say(f"note: pictures with only captions cut at {limit} tokens: {unfinished:,}")
    return [own or spare for own, spare in zip(whole, cut, strict=True)]


def for_a_reader(captions: list[str], prompt: str, vocabulary: Vocabulary) -> list[str]:
    """As sentences, which begin with the `prompt` as it was typed."""
    sentences = [as_sentence(caption, capital=not prompt.strip()) for caption in captions]
    return as_typed(prompt, sentences, vocabulary)


def told_apart(
    model: ModelParts, features: Tensor, usual: list[list[str]], count: int, how: Decoding, key: Key
) -> list[list[str]]:
    """Each image's most telling `count`, of its `usual` captions and a few samples."""
    if len(features) < 2:
        return usual
    drawing = Decoding(
        strategy="sample", temperature=_TELLING_TEMPERATURE, prompt=how.prompt, whole=how.whole
    )
    others = _differing(model, features, _TELLING_SAMPLES, drawing, key / "others", 1).whole
    candidates = [_different([*a, *filter(None, b)]) for a, b in zip(usual, others, strict=True)]
    return most_telling(model, features, candidates, count)


class _Found(NamedTuple):
    """Each image's different captions."""

    whole: list[list[str]]
    cut: list[list[str]]


def _differing(
    model: ModelParts, features: Tensor, count: int, how: Decoding, key: Key, rounds: int = _ROUNDS
) -> _Found:
    """Each drawing in place of repeats or cut captions is at a higher temperature, up to 1."""
    generator, vocabulary = model.require_generator(), model.vocabulary
    found = _Found([[] for _ in features], [[] for _ in features])

    def keep(images: list[int], captions: Tensor, no_repeat: int = 0) -> None:
        """Of (len(images), N, T) captions, those with no run of `no_repeat` tokens twice."""
        cuts = _cut(model, features[images], captions, how).tolist()
        for image, tokens, own_cuts in zip(images, captions, cuts, strict=True):
            texts = vocabulary.texts(tokens.tolist())
            stutters = generator.space.repeats(tokens, no_repeat).tolist()
            for text, is_cut, stutter in zip(texts, own_cuts, stutters, strict=True):
                if not stutter:
                    (found.cut if is_cut else found.whole)[image].append(text)
            for kept in found:
                kept[image] = _different(kept[image])[:count]

    if how.strategy == "beam" and not how.noise and count > 1:
        width = max(how.beam, count + _SPARE_BEAMS)
        size = max(1, generator.rows_at_once(_ROWS_AT_ONCE) // width)
        rules = vocabulary.unknown, *how.search, spelled(how.prompt, vocabulary)
        for first in range(0, len(features), size):
            part = features[first : first + size]
            images = list(range(first, first + len(part)))
            keep(images, beams(generator, len(part), width, Condition(part), *rules))
        return found
    rounds = rounds if how.strategy == "sample" or how.noise else 1
    for again in range(rounds):
        short = [image for image, own in enumerate(found.whole) if len(own) < count]
        if not short:
            break
        rows = features[short].repeat_interleave(count, 0)
        tokens = decode(model, rows, how, key / "again" / again if again else key)
        # A sample that stutters is drawn again too, while there are rounds to spare.
        keep(short, tokens.unflatten(0, (-1, count)), how.no_repeat if again < rounds - 2 else 0)
        if how.temperature < 1:
            how = how.model_copy(update={"temperature": min(1.0, _WARMING * how.temperature)})
    return found


def _different(texts: list[str]) -> list[str]:
    """The first of those that would print as the same sentence."""
    first: dict[str, str] = {}
    for text in texts:
        first.setdefault(as_sentence(text), text)
    return list(first.values())


def confidences(
    model: ModelParts, features: Tensor, captions: list[list[str]]
) -> list[list[float]]:
    """For each image's captions, the geometric mean of their tokens' probabilities."""
    pairs = [[(row, text) for text in texts] for row, texts in enumerate(captions)]
    log_p = log_likelihoods(model, features, [pair for own in pairs for pair in own])
    return [[math.exp(log_p[pair]) for pair in own] for own in pairs]


def rerank(
    encoder: JointEncoder, features: Tensor, candidates: Tensor, cut: Tensor | None = None
) -> Tensor:
    """(B, F), (B, N, T) -> (B, T): each image's best candidate. Those `cut` (B, N) come last.

    For one image, the cr-score (CAL Eq. 3) rises with the similarity whatever the comparison set
    holds. So the best candidate is found without any human caption.
    """
    embedded = encoder.captions(candidates.flatten(0, 1)).unflatten(0, candidates.shape[:2])
    scores = encoder.similarity(encoder.images(features)[:, None], embedded)[:, 0]
    if cut is not None:
        scores = scores.masked_fill(cut & ~cut.all(1, keepdim=True), -torch.inf)
    best = scores.argmax(1)
    return candidates[torch.arange(len(best), device=best.device), best]
