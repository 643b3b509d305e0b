"""The `caption` command."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import rankgan
from rankgan.cli.common import (
    AutoDevice,
    Beam,
    Candidates,
    ChosenBy,
    Guidance,
    LengthPower,
    MaxLength,
    NoRepeat,
    Seed,
    Strategy,
    Temperature,
    TopK,
    TopP,
    require_free,
    show,
)
from rankgan.core.console import as_field, say
from rankgan.core.errors import UserError

_FOR_FILES = ("csv", "coco", "ids", "sidecar", "force")
_UNSIGNED = ("images", "weights", "device")  # a sheet goes on whatever these are


def caption(
    model: Annotated[
        Path, typer.Argument(help="A model file, a run's folder, or a captioner's hub name.")
    ],
    images: Annotated[list[Path], typer.Argument(help="Picture files and folders.")],
    n: Annotated[int, typer.Option("-n", help="Different captions for each picture.")] = 1,
    distinct: Annotated[
        bool, typer.Option("--distinct", help="Tell the pictures apart: no two share one.")
    ] = False,
    instruction: Annotated[
        str | None, typer.Option(help="What a pretrained captioner is asked.")
    ] = None,
    max_length: MaxLength = None,
    prompt: Annotated[str, typer.Option(help="Every caption begins with this.")] = "",
    strategy: Strategy = None,
    beam: Beam = None,
    temperature: Temperature = None,
    top_k: TopK = None,
    top_p: TopP = None,
    noise: Annotated[bool | None, typer.Option(help="Whether to draw the noise vector.")] = None,
    candidates: Candidates = None,
    chosen_by: ChosenBy = None,
    guidance: Guidance = None,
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
    """Print `picture<TAB>caption` lines for files and folders, as they come.

    The decoding is the one that was best on the model's validation pictures. A flag changes only
    its own setting. Run again, it skips what its --csv sheet or its sidecars already hold.
    """
    # Each option that shapes the captions is the keyword of the same name.
    options = {name: value for name, value in locals().items() if name not in _FOR_FILES}

    from rankgan.cli.caption_outputs import Sheet, Sidecars, write_coco
    from rankgan.data.image_files import image_paths
    from rankgan.preparation.readers.captions.caption_files import read_ids

    if csv and coco and csv.resolve() == coco.resolve():
        raise UserError(f"--csv and --coco both name {csv}; give each a file of its own")
    sheet = csv and Sheet(csv, _signature(options), force)
    if ids and not coco:
        raise UserError("--ids gives the ids for --coco FILE; add that")
    if ids:
        read_ids(ids)  # a mistake in it need not wait for the images
    names = [*map(str, image_paths(images))]

    def require_coco_free() -> None:
        return sheet.require_copy(coco, names) if sheet and coco else require_free(coco, force)

    require_coco_free()
    sidecars, captions = Sidecars(names, force) if sidecar else None, dict[str, list[str]]()

    def put_out(image: str, texts: list[str], confidences: list[float]) -> None:
        captions[image] = texts
        if sheet and image not in done:
            sheet.add(image, texts, confidences)
        if sidecars:
            sidecars.add(image, texts)
        show(f"{as_field(image)}\t{as_field(text)}" for text in texts)

    done: dict[str, list[str]] = {}
    if sheet:
        done = {name: texts for name in names if (texts := sheet.captions_of(name))}
        for name, texts in done.items():
            put_out(name, texts, [])
    elif sidecars and not coco:
        done = {name: sidecars.captions_of(name) for name in names if sidecars.keeps(name)}
    if done:
        where = f"rows in {csv}" if sheet else "a sidecar"
        say(f"note: pictures skipped, with {where} and no --force: {len(done):,}")
    others = sheet.besides(names) if sheet else {}  # --distinct must not repeat theirs either
    unreadable = None if len(done) == len(names) else _caption(options, done | others, put_out)
    if sidecars:
        sidecars.note_kept()
    if coco and captions:
        require_coco_free()  # it may have appeared during the work
        write_coco(coco, captions, ids)
    if unreadable:
        raise unreadable


def _caption(
    options: dict[str, Any], done: dict[str, list[str]], put_out: Callable[..., None]
) -> UserError | None:
    """Gives back the error about any unreadable files, so that the others' work is kept."""
    from rankgan.api.images import UnreadableImages

    try:
        rankgan.caption(**options, done=done, on_caption=put_out)
    except UnreadableImages as error:
        return error
    return None


def _signature(options: dict[str, Any]) -> str:
    """Of the model's bytes, or else its name, and of the options that were given."""
    from rankgan.core.files import digest, sha256
    from rankgan.data.model_header import model_path

    given = {name: value for name, value in options.items() if name not in _UNSIGNED}
    file = model_path(options["model"])
    given["model"] = sha256(file) if file.is_file() else options["model"].as_posix()
    hashed = digest({name: value for name, value in given.items() if value is not None})
    return f"by-{hashed[:8]}"  # a spreadsheet would take some hashes for numbers
