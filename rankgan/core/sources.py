"""Which code each stage runs, and a digest of it that ignores comments and layout."""

import ast
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from rankgan import __version__
from rankgan.core.files import digest, files_under

PACKAGE = Path(__file__).resolve().parents[1]
# Inside the package once installed, and beside it in a checkout.
STAGES = PACKAGE / "stages" if (PACKAGE / "stages").is_dir() else PACKAGE.parent / "stages"

_READING = ("data", "preparation", "vision/pictures.py")
_METHODS = ("rewards/registry.py", "rewards/own.py")
_RUNNING = ("data", "models", "decoding", "metrics", *_METHODS, "project/inputs.py")
_TRAINING = (*_RUNNING, "training", "rewards/base.py")
_JUDGING = ("vision", "preparation/grades.py", "evaluation/agreement.py", "project/judging.py")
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
    "report": ("reporting", "metrics/repetition.py", "vision/pictures.py"),
}


def source_files(*paths: Path) -> list[Path]:
    return [file for path in paths for file in files_under(path) if file.suffix in (".py", ".j2")]


def stage_files(stage: str) -> list[Path]:
    layers = (PACKAGE / layer for layer in ("__init__.py", "core", *LAYERS[stage]))
    return source_files(STAGES / f"{stage}.py", *layers)


def code_digest(files: Iterable[Path]) -> str:
    """The same wherever the package is installed, and under every Python that it supports."""
    return digest(sorted(_meaning(file.read_text("utf-8"), file.suffix) for file in set(files)))


def version_line() -> str:
    return f"rankgan {__version__} {code_digest(source_files(PACKAGE, STAGES))[:12]}"


@cache
def _meaning(source: str, suffix: str) -> str:
    try:
        return digest(_outline(ast.parse(source)) if suffix == ".py" else source)
    except SyntaxError:  # half-way through an edit
        return digest(source)


def _outline(node: Any) -> Any:
    """A syntax tree as lists. `ast.dump` would show the empty fields that each Python adds."""
    if isinstance(node, list):
        return [_outline(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = [(name, value) for name, value in ast.iter_fields(node) if value not in (None, [])]
    return [
        type(node).__name__,
        *([name, outline] for name, v in fields if (outline := _outline(v))),
    ]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
