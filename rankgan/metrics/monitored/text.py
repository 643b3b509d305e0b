"""The scores of unconditional text, from words. Evaluation and `rankgan score` share them."""

from rankgan.metrics.monitored.bleu import Bleu, self_bleu
from rankgan.metrics.monitored.ngrams import Sentences, Words, changes

ORDERS = (2, 3, 4)


class References:
    def __init__(self, sentences: Words) -> None:
        self.lexicon: dict[str, int] = {}
        self.bleu = Bleu(Sentences.from_words(sentences, self.lexicon))

    def score(self, samples: Words) -> dict[str, float]:
        """Mean sentence BLEU in both conventions. An empty sample scores 0."""
        numbered = Sentences.from_words(samples, self.lexicon)
        default, old = self.bleu(numbered).mean(0), self.bleu(numbered, "nltk324").mean(0)
        scores = {f"bleu_{n}": float(default[n - 1]) for n in ORDERS}
        return scores | {f"bleu_{n}_nltk324": float(old[n - 1]) for n in ORDERS}


def variety(samples: Words) -> dict[str, float | None]:
    """Self-BLEU and the share of n-grams that are distinct. Both depend on the sample count."""
    numbered = Sentences.from_words(samples, {})
    mean = self_bleu(numbered).mean(0) if len(samples) > 1 else None
    scores = {f"self_bleu_{n}": None if mean is None else float(mean[n - 1]) for n in ORDERS}
    return scores | {f"distinct_{n}": distinct_share(numbered, n) for n in (1, 2, 3)}


def distinct_share(sentences: Sentences, order: int) -> float | None:
    keys, _, counts = sentences.ngrams(order)
    return float(changes(keys).sum() / counts.sum()) if len(keys) else None


def mean_length(samples: Words) -> float:
    return sum(map(len, samples)) / len(samples)


def empty_share(samples: Words) -> float:
    return sum(not sample for sample in samples) / len(samples)


def duplicate_share(samples: Words) -> float:
    """The share of samples that repeat an earlier one."""
    return 1 - len(set(map(tuple, samples))) / len(samples)


def bleu_signature(references: int, tokenizer: str) -> str:
    return f"sentence-bleu|smooth:nltk-method1|refs:all({references})|pad:removed|tok:{tokenizer}"


def variety_signature(samples: int) -> str:
    return f"self-bleu|smooth:nltk-method1|refs:all-others|samples:{samples}"
