"""The `export` command."""

from pathlib import Path
from typing import Annotated

import typer

import rankgan
from rankgan.cli.common import ModelFile
from rankgan.core.console import say


def export(
    model: ModelFile,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    weights: Annotated[Path | None, typer.Option(help="A local copy of the backbone.")] = None,
) -> None:
    """Write a model that started from the hub as a folder that plain transformers loads."""
    rankgan.load(model, device="cpu").export(folder, weights=weights)
    say(f"wrote {folder}; its README.md shows how to use it")
