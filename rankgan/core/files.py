"""Reading text within limits, hashing, and writing files that are whole or absent."""

import codecs
import ctypes
import hashlib
import json
import os
import shutil
import sys
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pathspec import GitIgnoreSpec
from pydantic_core import from_json

from rankgan.core.console import say
from rankgan.core.errors import UserError

MEGABYTE = 2**20
# What file managers leave in any folder that they show.
LITTER = (".DS_Store", "._*", "Thumbs.db", "desktop.ini")
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # Linux's


def require_file(path: Path, limit_mb: float = float("inf")) -> None:
    if not path.is_file():
        raise UserError(f"{path}: {'is not a file' if path.exists() else 'no such file'}")
    if path.stat().st_size > limit_mb * MEGABYTE:
        raise UserError(f"{path}: the file is over the limit of {limit_mb:g} MB")


def require_empty(folder: Path, command: str) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists and is not an empty folder; {command} never overwrites")


def read_text(path: Path, limit_mb: float) -> str:
    """A user's file with accents composed (NFC) and line ends untouched."""
    require_file(path, limit_mb)
    return as_text(path, path.read_bytes())


def as_text(path: Path, data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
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
    write_text(path, json_text(value))


def json_text(value: Any) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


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


def tracked_files(path: Path) -> list[Path]:
    """The files that count toward a folder's hash: no litter, and none that DVC ignores."""
    if not path.is_dir():
        return [path]
    files, litter = files_under(path), GitIgnoreSpec.from_lines(LITTER)
    rules = {
        listed.parent: GitIgnoreSpec.from_lines(listed.read_text("utf-8").splitlines())
        for listed in (*(folder / ".dvcignore" for folder in reversed(path.parents)), *files)
        if listed.name == ".dvcignore" and listed.is_file()
    }

    def ignored(file: Path) -> bool:
        return litter.match_file(file.name) or any(
            file.is_relative_to(folder) and spec.match_file(file.relative_to(folder))
            for folder, spec in rules.items()
        )

    return [file for file in files if not ignored(file)]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: Any) -> str:
    """SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def usable_archive(path: Path) -> bool:
    """Whether a checkpoint is there and its checksums hold. torch.load does not look at them."""
    if not path.exists():
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.namelist() and archive.testzip() is None:
                return True
    except Exception:  # damage shows as any of several errors
        pass
    say(f"warning: the checkpoint {path} is damaged, so its work is done again")
    return False


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def exclusive_lock(lock_file: Path, busy: str, seconds: float = 2) -> Iterator[None]:
    """Hold a lock that ends with the process, or refuse with the message `busy`."""
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(lock_file, timeout=seconds).acquire()
    except Timeout:
        raise UserError(f"{busy}; wait or stop it") from None
    with held:
        yield


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path at which to make a file or folder; it replaces `target` only on success."""
    partial = target.with_name(f".{target.name}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        remove(partial)
        yield partial
        for path in files_under(partial):
            with path.open("r+b") as file:  # Windows syncs only what it may write
                os.fsync(file.fileno())
        if target.is_dir() and partial.is_dir():  # a file never takes a folder's place
            _exchange(partial, target)
        else:
            if target.is_file() and os.access(target, os.W_OK):  # not a link into DVC's cache
                shutil.copymode(target, partial)
            partial.replace(target)
    except OSError as error:
        # A failed write() names no file, and a failed open() names the hidden one.
        named = f"{error.filename} {error.filename2}"
        if error.errno and (error.filename is None or str(partial) in named):
            raise UserError(f"cannot write {target}: {os.strerror(error.errno)}") from None
        raise
    finally:
        restore(target)
        if partial.exists():
            remove(partial)


def replace_text(path: Path, text: str) -> None:
    """The old text or the new is whole, whatever stops this."""
    with atomic(path) as partial:
        write_text(partial, text)


def edit_text(path: Path, text: str) -> None:
    """Replace a file that its user edits too. It keeps its line ends and BOM, and a link stays."""
    before = path.read_bytes() if path.exists() else b""
    text = text.replace("\r\n", "\n")
    text = text.replace("\n", "\r\n") if b"\r\n" in before else text
    text = f"\ufeff{text}" if before.startswith(codecs.BOM_UTF8) else text
    replace_text(path.resolve() if path.is_symlink() else path, text)


def restore(target: Path) -> None:
    """Put back a folder that `atomic` had set aside when it was stopped."""
    if _aside(target).exists() and not target.exists():
        _aside(target).rename(target)


def _aside(target: Path) -> Path:
    return target.with_name(f".{target.name}.old.partial")


def _exchange(new: Path, old: Path) -> None:
    """Swap two folders. Neither loses a file before both are in their places."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    if swap and not swap(_AT_FDCWD, bytes(new), _AT_FDCWD, bytes(old), _RENAME_EXCHANGE):
        return
    # Other systems, and NFS, cannot do it in one step.
    remove(aside := _aside(old))
    old.rename(aside)
    new.rename(old)
    aside.rename(new)
