"""SeqGAN (Yu et al., 2017): the reward is a binary classifier's belief that a sentence is real."""

from typing import Any

import torch.nn.functional as F
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch
from rankgan.data.vocabulary import Vocabulary
from rankgan.methods.base import HostInputs, NetworkAdversary, each, encoded
from rankgan.models.decoding.rollouts import Scorer
from rankgan.models.rankers.text_cnn import TextCNNSettings
from rankgan.models.rankers.text_network import TextNetwork
from rankgan.models.rankers.text_ranker import TextRanker, text_network

KINDS = ("oracle", "text")


class MethodSettings(Settings):
    l2: NonNegativeFloat = 0.2
    network: TextCNNSettings = TextCNNSettings()


class Classifier(NetworkAdversary):
    network: TextNetwork

    def __init__(self, l2: float) -> None:
        super().__init__()
        self.l2 = l2

    def classify_with(self, network: TextNetwork) -> None:
        self.network, self.head = network, nn.Linear(network.size, 2)  # fake, real

    def _logit(self, tokens: Tensor, *read: Any) -> Tensor:
        """(N, T) -> (N,): the log-odds of being real."""
        logits: Tensor = self.head(self.network(tokens, *read)).float()
        return logits[:, 1] - logits[:, 0]

    def bind(self, real: Batch) -> Scorer:
        return lambda candidates, _: each(self._logit, candidates).sigmoid()

    def ranker(self, real: Batch) -> TextRanker:
        weight, bias = self.head.weight.diff(dim=0), self.head.bias.diff()
        return TextRanker(self.network.shareable(), weight, bias, cosine=False)

    def forward(self, real: Batch, fake: Batch, read: HostInputs = ()) -> Tensor:
        """Mean cross-entropy (SeqGAN Eq. 5), plus l2 / 2 times the head's squared weights."""
        human, machine = encoded(self._logit, read, real.tokens, fake.tokens).chunk(2)
        entropy = -(F.logsigmoid(human).mean() + F.logsigmoid(-machine).mean()) / 2
        return entropy + self.l2 / 2 * sum(p.square().sum() for p in self.head.parameters())


class SeqGAN(Classifier):
    def __init__(self, settings: MethodSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings.l2)
        self.classify_with(text_network(settings.network, vocabulary))


def build(settings: MethodSettings, corpus: Corpus) -> SeqGAN:
    return SeqGAN(settings, corpus.vocabulary)
