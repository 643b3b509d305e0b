"""From a reward to the generator's loss: RankGAN Eq. 5 and 6, CAL Eq. 5 to 7."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn

from rankgan.core.parallel import sharded
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime
from rankgan.data.condition import Condition
from rankgan.data.sequences import Batch
from rankgan.methods.base import Reward
from rankgan.models.decoding.beam import beam_search
from rankgan.models.decoding.heap import trimmed_within
from rankgan.models.decoding.rollouts import chunk_size, rollout_scores
from rankgan.models.decoding.sampling import Sampler, draw_uniforms
from rankgan.models.generators.policy import Policy

Baseline = Literal["none", "mean", "greedy", "group"]
_LEAST_DEVIATION = 1e-4


def repeated(real: Batch, draws: int) -> Batch:
    """The whole batch `draws` times over, so that row b is row b mod B of `real`."""
    rows = torch.arange(draws * len(real), device=real.tokens.device) % len(real)
    return real[rows]


def generate(generator: Policy, real: Batch, key: Key) -> Batch:
    """A generated sentence for each row of `real`."""
    return generate_many(generator, [real], [key])[0]


def generate_many(generator: Policy, reals: Sequence[Batch], keys: Sequence[Key]) -> list[Batch]:
    """A batch for each real one, from its own key, all in one pass over the positions."""
    conditions, uniforms = [], []
    for real, key in zip(reals, keys, strict=True):
        conditions.append(generator.with_noise(real.condition, key / "noise"))
        uniforms.append(draw_uniforms(key / "words", len(real), generator))
    tokens = sharded(
        Sampler(generator).sentences, torch.cat(uniforms), Condition.joined(conditions)
    )
    return list(map(Batch, tokens.split(list(map(len, reals))), conditions))


@torch.no_grad()
def advantages(
    generator: Policy,
    reward: Reward,
    real: Batch,
    fake: Batch,
    rollouts: int,
    baseline: Baseline,
    key: Key,
    runtime: Runtime,
) -> tuple[Tensor, Tensor]:
    """(B, T) the value of each token less its baseline, and (B,) each sentence's own reward.

    `fake` may be drawn for `real` repeated. A group is then one row's draws, and else the batch.
    The mean baseline is that of the group's others (Luo, 2020), which takes out how easy an image
    or a prompt is. The group baseline standardises within it (GRPO; Shao et al., 2024).
    """
    with runtime.autocast():
        bound = reward.bind(real)

    def scorer(candidates: Tensor, rows: Tensor) -> Tensor:
        with runtime.autocast():  # the generator draws in float32 whatever the precision
            return bound(candidates, rows % len(real)).float()

    budget = runtime.rollout_memory_mb
    chunk = chunk_size(generator, reward.floats_per_candidate(), budget)
    with trimmed_within(budget):
        scores = rollout_scores(generator, fake, scorer, rollouts, key, chunk)
    values = reward.across_batch(scores).mean(2)  # (B, T)
    groups = (len(fake) // len(real), len(real)) if len(fake) > len(real) else (len(fake), 1)
    if baseline == "group":
        grouped = values.view(*groups, -1)
        deviation, mean = torch.std_mean(grouped[..., -1:], 0)
        return ((grouped - mean) / (deviation + _LEAST_DEVIATION)).flatten(0, 1), values[:, -1]
    if baseline == "mean":
        chosen = generator.space.actions(fake.tokens)
        others = _others_mean(values.view(*groups, -1), chosen.view(*groups, -1))
        return values - others.flatten(0, 1), values[:, -1]
    if baseline == "greedy":
        greedy = beam_search(generator, len(fake), 1, fake.condition)
        rows = torch.arange(len(fake), device=greedy.device)
        return values - reward.across_batch(scorer(greedy[:, None], rows)), values[:, -1]
    return values, values[:, -1]


def _others_mean(values: Tensor, chosen: Tensor) -> Tensor:
    """(N, groups, T): the mean at each position over a group's others, so that it adds no bias.

    Where no other sentence is as long, their final rewards stand in.
    """
    kept, others = values * chosen, chosen.sum(0) - chosen.long()
    final = (values.sum(0) - values) / max(1, len(values) - 1)
    return torch.where(others > 0, (kept.sum(0) - kept) / others.clamp(min=1), final)


def log_pi(model: nn.Module, batch: Batch) -> Tensor:
    """(B, T): the log-probability of each token."""
    return sharded(model, batch.tokens, batch.condition)


@torch.no_grad()
def divergence(log_p: Tensor, reference: Policy, fake: Batch) -> Tensor:
    """(B, T): log pi - log pi_0 of each token and those after it (Ziegler et al., 2019, Eq. 2).

    As a cost in the values, it gives the gradient of KL(pi || pi_0) over whole sentences.
    """
    return (log_p - log_pi(reference, fake)).flip(1).cumsum(1).flip(1)


def policy_loss(log_p: Tensor, weights: Tensor) -> Tensor:
    """-sum_bt weights[b, t] log pi(w_bt | ...). With values / B, its gradient is minus Eq. 6."""
    return -(log_p * weights).sum()
