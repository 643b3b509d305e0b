"""The `download` command."""

from typing import Annotated

import typer


def download(
    name: Annotated[
        str, typer.Argument(help="An experiment: oracle, shakespeare, paper_coco, ...")
    ],
) -> None:
    """Put an experiment's public data in data/raw/NAME, or say where to get it."""
    from rankgan.project.downloads import download_experiment

    download_experiment(name)
