"""Self-critical training (Rennie et al., 2017): CIDEr-D with the training set's IDF."""

import torch
from torch import Tensor

from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch
from rankgan.methods.base import Reward
from rankgan.metrics.monitored.cider import Cider
from rankgan.metrics.monitored.ngrams import Numbering
from rankgan.models.decoding.rollouts import Scorer

KINDS = ("captions",)
LOOP = {"rollouts": 0, "baseline": "greedy"}


class MethodSettings(Settings):
    count_end: bool = True  # else captions learn to stop mid-phrase: "a dog with a"


class CiderReward(Reward):
    def __init__(self, settings: MethodSettings, corpus: Corpus) -> None:
        self.numbering = Numbering(corpus.vocabulary, settings.count_end)
        references = self.numbering.references(corpus.train.sentences())
        self.cider = Cider(references, corpus.train.offsets)

    def bind(self, real: Batch) -> Scorer:
        """`real` is a batch of the training split."""
        images = real.images
        if images is None:
            raise ValueError("CIDEr needs a batch of images")

        def score(candidates: Tensor, rows: Tensor) -> Tensor:
            sentences = self.numbering(candidates.flatten(0, 1))
            scores = self.cider(sentences, images[rows].cpu().numpy().repeat(candidates.shape[1]))
            return torch.from_numpy(scores).float().view(candidates.shape[:2]).to(rows.device)

        return score


def build(settings: MethodSettings, corpus: Corpus) -> CiderReward:
    return CiderReward(settings, corpus)
