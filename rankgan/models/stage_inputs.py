"""Opening what earlier stages wrote, so that the job records it."""

import torch

from rankgan.core.jobs.job import Job
from rankgan.core.kinds import KINDS
from rankgan.core.layout import MODEL_FILE
from rankgan.data.corpus import Corpus
from rankgan.data.feature_store import FeatureStore
from rankgan.models.model_file import ModelParts, load_model
from rankgan.models.rankers.joint_encoder import JointEncoder
from rankgan.models.rankers.judge import FEATURES_FILE, FILE, Judge


def open_corpus(job: Job, device: torch.device) -> Corpus:
    kind = KINDS[job.kind]
    prepared = job.read(job.paths.prepared, f"{kind.stages[0]} {job.experiment}")
    if not kind.has_images:
        return Corpus(prepared, None, device)
    return Corpus(prepared, job.read(job.paths.features, f"features {job.experiment}"), device)


def open_model(job: Job, corpus: Corpus, method: str, seed: int) -> ModelParts:
    pretrained = method in KINDS[job.kind].pretrained
    stage = f"pretrain {job.experiment}" if pretrained else f"adversarial {job.experiment} {method}"
    path = job.read(job.paths.model(method, seed) / MODEL_FILE, f"{stage} --seed {seed}")
    model = load_model(path, corpus.train.device)
    model.require_fits(corpus)
    return model


def open_encoder(job: Job, corpus: Corpus) -> JointEncoder:
    path = job.read(job.paths.encoder / MODEL_FILE, f"encoder {job.experiment}")
    model = load_model(path, corpus.train.device)
    model.require_fits(corpus)
    return model.require_encoder()


def open_judge(job: Job, corpus: Corpus) -> tuple[Judge, FeatureStore] | None:
    """With its own features, if the `encoder` stage made one."""
    folder = job.paths.encoder
    if not (folder / FILE).exists():
        return None
    judge = Judge.load(job.read(folder / FILE), corpus.train.device)
    return judge, FeatureStore(job.read(folder / FEATURES_FILE))
