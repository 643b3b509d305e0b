"""What a user's file is, by its first bytes: a name says little once a file has been copied."""

import gzip
import io
import os
import re
import zipfile
import zlib
from pathlib import Path
from typing import Literal, NamedTuple

from rankgan.core.errors import UserError
from rankgan.core.files import MEGABYTE, as_text, require_file

Form = Literal["text", "json", "workbook", "parquet"]
_JSON = rb'(?s)(\xef\xbb\xbf)?\s*((\[\s*)?\{\s*"[^"]*"\s*:|\[[\s\[]*".*"[\s\]]*\]\s*$)'
_UNREAD = {
    rb"\{\\rtf": "an RTF document; save it as plain text in UTF-8",
    rb"%PDF-": "a PDF document; save it as plain text in UTF-8",
    rb"(?s)PK\x03\x04.*word/document|\xd0\xcf.*W\0o\0r\0d\0D\0o\0c": "a Word document; "
    "save it as plain text in UTF-8",
    rb"(?s)PK\x03\x04(?!.*(xl/workbook|opendocument\.spreadsheet))": "a zip archive or a "
    "document; unpack it, or save it as plain text in UTF-8",
    rb"(?s)BZh91AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|.{256}\0ustar": "an archive; unpack it",
}


class Content(NamedTuple):
    path: Path
    data: bytes  # out of its gzip
    form: Form
    suffix: str

    def text(self) -> str:
        return as_text(self.path, self.data)


def open_content(path: Path, limit_mb: float) -> Content:
    """The limit holds for the unpacked size too."""
    if not os.path.exists(path):  # noqa: PTH110 (a name that is too long is no error)
        hint = "" if path.suffix[1:].isalnum() else "; give a path, or in Python a list of texts"
        raise UserError(f"{path!s:.200}: no such file{hint}")
    require_file(path, limit_mb)
    data, suffix = path.read_bytes(), Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(int(limit_mb * MEGABYTE) + 1)
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist() if data[:4] == b"PK\3\4" else []
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        raise UserError(f"{path}: a truncated or damaged archive ({error})") from None
    require_unpacked(path, max(len(data), sum(part.file_size for part in parts)), limit_mb)
    for pattern, what in _UNREAD.items():
        if re.match(pattern, data):
            raise UserError(f"{path}: is {what}")
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0", b"PAR1\x15")):
        return Content(path, data, "parquet" if data[:4] == b"PAR1" else "workbook", suffix)
    is_json = suffix in (".json", ".jsonl", ".ndjson") or re.match(_JSON, data)
    return Content(path, data, "json" if is_json else "text", suffix)


def require_unpacked(path: Path, size: int, limit_mb: float) -> None:
    if size > limit_mb * MEGABYTE:
        raise UserError(f"{path}: unpacked, the file is over the limit of {limit_mb:g} MB")
