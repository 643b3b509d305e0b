"""A control: RankGAN or CAL trains as usual, but each sentence gets another's rewards."""

from pydantic import Field

from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus
from rankgan.methods import cal, rankgan
from rankgan.methods.base import Adversary, Shuffled
from rankgan.models.rankers.joint_encoder import joint_encoder
from rankgan.models.rankers.text_ranker import text_network

KINDS = ("oracle", "text", "captions")


class MethodSettings(Settings):
    """These start as the followed method's: see its line in registry.py."""

    text: rankgan.MethodSettings = Field(rankgan.MethodSettings(), repr=False)
    captions: cal.MethodSettings = Field(cal.MethodSettings(), repr=False)


class ShuffledRankGAN(Shuffled, rankgan.RankGAN):
    pass


class ShuffledCAL(Shuffled, cal.CAL):
    pass


def build(settings: MethodSettings, corpus: Corpus) -> Adversary:
    if corpus.is_conditioned:
        network = joint_encoder(settings.captions.network, corpus, "cosine")
        return ShuffledCAL(settings.captions, network, corpus.train)
    return ShuffledRankGAN(settings.text, text_network(settings.text.network, corpus.vocabulary))
