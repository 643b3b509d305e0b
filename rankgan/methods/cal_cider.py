"""Beyond the papers: a weighted sum of CAL's cr-score and CIDEr-D."""

from pydantic import NonNegativeFloat

from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch
from rankgan.methods import cal, scst
from rankgan.models.decoding.rollouts import Scorer
from rankgan.models.rankers.joint_encoder import joint_encoder

KINDS = ("captions",)


class MethodSettings(cal.MethodSettings, scst.MethodSettings):
    cal_weight: NonNegativeFloat = 1.0
    cider_weight: NonNegativeFloat = 1.0


class CALCider(cal.CAL):
    def __init__(self, settings: MethodSettings, corpus: Corpus) -> None:
        super().__init__(settings, joint_encoder(settings.network, corpus, "cosine"), corpus.train)
        self.weights = settings.cal_weight, settings.cider_weight
        self.cider = scst.CiderReward(settings, corpus)

    def bind(self, real: Batch) -> Scorer:
        (a, b), cr_score, cider = self.weights, self.bind_learned(real), self.cider.bind(real)
        return lambda candidates, rows: a * cr_score(candidates, rows) + b * cider(candidates, rows)

    def bind_learned(self, real: Batch) -> Scorer:
        return super().bind(real)


def build(settings: MethodSettings, corpus: Corpus) -> CALCider:
    return CALCider(settings, corpus)
