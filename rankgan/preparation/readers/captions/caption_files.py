"""Caption files of every supported form, read into the same records."""

import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.files import check_format, read_json
from rankgan.preparation.readers.columns import FLAGS, Entry, Wanted, checked, choose_columns
from rankgan.preparation.readers.formats import open_content, parse_document
from rankgan.preparation.readers.stored_records import read_records
from rankgan.preparation.readers.tables import Table, from_document, read_table

MAX_CAPTIONS_MB = 512
ADDITIONS_VERSION = 1


class Record(NamedTuple):
    image: str
    caption: str  # on one line, with single spaces
    split: str | None = None
    coco_id: int | None = None


def read_captions(path: Path, wanted: Wanted = Wanted()) -> list[Record]:  # noqa: B008
    return as_records(read_entries(path, wanted)[0])


def read_entries(path: Path, wanted: Wanted) -> tuple[list[Entry], Wanted]:
    """The captions, and the names of the columns that they came from."""
    opened = open_captions(path, wanted, keyed=True)
    if isinstance(opened, Table):
        return table_entries(opened, wanted)
    if isinstance(opened, list):
        return _unflagged(path, opened), Wanted()
    entries = list(_nested(path, opened))
    say(f"{path.name}: {'COCO' if 'annotations' in opened else 'Karpathy'}'s JSON")
    return _unflagged(path, entries), Wanted()


def table_entries(table: Table, wanted: Wanted) -> tuple[list[Entry], Wanted]:
    columns = choose_columns(table, wanted, has_images=True)
    say(columns.describe())
    return _unflagged(table.path, columns.entries()), columns.chosen()


def _unflagged(path: Path, entries: list[Entry]) -> list[Entry]:
    kept = [entry for entry in entries if not entry.flagged]
    if flagged := len(entries) - len(kept):
        say(f"{path.name}: captions left out, marked as rejected or canned: {flagged:,}")
    if not kept:
        raise UserError(f"{path}: the file holds no captions")
    return kept


def open_captions(path: Path, wanted: Wanted, keyed: bool) -> Table | dict[str, Any] | list[Entry]:
    """A table, COCO's or Karpathy's document, or a project's own records."""
    content = open_content(path, MAX_CAPTIONS_MB)
    if content.form == "records":
        return read_records(content)
    if content.form != "json":
        return read_table(content, wanted.names(), keyed)
    document = parse_document(content)
    if _lists_images(document):
        return dict(document)
    return from_document(path, document, wanted.names(), keyed)


def as_records(entries: list[Entry]) -> list[Record]:
    return [
        Record(image_name(image), _tidy(text), split, number if isinstance(number, int) else None)
        for text, split, image, number, *_ in entries
    ]


def read_ids(path: Path) -> dict[str, int | str]:
    """Each image's id in COCO annotations, which need hold no captions."""
    document = parse_document(open_content(path, MAX_CAPTIONS_MB))
    try:
        return {str(_file_name(image)): image["id"] for image in document["images"]}
    except (KeyError, TypeError, AttributeError):
        raise UserError(
            f"{path}: not COCO's JSON, with each image's `file_name` and `id`"
        ) from None


def image_name(name: str) -> str:
    """The one spelling of a relative path, whichever system wrote it."""
    return unicodedata.normalize("NFC", name.strip().replace("\\", "/")).removeprefix("./")


def _tidy(caption: str) -> str:
    return unicodedata.normalize("NFC", " ".join(caption.split()))


def _lists_images(document: Any) -> bool:
    """Whether it is COCO's or Karpathy's, and not plain records under the key `images`."""
    match document:
        case {"images": _, "annotations": _} | {"images": [{"sentences": [dict(), *_]}, *_]}:
            return True
        case {"images": [dict() as first, *_]}:
            return not any(word in key for key in first for word in ("caption", "text", "sentence"))
    return False


def _file_name(image: dict[str, Any]) -> Any:
    """COCO's own tools need only an id."""
    return image.get("file_name") or str(image["id"])


def _nested(path: Path, document: Any) -> Iterator[Entry]:
    try:
        if "annotations" in document:
            names = {str(image["id"]): _file_name(image) for image in document["images"]}
            for entry in document["annotations"]:
                number, flagged = entry["image_id"], any(map(entry.get, FLAGS))
                name = names.get(str(number), f"image_id {number}")
                yield _entry(path, Entry(entry["caption"], None, name, number, flagged))
        else:
            for image in document["images"]:
                name, split = image["filename"], str(image.get("split") or "")
                for entry in image["sentences"]:
                    caption = entry["raw"] if "raw" in entry else " ".join(entry["tokens"])
                    yield _entry(path, Entry(caption, split, name, image.get("cocoid")))
    except (KeyError, TypeError, AttributeError) as error:
        cause = f"the key {error} is missing" if isinstance(error, KeyError) else "another shape"
        raise UserError(f"{path}: not COCO's or Karpathy's caption JSON: {cause}") from None


def _entry(path: Path, entry: Entry) -> Entry:
    if not (isinstance(entry.image, str) and isinstance(entry.text, str | None)):
        raise UserError(f"{path}: image {entry.image!r:.80}: its name and captions must be text")
    return checked(entry._replace(text=entry.text or ""), f"{path}: {entry.image}")


class Additions(NamedTuple):
    """The new captions that `rankgan add` keeps in files of their own."""

    records: tuple[Record, ...] = ()
    images: frozenset[str] = frozenset()  # copied in, whichever file holds their captions

    def __or__(self, later: "Additions") -> "Additions":
        return Additions(self.records + later.records, self.images | later.images)

    def to_dict(self) -> dict[str, Any]:
        header = {"format": "additions", "version": ADDITIONS_VERSION}
        records = [record._asdict() for record in self.records]
        return header | {"pictures": sorted(self.images), "records": records}


def read_additions(paths: Iterable[Path]) -> Additions:
    found = Additions()
    for path in paths:
        stored = read_json(path)
        check_format(path, stored, "additions", ADDITIONS_VERSION)
        records = tuple(Record(**record) for record in stored["records"])
        found |= Additions(records, frozenset(stored["pictures"]))
    return found
