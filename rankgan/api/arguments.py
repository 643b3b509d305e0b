"""Turning a caller's slips, and the system's refusals, into a `UserError`."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Any, ParamSpec, TypeVar

from rankgan.core.errors import UserError

P = ParamSpec("P")
R = TypeVar("R")

_PATH = (str, os.PathLike)
# By a parameter's name, its types and their description. Pydantic checks the other parameters.
_SINGLE: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(("model", "path", "folder", "weights", "oracle"), (_PATH, "a path")),
    **dict.fromkeys(("generator", "backbone"), (_PATH, "a name or a path")),
    **dict.fromkeys(("n", "seed"), (Integral, "a whole number")),
    **dict.fromkeys(("device", "image_column", "prompt_column", "label_column"), (str, "a string")),
    "instruction": (str, "a string"),
    "done": (Mapping, "a dict of captions by path"),
    "settings": (Mapping, "a dict with sections of params.yaml"),
}
# Likewise, the types of the items of those that take a path or a list.
_LINES = "a file's path or a flat list of strings"
_LISTS: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(("sentences", "samples", "trained_on"), (str, _LINES)),
    "references": (_PATH, _LINES),
    "images": (_PATH, "a path or a flat list of paths"),
    "data": (object, "a file's path, or a list of sentences, pairs, dicts or chats"),
}


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """For each public function and method."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        bound = signature.bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            if value is not signature.parameters[name].default:
                bound.arguments[name] = _checked(name, value)
        try:
            return function(*bound.args, **bound.kwargs)
        except OSError as error:
            if not error.filename:
                raise
            raise UserError(f"{error.filename!s:.200}: {error.strerror}") from error

    return wrapper


def _checked(name: str, value: Any) -> Any:
    if name in _LISTS:
        return _listed(name, value, *_LISTS[name])
    if name in ("column", "reference_column"):
        names = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(each, str) for each in names):
            raise UserError(f"{name}: pass a string, or a list of them (got {value!r:.60})")
    types, wanted = _SINGLE.get(name, (object, ""))
    if not isinstance(value, types):
        raise UserError(f"{name}: pass {wanted} (got {value!r:.60})")
    return int(value) if types is Integral else value


def _listed(name: str, value: Any, types: Any, wanted: str) -> Any:
    if isinstance(value, str) and name != "images" and not os.path.exists(value):  # noqa: PTH110
        raise UserError(f"{value:.200}: no such file; as {name}, pass {wanted}")
    if isinstance(value, (*_PATH, Mapping)):
        return value
    # A data frame would give the names of its columns.
    if not isinstance(value, Iterable) or hasattr(value, "columns"):
        raise UserError(f"{name}: pass {wanted} (got {type(value).__name__})")
    items = list(value)
    for number, item in enumerate(items, 1):
        if not isinstance(item, types):
            raise UserError(f"{name}: pass {wanted}; item {number} is {item!r:.60}")
    return items
