"""Any system's captions, and the pictures' ids by which others know them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from rankgan.core.console import say
from rankgan.core.errors import UserError, some
from rankgan.preparation.caption_files import MAX_CAPTIONS_MB, image_name, read_captions, read_ids
from rankgan.preparation.cells import SUFFIX
from rankgan.preparation.containers import open_content
from rankgan.preparation.image_names import Finder
from rankgan.preparation.records import parse_document
from rankgan.preparation.tables import is_json

ImageId = int | str
Results = list[tuple[ImageId, str]]
_PRINTED = re.compile(rf'([^\t"]+(?:{SUFFIX}))\t([^\t]*)', re.IGNORECASE)
_PICTURE_CELL = re.compile(rf'\w(?:{SUFFIX})(?:#\d+)?"? *(?:[\t,;|]|$)', re.IGNORECASE)


def read_results(path: Path) -> Results | None:
    """COCO's results format, what `caption` prints, or a caption sheet. None for plain text."""
    content = open_content(path, MAX_CAPTIONS_MB)
    if content.form != "text":
        return [(record.image, record.caption) for record in read_captions(path)]
    text = content.text().lstrip()
    if is_json(content):
        rows = parse_document(path, text)
        if not isinstance(rows, list) or not all(map(_is_result, rows)):
            raise UserError(f"{path}: not COCO's results, a list of `image_id` and `caption`")
        return [(row["image_id"], row["caption"]) for row in rows]
    lines = [line for line in re.split(r"[\r\n]+", text) if line.strip()]
    if lines and all(printed := [_PRINTED.fullmatch(line) for line in lines]):
        return [(row[1], row[2]) for row in printed if row]  # its quotation marks are text
    if 3 * sum(bool(_PICTURE_CELL.search(line)) for line in lines[:100]) > len(lines[:100]):
        return [(record.image, record.caption) for record in read_captions(path)]
    return None


def _is_result(row: object) -> bool:
    match row:
        case {"image_id": int() | str(), "caption": str()}:
            return True
    return False


def with_references(results: Results, path: Path) -> tuple[list[list[str]], list[list[str]]]:
    """The captions of each image in `results`, and its references in the caption file `path`."""
    groups, names = defaultdict(list), {}
    for record in read_captions(path):
        if record.caption:
            groups[record.image].append(record.caption)
            names[str(_coco_id(record.image) if record.coco_id is None else record.coco_id)] = (
                record.image
            )
    finder, captions, absent = Finder(groups), dict[str, list[str]](), []
    for image, caption in results:
        if name := names.get(str(image)) or finder.find(image_name(str(image))):
            captions.setdefault(name, []).append(caption)
        else:
            absent.append(str(image))
    if absent:
        raise UserError(
            f"{path} has no caption of {some(absent, 3)}; its images are {some(list(groups), 3)}"
        )
    if len(captions) < len(results):
        say(f"note: accuracy is of each image's first caption, of {len(results):,} captions in all")
    if len(captions) < len(groups):
        say(f"note: {len(captions):,} of the {len(groups):,} images in {path} have a result")
    return list(captions.values()), [groups[name] for name in captions]


def image_ids(pictures: Iterable[str], annotations: Path | None = None) -> dict[str, ImageId]:
    """From COCO annotations; without them, the number in a COCO file name, or else the path."""
    if annotations is None:
        return {picture: _coco_id(picture) for picture in pictures}
    ids = read_ids(annotations)
    finder = Finder(ids)
    names = {picture: finder.find(image_name(picture)) for picture in pictures}
    if absent := [picture for picture, name in names.items() if name is None]:
        raise UserError(f"{annotations} has no id for {some(absent, 3)}")
    return {picture: ids[str(name)] for picture, name in names.items()}


def _coco_id(picture: str) -> ImageId:
    number = re.fullmatch(r"(?:COCO_\w+_)?(\d{12})", Path(picture).stem)
    return int(number[1]) if number else picture
