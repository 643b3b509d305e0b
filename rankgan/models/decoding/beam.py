"""Beam search. A beam of one is greedy decoding."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from rankgan.core.devices import cpu_path
from rankgan.data.condition import NO_CONDITION, Condition
from rankgan.data.vocabulary import BOUNDARY
from rankgan.models.decoding.sampling import replayed
from rankgan.models.generators.policy import LOOK_EVERY, Policy


def beam_search(
    generator: Policy,
    count: int,
    width: int,
    condition: Condition = NO_CONDITION,
    banned: Sequence[int] = (),
) -> Tensor:
    """(count, T): the likeliest sentence found."""
    return beams(generator, count, width, condition, banned)[:, 0]


@torch.no_grad()
def beams(
    generator: Policy,
    count: int,
    width: int,
    condition: Condition = NO_CONDITION,
    banned: Sequence[int] = (),
    length_power: float = 0.0,
    no_repeat: int = 0,
    prompt: Sequence[int] = (),
) -> Tensor:
    """(count, width, T): the last beams, best first, by log-probability / length ** `length_power`.

    Each begins with `prompt`. None holds a run of `no_repeat` tokens twice, unless that is 0.
    """
    tokens = torch.full((count, 1), BOUNDARY, device=generator.device)
    rules = tuple(banned), length_power, no_repeat, tuple(prompt)
    return replayed(generator, _beams, "beam search")(generator, tokens, width, condition, *rules)


def _beams(
    generator: Policy,
    tokens: Tensor,  # (count * beams, 1 + steps), and at first the start token alone
    width: int,
    condition: Condition,
    banned: Sequence[int],
    length_power: float,
    no_repeat: int,
    prompt: Sequence[int],
) -> Tensor:
    space, device, count = generator.space, generator.device, len(tokens)
    state = generator.start(count, condition)
    for token in prompt:
        state = generator.advance(tokens[:, -1], state)
        tokens = F.pad(tokens, (0, 1), value=token)
    scores = torch.zeros(count, 1, device=device)  # (count, beams)
    # A finished sentence goes on with padding alone, at no cost.
    choices = min(width, space.size)  # no more of one beam's next words can be kept
    padding = torch.where(torch.arange(choices, device=device) == 0, 0.0, -torch.inf)
    going, done = torch.arange(count, device=device), []
    looks = generator.replays_steps  # its steps are long enough to be worth a wait
    for step in range(len(prompt), space.max_length):
        logits, state = generator.step(tokens[:, -1], state)
        log_p = logits.log_softmax(1)
        for token in banned:
            log_p[:, token].fill_(-torch.inf)  # an assignment would stall a GPU
        if no_repeat and step >= no_repeat:
            log_p = _without_repeats(log_p, tokens[:, 1:], no_repeat)
        log_p, words = log_p.topk(choices)
        if space.has_end and step:
            ended = tokens[:, -1:] == BOUNDARY
            log_p, words = torch.where(ended, padding, log_p), words.masked_fill(ended, BOUNDARY)
        kept = scores.shape[1]
        extended = (scores.view(-1, 1) + log_p).view(count, -1)  # (count, beams * choices)
        ranked = extended
        if length_power:  # the end token counts, and padding does not
            lengths = 1 + space.words(tokens[:, 1:]).sum(1, keepdim=True)
            ranked = (extended.view(len(tokens), -1) / lengths**length_power).view(count, -1)
        best = ranked.topk(min(width, ranked.shape[1])).indices
        scores = extended.gather(1, best)
        parent = best // choices + kept * torch.arange(count, device=device)[:, None]
        grown = torch.cat([tokens[parent], words.view(count, -1).gather(1, best)[..., None]], 2)
        settled = space.has_end and scores.shape[1] == width
        if settled and cpu_path(grown):
            over = (grown[..., -1] == BOUNDARY).all(1)  # such a search can no longer change
            done.append((going[over], F.pad(grown[over], (0, space.max_length - 1 - step))))
            going, grown, scores, parent = (x[~over] for x in (going, grown, scores, parent))
            if not (count := len(going)):
                break
        elif settled and looks and step % LOOK_EVERY == 0 and (grown[..., -1] == BOUNDARY).all():
            done.append((going, F.pad(grown, (0, space.max_length - 1 - step))))
            break
        tokens, state = grown.flatten(0, 1), generator.select(state, parent.flatten())
    else:
        done.append((going, grown))
    places, found = map(torch.cat, zip(*done, strict=True))
    return space.clean(found[places.argsort()][..., 1:])


def _without_repeats(log_p: Tensor, tokens: Tensor, order: int) -> Tensor:
    """(N, V), (N, S): bar each token that has followed the last `order - 1` before."""
    runs = tokens.unfold(1, order, 1)  # (N, S - order + 1, order)
    again = (runs[..., :-1] == tokens[:, None, tokens.shape[1] - order + 1 :]).all(2)
    return log_p.scatter_add(1, runs[..., -1], torch.where(again, -torch.inf, 0.0).to(log_p))
