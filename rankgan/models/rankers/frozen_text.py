"""A frozen pretrained text encoder, as a discriminator's input."""

from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from rankgan.core.runtime import CPU
from rankgan.data.corpus import Corpus
from rankgan.data.vocabulary import Vocabulary
from rankgan.models.image_input import ImageInput
from rankgan.models.rankers.text_reader import TextReader, pretrained_parts

_MEAN_OF = 512  # captions


@cache
def _reader(name: str, device: torch.device) -> TextReader:
    """Outside every network, so that no checkpoint or model file holds its weights."""
    with CPU, torch.random.fork_rng(devices=[]):
        reader = TextReader(*pretrained_parts(name))
    return reader.to(device).eval()


class FrozenText(ImageInput):
    """Pooled text has a common part too, which is taken out in the same way."""

    def __init__(self, name: str, vocabulary: Vocabulary) -> None:
        super().__init__(_reader(name, CPU).size)
        self.name, self.vocabulary = name, vocabulary

    def centre(self, corpus: Corpus) -> None:
        rows = corpus.train.tokens[:: 1 + len(corpus.train) // _MEAN_OF]
        self.mean.copy_(F.normalize(self.read(rows.tolist())).mean(0))

    @torch.no_grad()
    def read(self, rows: list[list[int]]) -> Tensor:
        """(N, size): the vectors for `forward`."""
        return _reader(self.name, self.mean.device).read(self.vocabulary.texts(rows))
