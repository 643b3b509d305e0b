"""The size of a user's vocabulary and her limit on length, from her text."""

import math
from pathlib import Path
from typing import Any

from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.data.subwords import DEFAULT_SIZE, Subwords
from rankgan.data.vocabulary import MAX_LENGTH, VocabularySettings
from rankgan.preparation.splitting import Prepared
from rankgan.preparation.vocabularies import inherited, vocabulary_source

LONGEST_FOR_ROLLOUTS = 64  # they cost the square of the length
_SHARE_THAT_FITS, _HEADROOM, _LEAST_ROOM = 0.98, 1.5, 20
_LARGEST_VOCABULARY = 10_000  # so that time grows no faster than the data


def sized_vocabulary(
    survey: Prepared, fixed: dict[str, Any], given: dict[str, Any]
) -> dict[str, Any]:
    words = sum(len(words) for split in survey.splits for words in survey.sentences(split))
    min_count = 1 if words < 10_000 else 2 if words < 200_000 else 5
    sized: dict[str, Any] = {"min_count": min_count, "size": _LARGEST_VOCABULARY}
    values = fixed["vocabulary"] | given | vocabulary_source(fixed["pretrain"])
    reading = VocabularySettings.parse("settings: vocabulary", values)
    vocabulary = inherited(reading, Path())
    if isinstance(vocabulary, Subwords):
        del sized["size"]
    elif reading.tokenizer == "subwords":
        sized["size"] = min(DEFAULT_SIZE, max(1000, round(words // 50, -3)))
        training = reading.model_copy(update=sized | given)
        vocabulary = Subwords.train(survey.texts("train"), training)
    elif reading.start_from:
        sized["size"] += len(vocabulary.words)
    texts = [text for split in survey.splits for text in survey.texts(split)]
    lengths = sorted(len(vocabulary.spell(text)) for text in texts)
    limit = reading.max_length if "max_length" in given else _length_limit(lengths)
    if reading.tokenizer == "unspaced":
        sized["min_count"] = 1
        if lengths[-1] > limit and "max_length" not in given:
            sized["too_long"] = "drop"  # half a molecule is none
    elif lengths[len(lengths) // 2] == 1:
        say("warning: most lines are one token, so there is nothing to learn; try `unspaced`")
    return sized | {"max_length": limit}


def _length_limit(lengths: list[int]) -> int:
    """Room for nearly all of the sorted `lengths` and an end token, but not for a stray one."""
    needed = lengths[math.ceil(_SHARE_THAT_FITS * len(lengths)) - 1]
    if needed > MAX_LENGTH:
        over = sum(length > MAX_LENGTH for length in lengths)
        raise UserError(
            f"{over:,} of the {len(lengths):,} records are longer than the limit of {MAX_LENGTH} "
            f"tokens (the longest has {lengths[-1]:,}), and a model of their beginnings would "
            "never learn to end. Split them into paragraphs or sentences, or leave them out"
        )
    most = LONGEST_FOR_ROLLOUTS if needed < LONGEST_FOR_ROLLOUTS else MAX_LENGTH
    return min(lengths[-1] + 1, max(_LEAST_ROOM, int(_HEADROOM * needed)), most)
