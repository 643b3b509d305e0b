"""A user's new files, read and checked before any project holds them."""

from pathlib import Path

from rankgan.core.console import say, tracked
from rankgan.core.errors import UserError
from rankgan.preparation.caption_files import MAX_CAPTIONS_MB
from rankgan.preparation.columns import Wanted
from rankgan.preparation.containers import open_content
from rankgan.preparation.tables import is_json
from rankgan.preparation.text_files import MAX_TEXT_MB, is_table
from rankgan.vision.pictures import find_pictures, open_picture

_SHOWN = 3


def readable_pictures(folder: Path) -> list[str]:
    names = []
    for name in tracked("checking pictures", find_pictures(folder)):
        try:
            open_picture(folder / name)
            names.append(name)
        except UserError as error:
            say(f"left out: {error}")
    if not names:
        raise UserError(f"{folder}: holds no picture that can be read")
    return names


def show_records(records: list[str]) -> None:
    """The first, the middle and the last, where a misread header or footer would show."""
    places = {place * (len(records) - 1) // (_SHOWN - 1) for place in range(_SHOWN)}
    lines = (" ".join(records[place].split()) for place in sorted(places) if records)
    say("\n".join(["as read:", *(f"  {line:.150}" for line in lines)]))


def stored_name(stem: str, path: Path, wanted: Wanted) -> str:
    """A name under which the stages will read a copy as the original was read."""
    content = open_content(path, MAX_TEXT_MB if stem == "text" else MAX_CAPTIONS_MB)
    packed = ".gz" * path.name.lower().endswith(".gz")
    if content.form != "text":
        return f"{stem}{content.suffix}{packed}"
    if is_json(content):
        return f"{stem}.json{packed}"
    return f"{stem}{'.csv' if stem == 'text' and is_table(content, wanted) else '.txt'}{packed}"
