"""Cutting a sentence into words."""

import unicodedata
from typing import Literal

import regex

Tokenizer = Literal[
    "words", "whitespace", "characters", "letters", "alphanumeric", "subwords", "unspaced"
]
SPACE = "\N{LOWER ONE EIGHTH BLOCK}"  # a space as a token of `unspaced`

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_LETTER = rf"[\w--[{_UNSPACED}]]"
_RUN = regex.compile(rf"[{_UNSPACED}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}\p{{Tibetan}}]+")
_APOSTROPHES = "'\N{RIGHT SINGLE QUOTATION MARK}"
_PATTERNS = {
    # A tag such as <unk>; a word with inner apostrophes or hyphens; any other one character.
    "words": regex.compile(
        rf"</?[a-zA-Z]+>|{_LETTER}+(?:[{_APOSTROPHES}\-]{_LETTER}+)*|(?=\S)\X", regex.V1
    ),
    "whitespace": regex.compile(r"\S+"),
    "characters": regex.compile(r"(?=\S)\X"),
    "unspaced": regex.compile(r"\X"),
    "letters": regex.compile(r"[a-zA-Z]+"),  # CAL, appendix: no non-alphabet characters
    "alphanumeric": regex.compile(r"[a-zA-Z0-9]+"),
}
_PATTERNS["subwords"] = _PATTERNS["words"]  # the words that BLEU counts
_LOOSE = (
    rf" (?=[.,;:!?%\p{{Pe}}]|(?:n[{_APOSTROPHES}]t|[{_APOSTROPHES}] ?(?:s|re|ve|ll|m|d))\b)"
    rf"|(?<=[\p{{Ps}}$]) |(?<= [{_APOSTROPHES}]) (?=s\b)"
    rf"|(?<=[{_UNSPACED}\u3000-\u30ff\uff00-\uff65]) (?=[{_UNSPACED}\u3000-\u30ff\uff00-\uff65])"
)
# Invisible, and left inside files by editors, by `cat` and by copying from web pages.
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u00ad\x1a"))


class Cut(str):
    """A text that reached the length limit before it ended."""

    def __repr__(self) -> str:
        return f"Cut({super().__repr__()})"


def tidy(sentence: str) -> str:
    """One line with single spaces, composed accents and nothing invisible."""
    return unicodedata.normalize("NFC", " ".join(sentence.translate(_INVISIBLE).split()))


def as_typed(text: str) -> str:
    """Likewise, but with its line breaks and indentation."""
    lines = text.translate(_INVISIBLE).replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", lines.strip())


def tokenize(sentence: str, tokenizer: Tokenizer, lowercase: bool) -> list[str]:
    text = tidy(sentence.lower() if lowercase else sentence)
    words: list[str] = _PATTERNS[tokenizer].findall(
        text.replace(" ", SPACE) if tokenizer == "unspaced" else text
    )
    return words


def joined(words: list[str], tokenizer: Tokenizer) -> str:
    return (
        "".join(words).replace(SPACE, " ").strip() if tokenizer == "unspaced" else " ".join(words)
    )


def letters_of(text: str) -> str:
    """Texts that differ only in case, spacing or marks are copies."""
    return "".join(filter(str.isalnum, text.casefold()))


def lacks_spaces(texts: list[str]) -> bool:
    """As in Chinese, Thai, molecules or names, where a line would be one word."""
    return 20 * sum(text.count(" ") for text in texts) < sum(map(len, texts))


def is_uncut(sentences: list[str]) -> bool:
    """Whether tokens, joined by spaces, are whole phrases of a script that has no spaces."""
    sample = sentences[:: 1 + len(sentences) // 1000]
    runs = [[len(regex.findall(r"\X", run)) for run in _RUN.findall(text)] for text in sample]
    count, letters = sum(map(len, runs)), sum(map(sum, runs))
    if 4 * letters <= len(regex.findall(r"\p{L}", "".join(sample))):
        return False
    # Words have two or three letters. A short sentence is one run, and has few too.
    return letters > (2 if count < 1.5 * sum(map(bool, runs)) else 5) * count


def as_sentence(text: str, capital: bool = True) -> str:
    """With a `capital` and a full stop, and with marks against the words that they belong to."""
    if " " not in text:  # a name or a formula
        return text
    text = regex.sub(r'(?<!\S)" (.*?) "(?!\S)', r'"\1"', text)
    text = regex.sub(r"(?<=\d[.,:]) (?=\d)", "", regex.sub(_LOOSE, "", text))
    stop = "." if regex.search(r"[\p{Latin}\p{Greek}\p{Cyrillic}0-9]$", text) else ""
    if capital and not regex.match(r"\p{Ll}+\p{Lu}", text):  # not iPhone, nor pH
        text = text[:1].upper() + text[1:]
    return text + stop
