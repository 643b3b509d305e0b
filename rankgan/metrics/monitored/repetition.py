"""When samples repeat phrases: the one rule for the `collapsed` flag and the report's warning."""

LEAST_DISTINCT = 0.6


def repeats_phrases(distinct: float, human: float) -> bool:
    """From the share of three-word phrases that are distinct, in equally many sentences."""
    return distinct < LEAST_DISTINCT * human
