"""Captions in files beside their images: `NAME.txt`, `NAME.jpg.caption` and the like."""

import re
from collections import ChainMap, defaultdict
from pathlib import Path

from rankgan.core.console import say
from rankgan.core.errors import UserError, some
from rankgan.core.files import parse_json, read_text
from rankgan.data.image_files import EXTENSIONS
from rankgan.preparation.readers import cells
from rankgan.preparation.readers.columns import Entry, checked
from rankgan.preparation.readers.scaffolding import bare_texts

MAX_SIDECAR_MB = 1
_SUFFIXES = (".txt", ".caption", ".captions", ".cap", ".text")  # in order of preference
_JSON_KEYS = ("caption", "captions", "text", "description")
_HEADING = re.compile(r"#{1,6} .*|(?:\d+\. |[-*] )?\*\*[^*]*[^*.]\*\*:?|.*:\**|[-*_=]{3,}")
_MARKDOWN = re.compile(r"^(?:[-*\N{BULLET}]|\d+\.) +|\*\*")


def read_sidecars(folder: Path, images: list[str]) -> list[Entry]:
    """Each line is a caption, unless the files are laid out as one description each."""
    files = _chosen(folder, _beside(folder, images))
    if odd := [name for name in files if re.search(r"[\ud800-\udfff]", name)]:
        raise UserError(f"{folder}: the name {odd[0]!a} is not UTF-8; rename that picture")
    texts = {name: _text(file) for name, file in files.items()}
    several = [text for text in texts.values() if len(_lines(text)) > 1]
    running = cells.mostly(_runs_on, several, 0.51)
    entries, joined = [], 0
    for name, text in texts.items():
        lines = _lines(text)
        if len(lines) > 1 and (running or any(map(_HEADING.fullmatch, lines))):
            body = (_MARKDOWN.sub("", line) for line in lines if not _HEADING.fullmatch(line))
            lines, joined = [" ".join(body)], joined + 1
        entries += [checked(Entry(line, image=name), str(files[name])) for line in lines]
    # A detector's boxes are kept in such files too, and hold only numbers.
    if not any(character.isalpha() for entry in entries for character in entry.text):
        return []
    if joined:
        say(f"{folder}: files read as one caption each, without their headings: {joined:,}")
    bare = bare_texts(folder, [entry.text for entry in entries])
    return [entry._replace(text=text) for entry, text in zip(entries, bare, strict=True)]


def usual_sidecars(images: list[str]) -> dict[str, Path]:
    """The file of each image that has one under a usual suffix, as `read_sidecars` prefers them."""
    by_suffix = _beside(Path(), images)
    return dict(ChainMap(*(by_suffix.get(suffix, {}) for suffix in _SUFFIXES)))


def _beside(folder: Path, images: list[str]) -> dict[str, dict[str, Path]]:
    """By suffix and then by image, the other files of an image's name."""
    by_stem = defaultdict(list)
    for parent in {(folder / name).parent for name in images}:
        for file in sorted(parent.iterdir()):
            if file.suffix and file.suffix.lower() not in EXTENSIONS and file.is_file():
                by_stem[file.with_suffix("")].append(file)
    found: dict[str, dict[str, Path]] = defaultdict(dict)
    for name in images:
        for file in (*by_stem[folder / name], *by_stem[(folder / name).with_suffix("")]):
            found[file.suffix.lower()].setdefault(name, file)
    return found


def _chosen(folder: Path, by_suffix: dict[str, dict[str, Path]]) -> dict[str, Path]:
    """Each image's file: under a usual suffix, or else under the only one whose files are prose."""
    suffixes = [suffix for suffix in _SUFFIXES if suffix in by_suffix]
    if not suffixes:
        suffixes = [
            suffix
            for suffix, files in sorted(by_suffix.items())
            if cells.mostly(_holds_prose, list(files.values())[:20])
        ]
        if len(suffixes) > 1:
            raise UserError(
                f"{folder}: the {some(suffixes)} files could each be the captions; "
                "rename the right ones to .txt"
            )
    chosen: dict[str, Path] = {}
    for suffix in suffixes:
        if spare := len(by_suffix[suffix].keys() & chosen.keys()):
            say(f"{folder}: {suffix} files not used, since their picture has another: {spare:,}")
        chosen = by_suffix[suffix] | chosen
    return dict(sorted(chosen.items()))


def _holds_prose(file: Path) -> bool:
    """Unlike a camera's raw file, or a photo editor's XML and settings."""
    try:
        text = _text(file).strip()
    except UserError:
        return False
    return bool(re.match(r"[^<\[{=]*[^\W\d]{2},? [^\W\d]|[^\x00-\x7f]{4}", text))


def _text(file: Path) -> str:
    text = re.sub(r"\r\n?", "\n", read_text(file, MAX_SIDECAR_MB))
    if file.suffix.lower() != ".json":
        return text
    record = parse_json(file, text)
    values = map(record.get, _JSON_KEYS) if isinstance(record, dict) else [record]
    value = next(filter(None, values), "")
    texts = value if isinstance(value, list) else [value]
    return "\n".join(" ".join(text.split()) for text in texts if isinstance(text, str))


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _runs_on(text: str) -> bool:
    """Whether it has paragraphs of several sentences, sentences that wrap, or labelled parts."""
    text = "\n".join(line.strip() for line in text.strip().split("\n"))
    paragraphs = "\n\n" in text and re.search(r"\w[.!?] +[A-Z]|。.", text)
    wrapped = re.search(r"[\w,]\n[a-z]", text) and text[0].isupper() and text[-1] in ".!?"
    labels = set(re.findall(r"^[-* ]*([^\W\d][^\d\n:.]{0,30}):\** ", text, re.MULTILINE))
    return bool(paragraphs or wrapped) or len(labels) > 1
