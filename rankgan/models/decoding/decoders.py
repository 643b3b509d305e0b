"""The tokens of a caption or a response for each row of a condition, by any strategy."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor

from rankgan.core.console import tracked
from rankgan.core.randomness import Key
from rankgan.data.chat import ChatSubwords
from rankgan.data.condition import NO_TOKEN, Condition, take
from rankgan.data.vocabulary import BOUNDARY
from rankgan.models.decoding.beam import beams
from rankgan.models.decoding.sampling import Sampler, draw_uniforms
from rankgan.models.decoding.settings import Decoding
from rankgan.models.decoding.text import spelled
from rankgan.models.generators.guided import Guided
from rankgan.models.model_file import ModelParts

_ROWS_AT_ONCE = 1024
_NEUTRAL_IMAGES = 16  # so few that a folder need not be encoded before its first caption


def decode(model: ModelParts, condition: Condition, how: Decoding, key: Key) -> Tensor:
    """(B, T), never with the unknown token."""
    return choose(model, condition, draw_candidates(model, condition, how, key), how)


@torch.no_grad()
def draw_candidates(model: ModelParts, condition: Condition, how: Decoding, key: Key) -> Tensor:
    """(B, N, T), where N is `how.candidates`."""
    model = _guided(model, condition, how)
    generator, banned = model.require_generator(), model.vocabulary.unknown
    width, prompt = how.beam if how.strategy == "beam" else 1, spelled(how.prompt, model.vocabulary)

    def draw(index: int, items: Tensor, block: Condition) -> Tensor:
        rows = repeated(block, how.candidates)
        if how.noise and rows.features is not None:
            rows = generator.with_noise(rows, key / index / "noise")
        if how.strategy == "sample":
            sampler = Sampler(generator, how.temperature, banned, how.top_k, how.top_p)
            uniforms = draw_uniforms(key / index, rows.rows, generator)
            tokens = sampler.sentences(uniforms, rows, prompt)
        else:
            found = beams(generator, rows.rows, width, rows, banned, *how.search, prompt)
            tokens = _picked(found, cut(model, rows, found, how).byte().argmin(1))
        return tokens.reshape(len(items), how.candidates, -1)

    return _by_blocks("writing", model, condition, how.candidates * width, draw)


@torch.no_grad()
def best_beams(model: ModelParts, condition: Condition, width: int, how: Decoding) -> Tensor:
    """(B, width, T), best first."""
    model = _guided(model, condition, how)
    generator, vocabulary = model.require_generator(), model.vocabulary
    rules = vocabulary.unknown, *how.search, spelled(how.prompt, vocabulary)

    def search(index: int, items: Tensor, block: Condition) -> Tensor:
        return beams(generator, block.rows, width, block, *rules)

    return _by_blocks("writing", model, condition, width, search)


@torch.no_grad()
def choose(model: ModelParts, condition: Condition, candidates: Tensor, how: Decoding) -> Tensor:
    """(B, N, T) -> (B, T): each row's best, by `how.chosen_by`. Those that are `cut` come last."""
    if candidates.shape[1] == 1:
        return candidates[:, 0]
    score = partial(model.scores_by, how.chosen_by)

    def best(index: int, items: Tensor, block: Condition) -> Tensor:
        own = candidates[items]
        scores, late = _once_each(score, block, own), cut(model, block, own, how)
        return scores.masked_fill(late & ~late.all(1, keepdim=True), -torch.inf).argmax(1)

    return _picked(candidates, _by_blocks("choosing", model, condition, candidates.shape[1], best))


