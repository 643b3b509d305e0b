"""RankGAN and CAL. The names in `__all__` are the public Python API (docs/reference.md)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rankgan.core.errors import UserError
from rankgan.core.garbage import uncollected

if TYPE_CHECKING:
    from rankgan.api.from_file import caption, load, rank, respond, sample
    from rankgan.api.model import Model
    from rankgan.api.scoring import score
    from rankgan.api.training import train
    from rankgan.core.settings import Settings
    from rankgan.data.corpus import Corpus
    from rankgan.data.sequences import Batch
    from rankgan.data.tokenizer import Cut
    from rankgan.methods.base import Adversary, Reward, SentenceReward

__version__ = "0.4.0"
__all__ = [
    "Adversary",
    "Batch",
    "Corpus",
    "Cut",
    "Model",
    "Reward",
    "SentenceReward",
    "Settings",
    "UserError",
    "caption",
    "load",
    "rank",
    "respond",
    "sample",
    "score",
    "train",
]
_MODULES = {
    **dict.fromkeys(("caption", "load", "rank", "respond", "sample"), "api.from_file"),
    "Model": "api.model",
    **dict.fromkeys(("Adversary", "Reward", "SentenceReward"), "methods.base"),
    "score": "api.scoring",
    "train": "api.training",
    "Cut": "data.tokenizer",
    "Settings": "core.settings",
    "Corpus": "data.corpus",
    "Batch": "data.sequences",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `rankgan --help` does not wait for torch.
    if name in _MODULES:
        with uncollected():
            return getattr(import_module(f"rankgan.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'rankgan' has no attribute {name!r}")
