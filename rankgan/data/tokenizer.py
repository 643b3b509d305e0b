"""Cutting a sentence into words."""

import unicodedata
from typing import Literal

import regex

Tokenizer = Literal["words", "whitespace", "characters", "letters", "alphanumeric"]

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
# Invisible, and left inside files by editors, by `cat` and by copying from web pages.
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u00ad\x1a"))


def tokenize(sentence: str, tokenizer: Tokenizer, lowercase: bool) -> list[str]:
    text = " ".join(sentence.translate(_INVISIBLE).split())
    text = unicodedata.normalize("NFC", text.lower() if lowercase else text)
    words: list[str] = _PATTERNS[tokenizer].findall(text)
    return words
