"""Messages and progress. Both go to standard error, from the first rank only."""

import os
import re
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
LINE_SECONDS = 30
# The last range is how Python holds the bytes of a file name that is not UTF-8.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\udc80-\udcff]")
_COUNTED = ContextVar("counted", default=False)
_SEPARATOR = re.compile(r"[\t\n\u2028\u2029]")


def is_first_rank() -> bool:
    return os.environ.get("RANK", "0") == "0"


def printable(text: str) -> str:
    """With control characters written out: in a user's text, they could command her terminal."""
    return _CONTROL.sub(_written_out, text)


def as_field(text: str) -> str:
    """Printable, and with no tab or line break to forge a column or a row."""
    return _SEPARATOR.sub(_written_out, printable(text))


def _written_out(found: re.Match[str]) -> str:
    code = ord(found[0].encode("utf-8", "surrogateescape") if found[0] >= "\udc80" else found[0])
    return f"\\x{code:02x}" if code < 256 else f"\\u{code:04x}"


def say(message: str) -> None:
    if is_first_rank():
        tqdm.write(printable(message), file=sys.stderr)


@contextmanager
def progress(label: str, total: int, done: int = 0) -> Iterator[Callable[[int], object]]:
    """Yield a function that counts finished items: as a bar, or in a log a line now and then."""
    if _COUNTED.get():
        yield lambda count: None
        return
    if sys.stderr.isatty() and is_first_rank():
        with tqdm(desc=label, total=total, initial=done, mininterval=0.2) as bar:
            yield bar.update
        return
    first, started = done, time.monotonic()
    said, shown = started, 0.0
    watched = is_first_rank() and os.environ.get("RANKGAN_PROGRESS")  # by `rankgan run`

    def advance(count: int) -> None:
        nonlocal done, said, shown
        done += count
        if (now := time.monotonic()) - shown < min(0.5, LINE_SECONDS):
            return
        shown, left = now, (now - started) * max(0, total - done) / max(1, done - first)
        line = f"{label}: {done:,} of {total:,}, {tqdm.format_interval(left)} to go"
        if watched:
            Path(watched).write_text(line + "\n", encoding="utf-8")
        if now - said >= LINE_SECONDS:
            said = now
            say(line)

    yield advance


@contextmanager
def without_progress() -> Iterator[None]:
    """For a part of some work whose whole has its own."""
    token = _COUNTED.set(True)
    try:
        yield
    finally:
        _COUNTED.reset(token)


def tracked(label: str, items: Collection[T]) -> Iterator[T]:
    with progress(label, len(items)) as advance:
        for item in items:
            yield item
            advance(1)
