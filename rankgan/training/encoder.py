"""The separate encoder: it measures diversity and recall, and takes part in no method."""

from pathlib import Path
from typing import cast

from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime, initialising
from rankgan.core.settings import Dropout, Seed, Settings
from rankgan.data.corpus import Corpus
from rankgan.metrics.embedding import embed, ranks, recall
from rankgan.models.image_input import centre
from rankgan.models.joint_encoder import JointEncoder, JointEncoderSettings
from rankgan.training.judge import JudgeSettings, contrastive_loss
from rankgan.training.learner import Learner
from rankgan.training.loop import Curve, Loop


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


def train_encoder(
    corpus: Corpus, settings: EncoderSettings, runtime: Runtime, checkpoint: Path | None = None
) -> tuple[JointEncoder, Curve]:
    """Train on human pairs only, and keep the weights with the best validation recall."""
    key = Key(settings.seed) / "encoder"
    with initialising(key):
        encoder = JointEncoder(settings.network, corpus.space, corpus.feature_size, "cosine")
    centre(encoder, corpus)
    learner = Learner(encoder.to(runtime.device), settings.lr, settings.clip)
    loop = Loop([learner], key, runtime, checkpoint)
    held_out = corpus.validation.batch(corpus.validation.offsets[:-1])  # each image's first caption

    for step in loop.steps("encoder", settings.steps):
        batch = corpus.train.draw(settings.batch_size, key / step)
        with runtime.autocast():
            images = encoder.train().images(batch.features)
            alike = encoder.similarity(images, encoder.captions(batch.tokens))
            loss = contrastive_loss(settings.gamma * alike)
        loop.update(learner, loss)
        loop.log("loss", loss)
        if (step + 1) % settings.monitor_every == 0 or step + 1 == settings.steps:
            captions = embed(encoder.eval(), held_out.tokens)
            measured = recall(ranks(encoder, cast(Tensor, held_out.features), captions))
            loop.mark("encoder", step + 1, measured)
            loop.keep_if_best([sum(measured.values()), step], encoder)
    return cast(JointEncoder, loop.best(encoder)).eval(), loop.curve
