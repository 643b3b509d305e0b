"""The `sample` command."""

from pathlib import Path
from typing import Annotated

import typer

from rankgan.commands.common import AutoDevice, Seed


def sample(
    model: Annotated[Path, typer.Argument(help="A model file, or a run's folder.")],
    n: Annotated[int, typer.Option("-n", help="How many sentences.")] = 10,
    seed: Seed = 0,
    temperature: Annotated[float, typer.Option(help="Below 1 is safer and less varied.")] = 1.0,
    unknown: Annotated[bool, typer.Option(help="Allow the unknown token, as in training.")] = True,
    device: AutoDevice = "auto",
) -> None:
    """Print sentences from a text model, one a line."""
    from rankgan import api

    lines = api.sample(model, n, seed=seed, temperature=temperature, unknown=unknown, device=device)
    typer.echo("\n".join(lines))
