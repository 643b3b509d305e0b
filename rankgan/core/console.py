"""Messages and progress bars. Both go to standard error, from the first rank only."""

import os
import sys
from collections.abc import Collection, Iterator
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")


def is_first_rank() -> bool:
    return os.environ.get("RANK", "0") == "0"


def say(message: str) -> None:
    if is_first_rank():
        tqdm.write(message, file=sys.stderr)


def progress(label: str, total: int, done: int = 0) -> "tqdm[Any]":
    # A log file gets a line now and then, where a terminal gets a moving bar.
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(
        desc=label,
        total=total,
        initial=done,
        mininterval=interval,
        maxinterval=60,
        disable=not is_first_rank(),
    )


def tracked(label: str, items: Collection[T]) -> Iterator[T]:
    with progress(label, len(items)) as bar:
        for item in items:
            yield item
            bar.update()
