"""Which columns of a table hold the text, the image and the split: by content, then by name."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from statistics import median, mode
from typing import Any, NamedTuple

from rankgan.core.console import say
from rankgan.core.errors import UserError, some, suggest
from rankgan.data.prompts import Prompt
from rankgan.data.splits import SPLITS
from rankgan.data.tokenizer import tokenize
from rankgan.preparation.readers import cells
from rankgan.preparation.readers.conversations import (
    ASSISTANT,
    ROLE_KEYS,
    ROLES,
    USER,
    has_roles,
    read_turns,
    replies,
    role_of,
)
from rankgan.preparation.readers.delimited import MAX_LINE_CHARACTERS, SAMPLE
from rankgan.preparation.readers.scaffolding import bare_texts
from rankgan.preparation.readers.tables import Table

# Beside a column that is called `caption` or `text`, these are about it.
_ASIDES = (
    *("note", "notes", "comment", "remark", "remarks", "author", "photographer", "credit"),
    *("source", "license", "licence", "location", "keywords", "tags", "tokens"),
)
FLAGS = ("is_rejected", "is_precanned")  # VizWiz's, on captions that describe nothing
ASK = "--column (in params.yaml, data.column)"
_TAGGED = re.compile(rf"(.+(?:{cells.SUFFIX}))(?:#[\w-]+)+|(.+?){cells.TAG}", re.IGNORECASE)
NO_COLUMN = "none"  # in place of a column's name: the file is no table, whatever it looks like
Samples = dict[int, list[str]]


class Wanted(NamedTuple):
    """The columns that a user named, by name or by position from 1."""

    text: str | Sequence[str] | None = None
    image: str | None = None
    prompt: str | None = None
    label: str | None = None

    @property
    def texts(self) -> list[str]:
        return list(filter(None, [self.text] if isinstance(self.text, str) else self.text or ()))

    @property
    def whole_lines(self) -> bool:
        return self.texts == [NO_COLUMN]

    def settings(self) -> dict[str, Any]:
        """As keys of `data`."""
        keys = "column", "image_column", "prompt_column", "label_column"
        return dict(zip(keys, self, strict=True))

    def names(self) -> set[str]:
        given = (*self.texts, self.image, self.prompt, self.label)
        names = {cells.plain(name) for name in given if name and not name.isdecimal()}
        return names - {"", NO_COLUMN}


class Entry(NamedTuple):
    text: str
    split: str | None = None
    image: str = ""
    coco_id: int | str | None = None
    flagged: bool = False
    prompt: Prompt = ""  # or its label


class Columns(NamedTuple):
    table: Table
    texts: list[int]
    image: list[int]  # one or none
    split: list[int]  # likewise
    role: list[int]  # likewise, where each row is a turn of a conversation
    chats: list[int]  # those of `texts` that hold whole conversations

    def describe(self) -> str:
        text = "the assistant's replies" if self.role or self.chats else "text"
        taken = {"pictures": self.image, text: self.texts, "roles": self.role, "splits": self.split}
        return described(self.table, taken)

    def chosen(self) -> Wanted:
        """Names that find these columns again."""

        def name(own: list[int]) -> str | None:
            first = self.table.names[own[0]]
            # A long or odd name would not be safe in params.yaml.
            names = (n for n in (first, cells.stem(first)) if re.fullmatch(r"[\w .]{1,40}", n))
            found = (n for n in (*names, str(own[0] + 1)) if _find(self.table, n) == own)
            return next((n for n in found if n != NO_COLUMN), None)

        return Wanted(name(self.texts), name(self.image) if self.image else None)

    def entries(self) -> list[Entry]:
        """One for each text, in a cell or in a list. A row with none gives one that is empty."""
        entries = list(self._as_written())
        if self.role or self.chats:  # markup in a reply is part of what the assistant said
            return entries
        texts = bare_texts(self.table.path, [entry.text for entry in entries])
        return [entry._replace(text=text) for entry, text in zip(entries, texts, strict=True)]

    def _as_written(self) -> Iterator[Entry]:
        table, names = self.table, list(map(cells.plain, self.table.names))
        lists = [column for column in self.texts if _holds_lists(sample_of(table, column))]
        flags = [names.index(name) for name in map(cells.plain, FLAGS) if name in names]
        ids = [names.index(name) for name in ("cocoid", "imageid") if name in names]
        for row in table.rows:
            found = table.fitted(row, self.texts[0], max([self.texts[0], *self.image]))
            if any(role_of(found[column]) != ASSISTANT for column in self.role):
                continue
            texts: list[str] = []
            for column in self.texts:
                if has_roles(turns := read_turns(found[column])) or column in self.chats:
                    inside: list[str] | None = replies(turns)
                else:
                    inside = cells.listed(found[column]) if column in lists else None
                texts += filter(str.strip, [found[column]] if inside is None else inside)
            images = [name for column in self.image for name in images_in(found[column])]
            if len(images) > 1:
                raise UserError(f"{table.where(row)} names {len(images)} images; a caption has one")
            image = "".join(images)
            if "#" in image and (tagged := _TAGGED.fullmatch(image[:1000])):
                image = tagged[1] or tagged[2]
            if self.image and not image:
                if texts:
                    raise UserError(f"{table.where(row)} names no image")
                continue
            split = "".join(found[column] for column in self.split)
            number = next((int(found[c]) for c in ids if re.fullmatch(r"\d{1,99}", found[c])), None)
            flagged = any(found[column].lower() in ("true", "1") for column in flags)
            for text in texts or [""]:
                yield checked(Entry(text, split, image, number, flagged), table.where(row))


def images_in(cell: str) -> list[str]:
    """A name may stand bare, in a list, or in a turn of a conversation."""
    if not cell.startswith(("[", "{")):
        return [cell]
    if turns := read_turns(cell):
        return list(dict.fromkeys(image for turn in turns for image in turn.images))
    return [cell] if (names := cells.listed(cell)) is None else names


def checked(entry: Entry, where: str) -> Entry:
    """With its split under our name for it."""
    if len(entry.text) > MAX_LINE_CHARACTERS:
        raise UserError(f"{where}: a text is over the limit of {MAX_LINE_CHARACTERS:,} characters")
    name = (entry.split or "").strip().lower()
    if name and name not in cells.SPLITS:
        raise UserError(f"{where}: unknown split '{name:.40}'; {suggest(name, SPLITS)}")
    return entry._replace(split=cells.SPLITS.get(name))


def choose_columns(table: Table, wanted: Wanted, has_images: bool) -> Columns:
    if not table.rows:
        what = "holds no captions" if has_images else "is empty, but for any header"
        raise UserError(f"{table.path}: the file {what}")
    image = [_image_column(table, wanted)] if has_images else []
    samples = {column: sample_of(table, column) for column in range(len(table.names))}
    chats, role = chat_columns(table), role_columns(table)
    samples = {c: samples[c] for c in samples if c in chats or c not in (*image, *role)}
    kinds = {c: "" if c in chats else _not_text(sample) for c, sample in samples.items()}
    split = [column for column in split_columns(table) if column in samples]
    for column, sample in samples.items():  # "the back of 12.jpg" is a caption
        if cells.stem(table.names[column]) in cells.TEXT_NAMES and cells.mostly(_has_words, sample):
            kinds[column] = kinds[column].replace("pictures' names", "")
    if table.doubt:
        top = some([f"'{cell:.40}'" for cell in table.rows[0].cells if cell])
        doubt = f"{table.where(table.rows[0])} ({top}) may be a header. If it is, give the text's "
        if not wanted.text:
            raise UserError(f"{doubt}name to {ASK}; if it is not, give its position from 1")
        say(f"note: {doubt}name to {ASK}. With a position, that row is read as data")
    texts = list(
        dict.fromkeys(column for name in wanted.texts for column in named_columns(table, name))
    )
    if texts:  # once it is named, a column whose speakers are all people gives all their words
        chats = [c for c in chats if has_roles(t for cell in samples[c] for t in read_turns(cell))]
    if chats and set(texts) <= set(chats):
        texts = _with_replies(table, texts or chats, several=bool(texts))
    texts = texts or _texts(table, samples, kinds, has_images)
    for column in texts:
        what = kinds.get(column, "roles" if column in role else "pictures' names")
        if what and not (what == "numbers" and cells.stem(table.names[column]) in cells.TEXT_NAMES):
            raise UserError(f"{table.path}: {spelled(table, [column])} holds {what}, not text")
    split = [column for column in split if column not in texts][:1]
    return Columns(table, texts, image, split, role, [c for c in texts if c in chats])


def described(table: Table, taken: dict[str, list[int]]) -> str:
    """Which columns were `taken` for what, and which were not."""
    used = [f"{what} from {spelled(table, own)}" for what, own in taken.items() if own]
    rest = sorted(set(range(len(table.names))).difference(*taken.values()))
    unused = ", ".join(filter(None, [spelled(table, rest), *table.unread]))
    return f"{table.path.name}: {', '.join(used)}{unused and '; not used: '}{unused}"


def chat_columns(table: Table) -> list[int]:
    columns = range(len(table.names))
    return [c for c in columns if cells.mostly(read_turns, sample_of(table, c), 0.5)]


def role_columns(table: Table) -> list[int]:
    """One or none."""
    return [column for column in range(len(table.names)) if _holds_roles(table, column)][:1]


def split_columns(table: Table) -> list[int]:
    """By name, and then by content."""
    columns = range(len(table.names))
    named = [column for column in columns if cells.plain(table.names[column]) == "split"]
    return named + [c for c in columns if _not_text(sample_of(table, c)) == "split names"]


def _holds_roles(table: Table, column: int) -> bool:
    """Unlike labels that say whether a human or a model wrote each text, it is named for roles."""
    if cells.plain(table.names[column].rpartition(".")[2]) not in ROLE_KEYS:
        return False
    roles = [role_of(cell) for row in table.rows for cell in row.cells[column : column + 1] if cell]
    known = cells.mostly(ROLES.__contains__, roles, 0.5)
    return known and ASSISTANT in roles and len(set(roles)) > 1


def _with_replies(table: Table, chats: list[int], several: bool) -> list[int]:
    """Those of these columns of conversations in which the assistant speaks."""
    turns = {c: [turn for cell in sample_of(table, c) for turn in read_turns(cell)] for c in chats}
    found = [column for column in chats if replies(turns[column])]
    if not found:
        roles = sorted({f"'{turn.role:.40}'" for own in turns.values() for turn in own})
        raise UserError(
            f"{table.path}: {spelled(table, chats)} holds conversations with no reply by an "
            f"assistant; the roles are {some(roles)}. Call the one to learn from 'assistant', "
            f"or name the text's column with {ASK}"
        )
    if len(found) > 1 and not several:
        raise UserError(
            f"{table.path}: {spelled(table, found)} each hold conversations; name one with {ASK}"
        )
    return found


def image_columns(table: Table) -> list[int]:
    """Those that hold images' names, or else are named for them. The likeliest is first."""
    names = list(map(cells.plain, table.names))
    named = [names.index(name) for name in cells.IMAGE_NAMES if name in names]
    samples = {
        column: ["".join(images_in(cell)[:1]) for cell in sample_of(table, column)]
        for column in range(len(names))
    }
    files = [c for c, sample in samples.items() if cells.mostly(cells.is_image, sample, 0.5)]
    local = [column for column in files if "://" not in samples[column][0]] or files
    return [column for column in named if column in local] or local or named


