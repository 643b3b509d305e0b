"""Finding picture files, and opening them as a viewer shows them."""

import os
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from rankgan.core.errors import UserError

EXTENSIONS = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif"),
    *(".heic", ".heif"),
)
MAX_PIXELS = 120_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "AVIF")


def find_pictures(folder: Path) -> list[str]:
    """Sorted paths relative to `folder`, without hidden files and folders."""
    if not folder.is_dir():
        raise UserError(f"{folder}: no such folder")
    found = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        prefix = Path(parent).relative_to(folder)
        for name in files:
            if name.lower().endswith(EXTENSIONS) and not name.startswith("."):
                found.append((prefix / name).as_posix())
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


def open_picture(path: Path) -> Image.Image:
    """8-bit RGB, upright, with transparency laid over white."""
    too_large = UserError(f"{path}: over the limit of {MAX_PIXELS:,} pixels")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(path, formats=_formats(path)) as stored:
                if stored.width * stored.height > MAX_PIXELS:
                    raise too_large
                picture = ImageOps.exif_transpose(stored)
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise UserError(f"{path}: empty, or not a picture in a known format") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise UserError(f"{path}: cannot be read: {error}") from None
    if picture.mode.startswith("I"):  # Pillow would clip 16-bit grey to white
        picture = Image.fromarray((np.asarray(picture).clip(0, 65535) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture if picture.mode == "RGB" else picture.convert("RGB")
