"""How far the judge, and the scores with references, agree with people's grades."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from pycocoevalcap.bleu.bleu import Bleu
from scipy.stats import kendalltau

from rankgan.core.errors import UserError
from rankgan.data.feature_store import FeatureStore
from rankgan.metrics.coco import CaptionScorer
from rankgan.metrics.monitored.cider import Cider
from rankgan.metrics.monitored.ngrams import Sentences
from rankgan.models.rankers.judge import Judge
from rankgan.preparation.readers.formats import open_content
from rankgan.preparation.readers.tables import read_table

MAX_GRADES_MB = 16
_GRADE = r"[\t ]+-?\d{1,9}(?:\.\d+)?"
_LINE = re.compile(rf"([^\t]+)\t([^\t]+)#(\d{{1,9}})((?:{_GRADE})+)")


class Graded(NamedTuple):
    image: str
    caption: str
    grades: list[float]


def read_grades(path: Path, captions: Mapping[str, list[str]]) -> list[Graded]:
    """From a file like Flickr8k's ExpertAnnotations.txt. `captions` has each test image's.

    A caption of its own image is left out, since it is among that image's references.
    """
    pairs = []
    table = read_table(open_content(path, MAX_GRADES_MB), set(), False)
    for number, found, _ in table.rows:
        if not (row := _LINE.fullmatch("\t".join(found).strip())):
            raise UserError(f"{path}, line {number}: not PICTURE, PICTURE#N and grades")
        image, source, index = row[1], row[2], int(row[3])
        if absent := [name for name in (image, source) if name not in captions]:
            raise UserError(f"{path}, line {number}: {absent[0]} is not in the test split")
        if index >= len(captions[source]):
            raise UserError(f"{path}, line {number}: {source} has no caption #{index}")
        if captions[source][index] not in captions[image]:
            pairs.append(Graded(image, captions[source][index], [*map(float, row[4].split())]))
    if len({grade for pair in pairs for grade in pair.grades}) < 2:
        raise UserError(f"{path}: it needs two different grades, of other pictures' captions")
    return pairs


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
    index = Cider.from_words(scorer.words([references[pair.image] for pair in pairs]), lexicon)
    graded = Sentences.from_words((text.split() for (text,) in texts), lexicon)
    cider = index(graded, np.arange(len(pairs)))
    scores = {"judge": cosines.tolist(), "cider": cider.tolist(), "bleu_4": bleu[3]}
    return {name: tau_c(pairs, each) for name, each in scores.items()}
