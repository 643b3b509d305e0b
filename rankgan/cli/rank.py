"""The `rank` command."""

from pathlib import Path
from typing import Annotated

import typer

from rankgan.cli.common import AutoDevice, Column, ModelFile, show


def rank(
    model: ModelFile,
    file: Annotated[Path, typer.Argument(help="One sentence a line, or a table.")],
    column: Column = None,
    device: AutoDevice = "auto",
) -> None:
    """Print `score<TAB>sentence` for each line, by the model's own adversary."""
    import rankgan
    from rankgan.data.readers.text_files import read_lines

    lines = read_lines(file, column)
    scores = rankgan.rank(model, lines, device=device)
    # An empty field sorts below every number, where `nan` would sort above them.
    fields = (f"{score:.6f}".replace("nan", "") for score in scores)
    show(map("\t".join, zip(fields, lines, strict=True)))
