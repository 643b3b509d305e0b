"""Noticing a generator that has stopped varying."""

from rankgan.core.console import say
from rankgan.core.randomness import Key
from rankgan.data.corpus import Corpus
from rankgan.data.sequences import Batch
from rankgan.decoding.sampling import sample
from rankgan.metrics.likelihood import nll
from rankgan.metrics.text import duplicate_share
from rankgan.models.policy import Policy

MIN_ENTROPY = 0.05  # nats a token
MAX_DUPLICATES = 0.5
_SAMPLES = 256  # fixed, because the share of duplicates grows with the count


def collapse_check(generator: Policy, corpus: Corpus) -> dict[str, float]:
    """Entropy and duplicates of plain samples, and `collapsed` (0 or 1) with a warning."""
    key = Key(0) / "collapse"
    features = corpus.train.draw(_SAMPLES, key / "images").features
    count = _SAMPLES if features is None else len(features)
    noise = generator.draw_noise(count, key / "noise")
    tokens = sample(generator, count, key, features, noise)
    entropy = nll(generator, [Batch(tokens, features, noise)])
    duplicates = duplicate_share(tokens.tolist())
    collapsed = entropy < MIN_ENTROPY or duplicates > MAX_DUPLICATES
    if collapsed:
        say(
            f"warning: the generator has collapsed: entropy {entropy:.3f} nats a token, "
            f"{duplicates:.0%} duplicate samples"
        )
    return {"entropy": entropy, "duplicates": duplicates, "collapsed": float(collapsed)}
