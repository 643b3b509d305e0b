"""The `sample` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rankgan.cli.common import AutoDevice, ModelFile, Seed, show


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
        Path | None, typer.Option(help="The text to avoid, for a model outside its project.")
    ] = None,
    candidates: Annotated[int, typer.Option(help="Keep the adversary's best of these.")] = 1,
    device: AutoDevice = "auto",
) -> None:
    """Print sentences from a text model, one a line."""
    import rankgan

    options: dict[str, Any] = {"temperature": temperature, "top_k": top_k, "top_p": top_p}
    options |= {"prompt": prompt, "unknown": unknown, "novel": novel, "candidates": candidates}
    show(rankgan.sample(model, n, seed=seed, trained_on=trained_on, device=device, **options))
