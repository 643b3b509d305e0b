"""Downloading one large file, so that a broken connection costs only what had not arrived."""

import time
from http import HTTPStatus
from pathlib import Path

import requests

from rankgan.core.console import progress, say
from rankgan.core.errors import UserError
from rankgan.core.files import MEGABYTE, sha256

_TRIES = 3  # in a row that get no further
_PAUSE_SECONDS = 2
_BROKEN = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)


def download(url: str, expected: str | None, path: Path) -> None:
    """Fill `path`, from where an earlier call stopped. It raises OSError if it gives up.

    A file with no `expected` SHA-256 may have been revised since, so it starts again.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    furthest, failures = path.stat().st_size, 0
    while True:
        try:
            _receive(url, path, path.stat().st_size if expected else 0)
            break
        except _BROKEN:
            failures = 0 if path.stat().st_size > furthest else failures + 1
            furthest = max(furthest, path.stat().st_size)
            if failures == _TRIES:
                raise
            say(
                f"the connection broke after {path.stat().st_size / MEGABYTE:,.0f} MB; trying again"
            )
            time.sleep(_PAUSE_SECONDS)
    if expected and sha256(path) != expected:
        path.unlink()
        raise UserError(f"{url}: the download does not have the expected SHA-256")


def _receive(url: str, path: Path, start: int) -> None:
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with requests.get(url, headers=headers, stream=True, timeout=30) as response:
        if start and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # it is all here
        response.raise_for_status()
        start *= response.status_code == HTTPStatus.PARTIAL_CONTENT  # some servers send it all
        total = start + int(response.headers.get("Content-Length", 0))
        with path.open("ab" if start else "wb") as file, progress("bytes", total, start) as advance:
            for block in response.iter_content(2**16):
                advance(file.write(block))
