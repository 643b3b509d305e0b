"""The files in which `rankgan add` keeps new captions (docs/formats.md)."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from rankgan.core.files import check_format, read_json
from rankgan.data.readers.caption_files import Record

FORMAT_VERSION = 1


class Additions(NamedTuple):
    records: tuple[Record, ...] = ()
    pictures: frozenset[str] = frozenset()  # copied in, whichever file holds their captions

    def __or__(self, later: "Additions") -> "Additions":
        return Additions(self.records + later.records, self.pictures | later.pictures)

    def to_dict(self) -> dict[str, Any]:
        header = {"format": "additions", "version": FORMAT_VERSION}
        records = [record._asdict() for record in self.records]
        return header | {"pictures": sorted(self.pictures), "records": records}


def read_additions(paths: Iterable[Path]) -> Additions:
    found = Additions()
    for path in paths:
        stored = read_json(path)
        check_format(path, stored, "additions", FORMAT_VERSION)
        records = tuple(Record(**record) for record in stored["records"])
        found |= Additions(records, frozenset(stored["pictures"]))
    return found
