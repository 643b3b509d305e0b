"""Methods and decodings in words, and each method's colour."""

import colorsys
from collections.abc import Sequence
from typing import Any, NamedTuple

from rankgan.core.params import Kind


class Legend(NamedTuple):
    name: str
    colour: str
    meaning: str


# Two methods share a colour only if no experiment can hold both.
METHODS = {
    "human": Legend("Human", "#000000", "Held-out data, scored as a model's output is"),
    "mle": Legend("MLE", "#0072b2", "Trained by likelihood alone: the papers' baseline"),
    "mle_best": Legend("MLE (best epoch)", "#56b4e9", "MLE at its lowest validation NLL"),
    "constant_reward": Legend(
        "Constant reward", "#666666", "A control: every token earns the same"
    ),
    "shuffled_reward": Legend(
        "Shuffled reward", "#aaaaaa", "A control: each sentence gets another's rewards"
    ),
    "rankgan": Legend("RankGAN", "#d55e00", "Rewarded by a ranker, as in the paper's equations"),
    "rankgan_authors": Legend("RankGAN (authors' code)", "#e69f00", "As its authors ran it"),
    "rankgan_ngrams": Legend("RankGAN (n-grams)", "#5e3c99", "With a bag-of-n-grams ranker"),
    "seqgan": Legend("SeqGAN", "#009e73", "Rewarded by a binary classifier"),
    "maligan": Legend("MaliGAN", "#8c6d31", "Samples weighted by a binary classifier's odds"),
    "cot": Legend("CoT", "#882255", "Drawn toward a model of its own and human text"),
    "relgan": Legend("RelGAN", "#999933", "Follows a discriminator's gradient"),
    "leakgan": Legend("LeakGAN", "#44aa99", "Steered by a binary classifier's own features"),
    "pg_bleu": Legend("PG-BLEU", "#cc79a7", "Rewarded by BLEU, with no adversary"),
    "cal": Legend("CAL", "#d55e00", "Rewarded for fitting a picture better than other captions"),
    "cal_cider": Legend("CAL + CIDEr", "#e69f00", "Rewarded by CAL's score and by CIDEr"),
    "ggan": Legend("G-GAN", "#009e73", "Rewarded by a binary classifier"),
    "ggan_no_reg": Legend("G-GAN (no regulariser)", "#5e3c99", "Never shown mismatched captions"),
    "scst": Legend("Self-critical", "#cc79a7", "Rewarded by CIDEr, with no adversary"),
}
_SPARE_COLOURS = ("#8c510a", "#b2182b", "#7f9a00", "#01665e", "#f4a582", "#e7298a", "#1b2a80")


def method_name(key: str, base: str = "") -> str:
    """`cal_long`, a variant of `cal`, is CAL (long). Any other keeps the name that it was given."""
    if key in METHODS:
        return METHODS[key].name
    if base in METHODS and key.startswith(f"{base}_"):
        return f"{METHODS[base].name} ({key.removeprefix(f'{base}_').replace('_', ' ')})"
    return key


def colours(methods: Sequence[str]) -> dict[str, str]:
    found = {key: METHODS[key].colour for key in methods if key in METHODS}
    for place, key in enumerate(key for key in methods if key not in METHODS):
        rgb = colorsys.hls_to_rgb(place * 0.382 % 1, 0.35 + place % 3 / 10, 0.6)
        more = "#" + bytes(round(255 * part) for part in rgb).hex()
        found[key] = _SPARE_COLOURS[place] if place < len(_SPARE_COLOURS) else more
    return found


def decoding_words(how: dict[str, Any]) -> str:
    words = {
        "greedy": "greedy search",
        "beam": f"beam search of width {how['beam']}",
        "sample": f"sampling at temperature {how['temperature']:g}",
    }[how["strategy"]]
    words += " with noise" if how["noise"] else ""
    words += ", normalised for length" if how.get("length_power") else ""
    words += ", barring repeats" if how.get("no_repeat") else ""
    return words + (f", best of {how['candidates']}" if how["candidates"] > 1 else "")


def decoding_label(how: dict[str, Any]) -> str:
    """Short enough for a legend. It leaves out some settings."""
    words = {
        "greedy": "greedy",
        "beam": f"beam of {how['beam']}",
        "sample": f"sampled at {how['temperature']:g}",
    }[how["strategy"]]
    return words + (f", best of {how['candidates']}" if how["candidates"] > 1 else "")


def scope(kind: Kind, seeds: Sequence[int]) -> str:
    data = {"oracle": "Synthetic sequences", "text": "Text", "captions": "Captions"}[kind]
    return f"{data}, {len(seeds)} seed{'s' * (len(seeds) > 1)}."


def listed(names: Sequence[str], most: int = 4) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
