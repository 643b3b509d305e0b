"""Contrastive training of what measures captions: the separate encoder, and the judge's heads.

Both learn from human pairs only, and take part in no method.
"""

from collections.abc import Callable
from itertools import islice
from typing import cast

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
from rankgan.models.rankers.joint_encoder import JointEncoder, JointEncoderSettings
from rankgan.models.rankers.judge import Heads, HeadSettings, Judge
from rankgan.models.rankers.text_reader import TextReader
from rankgan.training.learner import Learner
from rankgan.training.loop import Curve, Loop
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


def _fit(
    name: str,
    loop: Loop,
    settings: EncoderSettings | JudgeSettings,
    similarities: Callable[[int], Tensor],
    recalls: Callable[[], dict[str, float]],
) -> nn.Module:
    """The loop's network at its best validation recall.

    `similarities` gives a step's batch (B, B), of image i with caption j.
    """
    (learner,) = loop.learners
    for step in loop.steps(name, settings.steps):
        learner.network.train()
        loss = contrastive_loss(settings.gamma * similarities(step))
        loop.update(learner, loss)
        loop.log("loss", loss)
        if (step + 1) % settings.monitor_every == 0 or step + 1 == settings.steps:
            learner.network.eval()
            loop.mark(name, step + 1, measured := recalls())
            loop.keep_if_best([sum(measured.values()), step], learner.network)
    loop.load_best(learner.network)
    return learner.network.eval()


def train_encoder(
    corpus: Corpus, settings: EncoderSettings, runtime: Runtime, workspace: Workspace | None = None
) -> tuple[JointEncoder, Curve]:
    key = Key(settings.seed) / "encoder"
    with initialising(key):
        encoder = JointEncoder(
            settings.network, corpus.space, corpus.feature_size, "cosine", corpus.vocabulary
        )
    centre(encoder, corpus)
    learner = Learner(encoder.to(runtime.device), settings.lr, settings.clip)
    loop = Loop([learner], key, runtime, workspace)
    held_out = corpus.validation.batch(corpus.validation.offsets[:-1])  # each image's first caption

    def similarities(step: int) -> Tensor:
        batch = corpus.train.draw(settings.batch_size, key / step)
        with runtime.autocast():
            images = encoder.images(batch.condition.require_features())
            return encoder.similarity(images, encoder.captions(batch.tokens))

    def recalls() -> dict[str, float]:
        captions = embed(encoder, held_out.tokens)
        return recall(ranks(encoder, held_out.condition.require_features(), captions))

    return cast(JointEncoder, _fit("encoder", loop, settings, similarities, recalls)), loop.curve


def train_judge(
    corpus: Corpus,
    store: FeatureStore,
    reader: TextReader,
    settings: JudgeSettings,
    key: Key,
    runtime: Runtime,
) -> tuple[Judge, Curve]:
    """Only the heads learn; the encoders never change."""
    train, validation = corpus.train, corpus.validation
    images, captions = _vectors(train, store, reader)
    held_out_images, held_out_captions = _vectors(validation, store, reader)
    with initialising(key):
        heads = Heads(settings.network, store.width, reader.size)
    heads.to(runtime.device)
    for head, vectors in ((heads.images, images), (heads.captions, captions)):
        cast(Tensor, head[0].mean).copy_(F.normalize(vectors).mean(0))
    learner = Learner(heads, settings.lr, settings.clip)
    loop = Loop([learner], key, runtime, None)

    def similarities(step: int) -> Tensor:
        learner.lr = settings.lr * (1 - step / settings.steps)
        items, rows = train.draw_rows(settings.batch_size, key / step)
        return heads.similarity(heads.images(images[items]), heads.captions(captions[rows]))

    @torch.no_grad()
    def recalls() -> dict[str, float]:
        first = heads.captions(held_out_captions[validation.offsets[:-1]])
        return recall(ranks(heads, held_out_images, first))

    best = cast(Heads, _fit("judge", loop, settings, similarities, recalls))
    about = {"text": settings.text, "width": store.width}
    about["images"] = store.extractor["weights"] or store.extractor["backbone"]
    return Judge(reader, best, about).eval(), loop.curve


@torch.no_grad()
def _vectors(split: Split, store: FeatureStore, reader: TextReader) -> tuple[Tensor, Tensor]:
    """Of each image (items, F), and of each caption (N, size)."""
    texts, blocks = map(" ".join, split.sentences()), range(0, len(split), _READ_AT_ONCE)
    read = [reader.read(list(islice(texts, _READ_AT_ONCE))) for _ in tracked("captions", blocks)]
    return torch.from_numpy(store.pooled(split.names)).to(split.device), torch.cat(read)
