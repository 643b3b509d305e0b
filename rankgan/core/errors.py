"""The exceptions that users see as a message, and helpers to word them."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class UserError(Exception):
    """A problem with a file, a setting or the machine. The message names it and its cause."""


class Stopped(BaseException):
    """A signal has ended `rankgan run`. It is no `Exception`, since no stage has failed."""


def suggest(name: object, valid: Iterable[str]) -> str:
    """The nearest valid name, or all of them when none is near."""
    names = sorted(map(str, valid))
    near = get_close_matches(str(name), names, n=1)
    return f"did you mean '{near[0]}'?" if near else f"choose from: {', '.join(names)}"


def some(names: Sequence[str], shown: int = 5) -> str:
    """A list short enough for a message."""
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest
