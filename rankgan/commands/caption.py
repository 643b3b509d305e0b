"""The `caption` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rankgan.commands.common import AutoDevice, ModelFile, Seed, show

if TYPE_CHECKING:
    from rankgan.api.model import Captions


def caption(
    model: ModelFile,
    images: Annotated[list[Path], typer.Argument(help="Picture files and folders.")],
    n: Annotated[int, typer.Option("-n", help="Distinct captions for each picture.")] = 1,
    strategy: Annotated[str | None, typer.Option(help="greedy, sample or beam.")] = None,
    beam: Annotated[int | None, typer.Option(help="The beam's width.")] = None,
    temperature: Annotated[float | None, typer.Option(help="For sampling.")] = None,
    noise: Annotated[bool | None, typer.Option(help="Default: on when sampling.")] = None,
    candidates: Annotated[
        int | None, typer.Option(help="Keep the discriminator's best of these.")
    ] = None,
    seed: Seed = 0,
    weights: Annotated[Path | None, typer.Option(help="A local copy of the backbone.")] = None,
    coco: Annotated[Path | None, typer.Option(help="Also write COCO's results format.")] = None,
    ids: Annotated[
        Path | None, typer.Option(help="COCO annotations with the pictures' ids.")
    ] = None,
    csv: Annotated[Path | None, typer.Option(help="Also write a sheet, with confidences.")] = None,
    length_power: Annotated[
        float | None, typer.Option(help="1 ranks beams by their mean log-probability.")
    ] = None,
    no_repeat: Annotated[
        int | None, typer.Option(help="A search never repeats a run of so many tokens.")
    ] = None,
    device: AutoDevice = "auto",
) -> None:
    """Print `picture<TAB>caption` lines for files and folders.

    With no flag for the decoding, it is the one that was best on the model's validation pictures.
    """
    import rankgan
    from rankgan.api.model import UnreadablePictures
    from rankgan.core.errors import UserError
    from rankgan.preparation.caption_files import read_ids

    if ids and not coco:
        raise UserError("--ids gives the ids for --coco FILE; add that")
    if ids:
        read_ids(ids)  # a mistake in it need not wait for the pictures
    options: dict[str, Any] = {"strategy": strategy, "beam": beam, "temperature": temperature}
    options |= {"noise": noise, "candidates": candidates, "seed": seed, "weights": weights}
    options |= {"length_power": length_power, "no_repeat": no_repeat}
    try:
        _write(rankgan.caption(model, images, n, device=device, **options), csv, coco, ids)
    except UnreadablePictures as error:
        _write(error.captions, csv, coco, ids)
        raise


def _write(captions: "Captions", csv: Path | None, coco: Path | None, ids: Path | None) -> None:
    from rankgan.core.files import atomic, write_json
    from rankgan.preparation.caption_results import image_ids

    rows = [
        (path, text, confidence)
        for path, texts in captions.items()
        for text, confidence in zip(texts, captions.confidences[path], strict=True)
    ]
    show(f"{path}\t{text}" for path, text, _ in rows)
    if csv and rows:
        import pandas as pd

        from rankgan.reporting.sheets import write_sheet

        with atomic(csv) as partial:  # Excel needs the byte-order mark
            table = pd.DataFrame(rows, columns=["image", "caption", "confidence"])
            write_sheet(partial, table, "utf-8-sig")
    if coco and rows:
        numbers = image_ids(captions, ids)
        with atomic(coco) as partial:
            write_json(partial, [{"image_id": numbers[p], "caption": text} for p, text, _ in rows])
