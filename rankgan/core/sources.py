"""Which code each stage runs."""

from collections.abc import Iterable
from pathlib import Path

from rankgan import __version__
from rankgan.core.files import digest, files_under, sha256

PACKAGE = Path(__file__).resolve().parents[1]
# Inside the package once installed, and beside it in a checkout.
STAGES = PACKAGE / "stages" if (PACKAGE / "stages").is_dir() else PACKAGE.parent / "stages"

_READING = ("data", "preparation", "vision/pictures.py")
_METHODS = ("rewards/registry.py", "rewards/own.py")
_RUNNING = ("data", "models", "decoding", "metrics", *_METHODS, "project/inputs.py")
_TRAINING = (*_RUNNING, "training", "rewards/base.py")
_JUDGING = ("vision", "preparation", "evaluation/agreement.py", "project/judging.py")
# Besides `core` and the stage's own file. A test checks these against the imports.
LAYERS = {
    "demo": ("preparation/scenes.py", "project/demos.py"),
    "vocabulary": _READING,
    "oracle": (*_READING, "models", "decoding"),
    "features": ("data", "vision"),
    "pretrain": _TRAINING,
    "adversarial": _TRAINING,
    "encoder": (*_TRAINING, *_JUDGING),
    "evaluate": (*_RUNNING, "evaluation"),
    "compare": (*_RUNNING, "evaluation"),
    "report": ("project/reports.py", "reporting", "metrics/repetition.py", "vision/pictures.py"),
}


def source_files(*paths: Path) -> list[Path]:
    return [file for path in paths for file in files_under(path) if file.suffix in (".py", ".j2")]


def stage_sources(stage: str) -> list[Path]:
    """Files and folders."""
    return [STAGES / f"{stage}.py", *(PACKAGE / p for p in ("__init__.py", "core", *LAYERS[stage]))]


def code_digest(files: Iterable[Path]) -> str:
    """The same wherever the package is installed."""
    return digest(sorted(map(sha256, set(files))))


def version_line() -> str:
    return f"rankgan {__version__} {code_digest(source_files(PACKAGE, STAGES))[:12]}"
