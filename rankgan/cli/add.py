"""The `add` command."""

from typing import Annotated

import typer

from rankgan.cli.common import CaptionFile, Column, ImageColumn, Images, Text


def add(
    text: Text = None,
    images: Images = None,
    captions: CaptionFile = None,
    name: Annotated[str | None, typer.Option(help="The experiment, if there are several.")] = None,
    column: Column = None,
    image_column: ImageColumn = None,
) -> None:
    """Check more data and copy it into this project. What is there already keeps its split."""
    from rankgan.data.readers.columns import Wanted
    from rankgan.project.adding_data import add_data
    from rankgan.project.user_files import Given

    add_data(name, Given(text, images, captions, Wanted(column, image_column)))
