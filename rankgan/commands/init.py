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
    generator: Annotated[
        str | None,
        typer.Option(
            help="lstm (the default), transformer, or a hub language model or its folder."
        ),
    ] = None,
    start_from: Annotated[
        Path | None, typer.Option("--from", metavar="MODEL", help="Fine-tune one of your models.")
    ] = None,
    tokenizer: Annotated[
        str | None,
        typer.Option(help="words (the default), subwords, whitespace, characters, letters, ..."),
    ] = None,
    keep_case: Annotated[bool, typer.Option("--keep-case", help="Do not lowercase.")] = False,
    backbone: Annotated[
        str | None,
        typer.Option(help="resnet18, 50 (the default), 101 or 152, or a hub model or its folder."),
    ] = None,
) -> None:
    """Make a git and DVC project, ready for `dvc repro`, on your data or on the demos."""
    from rankgan.core.errors import UserError
    from rankgan.project.choices import Choices
    from rankgan.project.scaffold import create_project

    if bool(images) != bool(captions) or (text and images):
        raise UserError("give --text FILE, or --images DIR with --captions FILE, or neither")
    if not (text or images) and (generator or start_from or tokenizer or keep_case):
        raise UserError("the demos have their own settings; give --text or --images too")
    choices = Choices.of(generator, start_from, tokenizer, keep_case, backbone)
    create_project(folder, name, text, images, captions, choices)
