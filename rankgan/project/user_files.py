"""A user's new files, read and checked before any project holds them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from rankgan.core.console import say
from rankgan.core.errors import UserError, some
from rankgan.core.kinds import Kind
from rankgan.data.prompts import messages_of
from rankgan.preparation.readers.captions.caption_files import (
    MAX_CAPTIONS_MB,
)
from rankgan.preparation.readers.columns import Entry, Wanted
from rankgan.preparation.readers.formats import open_content
from rankgan.preparation.readers.pairs import are_pairs, read_pairs
from rankgan.preparation.readers.split_names import splits_of_sources
from rankgan.preparation.readers.stored_records import dumped_records
from rankgan.preparation.readers.text_files import (
    MAX_TEXT_MB,
    BySplit,
    by_split,
    is_table,
    open_text,
)

_SHOWN = 3


@dataclass(frozen=True)
class Given:
    """The data that `init` or `add` was given."""

    text: list[Path]
    images: list[Path]
    captions: list[Path]  # if none, they lie with the images
    wanted: Wanted

    def __post_init__(self) -> None:
        if bool(self.text) == bool(self.images) or (self.text and self.captions):
            raise UserError("give --text FILE, or --images DIR and perhaps --captions FILE")
        if self.wanted.image and self.text:
            raise UserError("--image-column is for captions, and not for --text")
        if (self.wanted.prompt or self.wanted.label) and self.images:
            raise UserError("--prompt-column and --label-column are for --text")

    @cached_property
    def kind(self) -> Kind:
        if self.images:
            return "captions"
        return "responses" if are_pairs(self.text, self.wanted) else "text"


class Stored(NamedTuple):
    """What a project keeps so that its stages read the same: the one file, or else the records."""

    name: str
    source: Path | str  # a file to copy, or the text to write
    columns: Wanted = Wanted()


def take_text(paths: list[Path], wanted: Wanted) -> tuple[BySplit, Stored]:
    columns = columns_by_file(paths, wanted)
    tables = [path for path in columns if is_table(open_content(path, MAX_TEXT_MB))]
    splits = splits_by_file(list(columns))
    lines: BySplit = {}
    for path, own in columns.items():
        is_plain = tables and path not in tables and not own.whole_lines  # the column is a table's
        text = open_text(path, Wanted() if is_plain else own)
        for split, sentences in by_split(path, text).items():
            lines.setdefault(split or splits.get(path), []).extend(sentences)
    show_records([line for own in lines.values() for line in own if line])
    if len(columns) == 1 and len(wanted.texts) < 2:
        return lines, stored_copy("text", paths[0], wanted, text.columns)
    entries = (Entry(line, split) for split, own in lines.items() for line in own)
    return lines, Stored("text.jsonl", dumped_records(entries))


def take_pairs(paths: list[Path], wanted: Wanted) -> tuple[list[Entry], Stored]:
    columns = columns_by_file(paths, wanted)
    splits = splits_by_file(list(columns))
    entries = [
        entry._replace(split=entry.split or splits.get(path))
        for path, own in columns.items()
        for entry in read_pairs(path, own)
    ]
    whole = (entry for entry in entries if entry.prompt and entry.text)
    show_records([f"{messages_of(e.prompt)[-1]['content']:.72} -> {e.text}" for e in whole])
    if len(columns) > 1 or len(wanted.texts) > 1:
        named = wanted._replace(text=wanted.texts[0] if len(wanted.texts) == 1 else None)
        return entries, Stored("pairs.jsonl", dumped_records(entries), named)
    stored = stored_copy("pairs", paths[0], wanted, Wanted())
    return entries, stored._replace(columns=wanted._replace(text=stored.columns.text))


def distinct_paths(paths: list[Path]) -> list[Path]:
    return list({path.resolve(): path for path in paths}.values())


def columns_by_file(files: list[Path], wanted: Wanted) -> dict[Path, Wanted]:
    """As many columns as files go in pairs. Otherwise every table has them all."""
    distinct = distinct_paths(files)
    if len(distinct) != len(wanted.texts):
        return dict.fromkeys(distinct, wanted)
    pairs = zip(distinct, wanted.texts, strict=True)
    return {file: wanted._replace(text=name) for file, name in pairs}


def splits_by_file(files: list[Path]) -> dict[Path, str]:
    """By their names, as `train.csv` and `test.csv`, or else by their folders'."""
    for names in ([f.name.partition(".")[0] for f in files], [f.parent.name for f in files]):
        if len(files) > 1 and (splits := splits_of_sources(names)):
            found = {
                f: splits[name] for f, name in zip(files, names, strict=True) if name in splits
            }
            say(f"splits by name: {some([f'{file} is {split}' for file, split in found.items()])}")
            return found
    return {}


def show_records(records: list[str]) -> None:
    """The first, the middle and the last, where a misread header or footer would show."""
    places = {place * (len(records) - 1) // (_SHOWN - 1) for place in range(_SHOWN)}
    lines = (" ".join(records[place].split()) for place in sorted(places) if records)
    say("\n".join(["as read:", *(f"  {line:.150}" for line in lines)]))


def stored_copy(stem: str, path: Path, wanted: Wanted, found: Wanted) -> Stored:
    """Under a name, and with columns, by which the stages will read it as the original was read."""
    chosen = Wanted(next(iter(wanted.texts), found.text), wanted.image or found.image)
    content = open_content(path, MAX_CAPTIONS_MB)
    is_named = chosen.text or wanted.prompt or wanted.label
    is_sheet = content.named_as_table if stem == "pairs" and not is_named else is_named
    suffixes = {"json": ".json", "text": ".csv" if stem != "captions" and is_sheet else ".txt"}
    suffix = ".txt" if chosen.whole_lines else suffixes.get(content.form, content.suffix)
    packed = ".gz" if path.name.lower().endswith(".gz") else ""
    return Stored(f"{stem}{suffix}{packed}", path, chosen)
