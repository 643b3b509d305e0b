"""A conversation as (role, text) turns, however it was written down."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

USER, ASSISTANT = "user", "assistant"
ROLES = {
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "model", "bot", "chatbot"), ASSISTANT),
    **dict.fromkeys(("ai", "agent", "bard", "bing", "claude"), ASSISTANT),
    **dict.fromkeys(("user", "human", "prompter", "customer"), USER),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function", "observation", "ipython"), "tool"),
}
_SPEAKER_KEYS = ("role", "from", "speaker")
ROLE_KEYS = (*_SPEAKER_KEYS, "author", "sender")  # the others count only with a role that we know
_CONTENT_KEYS = ("content", "value", "text", "parts", "message", "utterance", "data")
_IMAGE_KEYS = ("image", "image_url", "url", "path")
_ROLE = "|".join(ROLES)
# In a transcript or a chat template: `<|im_start|>user`, `<|user|>`, `### User:` or `User:`.
_HEADER = re.compile(
    rf"<\|?\w*start\w*\|?>({_ROLE})\b(?:<\|end_header_id\|>)?|<\|({_ROLE})\|>"
    rf"|(?:###|^) *({_ROLE}) *:",
    re.IGNORECASE | re.MULTILINE,
)
_NESTED = re.compile(rf"""[\[\s]*(?:\{{\s*["']|\[\s*["'](?:{_ROLE})\b)""", re.IGNORECASE)
_DELIMITER = re.compile(r"<\|\w+\|>|</?s>|<(?:bos|eos|end_of_turn)>")


class Turn(NamedTuple):
    role: str  # our name for it, if it has one
    text: str
    images: tuple[str, ...] = ()


def role_of(name: str) -> str:
    return ROLES.get(name.strip().lower(), name)


def read_turns(text: str) -> list[Turn]:
    """From JSON, Python's notation or a transcript. None if it is no conversation."""
    if _NESTED.match(text):
        return list(turns_in(_parsed(text)))
    return _from_transcript(text)


def replies(turns: list[Turn]) -> list[str]:
    return [turn.text for turn in turns if turn.role == ASSISTANT and turn.text.strip()]


def has_roles(turns: Iterable[Turn]) -> bool:
    """Unlike quotations or mail, whose speakers have names."""
    return any(turn.role in ROLES for turn in turns)


def turns_in(value: Any) -> Iterator[Turn]:
    """However deep they are nested."""
    if isinstance(value, dict):
        if own := own_turns(value):
            yield from own
            return
        value = [inner for inner in value.values() if not isinstance(inner, str)]
    if isinstance(value, list):
        yield from _from_strings(value) or (turn for item in value for turn in turns_in(item))


def _from_strings(items: list[Any]) -> list[Turn]:
    """`["User: ...", "Assistant: ..."]`, or `[["user", ...], ["assistant", ...]]`."""
    lines = []
    for item in items:
        match item:
            case str():
                lines.append(item)
            case [str(role), str(text)]:
                lines.append(f"{role}: {text}")
            case _:
                return []
    return _from_transcript("\n".join(lines))


def own_turns(record: dict[Any, Any]) -> list[Turn]:
    """That of `{"role": ..., "content": ...}`, or those of `{"user": ..., "assistant": ...}`."""
    record = {str(key).lower(): value for key, value in record.items()}
    if any(key in record for key in _CONTENT_KEYS) and (role := _role(record)):
        return [Turn(role, _text(record), tuple(_images(record)))]
    roles, texts = (_first_list(record, keys) for keys in (_SPEAKER_KEYS, _CONTENT_KEYS))
    if roles and len(roles) == len(texts):  # a list of each, as columnar formats keep them
        return [Turn(role_of(str(r)), _text(text)) for r, text in zip(roles, texts, strict=True)]
    said = [Turn(ROLES[k], v) for k, v in record.items() if k in ROLES and isinstance(v, str)]
    paired = {USER, ASSISTANT} <= {turn.role for turn in said}
    return said if paired and not any(key in record for key in (*_CONTENT_KEYS, "caption")) else []


def _first_list(record: dict[str, Any], keys: tuple[str, ...]) -> list[Any]:
    return next((record[key] for key in keys if isinstance(record.get(key), list)), [])


def _role(record: dict[str, Any]) -> str:
    for key in (*ROLE_KEYS, "type"):
        name = record.get(key)
        name = name.get("role") if isinstance(name, dict) else name
        if isinstance(name, str) and (key in _SPEAKER_KEYS or name.lower() in ROLES):
            return role_of(name)
    return ""


def _text(content: Any) -> str:
    """Without the parts that are not said: images, calls of tools and reasoning."""
    if isinstance(content, list):
        return "\n".join(filter(None, (_text(part) for part in content if _is_said(part))))
    if isinstance(content, dict):
        return next(filter(None, (_text(content.get(key)) for key in _CONTENT_KEYS)), "")
    return content if isinstance(content, str) else ""


def _is_said(part: Any) -> bool:
    if not isinstance(part, dict):
        return True
    return str(part.get("type") or "text").endswith("text") and not part.get("thought")


def _images(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _images(inner, name)
    elif isinstance(value, list):
        for inner in value:
            yield from _images(inner, key)
    elif isinstance(value, str) and key in _IMAGE_KEYS:
        yield value


def _parsed(text: str) -> Any:
    # NumPy prints a line break, and no comma, between an array's items.
    for parse in (json.loads, lambda text: ast.literal_eval(re.sub(r"\}\s*\n\s*\{", "},{", text))):
        try:
            return parse(text.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def _from_transcript(text: str) -> list[Turn]:
    """It must open with a role, and have both sides."""
    if "[/INST]" in text:
        text = text.replace("[INST]", "<|user|>").replace("[/INST]", "<|assistant|>")
    first = _HEADER.search(text[:200])
    if not first or _DELIMITER.sub("", text[: first.start()]).strip():
        return []
    headers = list(_HEADER.finditer(text))
    ends = [*(header.start() for header in headers[1:]), len(text)]
    turns = [
        Turn(role_of(header[header.lastindex or 0]), _DELIMITER.sub("", text[header.end() : end]))
        for header, end in zip(headers, ends, strict=True)
    ]
    if not {USER, ASSISTANT} <= {turn.role for turn in turns}:
        return []
    return [turn._replace(text=turn.text.strip()) for turn in turns]
