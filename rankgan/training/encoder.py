"""Contrastive training of what measures captions: the separate encoder, and the judge's heads.

Both learn from human pairs only, and take part in no method.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, cast

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from rankgan.core.console import tracked
from rankgan.core.errors import UserError
from rankgan.core.hub import repository
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime, initialising
from rankgan.core.settings import Dropout, Seed, Settings
from rankgan.data.corpus import Corpus, Split
from rankgan.data.feature_store import FeatureStore
from rankgan.data.splits import RawPath
from rankgan.features.settings import BackboneName, FeatureSettings
from rankgan.metrics.embedding import embed, ranks, recall
from rankgan.models.image_input import centre
from rankgan.models.rankers.joint_encoder import JointEncoder, JointEncoderSettings, joint_encoder
from rankgan.models.rankers.judge import Heads, HeadSettings, Judge
from rankgan.models.rankers.text_reader import TextReader
from rankgan.training.loop import Curve, Loop
from rankgan.training.step import Learner, Logged, Step
from rankgan.training.workspace import Workspace

_READ_AT_ONCE = 4096


class JudgeFeatures(FeatureSettings):
    backbone: BackboneName = "resnet50"


class JudgeSettings(Settings):
    text: str | None = Field(
        None, description="a hub text encoder, such as sentence-transformers/all-MiniLM-L6-v2"
    )
    features: JudgeFeatures = Field(JudgeFeatures(), repr=False)
    precomputed: RawPath | None = Field(None, description="HDF5 features, instead of pictures")
    grades: RawPath | None = Field(None, description="people's grades of test pairs, to check it")
    network: HeadSettings = HeadSettings()
    steps: PositiveInt = 1500
    batch_size: int = Field(512, ge=2)
    gamma: PositiveFloat = 15.0
    lr: PositiveFloat = 1e-3
    clip: PositiveFloat = 5.0
    monitor_every: PositiveInt = 100

    def require_independent(self, backbone: str) -> None:
        if repository(self.features.backbone) == repository(backbone) != "other":
            raise UserError(
                f"encoder.judge.features.backbone: the captioners use {backbone} too, "
                "so the judge would not be independent; name another"
            )


class EncoderNetwork(JointEncoderSettings):
    dropout: Dropout = 0.2


class EncoderSettings(Settings):
    network: EncoderNetwork = EncoderNetwork()
    steps: PositiveInt = 1000
    batch_size: int = Field(128, ge=2)
    gamma: PositiveFloat = 10.0
    lr: PositiveFloat = 1e-3
    clip: PositiveFloat = 5.0
    monitor_every: PositiveInt = 100
    seed: Seed = 1000
    judge: JudgeSettings = Field(
        JudgeSettings(), description="on pretrained encoders, once `text` is set"
    )


def contrastive_loss(logits: Tensor) -> Tensor:
    """(B, B). Each image picks its caption from the batch, and each caption its image."""
    own = torch.arange(len(logits), device=logits.device)
    return (F.cross_entropy(logits, own) + F.cross_entropy(logits.T, own)) / 2


class _ContrastiveStep(Step[tuple[Any, ...]]):
    """From what `draw` prepares, `similarities` gives (B, B), of image i with caption j."""

    name = "the encoder's update"

    def __init__(
        self,
        network: nn.Module,
        settings: EncoderSettings | JudgeSettings,
        draw: Callable[[Key, int], tuple[Any, ...]],
        similarities: Callable[..., Tensor],
    ) -> None:
        self.learner, self.settings = Learner(network, settings.lr, settings.clip), settings
        self.draw, self.similarities = draw, similarities

    def prepare(self, key: Key, number: int) -> tuple[Any, ...]:
        self.learner.network.train()
        return self.draw(key, number)

    def loss(self, inputs: tuple[Any, ...]) -> tuple[Tensor, Logged]:
        loss = contrastive_loss(self.settings.gamma * self.similarities(*inputs))
        return loss, {"loss": loss}


def _fit(
    name: str, loop: Loop, update: _ContrastiveStep, recalls: Callable[[], dict[str, float]]
) -> None:
    """Leave the step's network at its best validation recall."""
    network, settings = update.learner.network, update.settings
    for step in loop.steps(name, settings.steps):
        loop.update(update, loop.key, step)
        if (step + 1) % settings.monitor_every == 0 or step + 1 == settings.steps:
            network.eval()
            loop.mark(name, step + 1, measured := recalls())
            loop.keep_if_best([sum(measured.values()), step], network)
    loop.load_best(network.eval())


