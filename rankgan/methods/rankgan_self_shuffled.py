"""A control: `rankgan_self` trains as usual, but each sentence gets another's reward."""

from pydantic import Field

from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus
from rankgan.methods import rankgan_self
from rankgan.methods.base import Shuffled

KINDS = rankgan_self.KINDS


class MethodSettings(Settings):
    """These start as the followed method's: see its line in registry.py."""

    ranker: rankgan_self.MethodSettings = Field(rankgan_self.MethodSettings(), repr=False)


class ShuffledSelfRanker(Shuffled, rankgan_self.SelfRanker):
    pass


def build(settings: MethodSettings, corpus: Corpus) -> ShuffledSelfRanker:
    return ShuffledSelfRanker(settings.ranker, corpus.train)
