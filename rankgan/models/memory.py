"""Hashes of the training sentences, so that a model file can tell a copy without holding one."""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import chain

import torch
from torch import Tensor

from rankgan.data.corpus import Corpus


def fingerprints(sentences: Iterable[Sequence[str]]) -> Tensor:
    """(N,) int64. Case and spacing are ignored."""
    digests = (
        hashlib.blake2b("".join(words).casefold().encode(), digest_size=8).digest()
        for words in sentences
    )
    numbers = [int.from_bytes(digest, "little", signed=True) for digest in digests]
    return torch.tensor(numbers, dtype=torch.long, device="cpu")


def training_fingerprints(corpus: Corpus, earlier: Tensor | None = None) -> Tensor:
    """Of each sentence as written, and as the model saw it: cut, and with unknown tokens."""
    as_seen = corpus.vocabulary.decode(row.tolist() for row in corpus.train.tokens)
    found = fingerprints(chain(corpus.train.sentences(), as_seen))
    distinct: Tensor = (found if earlier is None else torch.cat([found, earlier])).unique()
    return distinct
