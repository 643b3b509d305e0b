"""The captions that a folder of images holds itself, and the images that a Parquet file holds."""

import hashlib
import io
import posixpath
from pathlib import Path
from typing import Any

from PIL import Image

from rankgan.core.config.overrides import leaves
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.data.image_files import EXTENSIONS, find_files, find_images
from rankgan.preparation.readers.captions.caption_files import (
    MAX_CAPTIONS_MB,
    image_name,
    read_entries,
    table_entries,
)
from rankgan.preparation.readers.captions.image_names import Finder
from rankgan.preparation.readers.captions.sidecars import read_sidecars
from rankgan.preparation.readers.columns import Entry, Wanted
from rankgan.preparation.readers.formats import open_content, parse_document
from rankgan.preparation.readers.split_names import splits_of_sources
from rankgan.preparation.readers.tables import from_document

_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx")


def metadata_files(folder: Path) -> list[str]:
    return [name for name in find_files(folder, _TABLES) if Path(name).stem.lower() == "metadata"]


def read_folder(folder: Path, wanted: Wanted) -> list[Entry]:
    """From files beside the images, or from each `metadata.csv` or its like, at any depth."""
    images, tables = find_images(folder), metadata_files(folder)
    entries = [] if any(wanted) else read_sidecars(folder, images)
    if tables and 2 * len({entry.image for entry in entries}) < len(images):
        entries = [entry for name in tables for entry in _read_metadata(folder, name, wanted)]
    elif tables:
        _refuse_other_captions(folder, tables, entries)
        say(f"{folder}: the captions are from the files beside the pictures; not used: {tables[0]}")
    elif any(wanted):
        raise UserError(f"{folder}: --column and --image-column are for a table, as in --captions")
    if not entries:
        raise UserError(
            f"{folder}: no picture has a caption in a .txt file of its name beside it, or in a "
            "metadata.csv; give a file of captions with --captions"
        )
    return entries


def _refuse_other_captions(folder: Path, tables: list[str], sidecars: list[Entry]) -> None:
    """The sidecars may be a model's, from `caption --sidecar`, and the table the owner's."""
    texts = {entry.text for entry in sidecars}
    for name in tables:
        try:
            entries = _read_metadata(folder, name, Wanted())
        except UserError:
            continue  # it holds no captions
        # As a set, since a column that repeats itself, such as the camera's name, is no caption.
        if 2 * len({entry.text for entry in entries} - texts) > len(entries):
            raise UserError(
                f"{folder / name} and the files beside the pictures hold different captions; "
                "name that table (to `init`, with --captions), or rename it to use those files"
            )


def _read_metadata(folder: Path, name: str, wanted: Wanted) -> list[Entry]:
    """It names images from its own folder."""
    home = posixpath.dirname(name)
    finder, entries = Finder(find_images(folder / home)), []
    for entry in read_entries(folder / name, wanted)[0]:
        image = finder.find(image_name(entry.image)) or image_name(entry.image)
        entries.append(entry._replace(image=posixpath.normpath(posixpath.join(home, image))))
    return entries


def with_folder_splits(entries: list[Entry]) -> list[Entry]:
    """An image in `test/`, at any depth, is for testing, unless its record says otherwise."""
    folders = {posixpath.dirname(entry.image) for entry in entries}
    for depth in range(max(folder.count("/") for folder in folders) + 1):
        names = {folder: "".join(folder.split("/")[depth : depth + 1]) for folder in folders}
        if splits := splits_of_sources(set(names.values())):
            say(f"splits from the folders' names: {', '.join(sorted(splits))}")
            return [
                each._replace(split=each.split or splits.get(names[posixpath.dirname(each.image)]))
                for each in entries
            ]
    return entries


def unpack_images(path: Path, wanted: Wanted, folder: Path) -> list[Entry] | None:
    """The captions of a Parquet file that holds its images, which are written to `folder`."""
    content = open_content(path, MAX_CAPTIONS_MB)
    if content.form != "parquet":
        return None
    rows = [leaves(row) for row in parse_document(content)]
    holding = list(dict.fromkeys(k for row in rows[:20] for k in row if _suffix(_bytes(row[k]))))
    keys = [key for key in holding if wanted.image in (None, key, key.partition(".")[0])]
    if not keys:
        return None
    if len(keys) > 1:
        raise UserError(
            f"{path}: {', '.join(keys)} each hold pictures; name one with --image-column"
        )
    folder.mkdir(exist_ok=True)
    for number, row in enumerate(rows, 1):
        if not (data := _bytes(row.get(keys[0]))):
            row[keys[0]] = f"{path.name}, row {number}"  # to be counted as not found
            continue
        # By content, so that no two files' images share a name.
        row[keys[0]] = name = hashlib.sha256(data).hexdigest()[:16] + (_suffix(data) or ".jpg")
        (folder / name).write_bytes(data)
    wanted = Wanted(wanted.text, keys[0])
    return table_entries(from_document(path, rows, wanted.names(), True), wanted)[0]


def _bytes(value: Any) -> bytes:
    """Of a cell with one image: bare, or alone in a list."""
    match value:
        case (bytes() as data) | [bytes() as data] | [{"bytes": bytes() as data}]:
            return data
    return b""


def _suffix(data: bytes) -> str:
    """Empty if it is no image."""
    try:
        suffix = f".{Image.open(io.BytesIO(data)).format}".lower().replace("mpo", "jpeg")
    except (OSError, ValueError, Image.DecompressionBombError):
        return ""
    return suffix if suffix in EXTENSIONS else ""
