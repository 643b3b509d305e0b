"""What a user's file is, by its first bytes: a name says little once a file has been copied."""

import gzip
import io
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rankgan.core.errors import UserError
from rankgan.core.files import MEGABYTE, as_text, require_file

Form = Literal["text", "workbook", "parquet"]
_UNPACK = "unpack it, or compress it with gzip"
_SAVE = "save it as plain text in UTF-8"
_UNREAD = {
    b"{\\rtf": f"an RTF document; {_SAVE}",
    b"%PDF-": f"a PDF document; {_SAVE}",
    b"BZh91AY": f"a bzip2 archive; {_UNPACK}",
    b"\xfd7zXZ": f"an xz archive; {_UNPACK}",
    b"\x28\xb5\x2f\xfd": f"a Zstandard archive; {_UNPACK}",
    b"7z\xbc\xaf": f"a 7-Zip archive; {_UNPACK}",
    b"SQLite format 3": "an SQLite database; export its table as CSV",
    b"ARROW1": "an Arrow file; save it as Parquet",
    b"\xff\xd8\xff": "a JPEG picture, and not text",
    b"\x89PNG": "a PNG picture, and not text",
}


@dataclass(frozen=True)
class Content:
    path: Path
    data: bytes  # out of its gzip
    form: Form

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    def text(self) -> str:
        if self.form != "text":
            raise UserError(f"{self.path}: is a {self.form} file, and this needs plain text")
        return as_text(self.path, self.data)


def open_content(path: Path, limit_mb: float) -> Content:
    """The limit holds for the unpacked size too."""
    require_file(path, limit_mb)
    data = path.read_bytes()
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(int(limit_mb * MEGABYTE) + 1)
        require_unpacked(path, len(data), limit_mb)
        return Content(path, data, _form(path, data, limit_mb))
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise UserError(f"{path}: a truncated or damaged archive ({error})") from None


def require_unpacked(path: Path, size: int, limit_mb: float) -> None:
    if size > limit_mb * MEGABYTE:
        raise UserError(f"{path}: unpacked, the file is over the limit of {limit_mb:g} MB")


def _form(path: Path, data: bytes, limit_mb: float) -> Form:
    unread = next((what for start, what in _UNREAD.items() if data.startswith(start)), None)
    if data.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        require_unpacked(path, sum(entry.file_size for entry in archive.infolist()), limit_mb)
        folders = {name.partition("/")[0] for name in archive.namelist()}
        if "xl" in folders or b"opendocument.spreadsheet" in data[:200]:
            return "workbook"
        documents = {"word": "a Word document", "content.xml": "an OpenDocument text"}
        found = (f"{what}; {_SAVE}" for name, what in documents.items() if name in folders)
        unread = next(found, f"a zip archive; {_UNPACK}")
    elif data.startswith(b"\xd0\xcf\x11\xe0"):  # Office before 2007
        if "WordDocument".encode("utf-16-le") not in data:
            return "workbook"
        unread = f"a Word document; {_SAVE}"
    elif data[257:263] in (b"ustar\0", b"ustar ") and b"\0" in data[:257]:
        unread = "a tar archive; unpack it"
    if unread:
        raise UserError(f"{path}: is {unread}")
    return "parquet" if data.startswith(b"PAR1\x15") else "text"
