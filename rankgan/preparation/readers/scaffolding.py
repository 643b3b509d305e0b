"""Time stamps, running numbers and markup, which go when many of a file's records share them.

In a few records they are part of the text, and stay.
"""

import html
import re
from itertools import pairwise
from pathlib import Path

from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.preparation.readers.cells import MONTH, WEEKDAY

_CLOCK = r"\d{1,3}:\d\d?(?::\d\d)?(?:[.,:]\d{1,9})?(?:\s?[ap]\.?m\b\.?)?"
_ZONE = r"(?:Z\b| ?(?:utc|gmt)\b| ?[+-]\d\d:?00\b)?"
_DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}"
_DAY = rf"(?:{WEEKDAY},? )?(?:{_DATE}|(?:{MONTH} +\d\d?|\d\d?[ /-]{MONTH})(?:,?[ /-]\d{{4}})?)"
_MOMENT = rf"(?:(?:{_DAY}(?:,? +|T|:| at | - ))?{_CLOCK}{_ZONE}|{_DATE})"
_SPAN = rf"{_MOMENT}(?: *(?:-+>|[-\N{{EN DASH}},]) *{_MOMENT})?"
_BRACKETED = rf"[\[(] *(?:{_SPAN}|[\d.]+s? *-+> *[\d.]+s?) *[\])]"
_LEVEL = r"(?-i:\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL|FATAL)\b\]?)"
_GAP = r"(?:\s*[-\N{EN DASH}\N{EM DASH}|](?=\s)|[:,;])?\s*"
_SECONDS = r"\d+\.\d+[\t ]+\d+\.\d+|1\d{9}(?:\d{3}|\.\d+)?"  # a start and an end, or since 1970
_NAME = r"[^\s:]{1,30}(?: [^\s:]{1,30}){0,2}"
_LEADING_STAMP = re.compile(
    rf"^[\s\u200e]*(?:{_NAME}(?: {_BRACKETED}:|(?:  +|\t){_CLOCK}\s*$)\s*"
    rf"|(?:{_LEVEL}{_GAP})?(?:(?:{_BRACKETED}|(?:{_SPAN}|{_SECONDS})(?![\w/]|[.,]\d)){_GAP})+"
    rf"(?:{_LEVEL}{_GAP})?)",
    re.I,
)
_PROPERTY = re.compile(r"^\[\w+:[^]]*\]\s*$")  # of the file, in its stamps' brackets: [ti:A title]
# "It opens at 9:30" ends in a time too, so this one must be set off.
_TRAILING_STAMP = re.compile(rf"(?:{_BRACKETED}|(?:\t| [-|] ){_SPAN})\s*$", re.I)
_INNER_STAMP = re.compile(r"(?<![a-z] )(?<!\d)\d\d?:\d\d:\d\d")
_SPEAKER = re.compile(rf"^(?:<[^<>\s]{{1,30}}>|{_NAME}:) +")
_NUMBER = re.compile(r"^\s*[\[(#]?(\d{1,9})(?:[.):\]|](?:\s+|$)| - |\t| +(?=[A-Z])|\s*$)")
_CUE = re.compile(rf"\s*{_CLOCK}(?: *-+> *|,){_CLOCK}(?: +[\w-]+:\S+)*\s*")
_CUE_STYLE = re.compile(r"</?(?:[a-z]|\d\d:)[^<>]*>|\{\\[^{}]*\}", re.I)

_BLOCKS = "p|div|br|hr|li|ul|ol|dl|dt|dd|h[1-6]|table|tbody|thead|tr|td|th|blockquote|pre|title"
_INLINE = "a|b|i|u|em|strong|span|font|img|sup|sub|small|code|meta|link|html|head|body"
_ATTRIBUTES = r"""(?:\s+[\w:-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>"']+)(?:\s+[\w-]+(?=[\s>]))*)*"""
_TAG = re.compile(rf"<(/?)([a-z][\w:.-]*)({_ATTRIBUTES})\s*/?>", re.I)
_KNOWN_TAG = re.compile(f"{_BLOCKS}|{_INLINE}")
_UNSHOWN = re.compile(r"<!--.*?-->|<[!?][a-z][^<>]*>|<(script|style)\b.*?</\1>", re.I | re.S)
_FORUM_TAG = re.compile(r"\[(b|i|u|url|color|size|quote)(?:=[^\]]*)?\](.*?)\[/\1\]", re.I | re.S)
_MARKDOWN = re.compile(r"\*\*(\w[^*]*)\*\*|\[([^][]+)\]\(https?://[^()\s]+\)")
_ENTITY = re.compile(r"&(?:[a-z][a-z\d]{1,30}|#\d{1,7}|#x[\da-f]{1,6});", re.I)
_PAGE = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)\b", re.I)


def bare_texts(path: Path, texts: list[str]) -> list[str]:
    """One for each of `texts`."""
    for what, remove in (
        ("markup", _without_markup),
        ("HTML entities", _unescaped),
        ("escaped markup", _without_markup),
        ("time stamps", _without_stamps),
        ("running numbers", _without_numbers),
    ):
        bare = remove(texts)
        # A file of nothing but times or numbers means them as its text.
        if bare != texts and any(character.isalpha() for text in bare for character in text):
            count = sum(a != b for a, b in zip(texts, bare, strict=True))
            say(f"{path.name}: {what} taken out of {count:,} of {len(texts):,} records")
            texts = bare
    return texts


