"""Images and captions in one space: CAL's and G-GAN's discriminators, and the separate encoder."""

from typing import Literal, cast

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from rankgan.core import hub
from rankgan.core.devices import cpu_path
from rankgan.core.products import Linear
from rankgan.core.settings import Dropout, Settings
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Space
from rankgan.data.vocabulary import BOUNDARY, Vocabulary
from rankgan.models.generators.recurrent import LSTM, lstm_step, prefix_tree, rnn_outputs
from rankgan.models.image_input import ImageInput
from rankgan.models.rankers.frozen_text import FrozenText

Similarity = Literal["cosine", "dot"]


class JointEncoderSettings(Settings):
    embedding: PositiveInt = 512
    hidden: PositiveInt = 512
    dropout: Dropout = 0.0
    pretrained: str | None = None  # a frozen hub text encoder, in place of the LSTM


class JointEncoder(nn.Module):
    """e_c is an LSTM's state after a caption's last word; f_I is a projection of the features.

    With a pretrained encoder, which needs the `vocabulary`, e_c is a projection of its vector.
    """

    def __init__(
        self,
        settings: JointEncoderSettings,
        space: Space,
        feature_size: int,
        measure: Similarity,
        vocabulary: Vocabulary | None = None,
    ) -> None:
        super().__init__()
        self.settings, self.space, self.measure = settings, space, measure
        if settings.pretrained:
            name = hub.pinned(settings.pretrained)
            self.settings = settings.model_copy(update={"pretrained": name})
            self.text = FrozenText(name, cast(Vocabulary, vocabulary))
            self.head = Linear(len(self.text.mean), settings.hidden)
        else:
            self.embedding = nn.Embedding(space.size, settings.embedding)
            self.lstm = LSTM(settings.embedding, settings.hidden, batch_first=True)
        self.features = ImageInput(feature_size)
        self.projection = Linear(feature_size, settings.hidden)
        self.dropout = nn.Dropout(settings.dropout)

    def images(self, features: Tensor) -> Tensor:
        """(N, F) -> (N, H)."""
        return cast(Tensor, self.projection(self.dropout(self.features(features)))).float()

    def prepare(self, tokens: Tensor) -> tuple[Tensor, ...]:
        """What `captions` would do on the host."""
        return (self.text.read(tokens.tolist()),) if self.settings.pretrained else ()

    def captions(self, tokens: Tensor, *read: Tensor) -> Tensor:
        """(N, T) -> (N, H). An empty caption is read as its end token alone."""
        if self.settings.pretrained:
            (vectors,) = read or self.prepare(tokens)
            return cast(Tensor, self.head(self.dropout(self.text(vectors)))).float()
        tokens = self.space.clean(tokens)
        last = (self.space.words(tokens).sum(1) - 1).clamp(min=0)
        if cpu_path(tokens):
            tokens = tokens[:, : int(last.max()) + 1]
            if not (self.training or torch.is_grad_enabled()):
                return self._share_prefixes(tokens, last)
        hidden = rnn_outputs(self.lstm, self.dropout(self.embedding(tokens)))
        return hidden[torch.arange(len(last), device=last.device), last]

    def _share_prefixes(self, tokens: Tensor, last: Tensor) -> Tensor:
        """Run the LSTM once for each distinct prefix, and never on padding."""
        result = self.projection.weight.new_empty(len(tokens), self.settings.hidden)
        h = c = result.new_zeros(1, self.settings.hidden)
        place = last.new_zeros(1)  # where each prefix's state is in h and c
        for position, (parent, token, node) in enumerate(prefix_tree(tokens, self.space.size)):
            live = (token != BOUNDARY) | (position == 0 or not self.space.has_end)
            source = place[parent[live]]
            h, c = lstm_step(self.lstm, self.embedding(token[live]), (h[source], c[source]))
            place = live.cumsum(0) - 1
            result[last == position] = h[place[node[last == position]]].float()
        return result

    def floats_per_sentence(self) -> int:
        """Working memory without gradients, on the path that this device takes."""
        if cpu_path(self.projection.weight):
            return 12 * self.settings.hidden
        return self.space.max_length * (self.settings.embedding + 5 * self.settings.hidden)

    def similarity(self, images: Tensor, captions: Tensor) -> Tensor:
        """(..., I, H), (..., C, H) -> (..., I, C)."""
        return cosines(images, captions) if self.measure == "cosine" else products(images, captions)


def joint_encoder(
    settings: JointEncoderSettings, corpus: Corpus, measure: Similarity
) -> JointEncoder:
    return JointEncoder(settings, corpus.space, corpus.feature_size, measure, corpus.vocabulary)


def products(left: Tensor, right: Tensor) -> Tensor:
    """(..., A, H), (..., B, H) -> (..., A, B), in float32: gamma would magnify bf16's error."""
    with torch.autocast(left.device.type, enabled=False):
        return left @ right.mT


def cosines(left: Tensor, right: Tensor) -> Tensor:
    """RankGAN Eq. 2, and S in CAL Eq. 3. Shapes as for `products`."""
    norms = left.norm(dim=-1)[..., :, None] * right.norm(dim=-1)[..., None, :]
    # A floor this low, since a ranker's vectors grow very short under Eq. 7.
    return cast(Tensor, products(left, right) / norms.clamp(min=1e-24))
