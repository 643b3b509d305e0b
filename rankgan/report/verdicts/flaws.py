"""What rules a model out, whatever its scores. docs/metrics.md lists these rules."""

from rankgan.core.config.runs import HUMAN
from rankgan.metrics.monitored.repetition import repeats_phrases
from rankgan.report.statistics.results import Results

_COPIED = 0.1  # as a share of the samples, above the human text's own
_OF_MLE = 2 / 3
# The notes beside a model's name, as a paper's footnotes.
FLAWS = {
    "adversary died": "The adversary's output became constant during training.",
    "collapsed": "Mode collapse: the samples repeat a few sentences or phrases.",
    "collapsed or reciting": "The samples repeat each other or the training data.",
    "broken": "Overlap with the references fell below two thirds of MLE's.",
}


def flaw(results: Results, method: str) -> str:
    """A key of `FLAWS`, or nothing."""
    if results.ended_dead(method):
        return "adversary died"
    if collapsed(results, method):
        return "collapsed"
    return "broken" if broken(results, method) else ""


def collapsed(results: Results, method: str, split: str = "test") -> bool:
    """The stored flag; or its rule for phrases, which scores of version 1 were not held to."""
    if results.mean(method, "collapsed", split) > 0:
        return True
    # Fewer sentences are more distinct, so a smaller human set would condemn a sound model.
    fair = results.first(HUMAN).distinct_samples >= results.first(method).distinct_samples > 0
    human = results.mean(HUMAN, "distinct_3")  # of validation sentences, in either split
    return fair and repeats_phrases(results.mean(method, "distinct_3", split), human)


def recites(results: Results, copied: float) -> bool:
    """Held-out sentences repeat training ones too, where few sentences are possible."""
    return copied > results.mean(HUMAN, "copied") + _COPIED


def unsound(results: Results, method: str) -> bool:
    """On validation data, so that it can bar a model from being chosen."""
    copied = results.mean(method, "copied", "validation")
    return collapsed(results, method, "validation") or recites(results, copied)


def overlap(results: Results) -> str:
    """The score that falls when samples stop resembling the data."""
    if results.has_labels:
        return "right_label"
    return "cider" if results.kind.has_references else "bleu_2"


def decoded_alike(results: Results) -> Results:
    """A decoding alone can halve a CIDEr."""
    whole = results.whole or results
    return whole.under("greedy") if whole.kind.has_prompts else whole.alike


def broken(results: Results, method: str) -> bool:
    """Training left it far below MLE. Such a model may lie where no cooled MLE can be compared."""
    alike = decoded_alike(results)
    return method != HUMAN and alike.mean(method, overlap(alike)) < _OF_MLE * mle_overlap(alike)


def mle_overlap(results: Results) -> float:
    return min(results.mean(method, overlap(results)) for method in results.kind.pretrained)
