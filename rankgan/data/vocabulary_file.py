"""A stored vocabulary, of words or of subwords."""

from pathlib import Path
from typing import Any

from rankgan.core.files import check_format, read_json, write_json
from rankgan.data.chat import ChatSubwords
from rankgan.data.subwords import Subwords
from rankgan.data.vocabulary import Vocabulary, VocabularySettings

FORMAT_VERSION = 3


def vocabulary_from(stored: dict[str, Any]) -> Vocabulary:
    settings = VocabularySettings.parse("vocabulary", stored["settings"])
    if "chat" in stored:
        return ChatSubwords((), settings, **stored["subwords"], **stored["chat"])
    if "subwords" in stored:
        return Subwords((), settings, **stored["subwords"])
    return Vocabulary(tuple(stored["words"]), settings, stored["has_end"])


def save_vocabulary(path: Path, vocabulary: Vocabulary, provenance: dict[str, Any]) -> None:
    header = {"format": "vocabulary", "version": FORMAT_VERSION, "provenance": provenance}
    write_json(path, header | vocabulary.to_dict())


def load_vocabulary(path: Path) -> Vocabulary:
    stored = read_json(path)
    check_format(path, stored, "vocabulary", FORMAT_VERSION)
    return vocabulary_from(stored)
