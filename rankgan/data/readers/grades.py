"""People's grades of captions for pictures, in the form of Flickr8k's ExpertAnnotations.txt."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from rankgan.core.errors import UserError
from rankgan.data.readers.containers import open_content
from rankgan.data.readers.tables import read_table

MAX_GRADES_MB = 16
_GRADE = r"[\t ]+-?\d{1,9}(?:\.\d+)?"
_LINE = re.compile(rf"([^\t]+)\t([^\t]+)#(\d{{1,9}})((?:{_GRADE})+)")


class Graded(NamedTuple):
    image: str
    caption: str
    grades: list[float]


def read_grades(path: Path, captions: Mapping[str, list[str]]) -> list[Graded]:
    """`captions` has each test picture's. A pair whose caption is one of its picture's own is
    left out, since a score with references would find it among them."""
    pairs = []
    table = read_table(open_content(path, MAX_GRADES_MB), MAX_GRADES_MB, set(), False)
    for number, found, _ in table.rows:
        if not (row := _LINE.fullmatch("\t".join(found).strip())):
            raise UserError(f"{path}, line {number}: not PICTURE, PICTURE#N and grades")
        image, source, index = row[1], row[2], int(row[3])
        if absent := [name for name in (image, source) if name not in captions]:
            raise UserError(f"{path}, line {number}: {absent[0]} is not in the test split")
        if index >= len(captions[source]):
            raise UserError(f"{path}, line {number}: {source} has no caption #{index}")
        if captions[source][index] not in captions[image]:
            pairs.append(Graded(image, captions[source][index], [*map(float, row[4].split())]))
    if len({grade for pair in pairs for grade in pair.grades}) < 2:
        raise UserError(f"{path}: it needs two different grades, of other pictures' captions")
    return pairs
