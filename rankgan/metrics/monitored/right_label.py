"""Whether a text has its label, by a classifier that shares nothing with a generator or ranker."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field
from scipy.optimize import minimize
from scipy.special import log_softmax

from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU
from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus
from rankgan.metrics.monitored.ngrams import Floats, Integers
from rankgan.models.rankers.text_reader import TextReader, pretrained_parts

_ENCODER = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
_ENOUGH = 20  # texts of a label
_MOST = 5000  # texts in all, since each is encoded
_PENALTY = 0.02  # on the squared weights, against the summed loss


class ClassifierSettings(Settings):
    model: str = Field(_ENCODER, description="for right_label: a sentence encoder on the hub")


class LabelClassifier:
    """Logistic regression on a frozen sentence encoder.

    It learns from real texts that are in no split. A label with too few adds its validation texts,
    and then its training texts. It never sees the test texts, on which people are scored.
    """

    def __init__(self, corpus: Corpus, settings: ClassifierSettings) -> None:
        self.settings, self.device = settings, corpus.train.device
        most, rng = max(_ENOUGH, _MOST // len(corpus.labels)), (Key(0) / "classifier").rng()
        self.learned_from_validation = min(map(len, corpus.unused)) < _ENOUGH
        self.examples: list[list[str]] = [[] for _ in corpus.labels]
        for source in (corpus.unused, corpus.validation.references(), corpus.train.references()):
            for known, more in zip(self.examples, source, strict=True):
                if len(known) < _ENOUGH:
                    known += [more[n] for n in rng.permutation(len(more))[: most - len(known)]]

    @property
    def signature(self) -> str:
        return f"logistic-regression|{self.settings.model}|texts:{sum(map(len, self.examples))}"

    def __call__(self, texts: Sequence[str], labels: Integers) -> Floats:
        """(N,): 1 where a text is classified as its label. An empty one has none."""
        right = (self._embed(texts) @ self._weights).argmax(1) == labels
        scores: Floats = (right & np.array([bool(text.strip()) for text in texts])).astype(float)
        return scores

    @cached_property
    def _reader(self) -> TextReader:
        with CPU, torch.random.fork_rng(devices=[]):
            return TextReader(*pretrained_parts(self.settings.model)).to(self.device).eval()

    @torch.no_grad()
    def _embed(self, texts: Sequence[str]) -> Floats:
        """(N, size + 1): the last column is for the bias."""
        vectors = F.normalize(self._reader.read(list(texts)))
        return F.pad(vectors, (0, 1), value=1).cpu().double().numpy()

    @cached_property
    def _weights(self) -> Floats:
        """(size + 1, labels). Every label weighs the same, however many texts it has."""
        counts = np.array([len(texts) for texts in self.examples])
        inputs = self._embed([text for texts in self.examples for text in texts])
        labels = np.repeat(np.arange(len(counts)), counts)
        rows, shares = np.arange(len(labels)), counts.mean() / counts[labels]

        def loss(flat: Floats) -> tuple[float, Floats]:
            log_p = log_softmax(inputs @ flat.reshape(-1, len(counts)), 1)
            errors = np.exp(log_p)
            errors[rows, labels] -= 1
            gradient = (inputs.T @ (shares[:, None] * errors)).ravel() + _PENALTY * flat
            return _PENALTY / 2 * flat @ flat - shares @ log_p[rows, labels], gradient

        start = np.zeros(inputs.shape[1] * len(counts))
        weights: Floats = minimize(loss, start, jac=True, method="L-BFGS-B").x
        return weights.reshape(-1, len(counts))