def _image_column(table: Table, wanted: Wanted) -> int:
    if wanted.image:
        return named_columns(table, wanted.image, "--image-column")[0]
    if found := image_columns(table):
        return found[0]
    columns = range(len(table.names))
    # Names with no extension are the only column that has no words, or no words and no numbers.
    keys = [c for c in columns if cells.mostly(lambda cell: " " not in cell, sample_of(table, c))]
    keys = [column for column in keys if not _not_text(sample_of(table, column))] or keys
    if len(keys) != 1 or len(columns) == 1:
        raise UserError(
            f"{table.path}: no column holds pictures' file names, of {spelled(table, columns)}; "
            "name it with --image-column (in params.yaml, data.image_column)"
        )
    return keys[0]


def _texts(table: Table, samples: Samples, kinds: dict[int, str], has_images: bool) -> list[int]:
    """The column of varied prose, or with a text's name. In doubt, it asks."""
    stems = {column: cells.stem(table.names[column]) for column in samples}
    texts = {column: _flat(samples[column]) for column in samples if not kinds[column]}
    if not texts:
        held = some([f"{spelled(table, [c])} holds {kind}" for c, kind in kinds.items()])
        raise UserError(f"{table.path}: no column holds text{held and ': '}{held}; see {ASK}")
    named = {column for column in texts if stems[column] in cells.TEXT_NAMES}
    sides = {ROLES.get(stems[column]): column for column in texts}
    if not named and USER in sides and ASSISTANT in sides and _is_prose(texts[sides[ASSISTANT]]):
        return [sides[ASSISTANT]]
    prose = {column for column in texts if _is_prose(texts[column])}
    distinct = {column: len(set(own)) for column, own in texts.items()}
    varied = {c for c, n in distinct.items() if 2 * n > len(texts[c]) or (c in prose and n > 3)}
    likely = sorted(varied & (named | prose) or named or prose or varied or texts)
    empty = [c for c in kinds if kinds[c] == "nothing" and stems[c] in cells.TEXT_NAMES]
    ids = all(_holds_ids(table.names[column], texts[column]) for column in likely)
    if len(table.names) > 1 and not (named or prose) and (empty or ids or not varied):
        cause = f"{spelled(table, empty)} is empty" if empty else "no column holds sentences"
        raise UserError(
            f"{table.path}: {cause}, and {spelled(table, likely)} may be labels or ids; "
            f"to use those, name one with {ASK}"
        )
    if any(stems[column] in ("caption", "text", "sentence") for column in likely):
        likely = [column for column in likely if stems[column] not in _ASIDES]
    shared = stems[likely[0]] if len({stems[column] for column in likely}) == 1 else ""
    if has_images and shared:  # `caption 1` and `caption 2`
        return [column for column in texts if stems[column] == shared]
    if len(likely) > 1 and not (has_images and not table.headed and prose >= set(likely)):
        raise UserError(
            f"{table.path}: {spelled(table, likely)} could each be the text; name one with {ASK}"
            + (shared and f", or all as '{shared}'")
        )
    return likely


