"""The `add` command."""

from typing import Annotated

import typer

from rankgan.commands.common import CaptionFile, Column, ImageColumn, Images, Text


def add(
    text: Text = None,
    images: Images = None,
    captions: CaptionFile = None,
    name: Annotated[str | None, typer.Option(help="The experiment, if there are several.")] = None,
    column: Column = None,
    image_column: ImageColumn = None,
) -> None:
    """Check more data and copy it into this project. What is there already keeps its split."""
    from rankgan.core.errors import UserError
    from rankgan.preparation.columns import Wanted
    from rankgan.project.growing import add_data

    file = text or captions
    if file is None or bool(images) != bool(captions) or (text and images):
        raise UserError("give --text FILE, or --images DIR with --captions FILE")
    add_data(name, file, images, Wanted(column, image_column, ask=True))
