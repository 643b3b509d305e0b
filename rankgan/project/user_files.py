"""A user's new files, read and checked before any project holds them."""

import json
from dataclasses import dataclass
from pathlib import Path

from rankgan.core.console import say, tracked
from rankgan.core.errors import UserError
from rankgan.core.kinds import Kind
from rankgan.data.images.pictures import find_pictures, open_picture
from rankgan.data.readers.caption_files import (
    MAX_CAPTIONS_MB,
    Record,
    as_records,
    read_entries,
    read_sidecars,
)
from rankgan.data.readers.columns import NO_COLUMN, Columns, Wanted
from rankgan.data.readers.formats import open_content
from rankgan.data.readers.text_files import BySplit, by_split, open_text

_SHOWN = 3


@dataclass(frozen=True)
class Given:
    """The data that `init` or `add` was given."""

    text: Path | None
    images: Path | None
    captions: Path | None  # if none, they lie beside the pictures
    wanted: Wanted

    def __post_init__(self) -> None:
        if bool(self.text) == bool(self.images) or (self.text and self.captions):
            raise UserError("give --text FILE, or --images DIR and perhaps --captions FILE")
        if self.wanted.image and not self.captions:
            raise UserError("--image-column is for --captions")
        if self.wanted.text and not (self.text or self.captions):
            raise UserError("--column is for --text or --captions")

    @property
    def kind(self) -> Kind:
        return "text" if self.text else "captions"


def take_text(path: Path, wanted: Wanted) -> tuple[BySplit, Wanted]:
    """The sentences, and the column that they came from."""
    opened = open_text(path, wanted)
    lines = by_split(path, opened)
    _show([line for own in lines.values() for line in own if line])
    if isinstance(opened, Columns) and not wanted.text:
        return lines, opened.chosen()
    return lines, wanted


def take_captions(images: Path, path: Path | None, wanted: Wanted) -> tuple[list[Record], Wanted]:
    """The captions, and the columns that they came from."""
    entries, chosen = read_entries(path, wanted) if path else (read_sidecars(images), Wanted())
    records = as_records(entries)
    _show([f"{record.image}: {record.caption}" for record in records if record.caption])
    return records, Wanted(wanted.text or chosen.text, wanted.image or chosen.image)


def readable_pictures(folder: Path) -> list[str]:
    names = []
    for name in tracked("checking pictures", find_pictures(folder)):
        try:
            open_picture(folder / name)
            names.append(name)
        except UserError as error:
            say(f"left out: {error}")
    if not names:
        raise UserError(f"{folder}: holds no picture that can be read")
    return names


def _show(records: list[str]) -> None:
    """The first, the middle and the last, where a misread header or footer would show."""
    places = {place * (len(records) - 1) // (_SHOWN - 1) for place in range(_SHOWN)}
    lines = (" ".join(records[place].split()) for place in sorted(places) if records)
    say("\n".join(["as read:", *(f"  {line:.150}" for line in lines)]))


def stored_name(stem: str, path: Path, chosen: Wanted) -> str:
    """A name under which the stages will read a copy as the original was read."""
    content = open_content(path, MAX_CAPTIONS_MB)
    suffixes = {"json": ".json", "text": ".csv" if stem == "text" and chosen.text else ".txt"}
    suffix = ".txt" if chosen.text == NO_COLUMN else suffixes.get(content.form, content.suffix)
    return f"{stem}{suffix}{'.gz' * path.name.lower().endswith('.gz')}"


def as_json_lines(records: list[Record]) -> str:
    """A caption file. Each caption is in a list, so one that looks like a list stays whole."""
    rows = ({"image": record.image, "caption": [record.caption]} for record in records)
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
