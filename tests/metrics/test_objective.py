"""What training chooses by."""

import random

import numpy as np
import pytest
from pycocoevalcap.cider.cider import Cider

from rankgan.core.jobs.job import Job
from rankgan.metrics.monitored.objective import Objective, objective_of
from tests.helpers import edit_params


def test_for_captions_it_is_pycocoevalcaps_cider(corpora):
    split = corpora["c"].validation
    lines = [" ".join(words) for words in split.sentences()]
    truths = {n: lines[split.offsets[n] : split.offsets[n + 1]] for n in range(split.items)}
    texts = [truths[n - n % 2][0] for n in truths]
    mean, each = Cider().compute_score(truths, {n: [text] for n, text in enumerate(texts)})
    objective, items = Objective.default(corpora["c"]), np.arange(split.items)
    assert objective(texts, items, split) == pytest.approx(mean)
    assert objective.each(texts, items, split) == pytest.approx(each)


def test_neither_cooling_nor_collapse_wins_on_free_text(corpora):
    corpus = corpora["t"]
    real, words = list(corpus.train.sentences()), list(corpus.vocabulary.words)

    def draw(temperature, noise=0.5):
        """Cooling repeats sentences, and spoils fewer of their words."""
        rng, pool = random.Random(0), real[: round(len(real) * temperature**6)]
        spoil = noise * temperature**3
        rows = [rng.choice(pool) for _ in range(100)]
        return [" ".join(rng.choice(words) if rng.random() < spoil else w for w in r) for r in rows]

    objective = Objective.default(corpus)
    objective.calibrate(draw, corpus.validation)
    lead = lambda texts: objective(texts, None, corpus.validation)  # noqa: E731
    assert (objective.name, lead(draw(1.0)), lead(draw(0.7))) == ("bleu_2_lead", 0, 0)
    assert abs(lead(draw(0.8))) < 0.03
    assert lead([" ".join(next(corpus.validation.sentences()))] * 100) < 0


def test_it_may_be_ones_own_and_reads_no_other_key_of_report(project, corpora, monkeypatch):
    (project / "mine.py").write_text("def score(texts): return [len(t) or None for t in texts]")
    own = {"metrics": {"mine": {"module": "mine.py", "better": "lower"}}}
    edit_params(project, {"evaluate": own, "experiments": {"t": {"report": {"objective": "mine"}}}})
    monkeypatch.chdir(project)
    objective = objective_of(job := Job("t", "pretrain"), corpora["t"])
    assert (objective.name, objective.higher_is_better) == ("mine", False)
    assert objective(["a", "", "abc"], None, corpora["t"].validation) == 2
    edit_params(project, {"experiments": {"t": {"report": {"note": "new"}}}})
    job._require_unchanged()
    edit_params(project, {"experiments": {"t": {"report": {"objective": "bleu_2"}}}})
    with pytest.raises(Exception, match=r"report\.objective changed"):
        job._require_unchanged()
