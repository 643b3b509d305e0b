"""Reading text within limits, hashing, and writing files that are whole or absent."""

import hashlib
import json
import os
import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from rankgan.core.errors import UserError

MEGABYTE = 2**20


def require_file(path: Path, limit_mb: float = float("inf")) -> None:
    if not path.is_file():
        raise UserError(f"{path}: {'is not a file' if path.exists() else 'no such file'}")
    if path.stat().st_size > limit_mb * MEGABYTE:
        raise UserError(f"{path}: the file is over the limit of {limit_mb:g} MB")


def read_text(path: Path, limit_mb: float) -> str:
    """A user's file with accents composed (NFC) and line ends untouched."""
    require_file(path, limit_mb)
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: byte {error.start} is not UTF-8; save it as UTF-8") from None
    if "\0" in text:
        raise UserError(f"{path}: holds NUL bytes, so it is not UTF-8 text; save it as UTF-8")
    return unicodedata.normalize("NFC", text)


def parse_json(path: Path, text: str | bytes) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        limit = " (the nesting limit is 200 levels)" if "recursion" in str(error) else ""
        raise UserError(f"{path}: not valid JSON: {error}{limit}") from None


def read_json(path: Path) -> Any:
    require_file(path)
    return parse_json(path, path.read_bytes())


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")


def check_format(path: Path, header: Any, name: str, version: int) -> None:
    """Refuse a stored file of another kind, or from a later release."""
    if not isinstance(header, dict) or header.get("format") != name:
        raise UserError(f"{path}: not a rankgan {name} file")
    if header.get("version") not in range(1, version + 1):
        raise UserError(
            f"{path}: {name} format version {header.get('version')} is newer than this "
            f"rankgan reads (up to {version}); upgrade rankgan"
        )


def files_under(path: Path) -> list[Path]:
    return sorted(p for p in path.rglob("*") if p.is_file()) if path.is_dir() else [path]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: Any) -> str:
    """SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path at which to make a file or folder; it replaces `target` only on success."""
    partial = target.with_name(f".{target.name}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        remove(partial)
        yield partial
        for path in files_under(partial):
            with path.open("rb") as file:
                os.fsync(file.fileno())
        if target.is_dir() and partial.is_dir():  # a file never takes a folder's place
            remove(target)
        partial.replace(target)
    except OSError as error:
        # A failed write() names no file, and a failed open() names the hidden one.
        if error.errno and (error.filename is None or str(partial) in str(error.filename)):
            raise UserError(f"cannot write {target}: {os.strerror(error.errno)}") from None
        raise
    finally:
        if partial.exists():
            remove(partial)
