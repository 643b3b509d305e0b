"""The `caption` command."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import rankgan
from rankgan.cli.common import (
    AutoDevice,
    Beam,
    Candidates,
    ChosenBy,
    LengthPower,
    NoRepeat,
    Seed,
    Strategy,
    Temperature,
    require_free,
    save_sheet,
    show,
)
from rankgan.core.console import as_field, say
from rankgan.core.errors import UserError, some

if TYPE_CHECKING:
    from rankgan.api.images import Captions

_FOR_FILES = ("csv", "coco", "ids", "sidecar", "force")


def caption(
    model: Annotated[
        Path, typer.Argument(help="A model file, a run's folder, or a captioner's hub name.")
    ],
    images: Annotated[list[Path], typer.Argument(help="Picture files and folders.")],
    n: Annotated[int, typer.Option("-n", help="Different captions for each picture.")] = 1,
    distinct: Annotated[
        bool, typer.Option("--distinct", help="Tell each picture from its look-alikes.")
    ] = False,
    prompt: Annotated[str, typer.Option(help="Every caption begins with this.")] = "",
    strategy: Strategy = None,
    beam: Beam = None,
    temperature: Temperature = None,
    noise: Annotated[bool | None, typer.Option(help="Whether to draw the noise vector.")] = None,
    candidates: Candidates = None,
    chosen_by: ChosenBy = None,
    seed: Seed = 0,
    weights: Annotated[Path | None, typer.Option(help="A local copy of the backbone.")] = None,
    coco: Annotated[Path | None, typer.Option(help="Also write COCO's results format.")] = None,
    ids: Annotated[
        Path | None, typer.Option(help="COCO annotations with the pictures' ids.")
    ] = None,
    csv: Annotated[Path | None, typer.Option(help="Also write a sheet, with confidences.")] = None,
    sidecar: Annotated[
        bool, typer.Option("--sidecar", help="Also write NAME.txt beside each picture.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace the files of --csv, --coco and --sidecar.")
    ] = False,
    length_power: LengthPower = None,
    no_repeat: NoRepeat = None,
    device: AutoDevice = "auto",
) -> None:
    """Print `picture<TAB>caption` lines for files and folders.

    The decoding is the one that was best on the model's validation pictures. A flag changes only
    its own setting.
    """
    # Each option that shapes the captions is the keyword of the same name.
    options = {name: value for name, value in locals().items() if name not in _FOR_FILES}
    _require_free(csv, coco, force)

    from rankgan.api.images import UnreadableImages, image_paths
    from rankgan.preparation.readers.captions.caption_files import read_ids

    if ids and not coco:
        raise UserError("--ids gives the ids for --coco FILE; add that")
    if ids:
        read_ids(ids)  # a mistake in it need not wait for the images
    if sidecar:
        _require_own_sidecars(image_paths(images))
    try:
        captions, unreadable = rankgan.caption(**options), None
    except UnreadableImages as error:
        captions, unreadable = error.captions, error
    _write(captions, csv, coco, ids, force)
    if sidecar:
        _write_sidecars(captions, force)
    if unreadable:
        raise unreadable


def _require_own_sidecars(images: list[Path]) -> None:
    owners: dict[Path, Path] = {}
    for image in map(Path.absolute, images):
        if (owner := owners.setdefault(image.with_suffix(".txt"), image)) != image:
            raise UserError(f"--sidecar: {owner} and {image} would share one file; rename one")


def _write_sidecars(captions: "Captions", force: bool) -> None:
    """A line for each caption, as `init` reads them."""
    from rankgan.core.files import replace_text

    kept = []
    for image, texts in captions.items():
        if os.path.lexists(file := Path(image).with_suffix(".txt")) and not force:
            kept.append(str(file))
        else:
            replace_text(file, "".join(f"{text}\n" for text in texts))
    if kept:
        say(f"note: left as they were, since there is no --force: {some(kept)}")


def _require_free(csv: Path | None, coco: Path | None, force: bool) -> None:
    if csv and coco and csv.resolve() == coco.resolve():
        raise UserError(f"--csv and --coco both name {csv}; give each a file of its own")
    require_free(csv, force)
    require_free(coco, force)


def _write(
    captions: "Captions", csv: Path | None, coco: Path | None, ids: Path | None, force: bool
) -> None:
    from rankgan.core.files import atomic, write_json
    from rankgan.preparation.readers.captions.image_names import image_ids

    rows = [
        (as_field(path), as_field(text), confidence)
        for path, texts in captions.items()
        for text, confidence in zip(texts, captions.confidences[path], strict=True)
    ]
    show(f"{path}\t{text}" for path, text, _ in rows)
    _require_free(csv, coco, force)  # one may have appeared during the work
    if csv and rows:
        columns = zip(("image", "caption", "confidence"), zip(*rows, strict=True), strict=True)
        save_sheet(csv, dict(columns), force)
    if coco and rows:
        numbers = {
            as_field(path): as_field(number) if isinstance(number, str) and not ids else number
            for path, number in image_ids(captions, ids).items()
        }
        with atomic(coco.resolve()) as partial:
            write_json(partial, [{"image_id": numbers[p], "caption": text} for p, text, _ in rows])
