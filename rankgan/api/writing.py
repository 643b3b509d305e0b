"""Responses and samples for a person, who is told when the limit cut one."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from difflib import get_close_matches
from typing import cast

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from rankgan.core.console import progress, say, without_progress
from rankgan.core.errors import UserError, some
from rankgan.core.randomness import Key
from rankgan.data.chat import ChatSubwords
from rankgan.data.condition import NO_TOKEN, Condition
from rankgan.data.prompts import Prompt, checked_prompt, messages_of, shown
from rankgan.data.seen import sentence_hash
from rankgan.data.tokenizer import Cut, tidy
from rankgan.data.vocabulary import MAX_TOKENS
from rankgan.models.decoding.decoders import cut
from rankgan.models.decoding.settings import Decoding
from rankgan.models.decoding.text import spelled
from rankgan.models.decoding.writing import differing
from rankgan.models.generators.hub.policy import HubPolicy
from rankgan.models.model_file import ModelParts

_FIRST_BLOCK, _BLOCK = 8, 64  # prompts; the first is small, so that something shows soon
_ROUNDS_FOR_CUT, _ROUNDS_FOR_NEW = 4, 20  # of drawing


def limited(model: ModelParts, length: int | None, how_it_begins: str = "") -> ModelParts:
    """The same weights, writing at most `length` tokens. Only a hub model can outdo its own."""
    generator, vocabulary = copy(model.require_generator()), model.vocabulary
    if length is None:
        return model
    most = trained = vocabulary.settings.max_length
    if isinstance(generator, HubPolicy):
        positions = generator.positions or MAX_TOKENS
        most = max(trained, min(positions - 1, MAX_TOKENS))
    if not isinstance(length, int) or not 1 <= length <= most:
        raise UserError(
            f"max_length must be from 1 to {most:,} for this model (got {length!r:.60})"
        )
    if length > trained:
        settings = vocabulary.settings.model_copy(update={"max_length": length})
        vocabulary = replace(vocabulary, settings=settings)
    if (given := len(spelled(how_it_begins, vocabulary))) >= length:
        raise UserError(f"the prompt has {given} tokens, and max_length is {length}")
    generator.space = replace(generator.space, max_length=length)
    at_limit = model.ends_at_limit and length == trained
    return replace(model, generator=generator, vocabulary=vocabulary, ends_at_limit=at_limit)


def listed_prompts(prompts: object) -> list[Prompt]:
    """One string, or the messages of one chat, is one prompt."""
    keyed = isinstance(prompts, Mapping) or hasattr(prompts, "columns")  # they would give keys
    if keyed or not isinstance(prompts, Iterable):
        raise UserError(f"prompts: pass a prompt or a list of them (got {type(prompts).__name__})")
    items = [prompts] if isinstance(prompts, str) else list(prompts)
    if items and all(isinstance(item, Mapping) for item in items):
        items = [items]
    return [checked_prompt(item, f"prompt {number:,}") for number, item in enumerate(items, 1)]


def prompt_ids(model: ModelParts, prompts: list[Prompt]) -> list[Tensor]:
    """Each at its own length. All are checked before any is answered."""
    vocabulary, rows = cast(ChatSubwords, model.vocabulary), []
    for number, prompt in enumerate(prompts, 1):
        name = f"prompt {number:,} ({shown(prompt)[:40]!r})"
        try:
            rows.append(torch.tensor(vocabulary.spell_prompt(prompt)))
        except UserError as error:
            raise UserError(f"{name}: {error}") from None
        if len(rows[-1]) > vocabulary.longest_prompt:
            raise UserError(
                f"{name} has {len(rows[-1]):,} tokens with its chat template, and the limit is "
                f"{vocabulary.longest_prompt:,}; shorten it"
            )
    return rows


def condition_of(model: ModelParts, ids: list[Tensor]) -> Condition:
    prompt = pad_sequence(ids, batch_first=True, padding_value=NO_TOKEN)
    return Condition(prompt=prompt.to(model.require_generator().device))


def known_label(label: object, labels: list[str]) -> str:
    if not labels:
        raise UserError("label: this model was not trained on labels; see `init --label-column`")
    if (name := tidy(str(label))) in labels:
        return name
    folded = {own.casefold(): own for own in labels}
    near = get_close_matches(name.casefold(), folded, n=3)
    near += [own for own in folded if name.casefold() in own and own not in near]
    hint = "the nearest are" if near else "its labels are"
    names = [repr(folded[own]) for own in near] or list(map(repr, labels))
    raise UserError(f"this model has no label {name[:60]!r}; {hint} {some(names, 8)}")


def responses(
    model: ModelParts, prompts: list[Prompt], count: int, how: Decoding, key: Key
) -> Iterator[list[str]]:
    """Each prompt's, in order, a block of prompts at a time. An empty prompt has none."""
    ids = prompt_ids(model, prompts)
    asked = [row for row, prompt in enumerate(prompts) if not _is_empty(prompt)]
    if prompts and not asked:
        raise UserError("every prompt is empty")
    if empty := [f"{row + 1:,}" for row, prompt in enumerate(prompts) if _is_empty(prompt)]:
        say(f"note: empty prompts get no response: {some(empty)}")
    blocks = [asked[:_FIRST_BLOCK]]
    blocks += [asked[at : at + _BLOCK] for at in range(_FIRST_BLOCK, len(asked), _BLOCK)]

    def answers() -> Iterator[list[str]]:
        for number, rows in enumerate(blocks):
            block = condition_of(model, [ids[row] for row in rows])
            with without_progress():
                found = differing(model, block, count, how, key / number, _ROUNDS_FOR_CUT)
            for whole, spares in zip(*found, strict=True):
                yield [*whole, *(Cut(text) for text in spares if text not in whole)][:count]

    with progress("prompts", len(prompts)) as advance:
        answered = answers()
        for prompt in prompts:
            yield [] if _is_empty(prompt) else next(answered)
            advance(1)


