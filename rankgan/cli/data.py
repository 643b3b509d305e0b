"""The commands that bring data into a project: `init`, `add` and `download`."""

from pathlib import Path
from typing import Annotated

import typer

from rankgan.cli.common import CaptionFile, Column, ImageColumn, Images, Text
from rankgan.core.errors import UserError

PromptColumn = Annotated[
    str | None,
    typer.Option(help="Its prompts, likewise. Chats need no flag; `none` takes their replies."),
]
LabelColumn = Annotated[str | None, typer.Option(help="Its labels, to write texts of a label.")]


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    text: Text = None,
    images: Images = None,
    captions: CaptionFile = None,
    name: Annotated[str | None, typer.Option(help="The experiment's. Default: mine.")] = None,
    generator: Annotated[
        str | None,
        typer.Option(help="lstm, transformer, relational, leaked, or a hub model or its folder."),
    ] = None,
    start_from: Annotated[
        Path | None, typer.Option("--from", metavar="MODEL", help="Fine-tune one of your models.")
    ] = None,
    tokenizer: Annotated[
        str | None,
        typer.Option(help="words, subwords, unspaced, whitespace, characters, letters, ..."),
    ] = None,
    keep_case: Annotated[bool, typer.Option("--keep-case", help="Do not lowercase.")] = False,
    backbone: Annotated[
        str | None,
        typer.Option(help="resnet18, 50, 101 or 152, or a hub model or its folder."),
    ] = None,
    instruction: Annotated[
        str | None, typer.Option(help="What the pretrained captioner is asked.")
    ] = None,
    max_length: Annotated[
        int | None, typer.Option(help="The most tokens of a text. Default: sized for your data.")
    ] = None,
    column: Column = None,
    image_column: ImageColumn = None,
    prompt_column: PromptColumn = None,
    label_column: LabelColumn = None,
) -> None:
    """Make a git and DVC project, ready for `dvc repro`, on your data or on the demos.

    The generator, tokenizer and backbone that you do not give are chosen for the data.
    """
    from rankgan.preparation.readers.columns import Wanted
    from rankgan.project.choices import Choices
    from rankgan.project.init import create_project
    from rankgan.project.user_files import Given

    chosen = generator, start_from, tokenizer, keep_case, backbone, instruction, max_length
    given, wanted = None, Wanted(column, image_column, prompt_column, label_column)
    if text or images or captions:
        given = Given(text or [], images or [], captions or [], wanted)
    elif any((*chosen, name, *wanted)):
        raise UserError("the demos have their own settings; give --text or --images too")
    if backbone and text:
        raise UserError("--backbone is for --images; text has no pictures")
    create_project(folder, "mine" if name is None else name, given, Choices.of(*chosen))


def add(
    text: Text = None,
    images: Images = None,
    captions: CaptionFile = None,
    name: Annotated[str | None, typer.Option(help="The experiment, if there are several.")] = None,
    column: Column = None,
    image_column: ImageColumn = None,
    prompt_column: PromptColumn = None,
    label_column: LabelColumn = None,
) -> None:
    """Check more data and copy it into this project. What is there already keeps its split."""
    from rankgan.preparation.readers.columns import Wanted
    from rankgan.project.adding_data import add_data
    from rankgan.project.user_files import Given

    wanted = Wanted(column, image_column, prompt_column, label_column)
    add_data(name, Given(text or [], images or [], captions or [], wanted))


def download(
    name: Annotated[
        str, typer.Argument(help="An experiment: oracle, shakespeare, paper_coco, ...")
    ],
) -> None:
    """Put an experiment's public data in data/raw/NAME, or say where to get it."""
    from rankgan.project.download import download_experiment

    download_experiment(name)
