"""What "best" means while a model trains: the metric that `report.objective` names."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.jobs.job import Job
from rankgan.core.settings import S
from rankgan.data.corpus import Corpus, Split
from rankgan.metrics.monitored import own_metric
from rankgan.metrics.monitored.cider import Cider
from rankgan.metrics.monitored.language_model import LanguageModel, LanguageModelSettings
from rankgan.metrics.monitored.likelihood import oracle_nll
from rankgan.metrics.monitored.ngrams import Floats, Integers, Sentences
from rankgan.metrics.monitored.own_metric import OwnFunction, OwnMetric
from rankgan.metrics.monitored.right_label import ClassifierSettings, LabelClassifier
from rankgan.metrics.monitored.text import ORDERS, References, variety
from rankgan.models.generators.oracle import ORACLE_FILE, load_oracle

KEY = "report.objective"
# Of texts, each one's item (None for free text) and their split: one number, or one for each.
Score = Callable[[list[str], Any, Split], float | Floats]
_TEMPERATURES = (0.55, 0.7, 0.85, 1.0)


class Objective:
    def __init__(self, name: str, higher_is_better: bool, score: Score) -> None:
        self.name, self.higher_is_better, self._score = name, higher_is_better, score

    @staticmethod
    def default(corpus: Corpus) -> "Objective":
        return _built_in(_default_name(corpus), corpus, None)

    def __call__(self, texts: list[str], items: Integers | None, split: Split) -> float:
        """Text n was written for the item `items[n]` of `split`. NaN if it is undefined."""
        values = np.atleast_1d(self._score(texts, items, split))
        scored = values[~np.isnan(values)]
        return float(scored.mean()) if len(scored) else np.nan

    def each(self, texts: list[str], items: Integers | None, split: Split) -> Floats | None:
        """A number for each text, if the metric has one. NaN where it leaves a text out."""
        values = self._score(texts, items, split)
        return values if isinstance(values, np.ndarray) else None

    def calibrate(self, draw: Callable[[float], list[str]], split: Split) -> None:
        """Before the first call. `draw(temperature)` gives MLE's samples, as many as calls will."""


class LeadOverCooled(Objective):
    """Of free text: its quality less that of MLE cooled to the same Self-BLEU-2.

    Cooling alone raises every score of quality, and leaves this at zero.
    """

    def __init__(self, quality: Objective, corpus: Corpus) -> None:
        super().__init__(f"{quality.name}_lead", True, self._lead)
        self._quality, self._vocabulary = quality, corpus.vocabulary
        self._curve: Floats | None = None  # (2, temperatures): sameness, rising, and quality

    def calibrate(self, draw: Callable[[float], list[str]], split: Split) -> None:
        self._curve = np.array(sorted(self._point(draw(t), split) for t in _TEMPERATURES)).T

    def _point(self, texts: list[str], split: Split) -> tuple[float, float]:
        sameness = variety([*map(self._vocabulary.tokenize, texts)])["self_bleu_2"] or 0.0
        quality = self._quality(texts, None, split)
        return sameness, quality if self._quality.higher_is_better else -quality

    def _lead(self, texts: list[str], _: None, split: Split) -> float:
        if self._curve is None:
            raise ValueError(f"{self.name} needs `calibrate` first")
        sameness, quality = self._point(texts, split)
        lead = quality - float(np.interp(sameness, *self._curve))
        beyond = sameness - float(self._curve[0, -1])  # more alike than the coldest: collapsing
        return min(lead, 0.0) - beyond if beyond > 0 else lead


def objective_of(job: Job, corpus: Corpus) -> Objective:
    """It reads that one key and its metric's block, so no other edit of `report` retrains."""
    if (name := job.value(KEY)) is None:
        return _built_in(_default_name(corpus), corpus, job)
    if job.params.merged(job.experiment, own_metric.SECTION).get(name) is not None:
        objective = _own(name, corpus, job)
    else:
        objective = _built_in(name, corpus, job)
    job.used[KEY] = {"name": objective.name, "higher_is_better": objective.higher_is_better}
    return objective


def _default_name(corpus: Corpus) -> str:
    if corpus.kind.has_references:
        return "right_label" if corpus.labels else "cider"
    return "bleu_2" if corpus.kind.is_language else "oracle_nll"


def _own(name: str, corpus: Corpus, job: Job) -> Objective:
    section = f"{own_metric.SECTION}.{name}"
    settings = job.params.settings(OwnMetric, job.blocks(section))
    settings.watch_deps(job, name)
    function = OwnFunction.open(job, name, settings)

    def score(texts: list[str], items: Integers | None, split: Split) -> float | Floats:
        rows = [] if items is None else items.tolist()
        references = split.references() if rows else []
        prompts = [split.prompts[row] for row in rows if split.prompts]
        value, each = function(texts, [references[row] for row in rows], prompts)
        return value if each is None else np.array(each)

    return Objective(name, settings.better != "lower", score)


def _built_in(name: str, corpus: Corpus, job: Job | None) -> Objective:
    kind, tokenize, device = corpus.kind, corpus.vocabulary.tokenize, corpus.train.device

    def cider(texts: list[str], items: Integers, split: Split) -> Floats:
        lexicon: dict[str, int] = {}
        scorer = Cider(Sentences.from_words(split.sentences(), lexicon), split.offsets)
        return scorer(Sentences.from_words(map(tokenize, texts), lexicon), items)

    def bleu(texts: list[str], _: None, split: Split) -> float:
        return References(list(split.sentences())).score([*map(tokenize, texts)])[name]

    def oracle(texts: list[str], *_: Any) -> float:
        tokens = torch.from_numpy(corpus.vocabulary.encode_texts(texts)).long().to(device)
        return oracle_nll(load_oracle(corpus.folder / ORACLE_FILE, device), tokens)

    if name == "cider" and kind.has_references:
        return Objective(name, True, cider)
    if name == "right_label" and corpus.labels:
        classifier = LabelClassifier(corpus, _judge(ClassifierSettings, corpus, job))
        return Objective(name, True, lambda texts, items, _: classifier(texts, items))
    if name == "oracle_nll" and not kind.is_language:
        return LeadOverCooled(Objective(name, False, oracle), corpus)
    if name in [f"bleu_{n}" for n in ORDERS] and kind.is_free_text:
        return LeadOverCooled(Objective(name, True, bleu), corpus)
    if name == "lm_nll" and kind.is_free_text:
        if not (judge := _judge(LanguageModelSettings, corpus, job)).model:
            raise UserError(f"{KEY}: lm_nll needs {kind.evaluation}.judge.model")
        model = cache(lambda: LanguageModel(judge, device))

        def lm_nll(texts: Sequence[str], *_: Any) -> float:
            return model().read(texts).nll or np.nan

        return LeadOverCooled(Objective(name, False, lm_nll), corpus)
    default = _built_in(_default_name(corpus), corpus, job)
    say(f"note: only `evaluate` measures {name}, so training chooses by {default.name}")
    return default


def _judge(model: type[S], corpus: Corpus, job: Job | None) -> S:
    if job is None:
        return model()
    settings = job.settings(model, f"{corpus.kind.evaluation}.judge")
    if (name := settings.model_dump()["model"]) and Path(name).is_dir():
        job.uses_own_data(Path(name))
    return settings
