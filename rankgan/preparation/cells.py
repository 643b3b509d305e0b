"""What a table's cell holds, and what its column's name says."""

import ast
import json
import re

from rankgan.vision.pictures import EXTENSIONS

# Column names as `plain` spells them, in order of preference.
IMAGE_NAMES = (
    *("filename", "imagename", "imagefile", "imagefilename", "image", "file", "imagepath"),
    *("filepath", "path", "img", "photo", "picture", "imageid", "name"),
)
TEXT_NAMES = (
    *("caption", "comment", "sentence", "description", "text", "raw", "title", "content"),
    *("body", "line", "review", "tweet", "headline", "smiles"),
)
SPLIT_NAMES = ("split", "subset", "partition")
SPLITS = {
    **dict.fromkeys(("train", "training", "restval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}

SUFFIX = "|".join(map(re.escape, EXTENSIONS))
# What Flickr's files put after a picture's name: `#0`, or with a language `#en#0`.
KEY_TAG = r"(?:#[\w-]+)*#\d+(?:#[\w-]+)?"
_PICTURE = re.compile(rf"[^\n]+(?:{SUFFIX})(?:#[\w-]+)*|\S+{KEY_TAG}", re.IGNORECASE)
_NUMBER = re.compile(
    r"[\[(]?[-+$€£]?[.,]?\d[\d.,:/T+-]*(?:e[-+]?\d+)?[%Z]?[\])]?"
    r"|\[[\d\s.,e+-]*\]|\d[\d./-]+ \d\d?:[\d:.+]+|true|false",
    re.IGNORECASE,
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_WEEKDAY, _DAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}", r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(?:{_WEEKDAY},? )?(?:{_DAY}[ -]{_MONTH}|{_MONTH}(?: {_DAY})?)"
    r",?[ -]\d{2}[\d:+, -]*(?:[ap]m|gmt|utc)?",
    re.IGNORECASE,
)
_STRING = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_LIST = re.compile(rf"\[\s*(?:(?:{_STRING})[\s,]*)*\]")


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def stem(name: str) -> str:
    """`Caption 2` and `captions` are both `caption`."""
    word = plain(name).rstrip("0123456789")
    return word[:-1] if word.endswith("s") and word[:-1] in TEXT_NAMES else word


def is_picture(cell: str) -> bool:
    return len(cell) < 1000 and bool(_PICTURE.fullmatch(cell.strip()))


def is_number(cell: str) -> bool:
    """Or a date, a truth value or a list of numbers."""
    return len(cell) < 1000 and any(form.fullmatch(cell.strip()) for form in (_NUMBER, _DATE))


def is_split(cell: str) -> bool:
    return cell.strip().lower() in SPLITS


def is_label(cell: str) -> bool:
    return is_picture(cell) or is_number(cell) or is_split(cell)


def listed(cell: str) -> list[str] | None:
    """The strings of a list that JSON, Python or NumPy wrote into one cell."""
    if not _LIST.fullmatch(cell := cell.strip()):
        return None
    try:
        return [_unescaped(literal) for literal in re.findall(_STRING, cell)]
    except (ValueError, SyntaxError):
        return None


def _unescaped(literal: str) -> str:
    if "\\" not in literal:
        return literal[1:-1]
    try:
        return str(json.loads(literal))
    except ValueError:
        return str(ast.literal_eval(literal))
