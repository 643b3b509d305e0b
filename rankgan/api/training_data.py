"""What kind of data `train` was given, and its reader."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rankgan.api import PathLike
from rankgan.core.errors import UserError
from rankgan.core.files import require_file
from rankgan.core.kinds import Kind
from rankgan.data.image_files import EXTENSIONS
from rankgan.data.prompts import Message, Prompt, checked_prompt
from rankgan.data.tokenizer import as_typed
from rankgan.preparation.readers.captions.caption_files import Record, image_name
from rankgan.preparation.readers.columns import NO_COLUMN, Entry, Wanted
from rankgan.preparation.readers.pairs import are_pairs, pairs_of, read_pairs
from rankgan.preparation.readers.text_files import read_corpus
from rankgan.project.sizing import Reader, caption_reader, pair_reader, sentence_reader

Data = (
    PathLike
    | Iterable[str]
    | Iterable[tuple[PathLike | Prompt, str]]
    | Iterable[Mapping[str, Any] | list[Message]]
)


def reader_of(data: Data, wanted: Wanted) -> tuple[Kind, Reader]:
    if isinstance(data, str | os.PathLike):
        if are_pairs([Path(data)], wanted):
            return "responses", pair_reader(read_pairs(Path(data), wanted), wanted)
        return "text", sentence_reader(read_corpus(Path(data), wanted))
    rows: list[Any] = list(data.items() if isinstance(data, Mapping) else data)
    forms = list(map(_form, rows))
    for number, (row, form) in enumerate(zip(rows, forms, strict=True), 1):
        if not form or form != forms[0]:
            raise UserError(
                "give only sentences, only (picture's path, caption) or (prompt, response) pairs, "
                f"only dicts or only chats; item {number} is {row!r:.60}"
            )
    if "pair" in forms and (wanted.label or wanted.prompt or not _name_images(rows)):
        checked = ((checked_prompt(p, f"item {n}"), text) for n, (p, text) in enumerate(rows, 1))
        if not any(wanted):
            entries = [Entry(as_typed(text), prompt=prompt) for prompt, text in checked]
            return "responses", pair_reader(entries, wanted)
        rows, forms = [{"1": first, "2": second} for first, second in checked], ["dict"]
    if "dict" in forms or "chat" in forms:
        return _of_records(rows, wanted)
    if any(wanted):
        raise UserError("column: this names a column of a file, and the data is no file")
    if "pair" not in forms:
        return "text", sentence_reader({None: [line.strip() for line in rows if line.strip()]})
    for image, _ in rows:
        require_file(Path(image))
    paths = [str(Path(image).absolute()) for image, _ in rows]
    records = [Record(image_name(path), row[1]) for path, row in zip(paths, rows, strict=True)]
    return "captions", caption_reader(records, Path(), dict.fromkeys(paths))


def _of_records(rows: list[Any], wanted: Wanted) -> tuple[Kind, Reader]:
    records = [dict(row) if isinstance(row, Mapping) else {"messages": [*row]} for row in rows]
    if wanted.prompt == NO_COLUMN:
        raise UserError("prompt_column: for a model with no prompts, give a list of sentences")
    return "responses", pair_reader(pairs_of(records, wanted), wanted)


def _form(row: Any) -> str:
    match row:
        case str():
            return "sentence"
        case Mapping():
            return "dict"
        case [str() | os.PathLike() | list(), str()]:
            return "pair"
        case [Mapping(), *_]:
            return "chat"
    return ""


def _name_images(pairs: list[Any]) -> bool:
    """Most of them do, since a prompt may speak of a file too."""

    def is_image(first: Any) -> bool:
        if not isinstance(first, str):
            return isinstance(first, os.PathLike)
        return first.lower().endswith(tuple(EXTENSIONS)) or os.path.isfile(first)  # noqa: PTH113

    return 2 * sum(is_image(first) for first, _ in pairs) >= len(pairs)
