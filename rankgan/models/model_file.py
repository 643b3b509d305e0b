"""A model as one self-contained safetensors file. Opening it runs no code from it."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from rankgan.core.errors import UserError
from rankgan.core.files import check_format, require_file
from rankgan.core.layout import MODEL_FILE
from rankgan.data.corpus import Corpus, space_of
from rankgan.data.vocabulary import Vocabulary
from rankgan.models.joint_encoder import JointEncoder, JointEncoderSettings
from rankgan.models.lstm import LSTMPolicy
from rankgan.models.policy import GeneratorSettings, Policy

FORMAT_VERSION = 1


@dataclass
class Model:
    vocabulary: Vocabulary
    generator: Policy | None = None  # None in the independent encoder's file
    encoder: JointEncoder | None = None  # a caption discriminator, for re-ranking
    extractor: dict[str, Any] | None = None  # how to make this model's image features
    provenance: dict[str, Any] = field(default_factory=dict)

    def require_generator(self) -> Policy:
        if self.generator is None:
            raise UserError("this file holds an encoder, which cannot generate text")
        return self.generator

    def require_encoder(self) -> JointEncoder:
        if self.encoder is None:
            raise UserError("this model has no discriminator to rank captions with")
        return self.encoder

    def require_fits(self, corpus: Corpus) -> None:
        """Refuse data that was prepared differently from what this model was trained on."""
        if self.vocabulary != corpus.vocabulary:
            raise UserError(
                f"the model has a vocabulary of {len(self.vocabulary)} that differs from the "
                f"{len(corpus.vocabulary)} in {corpus.folder}; train it again"
            )
        if corpus.store and self.extractor != corpus.store.extractor:
            raise UserError(
                f"the model was trained on features from {self.extractor}, but "
                f"{corpus.store.path} holds features from {corpus.store.extractor}"
            )

    def save(self, path: Path) -> None:
        header = {
            "format": "model",
            "version": FORMAT_VERSION,
            "generator": self.generator and self.generator.settings.model_dump(),
            "encoder": self.encoder and self.encoder.settings.model_dump(),
            "similarity": self.encoder and self.encoder.measure,
            "extractor": self.extractor,
            "provenance": self.provenance,
            "vocabulary": self.vocabulary.to_dict(),
        }
        tensors = {name: t.cpu().clone() for name, t in self._networks().state_dict().items()}
        # One metadata key: safetensors writes several in no fixed order.
        path.write_bytes(save(tensors, {"rankgan": json.dumps(header)}))

    def _networks(self) -> nn.Module:
        networks = {"generator": self.generator, "encoder": self.encoder}
        return nn.ModuleDict({name: n for name, n in networks.items() if n is not None})


def load_model(path: Path, device: torch.device) -> Model:
    """Open a model file, or the one in a run's folder."""
    path = path / MODEL_FILE if path.is_dir() else path
    require_file(path)
    try:
        with safe_open(path, "pt") as file, torch.device("cpu"), torch.random.fork_rng(devices=[]):
            header = json.loads((file.metadata() or {}).get("rankgan", "null"))
            check_format(path, header, "model", FORMAT_VERSION)
            model = _build(header)
            model._networks().load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise UserError(f"{path}: truncated, damaged or not a rankgan model ({cause})") from None
    model._networks().to(device)
    if model.encoder:
        model.encoder.eval()
    return model


def _build(header: dict[str, Any]) -> Model:
    vocabulary = Vocabulary.from_dict(header["vocabulary"])
    model = Model(vocabulary, extractor=header["extractor"], provenance=header["provenance"])
    space, width = space_of(vocabulary), model.extractor["width"] if model.extractor else 0
    if header["generator"]:
        model.generator = LSTMPolicy(GeneratorSettings(**header["generator"]), space, width)
    if header["encoder"]:
        settings = JointEncoderSettings(**header["encoder"])
        model.encoder = JointEncoder(settings, space, width, header["similarity"])
    return model
