"""Which code each stage runs."""

from collections.abc import Iterable
from pathlib import Path

from rankgan import __version__
from rankgan.core.files import digest, files_under, sha256

PACKAGE = Path(__file__).resolve().parents[2]
# Inside the package once installed, and beside it in a checkout.
STAGES = PACKAGE / "stages" if (PACKAGE / "stages").is_dir() else PACKAGE.parent / "stages"
SHIPPED_PARAMS = PACKAGE / "project/params.yaml"

_METHODS = ("methods/base.py", "methods/registry.py")
# Not all of `metrics`, or a new one would make every model stale.
_TRAINING = ("data", "models", "training", "metrics/monitored", *_METHODS)
_SCORING = ("data", "models", "metrics", "evaluation", *_METHODS)
# Besides `core` and the stage's own file. A test checks these against the imports.
STAGE_CODE = {
    "demo": ("demos",),
    "vocabulary": ("data", "preparation"),
    "oracle": ("data", "preparation", "models", "training/oracle_data.py"),
    "features": ("data", "features"),
    "pretrain": _TRAINING,
    "adversarial": _TRAINING,
    "encoder": (
        "data",
        "preparation",
        "features",
        "models",
        "training",
        "metrics",
        "judging",
        "methods/base.py",
    ),
    "evaluate": _SCORING,
    "compare": _SCORING,
    "report": ("data", "metrics", "report", "models/held_out_auc.py", "methods/registry.py"),
}


def source_files(*paths: Path) -> list[Path]:
    return [file for path in paths for file in files_under(path) if file.suffix in (".py", ".j2")]


def stage_sources(stage: str) -> list[Path]:
    """Files and folders."""
    return [STAGES / f"{stage}.py", *(PACKAGE / name for name in ("core", *STAGE_CODE[stage]))]


def package_name(file: Path) -> str:
    """Its path in a checkout, wherever the package is installed. Empty if it is not ours."""
    for name, folder in (("stages", STAGES), ("rankgan", PACKAGE)):
        if file.is_relative_to(folder):
            return (name / file.relative_to(folder)).as_posix()
    return ""


def code_digest(files: Iterable[Path]) -> str:
    return digest({package_name(file): sha256(file) for file in files})


def version_line() -> str:
    return f"rankgan {__version__} {code_digest(source_files(PACKAGE, STAGES))[:12]}"
