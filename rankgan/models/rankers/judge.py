"""The judge of captions: two frozen pretrained encoders, and a small head on each."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self, cast

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from rankgan.core.settings import Dropout, Settings
from rankgan.data.model_header import opened, write_file
from rankgan.models.image_input import ImageInput
from rankgan.models.rankers.joint_encoder import cosines
from rankgan.models.rankers.text_reader import TextReader, blank_parts

FILE, FEATURES_FILE = "judge.safetensors", "judge.h5"


class HeadSettings(Settings):
    hidden: PositiveInt = 1024
    joint: PositiveInt = 256
    dropout: Dropout = 0.3


class Heads(nn.Module):
    """From each encoder's vectors into one space."""

    def __init__(self, settings: HeadSettings, image_size: int, text_size: int) -> None:
        super().__init__()
        self.settings = settings

        def head(size: int) -> nn.Sequential:
            return nn.Sequential(
                ImageInput(size),  # pooled text has a common part too
                nn.Dropout(settings.dropout),
                nn.Linear(size, settings.hidden),
                nn.GELU(),
                nn.Dropout(settings.dropout),
                nn.Linear(settings.hidden, settings.joint),
            )

        self.images, self.captions = head(image_size), head(text_size)

    @staticmethod
    def similarity(images: Tensor, captions: Tensor) -> Tensor:
        """(I, H), (C, H) -> (I, C)."""
        return cosines(images, captions)


class Judge(nn.Module):
    """`about` names its encoders, and says how far it agrees with people."""

    def __init__(self, reader: TextReader, heads: Heads, about: dict[str, Any]) -> None:
        super().__init__()
        self.reader, self.heads, self.about = reader, heads, about

    @property
    def signature(self) -> str:
        parts = ["caption-to-image", self.about["images"], self.about["text"]]
        parts += [f"learned-from:{n}"] if (n := self.about.get("learned_from")) else []
        parts += [f"tau-c-of-{name}:{tau}" for name, tau in self.about.get("tau_c", {}).items()]
        return "|".join(parts)

    @torch.no_grad()
    def images(self, features: Tensor) -> Tensor:
        """(N, F) -> (N, H)."""
        return cast(Tensor, self.heads.images(features))

    @torch.no_grad()
    def captions(self, captions: Iterable[Sequence[str]]) -> Tensor:
        """(N, H). From words, so that people's captions and a model's are written alike."""
        return cast(Tensor, self.heads.captions(self.reader.read(list(map(" ".join, captions)))))

    def save(self, path: Path) -> None:
        header = {"heads": self.heads.settings.model_dump(), "text": self.reader.architecture()}
        arrays = {name: t.contiguous().numpy(force=True) for name, t in self.state_dict().items()}
        write_file(path, "judge", {"about": self.about} | header, arrays)

    @classmethod
    def load(cls, path: Path, device: torch.device) -> Self:
        with (
            opened(path, "judge") as (arrays, header),
            torch.device("cpu"),
            torch.random.fork_rng(devices=[]),
        ):
            stored = {name: torch.from_numpy(array) for name, array in arrays.items()}
            reader, width = TextReader(*blank_parts(header["text"])), header["about"]["width"]
            heads = Heads(HeadSettings(**header["heads"]), width, reader.size)
            judge = cls(reader, heads, header["about"])
            judge.load_state_dict(stored)
        return judge.to(device).eval()
