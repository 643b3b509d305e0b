"""Sentences and their prefixes laid out so that padding and what they share cost little.

They are laid end to end as a tree, each part before those that follow from it. So a token sees
an earlier one exactly if it stands before the `end` of that one's branch.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor

from rankgan.core.devices import cpu_path

Tokens = tuple[int, ...]
_BLOCK = 1024  # tokens in one pass on a CPU, so that a layer's activations stay in its cache
_CHUNK = 64  # tokens that attend together on a CPU
_ROW = 512  # tokens after one prefix on an accelerator, where attention costs a row's square
_NARROWEST, _FEWEST_STEPS = 64, 32
# A small model keeps megabytes a token for its gradient. Long rows are run again instead, and so
# are the blocks beyond what a CPU keeps.
_LONG_ROW, _KEPT_BLOCKS = 256, 4
_LONG_TOKENS = 4096  # of long rows in one pass on an accelerator


class Block(NamedTuple):
    """The R rows of one pass."""

    tokens: Tensor  # (R, W)
    ends: Tensor  # (R, W)
    positions: Tensor  # (R, W): in a token's own prefix and sentence

    def mask(self) -> Tensor:
        """(R, 1, W, W)."""
        columns = torch.arange(self.ends.shape[1], device=self.ends.device)
        return (columns[:, None] < self.ends[:, None, None]).tril()

    def chunks(self) -> list[tuple[Tensor, Tensor]]:
        """For each Q tokens of its only row: the K that they see, and a mask (1, 1, Q, K)."""
        (ends,), found = self.ends, []
        for queries in torch.arange(len(ends), device=ends.device)[:, None].split(_CHUNK):
            keys = (ends[: int(queries[-1]) + 1] > queries[0]).nonzero()[:, 0]
            found.append((keys, ((keys <= queries) & (queries < ends[keys]))[None, None]))
        return found


class Layout(NamedTuple):
    blocks: tuple[Block, ...]
    places: Tensor  # (B, S): of each sentence's tokens among all the blocks'; 0 for padding
    rerun: int  # so many of the first blocks keep nothing for their gradient


@dataclass
class _Row:
    tokens: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    starts: dict[int, int] = field(default_factory=dict)  # of each sentence

    def __len__(self) -> int:
        return len(self.tokens)

    def add(self, tokens: Tokens, position: int, followers: int = 0) -> None:
        self.ends += [len(self) + len(tokens) + followers] * len(tokens)
        self.positions += range(position, position + len(tokens))
        self.tokens += tokens

    def pad(self, width: int) -> None:
        padding = [0] * (width - len(self))
        self.ends += [width] * len(padding)
        self.positions += padding
        self.tokens += padding


class _Branch(NamedTuple):
    """A prefix, and some of the sentences that follow it, by their numbers."""

    prefix: Tokens
    sentences: dict[int, Tokens]

    @property
    def size(self) -> int:
        return len(self.prefix) + sum(map(len, self.sentences.values()))


def bucket(size: int, least: int = 1) -> int:
    """The next of 1, 2, 3, 4, 6, 8, 12 and so on, so that an accelerator meets few shapes."""
    power = _power_of_two(size, least)
    return power * 3 // 4 if power * 3 // 4 >= max(size, least) else power


def _power_of_two(size: int, least: int) -> int:
    return 1 << (max(size, least) - 1).bit_length()


def shared_length(prefixes: Sequence[Tokens]) -> int:
    """Of what they all begin with."""
    pairs = list(zip(min(prefixes), max(prefixes), strict=False))
    return next((place for place, (a, b) in enumerate(pairs) if a != b), len(pairs))


def of_like_length(lengths: Sequence[int], tokens: int, least: float) -> list[list[int]]:
    """Their numbers, in groups that pad to about `tokens` at most, longest first.

    None is shorter than `least` times its group's first.
    """
    groups: list[list[int]] = []
    for number in sorted(range(len(lengths)), key=lambda number: -lengths[number]):
        width = lengths[groups[-1][0]] if groups else 0
        if not groups or width * len(groups[-1]) >= tokens or lengths[number] < least * width:
            groups.append([])
        groups[-1].append(number)
    return groups


def in_streams(
    prefixes: Sequence[Tokens], sentences: Sequence[Tokens], device: torch.device
) -> Layout:
    """For a CPU: each block is one row with no padding, after what all prefixes begin with."""
    shared, blocks, size = shared_length(prefixes), list[list[_Branch]](), _BLOCK
    for branch in _branches(prefixes, sentences, _BLOCK):
        if size + branch.size - shared > _BLOCK:
            blocks.append([])
            size = 0
        blocks[-1].append(branch)
        size += branch.size - shared
    rows = [[_row(branches, shared)] for branches in blocks]
    return _layout(rows, sentences, _rerun(len(rows), prefixes, sentences), device)


def in_rows(
    prefixes: Sequence[Tokens], sentences: Sequence[Tokens], device: torch.device
) -> Layout:
    """For an accelerator: rows of one width, in few shapes. A branch goes where it first fits."""
    branches = _branches(prefixes, sentences, _ROW if any(prefixes) else 0)
    ordered = sorted(branches, key=lambda branch: -branch.size)
    width = _power_of_two(ordered[0].size, _NARROWEST)
    filled, free = list[list[_Branch]](), list[int]()
    for branch in ordered:
        size = branch.size
        number = next((number for number, room in enumerate(free) if room >= size), len(free))
        if number == len(free):
            filled.append([])
            free.append(width)
        filled[number].append(branch)
        free[number] -= size
    rows = [_row(branches) for branches in filled]
    rows += [_Row() for _ in range(bucket(len(rows)) - len(rows))]
    return _of_one_width(rows, width, prefixes, sentences, device)


def apart(
    prefixes: Sequence[Tokens], sentences: Sequence[Tokens], like: Tensor, widest: int | None = None
) -> Layout:
    """For a network that takes no mask of ours: a row for each sentence, with its own prefix."""
    pairs = enumerate(zip(prefixes, sentences, strict=True))
    rows = [_row([_Branch(prefix, {number: sentence})]) for number, (prefix, sentence) in pairs]
    lengths = list(map(len, rows))
    if not cpu_path(like):
        width = bucket(max(lengths), _FEWEST_STEPS)
        width = max(min(width, widest or width), *lengths)
        return _of_one_width(rows, width, prefixes, sentences, like.device)
    blocks = [[rows[number] for number in group] for group in of_like_length(lengths, _BLOCK, 0.5)]
    return _layout(blocks, sentences, _rerun(len(blocks), prefixes, sentences), like.device)


def as_given(tokens: Tensor) -> Layout:
    """Each of the (B, S) rows whole, with no look at their values."""
    count, width = tokens.shape
    places = torch.arange(count * width, device=tokens.device).view(count, width)
    size = max(1, _LONG_TOKENS // width) if width > _LONG_ROW else count
    blocks = tuple(
        Block(rows, torch.full_like(rows, width), places[:1]) for rows in tokens.split(size)
    )
    return Layout(blocks, places, len(blocks) - 1)


def _of_one_width(
    rows: list[_Row],
    width: int,
    prefixes: Sequence[Tokens],
    sentences: Sequence[Tokens],
    device: torch.device,
) -> Layout:
    size = max(1, _LONG_TOKENS // width) if _is_long(prefixes, sentences) else len(rows)
    blocks = [rows[first : first + size] for first in range(0, len(rows), size)]
    return _layout(blocks, sentences, len(blocks) - 1, device, width)


def _is_long(prefixes: Sequence[Tokens], sentences: Sequence[Tokens]) -> bool:
    return any(len(a) + len(b) > _LONG_ROW for a, b in zip(prefixes, sentences, strict=True))


def _rerun(blocks: int, prefixes: Sequence[Tokens], sentences: Sequence[Tokens]) -> int:
    return max(0, blocks - (1 if _is_long(prefixes, sentences) else _KEPT_BLOCKS))


def _branches(
    prefixes: Sequence[Tokens], sentences: Sequence[Tokens], most: int
) -> Iterator[_Branch]:
    """Each has one sentence, or several of at most `most` tokens together."""
    numbers = defaultdict(list)
    for number, prefix in enumerate(prefixes):
        numbers[prefix].append(number)
    for prefix, own in numbers.items():
        taken, size = dict[int, Tokens](), 0
        for number in own:
            if taken and size + len(sentences[number]) > most:
                yield _Branch(prefix, taken)
                taken, size = {}, 0
            taken[number] = sentences[number]
            size += len(sentences[number])
        yield _Branch(prefix, taken)


def _row(branches: list[_Branch], shared: int = 0) -> _Row:
    row = _Row()
    row.add(branches[0].prefix[:shared], 0, sum(branch.size - shared for branch in branches))
    for branch in branches:
        row.add(branch.prefix[shared:], shared, branch.size - len(branch.prefix))
        for number, sentence in branch.sentences.items():
            row.starts[number] = len(row)
            row.add(sentence, len(branch.prefix))
    return row


def _layout(
    blocks: list[list[_Row]],
    sentences: Sequence[Tokens],
    rerun: int,
    device: torch.device,
    width: int = 0,
) -> Layout:
    """Rows are padded to `width`, or else to their block's longest."""
    made, starts, before = [], [0] * len(sentences), 0
    for rows in blocks:
        columns = width or max(map(len, rows))
        for row in rows:
            for number, start in row.starts.items():
                starts[number] = before + start
            row.pad(columns)
            before += columns
        parts = [(row.tokens, row.ends, row.positions) for row in rows]
        made.append(
            Block(*(torch.tensor(part, device=device) for part in zip(*parts, strict=True)))
        )
    lengths = list(map(len, sentences))
    longest = _power_of_two(max(lengths), _FEWEST_STEPS) if width else max(lengths)
    steps = torch.arange(longest, device=device)
    first, length = torch.tensor([starts, lengths], device=device)[..., None]
    places = (first + steps) * (steps < length)
    return Layout(tuple(made), places, rerun)
