"""The `rank` command."""

from pathlib import Path
from typing import Annotated

import typer

from rankgan.commands.common import AutoDevice, ModelFile


def rank(
    model: ModelFile,
    file: Annotated[Path, typer.Argument(help="One sentence a line.")],
    device: AutoDevice = "auto",
) -> None:
    """Print `score<TAB>sentence` for each line, by the model's own adversary."""
    import rankgan
    from rankgan.preparation.text_files import read_lines

    lines = read_lines(file)
    scores = rankgan.rank(model, lines, device=device)
    typer.echo("\n".join(f"{score:.6f}\t{line}" for score, line in zip(scores, lines, strict=True)))
