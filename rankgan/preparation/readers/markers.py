"""The markers that other models' tokenizers leave in text."""

import re

_NAMES = "start|end|sos|eos|bos|pad|cls|sep"
_MARKER = rf"</?(?:{_NAMES})>|\[(?:{_NAMES})\]|\b(?:start|end)seq\b"


def unmarked_parts(texts: list[str]) -> tuple[list[list[str]], int]:
    """Each text's parts, and how many markers went. `<|endoftext|>` and its like part a text.

    `<start>` or `[SEP]` could be a word, so it goes only from the ends of a text. `<s>` and `</s>`
    are HTML too, and go only if most texts have one there.
    """
    tagged = sum(bool(re.search(r"^\s*<s>|</s>\s*$", text)) for text in texts)
    marker = f"{_MARKER}|</?s>" if 2 * tagged > len(texts) else _MARKER
    pieces = re.compile(f"({marker})", re.IGNORECASE)
    count, found = 0, []
    for text in texts:
        bare, ends = re.subn(r"<\|(?:start|end|begin)_?of_?text\|>", "\n", text)
        bare, others = re.subn(r"<\|[\w-]+\|>", " ", bare)
        parts = [_trimmed(pieces.split(part)) for part in bare.split("\n" if ends else "\0")]
        gone = ends + others + sum(own for _, own in parts)
        found.append([part for part, _ in parts if part] or [""] if gone else [text])
        count += gone
    return found, count


def _trimmed(pieces: list[str]) -> tuple[str, int]:
    """From words and markers in turn: what lies between the outer markers, and their count."""
    words = [at for at in range(0, len(pieces), 2) if pieces[at].strip()]
    kept = pieces[words[0] : words[-1] + 1] if words else []
    return "".join(kept).strip(), len(pieces) // 2 - len(kept) // 2


def unmarked(captions: list[str]) -> tuple[list[str], int]:
    """Each caption with no markers, and how many went."""
    parts, count = unmarked_parts(captions)
    return list(map(" ".join, parts)), count


def markers_note(count: int) -> list[str]:
    return [f"markers such as <start> or <|endoftext|> removed: {count:,}"] if count else []
