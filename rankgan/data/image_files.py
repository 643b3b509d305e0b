"""Finding image files, and opening them as a viewer shows them."""

import os
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import TiffImageFile

from rankgan.core.console import say
from rankgan.core.errors import UserError

EXTENSIONS = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif"),
    *(".heic", ".heif"),
)
MAX_PIXELS = 120_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "AVIF")
_USUAL_WHITES = (1, 255, 2**16 - 1, 2**31, 2**32)
_DISCARDS = r"(?:thumb(?:nail)?s?|previews?|trash(?:es|box|can)?|recycle[dr]?(?:[ ._]?bin)?)"
# File servers and desktops mark their own folders with a sign, but so do people: `@alice`, `#1`.
_SYSTEM_FOLDER = re.compile(
    rf"\..*|[@#$~_]+(?:{_DISCARDS}|eadir|macosx|tmp|transcode|syno.*|.*snap(?:shots?)?)"
    r"|recycler|system volume information|lost\+found|network trash folder|temporary items"
    r"|.*\.lrdata",
    re.IGNORECASE,
)


def image_paths(sources: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The files that are named, and those in the folders, each once."""
    paths = []
    for source in map(Path, sources):
        if not source.exists():
            raise UserError(f"{source}: no such file or folder")
        paths += [source / name for name in find_images(source)] if source.is_dir() else [source]
    if not paths:
        raise UserError("no pictures were found")
    return list(dict.fromkeys(paths))


def find_images(folder: Path) -> list[str]:
    return find_files(folder, EXTENSIONS)


def find_files(folder: Path, suffixes: tuple[str, ...]) -> list[str]:
    """Sorted paths relative to `folder`, without hidden files, thumbnails and trash."""
    if not folder.is_dir():
        raise UserError(f"{folder}: no such folder")
    found = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not _SYSTEM_FOLDER.fullmatch(name)]
        own = [name for name in files if name.lower().endswith(suffixes) and name[0] != "."]
        # Among folders alone, a plain `trash` or `thumbs` may be a class of images.
        for name in [name for name in folders if own and re.fullmatch(_DISCARDS, name.lower())]:
            say(f"note: {Path(parent, name)} is left out, as thumbnails or trash")
            folders.remove(name)
        found += [(Path(parent).relative_to(folder) / name).as_posix() for name in own]
    return sorted(found)


def _formats(path: Path) -> tuple[str, ...]:
    """Phones save HEIC, and some apps name it .jpg."""
    with path.open("rb") as file:
        if file.read(12)[4:] not in (b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypmsf1"):
            return _FORMATS
    try:
        from pillow_heif import register_heif_opener
    except ImportError:
        raise UserError(f"{path}: a HEIC picture needs pip install 'rankgan[heic]'") from None
    register_heif_opener()
    return (*_FORMATS, "HEIF")


def open_image(path: Path) -> Image.Image:
    """8-bit RGB, upright, with transparency laid over white."""
    too_large = UserError(f"{path}: over the limit of {MAX_PIXELS:,} pixels")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(path, formats=_formats(path)) as stored:
                if stored.width * stored.height > MAX_PIXELS:
                    raise too_large
                tags = dict(stored.tag_v2) if isinstance(stored, TiffImageFile) else {}
                image = ImageOps.exif_transpose(stored)
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise UserError(f"{path}: empty, or not a picture in a known format") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise UserError(f"{path}: cannot be read: {error}") from None
    if image.mode.startswith(("I", "F")):  # Pillow would clip their values, and not scale them
        image = _eight_bit(image, tags)
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _eight_bit(image: Image.Image, tags: dict[int, Any]) -> Image.Image:
    """From deep grey, with its TIFF tags if it has any."""
    values = np.asarray(image)
    if image.mode.startswith("I;16"):
        grey = values >> (tags.get(Tag.BitsPerSample, (16,))[0] - 8)
    else:
        if image.mode == "I" and tags.get(Tag.SampleFormat, (1,))[0] == 1:
            values = values.view(np.uint32)  # Pillow takes unsigned values for signed ones
        grey = np.rint(255 * _brightness(values.astype(np.float32)))
    if tags.get(Tag.PhotometricInterpretation) == 0:  # white is zero
        grey = 255 - grey
    return Image.fromarray(grey.astype(np.uint8))


def _brightness(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """From 0 to 1. Such a file states no range: take a usual one that it fills, or else its own."""
    finite = np.isfinite(values)
    low, high = (float(end(values, where=finite, initial=0)) for end in (np.min, np.max))
    white = next((usual for usual in _USUAL_WHITES if usual / 4 < high <= usual), high)
    return (np.nan_to_num(values, nan=low, neginf=low, posinf=white) - low) / (white - low or 1)