@torch.no_grad()
def cut(model: ModelParts, condition: Condition, candidates: Tensor, how: Decoding) -> Tensor:
    """(B, N, T) -> (B, N): true where one fills the limit and would have gone on.

    No caption counts as cut unless `how` asks for whole ones.
    """
    generator, matters = model.require_generator(), how.whole or condition.prompt is not None
    matters &= not model.ends_at_limit
    full = generator.space.words(candidates)[..., -1] & matters
    if not (matters and full.any()):
        return full
    inputs = F.pad(candidates[full], (1, 0), value=BOUNDARY)

    def goes_on(index: int, items: Tensor, block: Condition) -> Tensor:
        logits: Tensor = generator.output(generator.read(inputs[items], block, 0.0)[:, -1])
        return logits.argmax(1) != BOUNDARY

    rows = replace(condition[full.nonzero()[:, 0]], noise=None)
    return full.masked_scatter(full, _by_blocks("checking ends", model, rows, 1, goes_on))


def with_neutral(model: ModelParts, condition: Condition, how: Decoding) -> ModelParts:
    """With what guidance compares with, unless it has that: no prompt, or the images' mean."""
    if model.neutral or not how.guidance:
        return model
    if condition.prompt is None:
        mean = condition.require_features()[neutral_rows(condition.rows)].mean(0, keepdim=True)
        return replace(model, neutral=Condition(mean))
    empty = cast(ChatSubwords, model.vocabulary).spell_prompt("")
    return replace(model, neutral=Condition(prompt=condition.prompt.new_tensor([empty])))


def neutral_rows(count: int) -> list[int]:
    """From all over, since neighbours are often alike."""
    return sorted({number * count // _NEUTRAL_IMAGES for number in range(_NEUTRAL_IMAGES)})


def _guided(model: ModelParts, condition: Condition, how: Decoding) -> ModelParts:
    neutral = with_neutral(model, condition, how).neutral
    if not (how.guidance and neutral):
        return model
    guided = Guided(model.require_generator(), how.guidance, neutral, model.vocabulary.unknown)
    return replace(model, generator=guided)


def repeated(condition: Condition, times: int) -> Condition:
    """Each row so many times, side by side."""
    return condition[torch.arange(condition.rows, device="cpu").repeat_interleave(times)]


def _by_blocks(
    label: str,
    model: ModelParts,
    condition: Condition,
    each: int,
    work: Callable[[int, Tensor, Condition], Tensor],
) -> Tensor:
    """`work(number, rows, their condition)` for blocks that fit memory, in the rows' own order.

    A row stands for `each` sentences. Prompts of like length go together, so little is padding.
    """
    generator = model.require_generator()
    order = torch.arange(condition.rows, device=generator.device)
    if condition.prompt is not None:
        order = (condition.prompt != NO_TOKEN).sum(1).argsort(descending=True, stable=True)
    blocks, rest = [], order
    while len(rest):
        longest = repeated(Condition(prompt=take(condition.prompt, rest[:1])), each)
        size = max(1, generator.rows_at_once(_ROWS_AT_ONCE, longest) // each)
        blocks.append(rest[:size])
        rest = rest[size:]
    results = [
        work(index, rows, _narrowed(condition[rows]))
        for index, rows in enumerate(tracked(label, blocks) if len(blocks) > 1 else blocks)
    ]
    return torch.cat(results)[order.argsort()]


def _narrowed(condition: Condition) -> Condition:
    if condition.prompt is None:
        return condition
    return replace(condition, prompt=condition.prompt[:, (condition.prompt != NO_TOKEN).any(0)])


def _once_each(
    score: Callable[[Tensor, Condition], Tensor], condition: Condition, candidates: Tensor
) -> Tensor:
    """(B, N, T) -> (B, N) scores. Equal candidates of one row are scored once."""
    count, each, _ = candidates.shape
    owners = torch.arange(count, device="cpu").repeat_interleave(each)
    # On the CPU, since MPS has no `unique` of rows.
    pairs = torch.cat([owners[:, None], candidates.flatten(0, 1).cpu()], 1)
    distinct, places = (x.to(candidates.device) for x in pairs.unique(dim=0, return_inverse=True))
    return score(distinct[:, 1:], condition[distinct[:, 0]])[places].view(count, each)


def _picked(candidates: Tensor, places: Tensor) -> Tensor:
    """(B, N, T), (B,) -> (B, T)."""
    return candidates[torch.arange(len(places), device=places.device), places]
