"""Beyond the papers: RankGAN's equations over a bag of n-grams, in place of the text CNN."""

import torch

from rankgan.data.corpus import Corpus
from rankgan.methods import rankgan
from rankgan.models.rankers.ngram_bag import NgramBag, NgramBagSettings

KINDS = ("oracle", "text")
LOOP = {"adversary_pretrain_steps": 200, "adversary_lr": 0.03}
check_settings = rankgan.check_settings


class MethodSettings(rankgan.RankSettings):
    network: NgramBagSettings = NgramBagSettings()


def build(settings: MethodSettings, corpus: Corpus) -> rankgan.RankGAN:
    training = torch.from_numpy(corpus.train.tokens).long()
    bag = NgramBag(settings.network, corpus.space, training, corpus.vocabulary.settings.min_count)
    return rankgan.RankGAN(settings, bag)
