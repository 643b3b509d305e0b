"""PG-BLEU (Yu et al., 2017): the reward is BLEU against a fixed part of the training set."""

from itertools import compress

import torch
from pydantic import Field
from torch import Tensor

from rankgan.core.randomness import Key
from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch
from rankgan.methods.base import Reward, each
from rankgan.metrics.monitored.bleu import MAX_ORDER, Bleu
from rankgan.metrics.monitored.ngrams import Numbering
from rankgan.models.decoding.rollouts import Scorer

KINDS = ("oracle", "text")
LOOP = {"rollouts": 1}


class MethodSettings(Settings):
    order: int = Field(3, ge=1, le=MAX_ORDER)
    reference_share: float = Field(0.4, gt=0, le=1)


class PGBleu(Reward):
    def __init__(self, settings: MethodSettings, corpus: Corpus) -> None:
        self.numbering = Numbering(corpus.vocabulary)
        count = len(corpus.train)
        chosen = (Key(0) / "pg_bleu").rng().permutation(count) < settings.reference_share * count
        words = compress(corpus.train.sentences(), chosen)
        self.bleu = Bleu(self.numbering.references(words), settings.order)

    def _score(self, tokens: Tensor) -> Tensor:
        scores = self.bleu(self.numbering(tokens))
        return torch.from_numpy(scores[:, -1]).float().to(tokens.device)

    def bind(self, real: Batch) -> Scorer:
        return lambda candidates, _: each(self._score, candidates)


def build(settings: MethodSettings, corpus: Corpus) -> PGBleu:
    return PGBleu(settings, corpus)
