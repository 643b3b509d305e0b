"""Whether a network that starts from nothing has enough text to learn from."""

# A word's use is learned only from many examples of it. Names and templates have few different
# tokens, and get by on little. Prose never stops bringing new words, so there the total decides:
# 600 lines of news are below it, and a small network spends over twice a pretrained one's bits on
# them (docs/results.md).
_USES_OF_EACH_TOKEN, _TOKENS_OF_ANY_TEXT = 30, 20_000


def too_little_data(tokens: int, distinct: int, pretrained: bool) -> str:
    """Why the training text is too little, or "" if it is not.

    `tokens` and `distinct` count the training split's tokens as `train.txt` has them, and the
    different ones. A `pretrained` generator starts from a hub model or from an earlier model.
    """
    if pretrained or tokens >= min(_TOKENS_OF_ANY_TEXT, _USES_OF_EACH_TOKEN * distinct):
        return ""
    return (
        f"The training text has {tokens:,} tokens, of which {distinct:,} differ. From so few, a "
        "network that starts from nothing writes gibberish or recites. Add data (prose needs at "
        f"least {_TOKENS_OF_ANY_TEXT:,} words, and far more to read well), or start from a "
        "pretrained model that knows the language."
    )
