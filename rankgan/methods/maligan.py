"""MaliGAN (Che et al., 2017): likelihood training on samples, weighted by D / (1 - D).

Our baseline, `subtracted`, is fixed, where the paper raises it over time. With rollouts, weights
are normalised over the batch at each position. The variant that begins with human prefixes is not
here.
"""

from pydantic import Field
from torch import Tensor

from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch
from rankgan.methods import seqgan
from rankgan.methods.base import each
from rankgan.models.decoding.rollouts import Scorer

KINDS = ("oracle", "text")
LOOP = {"rollouts": 0, "baseline": "none"}


class MethodSettings(seqgan.MethodSettings):
    subtracted: float = Field(1.0, ge=0, le=1, description="the baseline, in mean weights")


class MaliGAN(seqgan.SeqGAN):
    def __init__(self, settings: MethodSettings, corpus: Corpus) -> None:
        super().__init__(settings, corpus.vocabulary)
        self.subtracted = settings.subtracted

    def bind(self, real: Batch) -> Scorer:
        """log r_D, where r_D = D / (1 - D) estimates p_data / p_generator."""
        return lambda candidates, _: each(self._logit, candidates)

    def across_batch(self, scores: Tensor) -> Tensor:
        """Algorithm 1's r_D(x_i) / sum r_D - b, times B, since the loop takes a mean."""
        return len(scores) * scores.softmax(0) - self.subtracted


def build(settings: MethodSettings, corpus: Corpus) -> MaliGAN:
    return MaliGAN(settings, corpus)
