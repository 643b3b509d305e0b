"""Keeping the pages that glibc holds after they are freed within a memory budget."""

import ctypes
import mmap
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rankgan.core.files import MEGABYTE

_SIZES = Path("/proc/self/statm")
_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None) if _SIZES.exists() else None
_SECONDS = 0.01
_FULL, _STEP = 0.7, 0.1  # shares of the budget: where it first trims, and the growth between trims


def resident_mb() -> float:
    return int(_SIZES.read_bytes().split()[1]) * mmap.PAGESIZE / MEGABYTE


@contextmanager
def trimmed_within(budget_mb: float) -> Iterator[None]:
    """Give freed pages back whenever the process has grown by most of the budget.

    Tensors of ever new sizes leave holes in the heap, which can add up to more than the tensors
    do. Trimming after every step would make each of its pages fault again.
    """
    if (trim := _TRIM) is None:
        yield
        return
    done, full = threading.Event(), resident_mb() + _FULL * budget_mb

    def watch() -> None:
        limit = full
        while not done.wait(_SECONDS):
            if resident_mb() > limit:
                trim(0)
                limit = max(full, resident_mb() + _STEP * budget_mb)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
