"""Caption files of every supported form, read into the same records."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rankgan.core.errors import UserError, suggest
from rankgan.core.files import parse_json, read_text
from rankgan.data.splits import SPLITS
from rankgan.preparation.caption_tables import read_table
from rankgan.preparation.text_files import MAX_LINE_CHARACTERS

MAX_CAPTIONS_MB = 512
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "restval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
    "": None,
}


class Record(NamedTuple):
    image: str
    caption: str  # on one line, with single spaces
    split: str | None = None
    coco_id: int | None = None


def read_captions(path: Path) -> list[Record]:
    text = read_text(path, MAX_CAPTIONS_MB)
    if path.suffix.lower() == ".json" or text[:100].lstrip().startswith("{"):
        rows = _read_json(path, parse_json(path, text))
    else:
        rows = ((*row, None) for row in read_table(path, text)) if text.strip() else iter(())
    records = [_record(path, *row) for row in rows]
    if not records:
        raise UserError(f"{path}: the file holds no captions")
    return records


def read_ids(path: Path) -> dict[str, int | str]:
    """Each picture's id in COCO annotations, which need hold no captions."""
    document = parse_json(path, read_text(path, MAX_CAPTIONS_MB))
    try:
        return {image["file_name"]: image["id"] for image in document["images"]}
    except (KeyError, TypeError):
        raise UserError(
            f"{path}: not COCO's JSON, with each image's `file_name` and `id`"
        ) from None


def image_name(name: str) -> str:
    """The one spelling of a relative path, whichever system wrote it."""
    return unicodedata.normalize("NFC", name.strip().replace("\\", "/")).removeprefix("./")


def _record(path: Path, image: Any, caption: Any, split: Any, coco_id: Any) -> Record:
    if not (isinstance(image, str) and isinstance(caption, str | None)):
        raise UserError(f"{path}: image {image!r:.80}: its name and captions must be text")
    if len(caption or "") > MAX_LINE_CHARACTERS:
        raise UserError(
            f"{path}: a caption of {image} is over the limit of {MAX_LINE_CHARACTERS:,} characters"
        )
    split = str(split or "").strip().lower()
    if split not in SPLIT_NAMES:
        raise UserError(f"{path}: {image}: unknown split '{split}'; {suggest(split, SPLITS)}")
    caption = unicodedata.normalize("NFC", " ".join((caption or "").split()))
    coco_id = coco_id if isinstance(coco_id, int) else None
    return Record(image_name(image), caption, SPLIT_NAMES[split], coco_id)


def _read_json(path: Path, document: Any) -> Iterator[tuple[Any, Any, Any, Any]]:
    try:
        if "annotations" in document:
            names = {str(image["id"]): image["file_name"] for image in document["images"]}
            for entry in document["annotations"]:
                number = entry["image_id"]
                yield names.get(str(number), f"image_id {number}"), entry["caption"], "", number
        else:
            for image in document["images"]:
                for entry in image["sentences"]:
                    caption = entry["raw"] if "raw" in entry else " ".join(entry["tokens"])
                    yield image["filename"], caption, image.get("split"), image.get("cocoid")
    except (KeyError, TypeError) as error:
        cause = f"the key {error} is missing" if isinstance(error, KeyError) else "another shape"
        raise UserError(f"{path}: not COCO's or Karpathy's caption JSON: {cause}") from None
