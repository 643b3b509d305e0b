"""What `score` is given, from files or from Python, as sentences, captions or responses."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from rankgan.core.console import say
from rankgan.core.errors import UserError, some
from rankgan.data.prompts import shown
from rankgan.preparation.readers import cells
from rankgan.preparation.readers.captions.caption_files import (
    MAX_CAPTIONS_MB,
    image_name,
    open_captions,
    read_entries,
)
from rankgan.preparation.readers.captions.image_folders import metadata_files, read_folder
from rankgan.preparation.readers.captions.image_names import Finder, coco_id, unguarded
from rankgan.preparation.readers.columns import Entry, Wanted, image_columns, images_in
from rankgan.preparation.readers.formats import open_content
from rankgan.preparation.readers.markers import markers_note, unmarked
from rankgan.preparation.readers.pairs import holds_pairs, read_pairs
from rankgan.preparation.readers.tables import Table
from rankgan.preparation.readers.text_files import is_table, lines_of, read_lines, without_markers

Texts = str | os.PathLike[str] | Iterable[str] | Mapping[Any, str | list[str]]
_VAGUE = ("name", "file", "path")  # a table of sentences may have such a column too


class Scored:
    """The samples, or the references: files, a list of sentences, or captions by image."""

    def __init__(self, side: str, given: Any, wanted: Wanted) -> None:
        self.side, self.wanted = side, wanted
        self.files: list[Path] = []
        self.lines: list[str] | None = None
        self.by_image = given if isinstance(given, Mapping) else None
        given = list(given) if isinstance(given, Iterator) else given
        if isinstance(given, str | os.PathLike):
            self.files = [Path(given)]
        elif isinstance(given, list | tuple) and cells.mostly(_is_path, given, 1):
            self.files = list(map(Path, given))
        elif self.by_image is None:
            self.lines = lines_of(given)

    def has_captions(self) -> bool:
        return self.by_image is not None or any(map(self._names_images, self.files))

    def sentences(self, other: "Scored | None") -> list[str]:
        """A column that was named is the tables', if some of the files are plain."""
        shared = other.files if other and other.wanted == self.wanted else []
        tables = list(filter(_is_table, self.files + shared)) if self.wanted.text else []
        lines = list(self.lines or [])
        for file in self.files:
            lines += read_lines(file, None if tables and file not in tables else self.wanted.text)
        lines, count = without_markers(lines)
        self._note(count)
        return lines

    def captions(self) -> list[Entry]:
        if self.lines is not None:
            raise UserError(f"the {self.side} name no pictures, so they are of another kind")
        entries = [entry for file in self.files for entry in self._entries(file)]
        for image, own in (self.by_image or {}).items():
            texts = [own] if isinstance(own, str) else lines_of(own)
            entries += [Entry(text, image=str(image)) for text in texts]
        texts, count = unmarked([unguarded(entry.text) for entry in entries])
        self._note(count)
        return [entry._replace(text=text) for entry, text in zip(entries, texts, strict=True)]

    @cached_property
    def responses(self) -> dict[str, list[str]]:
        """By prompt. A file that names its own columns, as `respond` does, needs no help."""
        if self.lines is not None:
            raise UserError(f"the {self.side} have no prompts, so they are of another kind")
        given = (self.by_image or {}).items()
        found = {str(key): [own] if isinstance(own, str) else [*own] for key, own in given}
        for file in self.files:
            own_columns = self.side == "samples" and not self.wanted.text and holds_pairs(file)
            for entry in read_pairs(file, Wanted() if own_columns else self.wanted):
                found.setdefault(shown(entry.prompt), []).append(entry.text)
        return found

    def answers(self, references: "Scored") -> bool:
        """Whether both are files of pairs, and the references have every prompt of these."""
        files = [*self.files, *references.files]
        if not (self.files and references.files) or any(map(os.path.isdir, files)):
            return False
        if self.has_captions() or not all(map(holds_pairs, files)):
            return False
        return self.responses.keys() <= references.responses.keys()

    def _entries(self, file: Path) -> list[Entry]:
        """Bare ids are images' names here, since the other side has captions."""
        if os.path.isdir(file):  # noqa: PTH112 (a long name is no error)
            return read_folder(file, self.wanted if metadata_files(file) else Wanted())
        try:
            return read_entries(file, self.wanted)[0]
        except UserError as error:
            if self.wanted.image or self._names_images(file):
                raise
            raise UserError(
                f"the {self.side} in {file} name no pictures, and the other file has captions. "
                f"Give sentences with sentences, or captions with captions ({error})"
            ) from None

    def _names_images(self, file: Path) -> bool:
        if os.path.isdir(file):  # noqa: PTH112
            return True
        if self.wanted.whole_lines or not _is_table(file):
            return False
        table = open_captions(file, self.wanted, keyed=False)
        if isinstance(table, list):
            return any(entry.image for entry in table)
        if not isinstance(table, Table):
            return True
        columns = image_columns(table) if table.rows else []
        named = any(cells.plain(table.names[column]) not in _VAGUE for column in columns)
        first = table.rows[0].cells if columns else ()
        return named or any(cells.is_image(name) for cell in first for name in images_in(cell))

    def _note(self, markers: int) -> None:
        for note in markers_note(markers):
            say(f"note: in the {self.side}, {note}")


def _is_table(file: Path) -> bool:
    return is_table(open_content(file, MAX_CAPTIONS_MB))


def _is_path(item: object) -> bool:
    """A list of files' names is no list of sentences."""
    named = isinstance(item, str) and os.path.isfile(item)  # noqa: PTH113 (a long name is no error)
    return named or isinstance(item, os.PathLike)


def by_prompt(
    samples: Scored, references: Scored | None
) -> tuple[list[list[str]], list[list[str]]]:
    """The responses to each prompt in `samples`, and its references if there are any."""
    own = samples.responses
    if references is None:
        return [*own.values()], []
    known = {prompt: [*filter(None, texts)] for prompt, texts in references.responses.items()}
    if absent := [f"{prompt:.40}" for prompt in own if not known.get(prompt)]:
        raise UserError(f"the references have no response to {some(absent, 3)}")
    if (count := sum(map(len, own.values()))) > len(own):
        say(f"note: accuracy is of each prompt's first response, of {count:,} responses in all")
    return [*own.values()], [known[prompt] for prompt in own]


def by_image(
    results: list[Entry], references: list[Entry] | None
) -> tuple[list[list[str]], list[list[str]]]:
    """The captions of each image in `results`, and its references if there are any."""
    groups, names = defaultdict[str, list[str]](list), {}
    if references is None:
        for entry in results:
            groups[entry.image].append(entry.text)
        return list(groups.values()), []
    for entry in references:
        if entry.text.strip():
            groups[name := image_name(entry.image)].append(entry.text)
            names[str(coco_id(name) if entry.coco_id is None else entry.coco_id)] = name
    finder, captions, absent = Finder(groups), dict[str, list[str]](), dict[str, None]()
    for entry in results:
        image = image_name(entry.image)
        if found := names.get(image) or finder.find(image) or names.get(str(coco_id(image))):
            captions.setdefault(found, []).append(entry.text)
        else:
            absent[image] = None
    if absent:
        raise UserError(
            f"the reference set has no caption of {some(list(absent), 3)}; "
            f"its images are {some(list(groups), 3)}"
        )
    if len(captions) < len(results):
        say(f"note: accuracy is of each image's first caption, of {len(results):,} captions in all")
    if len(captions) < len(groups):
        say(f"note: {len(captions):,} of the {len(groups):,} images with references have a result")
    return list(captions.values()), [groups[name] for name in captions]
