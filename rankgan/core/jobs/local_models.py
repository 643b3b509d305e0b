"""Pretrained models that the settings name by a folder of the project, and not on the hub."""

from pathlib import Path
from typing import Any

from rankgan.core.config.overrides import leaves

# The generator's and the backbone's folders are in data/raw, which their stages watch whole.
_KEYS = ("network.pretrained", "judge.model", "judge.text")


def local_models(settings: dict[str, Any]) -> list[Path]:
    """Their files decide a result as the settings do."""
    names = (value for key, value in leaves(settings).items() if key.endswith(_KEYS))
    return [Path(name) for name in names if name and isinstance(name, str) and Path(name).is_dir()]
