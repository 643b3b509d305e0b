"""G-GAN without Eq. 8's last term, the one on mismatched captions (CAL Table 4)."""

from rankgan.data.corpus import Corpus
from rankgan.methods import ggan

KINDS = ("captions",)
MethodSettings = ggan.MethodSettings


def build(settings: MethodSettings, corpus: Corpus) -> ggan.GGAN:
    return ggan.GGAN(ggan.build(settings, corpus).network, regularised=False)
