"""The file in which a project keeps what it read from several sources (docs/formats.md).

Its records are read as they stand: all that had to be found or taken out has been.
"""

import json
from collections.abc import Iterable

from rankgan.core.errors import UserError
from rankgan.core.files import check_format
from rankgan.data.prompts import checked_prompt
from rankgan.preparation.readers.columns import Entry, checked
from rankgan.preparation.readers.formats import Content, parse_document

VERSION = 2


def dumped_records(entries: Iterable[Entry]) -> str:
    rows: list[dict[str, object]] = [{"format": "records", "version": VERSION}]
    for text, split, image, coco_id, _, prompt in entries:
        rest = {
            "image": image or None,
            "split": split,
            "coco_id": coco_id,
            "prompt": prompt or None,
        }
        rows.append({"text": text} | {k: value for k, value in rest.items() if value is not None})
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def read_records(content: Content) -> list[Entry]:
    document = parse_document(content)
    header, *rows = document if isinstance(document, list) else [document]
    check_format(content.path, header, "records", VERSION)
    entries = []
    for number, row in enumerate(rows, 1):
        where = f"{content.path}: record {number}"
        match {"image": "", "split": None} | row if isinstance(row, dict) else row:
            case {"text": str(text), "image": str(image), "split": str() | None as split}:
                prompt = checked_prompt(row.get("prompt", ""), where)
                entry = Entry(text, split, image, row.get("coco_id"), prompt=prompt)
                entries.append(checked(entry, where))
            case _:
                raise UserError(f"{where} needs a `text`; that, `image` and `split` are strings")
    return entries
