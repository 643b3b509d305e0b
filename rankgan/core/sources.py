"""Which code each stage runs."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from rankgan import __version__
from rankgan.core.files import digest, files_under, sha256

PACKAGE = Path(__file__).resolve().parents[1]
# Inside the package once installed, and beside it in a checkout.
STAGES = PACKAGE / "stages" if (PACKAGE / "stages").is_dir() else PACKAGE.parent / "stages"
SHIPPED_PARAMS = PACKAGE / "project/params.yaml"

_DATA = ("data/*.py",)
_READING = (*_DATA, "data/readers", "data/preparation", "data/images/pictures.py")
_METHODS = ("methods/registry.py",)
_RUNNING = (*_DATA, "models", "methods/base.py", *_METHODS, "project/inputs.py")
# Not all of `metrics`, or a new one would make every model stale.
_MONITORED = "bleu cider collapse dead_adversary java language_model likelihood ngrams repetition"
_MONITORED += " text undefined"
_TRAINING = (*_RUNNING, "training", *(f"metrics/{name}.py" for name in _MONITORED.split()))
_REPORTING = (
    *("report", "data/enough.py", "models/held_out_auc.py", *_METHODS),
    *(f"metrics/{n}.py" for n in ("dead_adversary", "own", "registry", "repetition")),
)
_JUDGING = ("data/images", "data/readers", "evaluation/agreement.py", "project/judge_setup.py")
# Besides `core` and the stage's own file. A test checks these against the imports.
STAGE_CODE = {
    "demo": ("data/preparation/scenes.py", "data/preparation/demos.py"),
    "vocabulary": _READING,
    "oracle": (*_READING, "models", "training/oracle_data.py"),
    "features": (*_DATA, "data/images"),
    "pretrain": _TRAINING,
    "adversarial": _TRAINING,
    "encoder": (*_RUNNING, "training", "metrics", *_JUDGING),
    "evaluate": (*_RUNNING, "metrics", "evaluation"),
    "compare": (*_RUNNING, "metrics", "evaluation"),
    "report": (*_REPORTING, "data/images/pictures.py"),
}


def source_files(*paths: Path) -> list[Path]:
    return [file for path in paths for file in files_under(path) if file.suffix in (".py", ".j2")]


@cache
def stage_sources(stage: str) -> list[Path]:
    """Files and folders."""
    patterns = ("__init__.py", "core", *STAGE_CODE[stage])
    return [STAGES / f"{stage}.py", *(path for p in patterns for path in sorted(PACKAGE.glob(p)))]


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
