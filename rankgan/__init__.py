"""RankGAN and CAL. The names in `__all__` are the public Python API (docs/commands.md)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rankgan.core.errors import UserError

if TYPE_CHECKING:
    from rankgan.api import caption, sample, score

__version__ = "0.1.0"
__all__ = ["UserError", "caption", "sample", "score"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `rankgan --help` does not wait for torch.
    if name in __all__:
        return getattr(import_module("rankgan.api"), name)
    raise AttributeError(f"module 'rankgan' has no attribute {name!r}")
