"""What a table's cell holds, and what its column's name says."""

import ast
import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rankgan.data.image_files import EXTENSIONS

# Column names as `plain` spells them, in order of preference.
IMAGE_NAMES = (
    *("filename", "imagename", "imagefile", "imagefilename", "image", "file", "imagepath"),
    *("filepath", "path", "img", "photo", "picture", "imageid", "imageurl", "imagesrc", "name"),
)
TEXT_NAMES = (
    *("caption", "comment", "sentence", "description", "text", "raw", "title", "content"),
    *("body", "line", "review", "tweet", "headline", "smiles"),
)
NAMES = {*IMAGE_NAMES, *TEXT_NAMES, "split", "subset", "partition", "id", "label"}
SPLITS = {
    **dict.fromkeys(("train", "training", "restval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
SUFFIX = "|".join(map(re.escape, EXTENSIONS))
TAG = r"(?:#[\w-]+){0,3}#\d+(?:#[\w-]+)?"  # Flickr's, after an image's name: `#0` or `#en#0`
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
WEEKDAY, _DAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}", r"\d\d?(?:st|nd|rd|th)?"
_TIME = r"[\d:.+, -]*(?:[ap]m ?)?(?:(?:gmt|utc)[\d:+-]*|[a-z]{1,2}[sd]t)?"
_NOT_TEXT = {
    "numbers": r"[\[(]?[-+$€£]?[.,]?\d[\d.,:/T+-]*(?:e[-+]?\d+)?[%Z]?[\])]?|\[[\d\s.,e+-]*\]"
    rf"|true|false|\d[\d./-]+,? \d\d?:{_TIME}"
    rf"|(?:{WEEKDAY},? )?(?:{_DAY}[ -]{MONTH}|{MONTH}(?: {_DAY})?),?[ -]\d\d{_TIME}",
    "split names": "|".join(SPLITS),
    "pictures' names": rf"[^\n]+(?:{SUFFIX})(?:[?#]\S+)?|\S+{TAG}",
    "addresses": r"\w+://\S+",
    "nested lists": r"""\[\[["'].*""",
}
_KINDS = re.compile("|".join(f"({form})" for form in _NOT_TEXT.values()), re.IGNORECASE)
_STRING = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def stem(name: str) -> str:
    """`Caption 2` and `captions` are both `caption`."""
    word = plain(name).rstrip("0123456789")
    return word[:-1] if word.endswith("s") and word[:-1] in TEXT_NAMES else word


def known(given: Iterable[str], names: set[str] = NAMES) -> list[str]:
    return [name for name in given if plain(name) in names or stem(name) in names]


def kind(cell: str) -> str:
    """What it holds, if that is not text. Dates and truth values count as numbers."""
    found = _KINDS.fullmatch(cell.strip()[:1000])
    return list(_NOT_TEXT)[found.lastindex - 1] if found and found.lastindex else ""


def is_image(cell: str) -> bool:
    return kind(cell) == "pictures' names"


def mostly(test: Callable[[Any], object], items: Sequence[Any], share: float = 0.8) -> bool:
    return bool(items) and sum(bool(test(item)) for item in items) >= share * len(items)


def listed(cell: str) -> list[str] | None:
    """The texts of a list that JSON, Python or NumPy wrote into one cell."""
    try:
        if re.match(r'\s*(\[\s*\{\s*"|\{"text":)', cell):
            return _texts_in(json.loads(cell))
        if re.fullmatch(rf"\s*\[\s*(?:(?:{_STRING})[\s,]*)*\]\s*", cell):
            return list(map(_unescaped, re.findall(_STRING, cell)))
    except (ValueError, SyntaxError, RecursionError):
        pass
    return None


def _unescaped(literal: str) -> str:
    try:
        return str(json.loads(literal))
    except ValueError:
        return str(ast.literal_eval(literal))


def _texts_in(value: Any, named: bool = False) -> list[str]:
    """What stands under a text's name, however deep an annotation tool has nested it."""
    if isinstance(value, dict) and not value.get("was_cancelled"):  # Label Studio's flag
        name = next((name for name in TEXT_NAMES if name in value), None)
        return _texts_in(value[name], True) if name else _texts_in(list(value.values()))
    if isinstance(value, list):
        return [text for item in value for text in _texts_in(item, named)]
    return [value] if named and isinstance(value, str) else []
