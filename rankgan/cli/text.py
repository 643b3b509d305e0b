"""The commands that use a text model: `sample` and `rank`."""

from pathlib import Path
from typing import Annotated

import typer

import rankgan
from rankgan.cli.common import AutoDevice, Column, ModelFile, Seed, show


def sample(
    model: ModelFile,
    n: Annotated[int, typer.Option("-n", help="How many sentences.")] = 10,
    prompt: Annotated[str, typer.Option(help="Every sentence begins with this.")] = "",
    seed: Seed = 0,
    temperature: Annotated[float, typer.Option(help="Below 1 is safer and less varied.")] = 1.0,
    top_k: Annotated[int | None, typer.Option(help="Draw from the K likeliest tokens.")] = None,
    top_p: Annotated[
        float | None, typer.Option(help="Draw from the fewest tokens that hold this probability.")
    ] = None,
    unknown: Annotated[bool, typer.Option(help="Allow the unknown token, as in training.")] = True,
    novel: Annotated[bool, typer.Option("--novel", help="Print no training sentence.")] = False,
    trained_on: Annotated[
        list[Path] | None,
        typer.Option(help="The text to avoid, for a model outside its project; repeatable."),
    ] = None,
    candidates: Annotated[int, typer.Option(help="Keep the adversary's best of these.")] = 1,
    device: AutoDevice = "auto",
) -> None:
    """Print sentences from a text model, one a line."""
    options = dict(locals())  # each option is the keyword of the same name
    if trained_on:
        from rankgan.preparation.readers.text_files import read_lines

        lines = (line for file in trained_on for line in read_lines(file))
        options["trained_on"] = list(filter(str.strip, lines))
    show(rankgan.sample(**options))


def rank(
    model: ModelFile,
    file: Annotated[Path, typer.Argument(help="One sentence a line, or a table.")],
    column: Column = None,
    device: AutoDevice = "auto",
) -> None:
    """Print `score<TAB>sentence` for each line, by the model's own adversary."""
    from rankgan.preparation.readers.text_files import read_lines

    lines = read_lines(file, column)
    scores = rankgan.rank(model, lines, device=device)
    # An empty field sorts below every number, where `nan` would sort above them.
    fields = (f"{score:.6f}".replace("nan", "") for score in scores)
    show(map("\t".join, zip(fields, lines, strict=True)))
