"""Which scores the data is too little to define, and why. Those are null, not 0 or a maximum."""

from collections.abc import Iterable, Mapping, Sequence

from rankgan.core.console import say
from rankgan.metrics.monitored.ngrams import Words

Reasons = dict[str, str]
CAPTION_SCORES = ("meteor", "rouge_l", "cider", "spice")  # besides BLEU
_ORDERS = (1, 2, 3, 4)
_LEAST_IMAGES = 10  # among fewer, any captioner may get the highest score by luck


def for_references(references: Iterable[Sequence[str]]) -> Reasons:
    longest = max(map(len, references), default=0)
    return {
        f"bleu_{n}{convention}": f"no reference has {n} words"
        for n in _ORDERS[longest:]
        for convention in ("", "_nltk324")
    }


def for_samples(samples: Words) -> Reasons:
    reasons = {}
    for n in _ORDERS:
        enough = sum(len(sample) >= n for sample in samples)
        if enough < 2:
            few = "there is one sample" if len(samples) < 2 else f"no two samples have {n} words"
            reasons[f"self_bleu_{n}"] = few
        if not enough:
            reasons[f"distinct_{n}"] = f"no sample has {n} words" if n > 1 else "all are empty"
    return reasons


def for_captions(references: Sequence[Words]) -> Reasons:
    """`references` has a group for each image that is scored."""
    if not references:
        names = (*(f"bleu_{n}" for n in _ORDERS), *CAPTION_SCORES)
        return dict.fromkeys(names, "no image has a second, different caption to score it against")
    reasons = for_references(reference for group in references for reference in group)
    if len({frozenset(map(tuple, group)) for group in references}) < 2:
        which = "one image has" if len(references) < 2 else "images with equal references have"
        reasons["cider"] = f"CIDEr weighs words by how many images have them, so {which} no CIDEr"
    return reasons


def for_images(count: int) -> Reasons:
    """The scores that set each image's caption beside the other images'."""
    if count >= _LEAST_IMAGES:
        return {}
    return dict.fromkeys(("unique", "vendi"), _too_few(count, _LEAST_IMAGES))


def for_recall(count: int, k: int) -> str:
    """Why recall at `k` among `count` images is undefined, or "". A guess may find at most half."""
    least = max(_LEAST_IMAGES, 2 * k)
    return _too_few(count, least) if count < least else ""


def _too_few(count: int, least: int) -> str:
    return f"luck would decide it among fewer than {least} images, and this split has {count}"


def withhold(scores: Mapping[str, float | None], reasons: Reasons) -> dict[str, float | None]:
    return {name: None if name in reasons else value for name, value in scores.items()}


def explain(
    method: str, metrics: Mapping[str, Iterable[str]], reasons: Mapping[str, Reasons]
) -> dict[str, Reasons]:
    """`note`, for each split of a run."""
    return {
        split: note(names, reasons[split], f" of {method} on {split} data")
        for split, names in metrics.items()
    }


def note(scores: Iterable[str], reasons: Reasons, where: str = "") -> Reasons:
    """Say why any of these scores is null, and return those reasons."""
    relevant = {name: reasons[name] for name in scores if name in reasons}
    for reason in dict.fromkeys(relevant.values()):
        names = ", ".join(name for name in relevant if relevant[name] == reason)
        say(f"note: null for {names}{where}: {reason}")
    return relevant
