"""Caption files of every supported form, read into the same records."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.preparation.columns import FLAGS, Entry, Wanted, choose_columns, split_of
from rankgan.preparation.containers import open_content
from rankgan.preparation.records import parse_document
from rankgan.preparation.tables import MAX_LINE_CHARACTERS, from_document, is_json, read_table

MAX_CAPTIONS_MB = 512


class Record(NamedTuple):
    image: str
    caption: str  # on one line, with single spaces
    split: str | None = None
    coco_id: int | None = None


def read_captions(path: Path, wanted: Wanted | None = None) -> list[Record]:
    """With `wanted`, it says how it read the file."""
    source, entries = _entries(path, wanted or Wanted())
    records = [
        Record(image_name(entry.image), _tidy(entry.text), entry.split, entry.coco_id)
        for entry in entries
        if not entry.flagged
    ]
    if wanted and source:
        say(source)
    if flagged := len(entries) - len(records):
        say(f"{path.name}: captions left out, marked as rejected or canned: {flagged:,}")
    if not records:
        raise UserError(f"{path}: the file holds no captions")
    return records


def read_ids(path: Path) -> dict[str, int | str]:
    """Each picture's id in COCO annotations, which need hold no captions."""
    document = parse_document(path, open_content(path, MAX_CAPTIONS_MB).text())
    try:
        return {image["file_name"]: image["id"] for image in document["images"]}
    except (KeyError, TypeError):
        raise UserError(
            f"{path}: not COCO's JSON, with each image's `file_name` and `id`"
        ) from None


def image_name(name: str) -> str:
    """The one spelling of a relative path, whichever system wrote it."""
    return unicodedata.normalize("NFC", name.strip().replace("\\", "/")).removeprefix("./")


def _tidy(caption: str) -> str:
    return unicodedata.normalize("NFC", " ".join(caption.split()))


def _entries(path: Path, wanted: Wanted) -> tuple[str, list[Entry]]:
    content, names = open_content(path, MAX_CAPTIONS_MB), (wanted.text, wanted.image)
    if is_json(content):
        document = parse_document(path, content.text())
        if _lists_images(document):
            form = "COCO" if "annotations" in document else "Karpathy"
            return f"{path.name}: {form}'s JSON", [
                _entry(path, *r) for r in _nested(path, document)
            ]
        table = from_document(path, document, set())
    else:
        table = read_table(content, MAX_CAPTIONS_MB, names)
    if not table.rows:
        return "", []
    columns = choose_columns(table, wanted, pictures=True)
    return columns.describe(), list(columns.entries())


def _lists_images(document: Any) -> bool:
    """Whether it is COCO's or Karpathy's, and not plain records under the key `images`."""
    match document:
        case {"images": _, "annotations": _} | {"images": [{"sentences": [dict(), *_]}, *_]}:
            return True
        case {"images": [dict() as first, *_]}:
            return not any(word in key for key in first for word in ("caption", "text", "sentence"))
    return False


def _nested(path: Path, document: Any) -> Iterator[tuple[Any, Any, Any, Any, bool]]:
    try:
        if "annotations" in document:
            names = {str(image["id"]): image["file_name"] for image in document["images"]}
            for entry in document["annotations"]:
                number, flagged = entry["image_id"], any(map(entry.get, FLAGS))
                name = names.get(str(number), f"image_id {number}")
                yield name, entry["caption"], "", number, flagged
        else:
            for image in document["images"]:
                for entry in image["sentences"]:
                    caption = entry["raw"] if "raw" in entry else " ".join(entry["tokens"])
                    yield image["filename"], caption, image.get("split"), image.get("cocoid"), False
    except (KeyError, TypeError) as error:
        cause = f"the key {error} is missing" if isinstance(error, KeyError) else "another shape"
        raise UserError(f"{path}: not COCO's or Karpathy's caption JSON: {cause}") from None


def _entry(path: Path, image: Any, caption: Any, split: Any, coco_id: Any, flagged: bool) -> Entry:
    if not (isinstance(image, str) and isinstance(caption, str | None)):
        raise UserError(f"{path}: image {image!r:.80}: its name and captions must be text")
    if len(caption or "") > MAX_LINE_CHARACTERS:
        raise UserError(
            f"{path}: a caption of {image} is over the limit of {MAX_LINE_CHARACTERS:,} characters"
        )
    number = coco_id if isinstance(coco_id, int) else None
    return Entry(caption or "", split_of(split, f"{path}: {image}"), image, number, flagged)
