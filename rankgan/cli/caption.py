"""The `caption` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import rankgan
from rankgan.cli.common import AutoDevice, ModelFile, Seed, show
from rankgan.core.console import as_field
from rankgan.core.errors import UserError

if TYPE_CHECKING:
    from rankgan.api.model import Captions

_FOR_FILES = ("csv", "coco", "ids", "force")


def caption(
    model: ModelFile,
    images: Annotated[list[Path], typer.Argument(help="Picture files and folders.")],
    n: Annotated[int, typer.Option("-n", help="Distinct captions for each picture.")] = 1,
    strategy: Annotated[str | None, typer.Option(help="greedy, sample or beam.")] = None,
    beam: Annotated[int | None, typer.Option(help="The beam's width.")] = None,
    temperature: Annotated[float | None, typer.Option(help="For sampling.")] = None,
    noise: Annotated[bool | None, typer.Option(help="Whether to draw the noise vector.")] = None,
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
    force: Annotated[
        bool, typer.Option("--force", help="Replace the files of --csv and --coco.")
    ] = False,
    length_power: Annotated[
        float | None, typer.Option(help="1 ranks beams by their mean log-probability.")
    ] = None,
    no_repeat: Annotated[
        int | None, typer.Option(help="A search never repeats a run of so many tokens.")
    ] = None,
    device: AutoDevice = "auto",
) -> None:
    """Print `picture<TAB>caption` lines for files and folders.

    The decoding is the one that was best on the model's validation pictures. A flag changes only
    its own setting.
    """
    # Each option that shapes the captions is the keyword of the same name.
    options = {name: value for name, value in locals().items() if name not in _FOR_FILES}
    _require_free(csv, coco, force)

    from rankgan.api.model import UnreadablePictures
    from rankgan.data.readers.caption_files import read_ids

    if ids and not coco:
        raise UserError("--ids gives the ids for --coco FILE; add that")
    if ids:
        read_ids(ids)  # a mistake in it need not wait for the pictures
    try:
        _write(rankgan.caption(**options), csv, coco, ids, force)
    except UnreadablePictures as error:
        _write(error.captions, csv, coco, ids, force)
        raise


def _require_free(csv: Path | None, coco: Path | None, force: bool) -> None:
    if csv and coco and csv.resolve() == coco.resolve():
        raise UserError(f"--csv and --coco both name {csv}; give each a file of its own")
    for path in filter(None, (csv, coco)):
        if path.exists() and not path.is_file():
            raise UserError(f"{path} is not a file; name one to write")
        if path.exists() and not force:
            raise UserError(f"{path} exists; name another file, or pass --force to replace it")


def _write(
    captions: "Captions", csv: Path | None, coco: Path | None, ids: Path | None, force: bool
) -> None:
    from rankgan.core.files import atomic, write_json
    from rankgan.data.readers.image_names import image_ids

    rows = [
        (as_field(path), as_field(text), confidence)
        for path, texts in captions.items()
        for text, confidence in zip(texts, captions.confidences[path], strict=True)
    ]
    show(f"{path}\t{text}" for path, text, _ in rows)
    _require_free(csv, coco, force)  # one may have appeared during the work
    if csv and rows:
        import pandas as pd

        from rankgan.report.sheets import write_sheet

        with atomic(csv.resolve()) as partial:  # Excel needs the byte-order mark
            table = pd.DataFrame(rows, columns=["image", "caption", "confidence"])
            write_sheet(partial, table, "utf-8-sig")
    if coco and rows:
        numbers = {
            as_field(path): as_field(number) if isinstance(number, str) and not ids else number
            for path, number in image_ids(captions, ids).items()
        }
        with atomic(coco.resolve()) as partial:
            write_json(partial, [{"image_id": numbers[p], "caption": text} for p, text, _ in rows])
