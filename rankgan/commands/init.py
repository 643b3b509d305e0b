"""The `init` command."""

from pathlib import Path
from typing import Annotated

import typer


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    text: Annotated[Path | None, typer.Option(help="Your text, one sentence a line.")] = None,
    images: Annotated[Path | None, typer.Option(help="Your folder of pictures.")] = None,
    captions: Annotated[Path | None, typer.Option(help="Their captions: CSV, TSV or JSON.")] = None,
    name: Annotated[str, typer.Option(help="The experiment's name.")] = "mine",
    backbone: Annotated[
        str, typer.Option(help="resnet18, resnet50, resnet101 or resnet152.")
    ] = "resnet50",
) -> None:
    """Make a git and DVC project, ready for `dvc repro`, on your data or on the demos."""
    from rankgan.core.errors import UserError
    from rankgan.project.scaffold import create_project

    if bool(images) != bool(captions) or (text and images):
        raise UserError("give --text FILE, or --images DIR with --captions FILE, or neither")
    create_project(folder, name, text, images, captions, backbone)
