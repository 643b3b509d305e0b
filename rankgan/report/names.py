"""Methods, metrics and decodings in words, and each method's colour."""

import colorsys
from collections.abc import Sequence
from typing import Any, NamedTuple

from rankgan.core.params import Kind

# The few that fit a terminal: quality first, then what a model could give up to get it.
HEADLINE: dict[Kind, tuple[str, ...]] = {
    "oracle": ("oracle_nll", "heldout_nll"),
    "text": ("bleu_2", "self_bleu_2", "heldout_nll"),
    "captions": ("cider", "recall_1", "heldout_nll"),
}


class Method(NamedTuple):
    name: str
    colour: str
    meaning: str


class Metric(NamedTuple):
    name: str
    better: int  # 1: higher; -1: lower; 0: neither
    meaning: str
    digits: int = 3

    @property
    def heading(self) -> str:
        arrows = {1: "\xa0\N{UPWARDS ARROW}", -1: "\xa0\N{DOWNWARDS ARROW}", 0: ""}
        return self.name + arrows[self.better]


# Two methods share a colour only if no experiment can hold both.
METHODS = {
    "human": Method("Human", "#000000", "Held-out data, scored as a model's output is"),
    "mle": Method("MLE", "#0072b2", "Trained by likelihood alone: the papers' baseline"),
    "mle_best": Method("MLE (best epoch)", "#56b4e9", "MLE at its lowest validation NLL"),
    "constant_reward": Method(
        "Constant reward", "#666666", "A control: every token earns the same"
    ),
    "shuffled_reward": Method(
        "Shuffled reward", "#aaaaaa", "A control: each sentence gets another's rewards"
    ),
    "rankgan": Method("RankGAN", "#d55e00", "Rewarded by a ranker, as in the paper's equations"),
    "rankgan_authors": Method("RankGAN (authors' code)", "#e69f00", "As its authors ran it"),
    "rankgan_ngrams": Method("RankGAN (n-grams)", "#5e3c99", "With a bag-of-n-grams ranker"),
    "seqgan": Method("SeqGAN", "#009e73", "Rewarded by a binary classifier"),
    "maligan": Method("MaliGAN", "#8c6d31", "Samples weighted by a binary classifier's odds"),
    "cot": Method("CoT", "#882255", "Drawn toward a model of its own and human text"),
    "relgan": Method("RelGAN", "#999933", "Follows a discriminator's gradient"),
    "leakgan": Method("LeakGAN", "#44aa99", "Steered by a binary classifier's own features"),
    "pg_bleu": Method("PG-BLEU", "#cc79a7", "Rewarded by BLEU, with no adversary"),
    "cal": Method("CAL", "#d55e00", "Rewarded for fitting a picture better than other captions"),
    "cal_cider": Method("CAL + CIDEr", "#e69f00", "Rewarded by CAL's score and by CIDEr"),
    "ggan": Method("G-GAN", "#009e73", "Rewarded by a binary classifier"),
    "ggan_no_reg": Method("G-GAN (no regulariser)", "#5e3c99", "Never shown mismatched captions"),
    "scst": Method("Self-critical", "#cc79a7", "Rewarded by CIDEr, with no adversary"),
}
_SPARE_COLOURS = ("#8c510a", "#b2182b", "#7f9a00", "#01665e", "#f4a582", "#e7298a", "#1b2a80")

