"""Negative log-likelihood, in nats a token. The end token counts as one."""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from rankgan.data.corpus import Split
from rankgan.data.sequences import Batch, Space
from rankgan.models.generators.policy import Policy

_BATCH = 1024


def _nlls(model: Policy, batches: Iterable[Batch], temperatures: Sequence[float]) -> list[float]:
    totals, tokens = torch.zeros(len(temperatures), dtype=torch.double, device="cpu"), 0
    for batch in batches:
        totals -= model.log_probs_at(batch, temperatures).sum(2).cpu().double().sum(1)
        tokens += int(model.space.actions(batch.tokens).sum())
    return (totals / tokens).tolist()


def nll(model: Policy, batches: Iterable[Batch], temperature: float = 1.0) -> float:
    return _nlls(model, batches, [temperature])[0]


def heldout_nlls(generator: Policy, split: Split, temperatures: Sequence[float]) -> list[float]:
    """Real sentences under the generator, with zero noise. Lost diversity raises it."""
    return _nlls(generator, split.batches(generator.rows_at_once(_BATCH)), temperatures)


def heldout_nll(generator: Policy, split: Split, temperature: float = 1.0) -> float:
    return heldout_nlls(generator, split, [temperature])[0]


def unigram_nll(space: Space, train: Split, held_out: Split) -> float:
    """Held-out NLL under the training tokens' frequencies alone, each counted once more."""
    seen, asked = (torch.from_numpy(split.tokens).long() for split in (train, held_out))
    counts = seen[space.actions(seen)].bincount(minlength=space.size).double() + 1
    return float(-(counts / counts.sum()).log()[asked[space.actions(asked)]].mean())


def bits_per_byte(generator: Policy, split: Split, nats_a_token: float) -> float | None:
    """A held-out NLL in a unit that does not depend on the tokens. None for an oracle's data."""
    if split.size is None:
        return None
    tokens = int(generator.space.actions(torch.from_numpy(split.tokens)).sum())
    return float((nats_a_token * tokens / math.log(2) + split.size[1]) / split.size[0])


def oracle_nll(oracle: Policy, tokens: Tensor) -> float:
    """Generated sentences under the oracle. Lost diversity lowers it."""
    return nll(oracle, map(Batch, tokens.split(_BATCH)))
