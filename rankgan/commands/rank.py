"""The `rank` command."""

from pathlib import Path
from typing import Annotated

import typer

from rankgan.commands.common import AutoDevice, Column, ModelFile, show


def rank(
    model: ModelFile,
    file: Annotated[Path, typer.Argument(help="One sentence a line, or a table.")],
    column: Column = None,
    device: AutoDevice = "auto",
) -> None:
    """Print `score<TAB>sentence` for each line, by the model's own adversary."""
    import rankgan
    from rankgan.preparation.text_files import read_lines

    lines = read_lines(file, column)
    scores = rankgan.rank(model, lines, device=device)
    show(f"{score:.6f}\t{line}" for score, line in zip(scores, lines, strict=True))
