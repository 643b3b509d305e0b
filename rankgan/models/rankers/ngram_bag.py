"""A sentence encoder too small to memorise: it sees only how common each n-gram is."""

import copy
from typing import Any, Self, cast

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from rankgan.core.randomness import Key
from rankgan.core.settings import Settings
from rankgan.data.corpus import space_of
from rankgan.data.sequences import Space
from rankgan.data.vocabulary import BOUNDARY, Vocabulary
from rankgan.models.rankers.text_network import TextNetwork

_BANDS = 16  # counts of 0, 1, 2 to 3, 4 to 7, ...
_RARE_BANDS = 3  # a model file has no n-gram of these
NO_SENTENCES = [-1]  # for `sentences` in a model file; a table cannot be empty


class NgramBagSettings(Settings):
    order: int = Field(2, ge=1, le=3)  # three word numbers fit one int64
    embedding: PositiveInt = 16


class NgramBag(TextNetwork):
    """The mean embedding of a sentence's n-grams, by their length and their count in `training`.

    A training sentence is counted as if it were left out. Otherwise it could be told from every
    other sentence, held-out ones too, by having no unseen n-gram.
    """

    multipliers: Tensor
    sentences: Tensor
    ngrams: Tensor
    counts: Tensor
    edges: Tensor

    def __init__(
        self, settings: NgramBagSettings, space: Space, training: Tensor, min_count: int
    ) -> None:
        super().__init__()
        self.order, self.space, self.min_count = settings.order, space, min_count
        self.settings, self.size = settings, settings.embedding
        self.embedding = nn.Embedding(self.order * _BANDS, settings.embedding)
        multipliers = (Key(0) / "ngram_bag").rng().integers(2**62, size=space.max_length)
        self.register_buffer("multipliers", torch.from_numpy(multipliers), persistent=False)
        ngrams, counts = self._codes(training)[space.actions(training)].unique(return_counts=True)
        tables = {"sentences": self._hashes(training).unique(), "ngrams": ngrams, "counts": counts}
        for name, table in (tables | {"edges": 2 ** torch.arange(_BANDS - 1)}).items():
            self.register_buffer(name, table)

    @classmethod
    def blank(cls, stored: dict[str, Any], vocabulary: Vocabulary) -> Self:
        settings, space = NgramBagSettings(**stored["settings"]), space_of(vocabulary)
        nothing = torch.zeros(1, space.max_length, dtype=torch.long)
        return cls(settings, space, nothing, vocabulary.settings.min_count)

    @torch.no_grad()
    def shareable(self) -> Self:
        """A copy without the training sentences' hashes, and without their rare n-grams.

        Only a training sentence has all its n-grams in the whole table. Here the rare and the
        unseen share one embedding: the mean of theirs, over the training text's rare n-grams.
        """
        bag, common = copy.deepcopy(self), self.counts >= 2 ** (_RARE_BANDS - 1)
        for length, embeddings in enumerate(bag.embedding.weight.split(_BANDS)):
            least = (self.space.size + 1) ** length  # the code of an n-gram has n digits
            own = (self.ngrams >= least) & (self.ngrams < least * (self.space.size + 1))
            if len(counts := self.counts[own & ~common]):
                left_out = (counts - 1).clamp(min=self._least_count(length))
                rows = embeddings[torch.bucketize(left_out, self.edges, right=True)]
                embeddings[:_RARE_BANDS] = (rows * counts[:, None]).sum(0) / counts.sum()
        bag.sentences = self.sentences.new_tensor(NO_SENTENCES)
        # No n-gram has the code 0, which keeps the table from being empty.
        bag.ngrams, bag.counts = (F.pad(t[common], (1, 0)) for t in (self.ngrams, self.counts))
        return bag

    def _least_count(self, place: int) -> int:
        """Only a training sentence's word could fall below the vocabulary's limit."""
        return self.min_count if place == 0 and self.min_count > 1 else 0

    def _hashes(self, tokens: Tensor) -> Tensor:
        """(N, T) -> (N,), modulo 2^64."""
        return (self.space.clean(tokens) * self.multipliers).sum(1)

    def _codes(self, tokens: Tensor) -> Tensor:
        """(N, T) -> (N, T, order): a number for each n-gram that ends at each token."""
        padded = F.pad(tokens, (self.order - 1, 0), value=BOUNDARY) + 1  # no digit is zero
        digits = padded.unfold(1, self.order, 1).flip(2)
        places = (self.space.size + 1) ** torch.arange(self.order, device=tokens.device)
        return (digits * places).cumsum(2)

    def forward(self, tokens: Tensor) -> Tensor:
        """(N, T) -> (N, embedding)."""
        codes, chosen = self._codes(tokens), self.space.actions(tokens)  # (N, T, order), (N, T)
        rows, found = _find(self.ngrams, codes)
        own = ((codes[:, :, None] == codes[:, None]) & chosen[:, None, :, None]).sum(2)
        in_training = _find(self.sentences, self._hashes(tokens))[1]
        counts = self.counts[rows] * found - own * in_training[:, None, None]
        counts[..., 0].clamp_(min=self._least_count(0))
        bands = torch.bucketize(counts, self.edges, right=True)
        bands += _BANDS * torch.arange(self.order, device=tokens.device)
        shares = chosen / chosen.sum(1, keepdim=True) / self.order
        return cast(Tensor, (self.embedding(bands).sum(2) * shares[..., None]).sum(1))

    def floats_per_sentence(self) -> int:
        length = self.space.max_length
        return length * self.order * (2 * self.embedding.embedding_dim + 3 * length + 16)


def _find(table: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """Each value's row in a sorted table, and whether it is there."""
    rows = torch.searchsorted(table, values).clamp(max=len(table) - 1)
    return rows, table[rows] == values
