"""Fitting the judge's heads on the training pairs."""

from itertools import islice
from typing import cast

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from rankgan.core.console import tracked
from rankgan.core.errors import UserError
from rankgan.core.hub import repository
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime, initialising
from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus, Split
from rankgan.data.feature_store import FeatureStore
from rankgan.data.images.settings import BackboneName, FeatureSettings
from rankgan.data.splits import RawPath
from rankgan.metrics.embedding import ranks, recall
from rankgan.models.judge import Heads, HeadSettings, Judge
from rankgan.models.text_reader import TextReader
from rankgan.training.learner import Learner
from rankgan.training.loop import Curve, Loop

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


def contrastive_loss(logits: Tensor) -> Tensor:
    """(B, B). Each image picks its caption from the batch, and each caption its image."""
    own = torch.arange(len(logits), device=logits.device)
    return (F.cross_entropy(logits, own) + F.cross_entropy(logits.T, own)) / 2


def train_judge(
    corpus: Corpus,
    store: FeatureStore,
    reader: TextReader,
    settings: JudgeSettings,
    key: Key,
    runtime: Runtime,
) -> tuple[Judge, Curve]:
    """Keep the heads with the best validation recall. The encoders never change."""
    train, validation = corpus.train, corpus.validation
    pictures, captions = _vectors(train, store, reader)
    held_out_pictures, held_out_captions = _vectors(validation, store, reader)
    with initialising(key):
        heads = Heads(settings.network, store.width, reader.size)
    heads.to(runtime.device)
    for head, vectors in ((heads.images, pictures), (heads.captions, captions)):
        cast(Tensor, head[0].mean).copy_(F.normalize(vectors).mean(0))
    learner = Learner(heads, settings.lr, settings.clip)
    loop = Loop([learner], key, runtime, None)

    for step in loop.steps("judge", settings.steps):
        learner.lr = settings.lr * (1 - step / settings.steps)
        items, rows = train.draw_rows(settings.batch_size, key / step)
        heads.train()
        alike = heads.similarity(heads.images(pictures[items]), heads.captions(captions[rows]))
        loss = contrastive_loss(settings.gamma * alike)
        loop.update(learner, loss)
        loop.log("loss", loss)
        if (step + 1) % settings.monitor_every == 0 or step + 1 == settings.steps:
            with torch.no_grad():
                first = heads.eval().captions(held_out_captions[validation.offsets[:-1]])
            measured = recall(ranks(heads, held_out_pictures, first))
            loop.mark("judge", step + 1, measured)
            loop.keep_if_best([sum(measured.values()), step], heads)
    about = {"text": settings.text, "width": store.width}
    about["images"] = store.extractor["weights"] or store.extractor["backbone"]
    return Judge(reader, cast(Heads, loop.best(heads)), about).eval(), loop.curve


@torch.no_grad()
def _vectors(split: Split, store: FeatureStore, reader: TextReader) -> tuple[Tensor, Tensor]:
    """Of each picture (items, F), and of each caption (N, size)."""
    texts, blocks = map(" ".join, split.sentences()), range(0, len(split), _READ_AT_ONCE)
    read = [reader.read(list(islice(texts, _READ_AT_ONCE))) for _ in tracked("captions", blocks)]
    return torch.from_numpy(store.pooled(split.names)).to(split.device), torch.cat(read)
