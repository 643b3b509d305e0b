"""Noticing a generator that has stopped varying."""

from torch import Tensor

from rankgan.core.console import say
from rankgan.core.randomness import Key
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch, Space
from rankgan.metrics.monitored.likelihood import nll
from rankgan.metrics.monitored.ngrams import Sentences
from rankgan.metrics.monitored.repetition import repeats_phrases
from rankgan.metrics.monitored.text import distinct_share, duplicate_share
from rankgan.models.decoding.sampling import sample
from rankgan.models.generators.policy import Policy

MIN_ENTROPY = 0.05  # nats a token
MAX_DUPLICATES = 0.5
_SAMPLES, _HEAVY_SAMPLES = 256, 32  # fixed, because the share of duplicates grows with the count


def collapse_check(
    generator: Policy, corpus: Corpus, chosen: Tensor | None = None
) -> dict[str, float]:
    """Entropy and duplicates of plain samples, and `collapsed` (0 or 1) with a warning.

    Samples that an adversary has `chosen` are searched for repeats in their place.
    """
    key = Key(0) / "collapse"
    real = corpus.train.draw(_HEAVY_SAMPLES if generator.is_heavy else _SAMPLES, key / "images")
    condition, count = generator.with_noise(real.condition, key / "noise"), len(real)
    tokens = sample(generator, count, key, condition)
    entropy = nll(generator, [Batch(tokens, condition)])
    tokens = tokens if chosen is None else chosen[:count]
    duplicates = duplicate_share(tokens.tolist())
    phrases, human = (_distinct_phrases(rows, corpus.space) for rows in (tokens, real.tokens))
    repeating = phrases is not None and human is not None and repeats_phrases(phrases, human)
    collapsed = entropy < MIN_ENTROPY or duplicates > MAX_DUPLICATES or repeating
    if collapsed:
        say(
            f"warning: the generator has collapsed: entropy {entropy:.3f} nats a token, "
            f"{duplicates:.0%} duplicate samples"
            + (f", {phrases:.0%} distinct phrases against {human:.0%}" if repeating else "")
        )
    return {"entropy": entropy, "duplicates": duplicates, "collapsed": float(collapsed)}


def _distinct_phrases(tokens: Tensor, space: Space) -> float | None:
    tokens = tokens.cpu()
    return distinct_share(Sentences.from_tokens(tokens.numpy(), space.words(tokens).numpy()), 3)
