"""Monte Carlo rollouts: RankGAN Eq. 5 and CAL Eq. 6."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

from rankgan.core.devices import to_device
from rankgan.core.files import MEGABYTE
from rankgan.core.parallel import sharded
from rankgan.core.randomness import Key
from rankgan.core.replay import replays
from rankgan.data.sequences import Batch
from rankgan.models.decoding.sampling import Sampler, replayed
from rankgan.models.generators.policy import Policy, State

# Candidates (b, N, T) and their rows (b,) in the bound batch -> scores (b, N).
Scorer = Callable[[Tensor, Tensor], Tensor]


def chunk_size(generator: Policy, scorer_floats: int, memory_mb: float) -> int:
    """How many rollouts fit the budget, with their states, their tokens and the scorer's share."""
    floats = generator.floats_per_row() + 16 * generator.space.max_length + scorer_floats
    return int(memory_mb * MEGABYTE / (4 * floats))


@torch.no_grad()
def rollout_scores(
    generator: Policy, fake: Batch, scorer: Scorer, rollouts: int, key: Key, chunk: int
) -> Tensor:
    """(B, T, K): [b, t, k] scores the k-th completion of sentence b's tokens 0 to t.

    Where those tokens are a whole sentence already, that is the sentence's own score. With no
    rollouts (K = 1) it is everywhere. At most `chunk` completions exist at once, or one for each
    prefix of one sentence if that is more.
    """
    length = fake.tokens.shape[1]
    sampler = Sampler(generator)

    def uniforms(streams: list[np.random.Generator], count: int) -> Tensor:
        shape = (count, length - 1, length - 1, 2)
        numbers = np.stack([stream.random(shape, dtype=np.float32) for stream in streams])
        return to_device(numbers, generator.device)

    def score_rows(rows: Tensor) -> Tensor:
        whole = scorer(fake.tokens[rows, None], rows)  # (b, 1)
        scores = whole[:, :, None].repeat(1, length, max(1, rollouts))
        if length == 1 or not rollouts:
            return scores
        each = min(rollouts, max(1, chunk // (length - 1)))
        sentences = max(1, chunk // ((length - 1) * each))
        numbers, firsts = rows.tolist(), range(0, rollouts, each)
        for start in range(0, len(rows), sentences):
            part = slice(start, start + sentences)
            streams = [(key / number).rng() for number in numbers[part]]
            blocks = (uniforms(streams, min(each, rollouts - first)) for first in firsts)
            completed = completions(sampler, fake[rows[part]], blocks)
            for first, candidates in zip(firsts, completed, strict=True):
                result = scorer(candidates.flatten(1, 2), rows[part])
                scores[part, :-1, first : first + each] = result.view(candidates.shape[:3])
        return scores

    return sharded(score_rows, torch.arange(len(fake), device=generator.device))


def completions(sampler: Sampler, sentences: Batch, blocks: Iterable[Tensor]) -> Iterator[Tensor]:
    """`complete`, for each block of uniforms. The scorer stays outside, free to read text."""
    generator = sampler.generator
    if replays(sentences.tokens) and not generator.replays_steps:
        # A state cannot enter a record, so each block reads the sentences again.
        run = replayed(generator, _from_the_start, "drawing rollouts")
        return (run(sampler, sentences, uniforms) for uniforms in blocks)
    states = _after_prefixes(generator, sentences)
    return (complete(sampler, sentences.tokens, states, uniforms) for uniforms in blocks)


def _after_prefixes(generator: Policy, sentences: Batch) -> State:
    first = generator.begin(len(sentences), sentences.condition)
    return generator.prefixes(sentences.tokens[:, :-1], first)


def _from_the_start(sampler: Sampler, sentences: Batch, uniforms: Tensor) -> Tensor:
    states = _after_prefixes(sampler.generator, sentences)
    return complete(sampler, sentences.tokens, states, uniforms)


def complete(sampler: Sampler, tokens: Tensor, states: State, uniforms: Tensor) -> Tensor:
    """Complete all P = T - 1 prefixes of b sentences K times each, in P steps.

    (b, T), P * b states, (b, K, P, P, 2) -> (b, P, K, T). Rows are ordered by prefix, shortest
    first, so those that still need a word are always the leading ones.
    """
    space, device = sampler.generator.space, tokens.device
    count, each, prefixes = uniforms.shape[:3]
    copies = torch.arange(prefixes * count * each, device=device) // each
    suffixes = sampler.continue_from(
        sampler.generator.select(states, copies),
        uniforms.permute(2, 0, 1, 3, 4).flatten(0, 2),
        needed=[(prefixes - step) * count * each for step in range(prefixes)],
        live=space.words(tokens)[:, :-1].T.flatten().repeat_interleave(each),
    ).view(prefixes, count, each, prefixes)
    candidates = tokens[:, None, None].repeat(1, prefixes, each, 1)
    for last in range(prefixes):
        candidates[:, last, :, last + 1 :] = suffixes[last, :, :, : prefixes - last]
    return space.clean(candidates)