def train_encoder(
    corpus: Corpus, settings: EncoderSettings, runtime: Runtime, workspace: Workspace | None = None
) -> tuple[JointEncoder, Curve]:
    key = Key(settings.seed) / "encoder"
    with initialising(key):
        encoder = joint_encoder(settings.network, corpus, "cosine")
    centre(encoder, corpus)
    held_out = corpus.validation.batch(corpus.validation.offsets[:-1])  # each image's first caption

    def draw(key: Key, number: int) -> tuple[Any, ...]:
        batch = corpus.train.draw(settings.batch_size, key / number)
        with runtime.autocast():
            return batch.features, batch.tokens, *encoder.prepare(batch.tokens)

    def similarities(features: Tensor, *captions: Tensor) -> Tensor:
        with runtime.autocast():
            return encoder.similarity(encoder.images(features), encoder.captions(*captions))

    def recalls() -> dict[str, float]:
        captions = embed(encoder, held_out.tokens)
        return recall(ranks(encoder, held_out.condition.require_features(), captions))

    update = _ContrastiveStep(encoder.to(runtime.device), settings, draw, similarities)
    _fit("encoder", loop := Loop([update.learner], key, runtime, workspace), update, recalls)
    return encoder, loop.curve


def train_judge(
    corpus: Corpus,
    store: FeatureStore,
    reader: TextReader,
    settings: JudgeSettings,
    key: Key,
    runtime: Runtime,
    unused: Mapping[str, list[str]] | None = None,
) -> tuple[Judge, Curve]:
    """Only the heads learn, from the training images and the `unused` ones' captions."""
    train, validation, unused = corpus.train, corpus.validation, unused or {}
    texts = [*map(" ".join, train.sentences()), *chain(*unused.values())]
    offsets = np.cumsum([0, *np.diff(train.offsets), *map(len, unused.values())])
    train = replace(train, names=[*train.names, *unused], offsets=offsets)
    images, captions = _vectors(train, texts, store, reader)
    texts = list(map(" ".join, validation.sentences()))
    held_out_images, held_out_captions = _vectors(validation, texts, store, reader)
    with initialising(key):
        heads = Heads(settings.network, store.width, reader.size)
    heads.to(runtime.device)
    for head, vectors in ((heads.images, images), (heads.captions, captions)):
        cast(Tensor, head[0].mean).copy_(F.normalize(vectors).mean(0))

    def draw(key: Key, number: int) -> tuple[Any, ...]:
        update.learner.lr.fill_(settings.lr * (1 - number / settings.steps))
        items, rows = train.draw_rows(settings.batch_size, key / number)
        return images[items], captions[rows]

    def similarities(images: Tensor, captions: Tensor) -> Tensor:
        return heads.similarity(heads.images(images), heads.captions(captions))

    @torch.no_grad()
    def recalls() -> dict[str, float]:
        first = heads.captions(held_out_captions[validation.offsets[:-1]])
        return recall(ranks(heads, held_out_images, first))

    update = _ContrastiveStep(heads, settings, draw, similarities)
    _fit("judge", loop := Loop([update.learner], key, runtime, None), update, recalls)
    about = {"text": settings.text, "width": store.width, "learned_from": len(images)}
    about["images"] = store.extractor["weights"] or store.extractor["backbone"]
    return Judge(reader, heads, about).eval(), loop.curve


@torch.no_grad()
def _vectors(
    split: Split, texts: list[str], store: FeatureStore, reader: TextReader
) -> tuple[Tensor, Tensor]:
    """Of each image (items, F), and of each caption (N, size)."""
    starts = tracked("captions", range(0, len(texts), _READ_AT_ONCE))
    read = [reader.read(texts[start : start + _READ_AT_ONCE]) for start in starts]
    return torch.from_numpy(store.pooled(split.names)).to(split.device), torch.cat(read)