METRICS = {
    "oracle_nll": Metric("Oracle NLL", -1, "How unlikely the oracle finds the samples"),
    "heldout_nll": Metric(
        "Held-out NLL", -1, "How unlikely the model finds real sentences; lost variety raises it"
    ),
    "bits_per_byte": Metric("Bits per byte", -1, "Held-out NLL, comparable across tokenizers"),
    "entropy": Metric("Entropy", 0, "How unpredictable the samples are, in nats a token"),
    "length": Metric("Length", 0, "Mean words; best near the human figure", 1),
    "cut": Metric("Cut off", -1, "The share that runs into the length limit"),
    "copied": Metric("Copied", -1, "The share that equals a training sentence"),
    "distinct_3": Metric("Distinct phrases", 1, "The share of three-word phrases that differ"),
    "cider": Metric("CIDEr", 1, "Agreement with the human captions; rare phrases count most"),
    "meteor": Metric("METEOR", 1, "Words shared with a human caption, synonyms included"),
    "rouge_l": Metric("ROUGE-L", 1, "The longest word sequence shared with a human caption"),
    "spice": Metric("SPICE", 1, "Objects and relations shared with the human captions"),
    "diversity": Metric(
        "Diversity", 1, "How far captions differ, by the separate encoder; about 1 if unrelated"
    ),
    "diversity_paper": Metric("Diversity (by CAL)", 1, "How far they differ, by CAL's encoder"),
    "unique": Metric("Unique", 1, "The share of the pictures' captions that differ"),
    "novel": Metric("Novel", 1, "The share of captions that are not in the training set"),
    "words_used": Metric("Words used", 1, "How many different words the captions hold", 0),
    "vendi": Metric("Vendi score", 1, "The effective number of different captions", 1),
    "div_1": Metric("Div-1", 1, "Different words over all words, in one picture's captions"),
    "div_2": Metric("Div-2", 1, "Different word pairs over all words, in one picture's captions"),
    "mbleu_4": Metric("mBLEU-4", -1, "Overlap of each caption with the others of its picture"),
    "self_cider": Metric("Self-CIDEr", 1, "How far one picture's captions differ in content"),
    "oracle_cider": Metric("Oracle CIDEr", 1, "The CIDEr of the best of one picture's captions"),
    "lm_nll": Metric("Judge's NLL", -1, "How unlikely a pretrained language model finds samples"),
    "mauve": Metric("MAUVE", 1, "How alike the samples and human text are as wholes, up to 1"),
    "adversary_auc": Metric(
        "Adversary's AUC", 0, "How often it prefers the human sentence; 0.5 is chance"
    ),
}
for _n in (2, 3, 4):
    _phrases = f"phrases of up to {_n} words"
    METRICS[f"bleu_{_n}"] = Metric(f"BLEU-{_n}", 1, f"Overlap with human text, in {_phrases}")
    METRICS[f"bleu_{_n}_nltk324"] = Metric(
        f"BLEU-{_n} (NLTK 3.2.4)", 1, "By an old rule, which skips lengths with no match"
    )
    METRICS[f"self_bleu_{_n}"] = Metric(
        f"Self-BLEU-{_n}", -1, f"Overlap with the other samples, in {_phrases}"
    )
for _n in (1, 3, 5, 10):
    _place = f"in the top {_n}" if _n > 1 else "first"
    _finds = f"Percent of captions that rank their own picture {_place}, by"
    METRICS[f"recall_{_n}"] = Metric(
        f"Recall at {_n}", 1, f"{_finds} the separate encoder, which favours CAL", 1
    )
    METRICS[f"judge_recall_{_n}"] = Metric(
        f"Judge's recall at {_n}", 1, f"{_finds} pretrained encoders that no model uses", 1
    )
    METRICS[f"recall_{_n}_paper"] = Metric(
        f"Recall at {_n} (own judge)", 1, f"{_finds} the model's own discriminator, or G-GAN's", 1
    )


def method_name(key: str, base: str = "") -> str:
    """`cal_long`, a variant of `cal`, is CAL (long). Any other keeps the name that it was given."""
    if key in METHODS:
        return METHODS[key].name
    if base in METHODS and key.startswith(f"{base}_"):
        return f"{METHODS[base].name} ({key.removeprefix(f'{base}_').replace('_', ' ')})"
    return key


def metric(key: str) -> Metric:
    if key.startswith("names_"):
        group = key.removeprefix("names_")
        return Metric(f"Right {group}", 1, f"The share of captions that name the right {group}")
    return METRICS.get(key, Metric(key, 0, ""))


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
