"""The `caption` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rankgan.commands.common import AutoDevice, ModelFile, Seed


def caption(
    model: ModelFile,
    images: Annotated[list[Path], typer.Argument(help="Picture files and folders.")],
    n: Annotated[int, typer.Option("-n", help="Captions for each picture.")] = 1,
    strategy: Annotated[
        str | None, typer.Option(help="greedy, sample or beam. Default: beam for one caption.")
    ] = None,
    beam: Annotated[int, typer.Option(help="The beam's width.")] = 3,
    temperature: Annotated[float, typer.Option(help="For sampling.")] = 1.0,
    noise: Annotated[bool | None, typer.Option(help="Default: on when sampling.")] = None,
    candidates: Annotated[int, typer.Option(help="Keep the discriminator's best of these.")] = 1,
    seed: Seed = 0,
    weights: Annotated[Path | None, typer.Option(help="A local copy of the backbone.")] = None,
    coco: Annotated[Path | None, typer.Option(help="Also write COCO's results format.")] = None,
    device: AutoDevice = "auto",
) -> None:
    """Print `picture<TAB>caption` lines for files and folders."""
    import rankgan
    from rankgan.core.files import atomic, write_json
    from rankgan.preparation.caption_files import coco_results

    options: dict[str, Any] = {"strategy": strategy, "beam": beam, "temperature": temperature}
    options |= {"noise": noise, "candidates": candidates, "seed": seed, "weights": weights}
    captions = rankgan.caption(model, images, n, device=device, **options)
    for path, texts in captions.items():
        typer.echo("\n".join(f"{path}\t{text}" for text in texts))
    if coco:
        with atomic(coco) as partial:
            write_json(partial, coco_results(captions))
