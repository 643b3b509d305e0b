"""Cutting a sentence into words."""

import unicodedata
from typing import Literal

import regex

Tokenizer = Literal["words", "whitespace", "characters", "letters", "alphanumeric", "subwords"]

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_LETTER = rf"[\w--[{_UNSPACED}]]"
_APOSTROPHES = "'\N{RIGHT SINGLE QUOTATION MARK}"
_PATTERNS = {
    # A tag such as <unk>; a word with inner apostrophes or hyphens; any other one character.
    "words": regex.compile(
        rf"</?[a-zA-Z]+>|{_LETTER}+(?:[{_APOSTROPHES}\-]{_LETTER}+)*|(?=\S)\X", regex.V1
    ),
    "whitespace": regex.compile(r"\S+"),
    "characters": regex.compile(r"(?=\S)\X"),
    "letters": regex.compile(r"[a-zA-Z]+"),  # CAL, appendix: no non-alphabet characters
    "alphanumeric": regex.compile(r"[a-zA-Z0-9]+"),
}
_PATTERNS["subwords"] = _PATTERNS["words"]  # the words that BLEU counts
# Invisible, and left inside files by editors, by `cat` and by copying from web pages.
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u00ad\x1a"))


def tidy(sentence: str) -> str:
    """One line with single spaces, composed accents and nothing invisible."""
    return unicodedata.normalize("NFC", " ".join(sentence.translate(_INVISIBLE).split()))


def tokenize(sentence: str, tokenizer: Tokenizer, lowercase: bool) -> list[str]:
    words: list[str] = _PATTERNS[tokenizer].findall(
        tidy(sentence.lower() if lowercase else sentence)
    )
    return words