def _is_empty(prompt: Prompt) -> bool:
    return not any(turn["content"] for turn in messages_of(prompt))


def samples(
    model: ModelParts,
    condition: Condition,
    draw: Callable[[Condition, Key], Tensor],
    key: Key,
    avoided: Container[int] = (),
    unique: bool = False,
) -> list[str]:
    """A text for each row. One that is cut, `avoided`, or if `unique` a copy, is drawn again."""
    vocabulary, texts = model.vocabulary, dict[int, str]()
    rows, taken = list(range(condition.rows)), set[str]()
    whole = Decoding(whole=vocabulary.has_end)
    for again in range(_ROUNDS_FOR_NEW):
        own = condition[torch.tensor(rows, device="cpu")]
        tokens = draw(own, key / "again" / again if again else key)
        cuts = cut(model, own, tokens[:, None], whole)[:, 0].tolist()
        for row, text, is_cut in zip(rows, vocabulary.texts(tokens.tolist()), cuts, strict=True):
            if avoided and sentence_hash(text.split()) in avoided:
                continue
            if not (unique and text in taken):
                taken.discard(texts.get(row, text))  # a cut text that gives way is free again
                taken.add(text)
                texts[row] = Cut(text) if is_cut else text
        may_wait = again + 1 < _ROUNDS_FOR_CUT
        rows = [r for r in rows if r not in texts or (may_wait and isinstance(texts[r], Cut))]
        if not rows:
            return [texts[row] for row in range(condition.rows)]
    asked = {"novel": (avoided, "training texts"), "unique": (unique, "copies of others")}
    names, faults = zip(*((name, fault) for name, (on, fault) in asked.items() if on), strict=True)
    raise UserError(
        f"{' and '.join(names)}: {len(rows):,} of {condition.rows:,} samples were "
        f"{' or '.join(faults)} in each of {_ROUNDS_FOR_NEW} draws; "
        "raise the temperature, or train on more text"
    )


def note_cuts(model: ModelParts, texts: Iterable[str]) -> None:
    if count := sum(isinstance(text, Cut) for text in texts):
        limit = model.require_generator().space.max_length
        say(f"note: texts cut at {limit:,} tokens, before they ended: {count:,}; see --max-length")