def _holds_ids(name: str, sample: list[str]) -> bool:
    """By its name, or since its cells differ only in their numbers."""
    named = re.search(r"(?:^|[\W_])(?:id|uuid|key|handle|slug|sku)$", name, re.IGNORECASE)
    return bool(named) or (len(sample) > 2 and len({re.sub(r"\d+", "", c) for c in sample}) == 1)


def _find(table: Table, name: str) -> list[int]:
    """By name; by position from 1; or by the name that `caption 1` and `caption 2` share."""
    for spelling in (str.strip, cells.plain):
        if spelling(name) and spelling(name) in (names := list(map(spelling, table.names))):
            return [names.index(spelling(name))]
    stems = enumerate(map(cells.stem, table.names))
    return [c for c, stem in stems if name == str(c + 1) or (stem and stem == cells.plain(name))]


def named_columns(table: Table, name: str, flag: str = ASK) -> list[int]:
    if found := _find(table, name):
        return found
    valid = [own or str(column + 1) for column, own in enumerate(table.names)]
    if not table.headed:  # a header may be known only by the name that was misspelt
        valid += get_close_matches(name, table.rows[0].cells, 1)
    raise UserError(f"{table.path}: no column '{name}' for {flag}; {suggest(name, valid)}")


def sample_of(table: Table, column: int) -> list[str]:
    """Cells that are not empty, from all through the table."""
    filled = [cell for row in table.rows if column < len(row.cells) and (cell := row.cells[column])]
    return filled[:: 1 + len(filled) // SAMPLE]


def _not_text(sample: list[str]) -> str:
    if not _flat(sample):
        return "nothing"
    kinds = list(map(cells.kind, sample))
    return mode(kinds) if kinds.count(mode(kinds)) >= 0.8 * len(kinds) else ""


def _flat(sample: list[str]) -> list[str]:
    if not _holds_lists(sample):
        return sample
    return [text for cell in sample for text in cells.listed(cell) or () if text.strip()]


def _holds_lists(sample: list[str]) -> bool:
    return cells.mostly(lambda cell: cells.listed(cell) is not None, sample, 0.3)


def _has_words(text: str) -> bool:
    """Unlike an id or a path, whose marks make tokens too."""
    return " " in text or not text.isascii()


def _is_prose(texts: list[str]) -> bool:
    lengths = (len(tokenize(text[:100], "words", False)) for text in texts)
    return cells.mostly(_has_words, texts, 0.5) and median(lengths) >= 3


def spelled(table: Table, columns: Iterable[int]) -> str:
    names = [f"'{table.names[c]:.40}'" if table.names[c] else f"column {c + 1}" for c in columns]
    return some(names, 8)
