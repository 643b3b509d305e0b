"""How far the judge, and the scores with references, agree with people's grades."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from pycocoevalcap.bleu.bleu import Bleu
from scipy.stats import kendalltau

from rankgan.data.feature_store import FeatureStore
from rankgan.data.readers.grades import Graded
from rankgan.metrics.cider import Cider
from rankgan.metrics.coco import CaptionScorer
from rankgan.metrics.ngrams import Sentences
from rankgan.models.judge import Judge


def tau_c(pairs: Sequence[Graded], scores: Sequence[float]) -> float | None:
    """Kendall's tau-c, with each grade as an observation (Hessel et al., 2021)."""
    grades = [grade for pair in pairs for grade in pair.grades]
    repeated = np.repeat(scores, [len(pair.grades) for pair in pairs])
    tau = float(kendalltau(repeated, grades, variant="c").statistic)
    return None if np.isnan(tau) else round(tau, 4)


def agreement(
    pairs: Sequence[Graded],
    references: Mapping[str, list[str]],
    judge: Judge,
    store: FeatureStore,
    scorer: CaptionScorer,
) -> dict[str, float | None]:
    """CIDEr's and BLEU's values are published, so they check the procedure."""
    captions = judge.captions(scorer.vocabulary.tokenize(pair.caption) for pair in pairs)
    features = torch.from_numpy(store.pooled([pair.image for pair in pairs]))
    cosines = F.cosine_similarity(judge.images(features.to(captions.device)), captions)

    texts = scorer.tokenize([[pair.caption] for pair in pairs])
    truths = scorer.tokenize([references[pair.image] for pair in pairs])
    _, bleu = Bleu(4).compute_score(dict(enumerate(truths)), dict(enumerate(texts)), verbose=0)
    lexicon: dict[str, int] = {}
    human, graded = (
        Sentences.from_words((text.split() for group in groups for text in group), lexicon)
        for groups in (truths, texts)
    )
    cider = Cider(human, np.cumsum([0, *map(len, truths)]))(graded, np.arange(len(pairs)))
    scores = {"judge": cosines.tolist(), "cider": cider.tolist(), "bleu_4": bleu[3]}
    return {name: tau_c(pairs, each) for name, each in scores.items()}
