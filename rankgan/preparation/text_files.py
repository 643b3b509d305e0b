"""Files of one sentence a line, and the spoken lines of a play."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from rankgan.core.errors import UserError
from rankgan.core.files import read_text

MAX_TEXT_MB = 256
MAX_LINE_CHARACTERS = 100_000


def split_lines(path: Path, text: str) -> list[str]:
    """Split at '\\n' alone: `str.splitlines` also splits at characters found inside captions."""
    lines = text.removesuffix("\n").split("\n")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise UserError(
                f"{path}: line {number} has {len(line):,} characters, over the limit of "
                f"{MAX_LINE_CHARACTERS:,}; put one sentence on each line"
            )
    return lines


def read_lines(path: Path) -> list[str]:
    """Every line, blank ones too."""
    text = read_text(path, MAX_TEXT_MB).replace("\r\n", "\n").replace("\r", "\n")
    if not text:
        raise UserError(f"{path}: the file is empty")
    return split_lines(path, text)


def lines_of(source: str | os.PathLike[str] | Iterable[str]) -> list[str]:
    """A file's lines, or the lines given."""
    return read_lines(Path(source)) if isinstance(source, str | os.PathLike) else list(source)


def read_sentences(path: Path) -> list[str]:
    sentences = [line.strip() for line in read_lines(path) if line.strip()]
    if not sentences:
        raise UserError(f"{path}: the file is empty")
    return sentences


_SPEAKER = re.compile(r"^[A-Z][A-Z\N{RIGHT SINGLE QUOTATION MARK}' ]{2,}\.(?: |$)")
_HEADING = re.compile(r"ACT [IVX]+$|SCENE\b|THE PROLOGUE$")


def read_play(path: Path) -> list[str]:
    """The spoken lines of a Project Gutenberg play, without speakers or stage directions."""
    text = "\n".join(line.rstrip() for line in read_lines(path))
    text = text.split("*** END OF")[0].split("Dramatis Person")[-1]
    text = re.sub(r"\[_[^\[\]]*\]", "", text).replace("_", "")
    spoken: list[str] = []
    started = False
    for paragraph in re.split(r"\n{2,}", text):
        lines = paragraph.strip("\n").split("\n")
        # Stage directions are indented by one space, songs by more.
        if re.match(r" \S", lines[0]) or _HEADING.match(lines[0]):
            continue
        started = started or (_SPEAKER.fullmatch(lines[0]) is not None and len(lines) > 1)
        if started:
            spoken += filter(None, (_SPEAKER.sub("", line).strip() for line in lines))
    if not spoken:
        raise UserError(f"{path}: no speeches found; data.format 'play' reads Gutenberg's plays")
    return spoken
