"""Matching one file's names and ids for images with another's."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from rankgan.core.errors import UserError, some
from rankgan.preparation.readers.captions.caption_files import image_name, read_ids
from rankgan.preparation.readers.cells import is_image

ImageId = int | str


def unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running a cell of ours as a formula."""
    return re.sub(r"^'(?=\s*[=+@-])", "", cell)


def _as_path(address: str) -> str:
    """Without a query or a fragment, and with its percent-escapes read."""
    is_address = "://" in address or is_image(re.split(r"[?#]", address)[0])
    return image_name(unquote(re.split(r"[?#]", address)[0] if is_address else address))


class Finder:
    """Finds the image that a caption means: by its path, else by its file name alone."""

    def __init__(self, available: Iterable[str]) -> None:
        self.paths = {image_name(path): path for path in available}
        self.names = defaultdict(list)
        for spelling in self.paths:
            # When scoring, the references may name their images by addresses.
            path = PurePosixPath((_as_path(spelling) if "://" in spelling else spelling).lower())
            for name in {path.name, path.stem}:
                self.names[name].append(spelling)

    def find(self, name: str) -> str | None:
        if name in self.paths:
            return self.paths[name]
        wanted = name.lower().split("/")[::-1]
        # The folders that both paths give must agree: cats/1.jpg is not dogs/1.jpg.
        found = [
            self.paths[path]
            for path in self.names.get(wanted[0], ())
            if all(
                a == b for a, b in zip(wanted[1:], path.lower().split("/")[-2::-1], strict=False)
            )
        ]
        if len(found) > 1:
            raise UserError(f"'{name}' could mean {some(found)}; give its folder in the captions")
        if found:
            return found[0]
        plainer = next((own for own in (unguarded(name), _as_path(name)) if own != name), None)
        return self.find(plainer) if plainer else None


def image_ids(images: Iterable[str], annotations: Path | None = None) -> dict[str, ImageId]:
    """From COCO annotations; without them, the number in a COCO file name, or else the path."""
    if annotations is None:
        return {image: coco_id(image) for image in images}
    ids = read_ids(annotations)
    finder = Finder(ids)
    names = {image: finder.find(image_name(image)) for image in images}
    if absent := [image for image, name in names.items() if name is None]:
        raise UserError(f"{annotations} has no id for {some(absent, 3)}")
    return {image: ids[str(name)] for image, name in names.items()}


def coco_id(image: str) -> ImageId:
    number = re.fullmatch(r"(?:COCO_\w+_)?(\d{12})", Path(image).stem)
    return int(number[1]) if number else image
