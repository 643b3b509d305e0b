"""The size of a user's vocabulary and her limit on length, from her text."""

import math
from pathlib import Path
from typing import Any, cast

import numpy as np

from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.data.chat import ChatSubwords
from rankgan.data.subwords import DEFAULT_SIZE, Subwords
from rankgan.data.vocabulary import MAX_LENGTH, MAX_TOKENS, VocabularySettings
from rankgan.preparation.splitting import Prepared
from rankgan.preparation.vocabularies import inherited, vocabulary_source

LONGEST_FOR_ROLLOUTS = 64  # they cost the square of the length
_SHARE_THAT_FITS, _HEADROOM, _LEAST_ROOM = 0.98, 1.5, 20
_MOST_CELLS = 50_000_000  # of the padded responses, which a stray long one would widen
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


def sized_for_responses(survey: Prepared) -> dict[str, Any]:
    """Room for the longest response, unless that costs more pairs than it keeps."""
    vocabulary = cast(ChatSubwords, survey.vocabulary)
    items = [item for split in survey.splits.values() for item in split]
    asked = [len(vocabulary.spell_prompt(item.prompt)) for item in items]
    prompts = np.repeat(asked, [len(item.texts) for item in items])
    lengths = np.array([len(vocabulary.spell(text)) + 1 for item in items for text in item.texts])
    usual = max(_LEAST_ROOM, int(_HEADROOM * np.quantile(lengths, _SHARE_THAT_FITS)))
    most = min(MAX_TOKENS, max(usual, _MOST_CELLS // len(lengths)))
    limits = np.unique(np.clip(lengths, None, most))[::-1].tolist()
    positions = vocabulary.positions or math.inf

    def kept(limit: int) -> int:
        """The longest response must fit in the model after any prompt."""
        return int(((lengths <= limit) & (prompts + limit <= positions)).sum())

    limit = max([min(most, max(usual, limits[0])), *limits], key=kept)
    return {"max_length": limit, "too_long": "drop"}  # a cut response would never end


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