def bare_lines(path: Path, lines: list[str]) -> list[str]:
    """Of a plain file, where a line may be all scaffolding and a record may take several."""
    filled = [line for line in lines if line.strip()]
    cues = sum(bool(_CUE.fullmatch(line)) for line in filled if ":" in line)
    if cues and 10 * cues >= len(filled):
        say(f"{path.name}: subtitles; the numbers, times and styles of {cues:,} cues taken out")
        return _cue_texts(lines)
    if _PAGE.match("\n".join(filled[:2])):
        say(f"{path.name}: a web page; its markup is taken out")
        return list(filter(None, html.unescape(_untagged(" ".join(lines))).split("\n")))
    pairs = zip(lines, bare_texts(path, lines), strict=True)
    lines = [bare for line, bare in pairs if bare or not line.strip()]
    if _share(_INNER_STAMP, lines) > 0.5:
        line = next(filter(_INNER_STAMP.search, lines))
        raise UserError(
            f"{path}: most lines hold time stamps among other fields, as in '{line:.80}'. Save the "
            "text alone, or keep whole lines with --column none (in params.yaml, data.column)"
        )
    return lines


def _sample(texts: list[str]) -> list[str]:
    """Runs of records from all through the file, since a stride could fall in step with them."""
    starts = range(0, len(texts), max(100, len(texts) // 20))
    return [text for start in starts for text in texts[start : start + 100] if text.strip()]


def _share(pattern: re.Pattern[str], texts: list[str]) -> float:
    sample = _sample(texts)
    return sum(bool(pattern.search(text)) for text in sample) / max(1, len(sample))


def _cue_texts(lines: list[str]) -> list[str]:
    """Each cue's lines as one, without the header, comments, and the next cue's number or name."""
    text = "\n".join(line.strip() for line in lines)
    text = re.sub(r"\n\n(?:NOTE|STYLE|REGION)\b.*(?:\n.+)*", "", text)
    blocks: list[list[str]] = [[]]
    for line in text.split("\n"):
        if _CUE.fullmatch(line):
            blocks.append([])
        else:
            blocks[-1].append(line)
    bodies = ["\n".join(block) for block in blocks[1:]]
    bodies[:-1] = [re.sub(r"\n\n.+\Z|\n\d+\n*\Z", "", body) for body in bodies[:-1]]
    rolling = bool(re.search(r"<\d\d:", text))  # speech recognition's show each line again
    spoken, last = [], ""
    for body in bodies:
        own = [line.strip() for line in html.unescape(_CUE_STYLE.sub("", body)).split("\n")]
        own = [line for line in own if line and not (rolling and line == last)]
        if own:
            spoken.append(" ".join(own))
            last = own[-1]
    return spoken


def _without_stamps(texts: list[str]) -> list[str]:
    # A stamp on a line of its own, above each text, is under half of the lines if there is a title.
    if _share(_LEADING_STAMP, texts) >= 0.4:
        texts = [_PROPERTY.sub("", _LEADING_STAMP.sub("", text)) for text in texts]
        if _share(_SPEAKER, texts) >= 0.8:  # a chat's log
            texts = [_SPEAKER.sub("", text) for text in texts]
    if _share(_TRAILING_STAMP, texts) > 0.5:
        texts = [_TRAILING_STAMP.sub("", text).rstrip() for text in texts]
    return texts


def _without_numbers(texts: list[str]) -> list[str]:
    """Only numbers that count the records: "2. Stir" loses its number, and "2 eggs" does not."""
    if _share(_NUMBER, texts) < 0.4:
        return texts
    numbers = [int(found[1]) for found in map(_NUMBER.match, texts) if found]
    steps = sum(after == before + 1 for before, after in pairwise(numbers))
    if steps < max(2, len(numbers) // 2) or min(numbers) in range(1000, 2100):  # those are years
        return texts
    return [_NUMBER.sub("", text) for text in texts]


def _is_common(count: int, total: int) -> bool:
    return 2 * count > total or (count >= 3 and 4 * count >= total)


def _without_markup(texts: list[str]) -> list[str]:
    sample = _sample(texts)
    marked = sum(
        bool(_FORUM_TAG.search(text) or _MARKDOWN.search(text))
        or any(map(_is_markup, _TAG.finditer(text)))
        for text in sample
    )
    if not _is_common(marked, len(sample)):
        return texts
    return [_untagged(text).replace("\n", " ") for text in texts]


def _is_markup(tag: re.Match[str]) -> bool:
    """`<unk>` and `<s>` are words or a model's markers, and a lone script formats no text."""
    name = tag[2].lower()
    if name in ("s", "script"):
        return False
    return bool(_KNOWN_TAG.fullmatch(name) or tag[1] or tag[3] or f"</{tag[2]}>" in tag.string)


def _untagged(text: str) -> str:
    """A line for each block."""

    def gap(tag: re.Match[str]) -> str:
        if not _is_markup(tag):
            return tag[0]
        return "" if re.fullmatch(_INLINE, tag[2].lower()) else "\n"

    text = _TAG.sub(gap, _UNSHOWN.sub(" ", text))
    text = _MARKDOWN.sub(r"\1\2", _FORUM_TAG.sub(r"\2", text))
    return "\n".join(" ".join(line.split()) for line in text.split("\n") if line.strip())


def _unescaped(texts: list[str]) -> list[str]:
    """Few texts need an entity, so it is also enough that no ampersand is bare."""
    marked = [text for text in texts if "&" in text]
    escaped = sum(bool(_ENTITY.search(text)) for text in marked)
    throughout = escaped >= 3 and escaped >= 0.9 * len(marked)
    if not (throughout or _is_common(escaped, sum(map(bool, texts)))):
        return texts
    return list(map(_without_entities, texts))


def _without_entities(text: str) -> str:
    """`html.unescape` alone would also change the `&copy=1` of an address."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
