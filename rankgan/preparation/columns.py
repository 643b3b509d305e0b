"""Which columns of a table hold the text, the picture and the split: by content, then by name."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from rankgan.core.errors import UserError, some, suggest
from rankgan.data.splits import SPLITS
from rankgan.data.tokenizer import tokenize
from rankgan.preparation import cells
from rankgan.preparation.tables import MAX_LINE_CHARACTERS, Table

# Beside a column that is called `caption` or `text`, these are about it.
_ASIDES = (
    *("note", "notes", "comment", "remark", "remarks", "author", "photographer", "credit"),
    *("source", "license", "licence", "location", "keywords", "tags", "tokens"),
)
FLAGS = ("is_rejected", "is_precanned")  # VizWiz's, on captions that describe nothing


class Wanted(NamedTuple):
    """The columns that a user named. With `ask`, doubt is a refusal and not a note."""

    text: str | None = None
    image: str | None = None
    ask: bool = False


class Entry(NamedTuple):
    text: str
    split: str | None
    image: str
    coco_id: int | None
    flagged: bool


@dataclass(frozen=True)
class Columns:
    table: Table
    texts: tuple[int, ...]
    image: int | None
    split: int | None

    def describe(self) -> str:
        taken = {"pictures": [self.image], "text": self.texts, "splits": [self.split]}
        parts = [
            f"{what} from {_spelled(self.table, [c for c in own if c is not None])}"
            for what, own in taken.items()
            if own[0] is not None
        ]
        used = (*self.texts, self.image, self.split)
        rest = [column for column in range(len(self.table.names)) if column not in used]
        unused = f"; not used: {_spelled(self.table, rest)}" if rest else ""
        return f"{self.table.path.name}: {', '.join(parts)}{unused}"

    def entries(self) -> Iterator[Entry]:
        """One for each text, in a cell or in a list. A row with none gives one that is empty."""
        table, names = self.table, list(map(cells.plain, self.table.names))
        lists = [_holds_lists(table.sample(column)) for column in self.texts]
        flags = [names.index(name) for name in map(cells.plain, FLAGS) if name in names]
        ids = [names.index(name) for name in ("cocoid", "imageid") if name in names]
        for row in table.fitted(self.texts, max(self.image or 0, self.texts[0])):
            texts: list[str] = []
            for column, is_list in zip(self.texts, lists, strict=True):
                inside = cells.listed(row.cells[column]) if is_list else None
                texts += [row.cells[column]] if inside is None else inside
            if max(map(len, texts), default=0) > MAX_LINE_CHARACTERS:
                raise UserError(
                    f"{table.where(row)}: a text is over the limit of "
                    f"{MAX_LINE_CHARACTERS:,} characters"
                )
            image = "" if self.image is None else _without_tag(row.cells[self.image].strip())
            if self.image is not None and not image:
                if not "".join(texts).strip():
                    continue
                raise UserError(f"{table.where(row)} names no image")
            split = (
                None if self.split is None else split_of(row.cells[self.split], table.where(row))
            )
            number = next((int(row.cells[c]) for c in ids if row.cells[c].isdecimal()), None)
            flagged = any(row.cells[column].strip().lower() in ("true", "1") for column in flags)
            for text in [text for text in texts if text.strip()] or [""]:
                yield Entry(text, split, image, number, flagged)


def split_of(name: object, where: str) -> str | None:
    name = str(name or "").strip().lower()
    if name and name not in cells.SPLITS:
        raise UserError(f"{where}: unknown split '{name}'; {suggest(name, SPLITS)}")
    return cells.SPLITS.get(name)


def choose_columns(table: Table, wanted: Wanted, pictures: bool) -> Columns:
    samples = [table.sample(column) for column in range(len(table.names))]
    image = _image_column(table, samples, wanted.image) if pictures else None
    others = {column: own for column, own in enumerate(samples) if column != image}
    named = (c for c in others if cells.plain(table.names[c]) in cells.SPLIT_NAMES[:1])
    valued = (c for c, own in others.items() if _mostly(cells.is_split, own))
    split = next(named, next(valued, None))
    if not wanted.text:
        return Columns(table, _text_columns(table, others, wanted.ask, pictures), image, split)
    texts = _find(table, wanted.text, "--column")
    for column in texts:
        if what := "pictures' names" if column == image else _not_text(samples[column]):
            raise UserError(f"{table.path}: {_spelled(table, [column])} holds {what}, not text")
    return Columns(table, texts, image, None if split in texts else split)


def _find(table: Table, name: str, flag: str) -> tuple[int, ...]:
    """By name; by the name that `caption 1` and `caption 2` share; or by position from 1."""
    for spelling in (str.strip, cells.plain):
        if spelling(name) in (names := list(map(spelling, table.names))):
            return (names.index(spelling(name)),)
    if name.isdecimal() and 1 <= int(name) <= len(table.names):
        return (int(name) - 1,)
    stems = enumerate(map(cells.stem, table.names))
    if found := tuple(column for column, own in stems if own and own == cells.plain(name)):
        return found
    raise UserError(f"{table.path}: no column '{name}' for {flag}; {suggest(name, table.names)}")


def _image_column(table: Table, samples: list[list[str]], wanted: str | None) -> int:
    if wanted:
        return _find(table, wanted, "--image-column")[0]
    names = list(map(cells.plain, table.names))
    named = [names.index(name) for name in cells.IMAGE_NAMES if name in names]
    files = [c for c, own in enumerate(samples) if _mostly(cells.is_picture, own, 0.5)]
    local = [column for column in files if "://" not in samples[column][0]] or files
    if found := [column for column in named if column in local] or local or named:
        return found[0]
    raise UserError(
        f"{table.path}: no column holds pictures' file names, of "
        f"{_spelled(table, range(len(names)))}; name it with --image-column"
    )


def _text_columns(
    table: Table, samples: dict[int, list[str]], ask: bool, pictures: bool
) -> tuple[int, ...]:
    stems = {column: cells.stem(table.names[column]) for column in samples}
    reasons = {column: _not_text(own) for column, own in samples.items()}
    for column, own in samples.items():
        if stems[column] in cells.TEXT_NAMES and reasons[column] == "pictures' names":
            reasons[column] *= not _mostly(_has_words, own)  # "the back of 12.jpg"
    if not ask and all(reasons.values()):  # earlier projects were made from such captions
        reasons |= {c: "" for c in samples if stems[c] == "caption" and reasons[c] == "numbers"}
    texts = {column: _texts(samples[column]) for column, why in reasons.items() if not why}
    if not texts:
        held = "; ".join(f"{_spelled(table, [c])} holds {why}" for c, why in reasons.items())
        raise UserError(
            f"{table.path}: no column holds text, of {_spelled(table, range(len(table.names)))}"
            + (f" ({held})" if held else "")
        )
    words = {c: median(len(tokenize(t, "words", False)) for t in own) for c, own in texts.items()}
    named = {column for column in texts if stems[column] in cells.TEXT_NAMES}
    prose = {c for c, own in texts.items() if words[c] >= 3 and _mostly(_has_words, own, 0.5)}
    varied = {  # unlike "checked" or a handful of labels
        column
        for column, own in texts.items()
        if 2 * len(set(own)) > len(own) or (column in prose and len(set(own)) > 3)
    }
    likely = sorted(varied & (named | prose) or named or prose or varied or texts)
    empty = [c for c, why in reasons.items() if why == "nothing" and stems[c] in cells.TEXT_NAMES]
    if ask and len(table.names) > 1 and not (named or prose) and (empty or not varied):
        cause = f"{_spelled(table, empty)} is empty" if empty else "no column holds sentences"
        raise UserError(
            f"{table.path}: {cause}, and {_spelled(table, likely)} may be labels; "
            "to train on those, name one with --column"
        )
    main = [column for column in likely if stems[column] in ("caption", "text", "sentence")]
    if main:
        likely = [column for column in likely if stems[column] not in _ASIDES]
    if pictures and not table.has_header and prose >= set(likely):
        return tuple(likely)  # several captions of one picture
    if len({stems[column] or column for column in likely}) > 1:
        # A project's stages go by the names' order, as they did when it was made.
        ranked = [c for name in cells.TEXT_NAMES for c in likely if stems[c] == name]
        if ask or not ranked:
            raise UserError(
                f"{table.path}: {_spelled(table, likely)} could each be the text; "
                "name one with --column (in params.yaml, data.column)"
            )
        likely = ranked
    first = likely[0]
    alike = (c for c in texts if pictures and stems[c] and stems[c] == stems[first])
    if not pictures and len(likely) > 1 and ask:  # sentence1 and sentence2 are seldom one corpus
        raise UserError(
            f"{table.path}: {_spelled(table, likely)} could each be the text; name one with "
            f"--column, or all with --column {stems[first]}"
        )
    return tuple(alike) or (first,)


def _not_text(sample: list[str]) -> str:
    kinds = {
        "numbers": cells.is_number,
        "split names": cells.is_split,
        "pictures' names": cells.is_picture,
        "addresses": lambda cell: bool(re.fullmatch(r"\w+://\S+", cell)),
        "nested lists": lambda cell: cell.startswith(('[["', "[['")),
    }
    found = (kind for kind, test in kinds.items() if _mostly(test, sample))
    return next(found, "") if _texts(sample) else "nothing"


def _texts(sample: list[str]) -> list[str]:
    if not _holds_lists(sample):
        return sample
    return [text for cell in sample for text in cells.listed(cell) or () if text.strip()]


def _holds_lists(sample: list[str]) -> bool:
    return _mostly(lambda cell: cells.listed(cell) is not None, sample, 0.3)


def _has_words(text: str) -> bool:
    """Unlike an id or a path, whose marks make tokens too."""
    return " " in text or not text.isascii()


def _mostly(test: Callable[[str], bool], sample: list[str], share: float = 0.8) -> bool:
    return bool(sample) and sum(map(test, sample)) >= share * len(sample)


def _without_tag(name: str) -> str:
    tagged = re.fullmatch(rf"(.+(?:{cells.SUFFIX}))(?:#[\w-]+)+|(.+?){cells.KEY_TAG}", name, re.I)
    return tagged[1] or tagged[2] if tagged else name


def _spelled(table: Table, columns: "list[int] | range") -> str:
    names = [table.names[column] if table.has_header else "" for column in columns]
    pairs = zip(columns, names, strict=True)
    return some([f"'{name:.40}'" if name else f"column {c + 1}" for c, name in pairs], 8)
