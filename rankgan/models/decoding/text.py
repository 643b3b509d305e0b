"""Sentences for a person: after a prompt, new to the training text, or the best of several."""

import re
from collections.abc import Container

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from rankgan.core.errors import UserError, some
from rankgan.core.randomness import Key
from rankgan.core.settings import Settings
from rankgan.data.condition import NO_CONDITION
from rankgan.data.seen import sentence_hash
from rankgan.data.vocabulary import Vocabulary
from rankgan.models.decoding.sampling import Sampler, draw_uniforms
from rankgan.models.decoding.settings import Chooser
from rankgan.models.model_file import ModelParts

_ROUNDS = 20  # of drawing again in place of training sentences
_LEAST_REDRAWN = 32


class TextDecoding(Settings):
    temperature: PositiveFloat = 1.0
    top_k: PositiveInt | None = None
    top_p: float | None = Field(None, gt=0, le=1)
    prompt: str = ""
    unknown: bool = True
    candidates: PositiveInt = 1  # more than one: the adversary picks the best
    chosen_by: Chooser = "ranker"

    @property
    def needs_ranker(self) -> bool:
        return self.candidates > 1 and self.chosen_by == "ranker"


def choose_sentences(
    model: ModelParts, count: int, how: TextDecoding, key: Key, avoided: Container[int] = ()
) -> Tensor:
    """(count, T). None has one of the `avoided` hashes."""
    if how.needs_ranker:
        model.require_ranker()
    tokens = _draw(model, count * how.candidates, how, key, avoided)
    if how.candidates > 1:
        best = model.scores_by(how.chosen_by, tokens, NO_CONDITION).view(count, -1).argmax(1)
        tokens = tokens.unflatten(0, (count, -1))[torch.arange(count, device=best.device), best]
    return tokens


def _draw(
    model: ModelParts, count: int, how: TextDecoding, key: Key, avoided: Container[int]
) -> Tensor:
    """(count, T)."""
    generator, vocabulary = model.require_generator(), model.vocabulary
    banned, prompt = [] if how.unknown else vocabulary.unknown, spelled(how.prompt, vocabulary)
    sampler = Sampler(generator, how.temperature, banned, how.top_k, how.top_p)
    opening = None
    if prompt and how.prompt[-1].isspace():  # its last word is finished
        banned = [*banned, *vocabulary.inside_words()]
        opening = Sampler(generator, how.temperature, banned, how.top_k, how.top_p)

    def draw(count: int, key: Key) -> Tensor:
        return sampler.sentences(
            draw_uniforms(key, count, generator), NO_CONDITION, prompt, opening
        )

    if not avoided:
        return draw(count, key)
    found: list[Tensor] = []
    drawn = 0
    for again in range(_ROUNDS):
        tokens = draw(max(count, _LEAST_REDRAWN), key / again) if again else draw(count, key)
        new = [sentence_hash(words) not in avoided for words in vocabulary.decode(tokens.tolist())]
        found.append(tokens[torch.tensor(new, device=tokens.device)])
        drawn += len(tokens)
        if sum(map(len, found)) >= count:
            return torch.cat(found)[:count]
    raise UserError(
        f"novel: only {sum(map(len, found)):,} of {drawn:,} samples were not training sentences, "
        f"and {count:,} are needed; raise the temperature, or train on more text"
    )


def spelled(prompt: str, vocabulary: Vocabulary) -> list[int]:
    if unknown := vocabulary.unknown_words(prompt):
        raise UserError(
            f"the prompt has words that this model does not know: {some(unknown)}. "
            "A model trained with subwords knows every word"
        )
    ids, limit = vocabulary.spell(prompt), vocabulary.settings.max_length
    if prompt.strip() and not ids:
        raise UserError(
            f"the prompt has no words for the {vocabulary.settings.tokenizer} tokenizer"
        )
    if len(ids) >= limit:
        raise UserError(f"the prompt has {len(ids)} tokens, and this model writes at most {limit}")
    return ids


def as_typed(prompt: str, texts: list[str], vocabulary: Vocabulary) -> list[str]:
    """Texts that go on from `prompt`, with the case, spaces and marks that it was typed with."""
    (written,) = vocabulary.texts([vocabulary.spell(prompt)])
    beginning = re.compile(rf"(?:\s*\S){{,{len(''.join(written.split()))}}}")
    typed = " ".join(prompt.split())
    return [type(text)(typed + beginning.sub("", text, count=1)) for text in texts]  # a `Cut` stays
