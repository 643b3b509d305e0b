"""Any system's captions, and the pictures' ids by which others know them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from rankgan.core.console import say
from rankgan.core.errors import UserError, some
from rankgan.data.readers.caption_files import image_name, read_ids
from rankgan.data.readers.columns import Entry
from rankgan.data.readers.image_names import Finder

ImageId = int | str


def by_image(
    results: list[Entry], references: list[Entry] | None
) -> tuple[list[list[str]], list[list[str]]]:
    """The captions of each image in `results`, and its references if there are any."""
    groups, names = defaultdict[str, list[str]](list), {}
    if references is None:
        for entry in results:
            groups[entry.image].append(entry.text)
        return list(groups.values()), []
    for entry in references:
        if entry.text.strip():
            groups[name := image_name(entry.image)].append(entry.text)
            names[str(_coco_id(name) if entry.coco_id is None else entry.coco_id)] = name
    finder, captions, absent = Finder(groups), dict[str, list[str]](), dict[str, None]()
    for entry in results:
        image = image_name(entry.image)
        if found := names.get(image) or finder.find(image) or names.get(str(_coco_id(image))):
            captions.setdefault(found, []).append(entry.text)
        else:
            absent[image] = None
    if absent:
        raise UserError(
            f"the reference set has no caption of {some(list(absent), 3)}; "
            f"its images are {some(list(groups), 3)}"
        )
    if len(captions) < len(results):
        say(f"note: accuracy is of each image's first caption, of {len(results):,} captions in all")
    if len(captions) < len(groups):
        say(f"note: {len(captions):,} of the {len(groups):,} images with references have a result")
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
