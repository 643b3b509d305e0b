"""The oracle: a fixed LSTM that plays the human (RankGAN section 4.1)."""

import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import nn

from rankgan.core.errors import UserError
from rankgan.core.files import require_file
from rankgan.core.randomness import Key
from rankgan.core.runtime import initialising
from rankgan.core.settings import Seed, Settings
from rankgan.data.corpus import space_of
from rankgan.data.splits import RawPath
from rankgan.data.vocabulary import MAX_LENGTH, Vocabulary
from rankgan.models.generators.lstm import LSTMPolicy
from rankgan.models.generators.policy import GeneratorSettings, Policy
from rankgan.models.model_file import ModelParts, load_model

ORACLE_FILE = "oracle.safetensors"
PUBLISHED_LENGTH = 20
_MAX_PICKLE_MB = 256


class OracleSettings(Settings):
    weights: RawPath | None = Field(None, description="SeqGAN's pickle; null draws a random LSTM")
    words: int = Field(5000, ge=2, description="of a random oracle")
    hidden: PositiveInt = Field(32, description="of a random oracle")
    length: int = Field(PUBLISHED_LENGTH, ge=1, le=MAX_LENGTH)
    train: int = Field(10_000, ge=2)
    validation: PositiveInt = 2_000
    test: PositiveInt = 10_000
    seed: Seed = 0


def random_oracle(settings: OracleSettings) -> ModelParts:
    """All weights from N(0, 1), as the published one was made."""
    with initialising(Key(settings.seed) / "oracle"):
        model = _blank(settings.words, settings.hidden, settings.hidden, settings.length)
        for name, parameter in model.require_generator().named_parameters():
            nn.init.normal_(parameter, std=0 if name == "lstm.bias_hh_l0" else 1)
    return model


def published_oracle(path: Path, length: int = PUBLISHED_LENGTH) -> ModelParts:
    """SeqGAN's 15 arrays: the embedding; W, U and b of four gates; the output layer."""
    require_file(path, _MAX_PICKLE_MB)
    try:
        stored = _ArraysOnly(io.BytesIO(path.read_bytes()), encoding="latin1").load()
        embedding, *gates, output, bias = (torch.from_numpy(np.array(a, "float32")) for a in stored)
        # Stored as input, forget, output, candidate; torch has the candidate third.
        w, u, b = (torch.cat([gates[3 * g + part] for g in (0, 1, 3, 2)], -1) for part in range(3))
        with initialising(Key(0)):
            model = _blank(len(embedding), embedding.shape[1], len(u), length)
        weights = {"embedding.weight": embedding, "output.weight": output.T, "output.bias": bias}
        weights |= {"lstm.weight_ih_l0": w.T, "lstm.weight_hh_l0": u.T}
        weights |= {"lstm.bias_ih_l0": b, "lstm.bias_hh_l0": torch.zeros_like(b)}
        model.require_generator().load_state_dict(weights)
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise UserError(f"{path}: not SeqGAN's oracle, a pickle of 15 arrays ({error})") from None
    return model


def load_oracle(path: Path, device: torch.device) -> Policy:
    """SeqGAN's pickle, or the file that the `oracle` stage wrote."""
    model = published_oracle(path) if path.suffix == ".pkl" else load_model(path, device)
    if model.vocabulary.has_end:
        raise UserError(f"{path}: a model of words, not an oracle over token numbers")
    return model.require_generator().to(device)


def oracle_of(prepared: Path, device: torch.device) -> Policy | None:
    """The oracle that wrote a prepared folder; None for real text."""
    path = prepared / ORACLE_FILE
    return load_oracle(path, device) if path.exists() else None


def _blank(words: int, embedding: int, hidden: int, length: int) -> ModelParts:
    vocabulary = Vocabulary.of_numbers(words, length)
    settings = GeneratorSettings(embedding=embedding, hidden=hidden, noise=0)
    return ModelParts(vocabulary, LSTMPolicy(settings, space_of(vocabulary)))


class _ArraysOnly(pickle.Unpickler):
    """Builds NumPy arrays and nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            "_reconstruct": np.empty(0).__reduce__()[0],
            "ndarray": np.ndarray,
            "dtype": np.dtype,
        }
        if module.split(".")[0] != "numpy" or name not in allowed:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}")
        return allowed[name]
