"""The table of metrics: what each is called, which way is better, and what it means.

A new metric is one file and one line in `METRICS`:

    Metric("rhyme", "Rhyme", HIGHER, "The share that rhyme", text="rankgan.metrics.rhyme:score"),

Evaluation then calls that function, and the report shows its number in the first table.
The terminal reads this file, so it imports nothing that is slow to load.
"""

import math
import re
from pkgutil import resolve_name
from typing import Any, NamedTuple

from rankgan.core.kinds import KINDS, ExperimentKind, Kind

HIGHER, LOWER, NEITHER = 1, -1, 0
_ARROWS = {HIGHER: "\xa0\N{UPWARDS ARROW}", LOWER: "\xa0\N{DOWNWARDS ARROW}", NEITHER: ""}


class Metric(NamedTuple):
    """`text` and `captions` name a function as `module:function`, which gives a number or None.

    It is called as `score(sentences)` or `score(captions, references)`, with each text as a list
    of words. `references` has a list for each caption, which is empty if nobody wrote one.
    A metric that names no function is computed by its evaluator.
    """

    key: str
    label: str
    direction: int
    meaning: str
    digits: int = 3
    text: str = ""
    captions: str = ""

    @property
    def heading(self) -> str:
        return self.label + _ARROWS[self.direction]


def _overlaps(n: int) -> list[Metric]:
    phrases = f"phrases of up to {n} words"
    old_rule = "By an old rule, which skips lengths with no match"
    among = f"Overlap with the other samples, in {phrases}"
    return [
        Metric(f"bleu_{n}", f"BLEU-{n}", HIGHER, f"Overlap with human text, in {phrases}"),
        Metric(f"bleu_{n}_nltk324", f"BLEU-{n} (NLTK 3.2.4)", HIGHER, old_rule),
        Metric(f"self_bleu_{n}", f"Self-BLEU-{n}", LOWER, among),
    ]


def _recalls(n: int) -> list[Metric]:
    place = f"in the top {n}" if n > 1 else "first"
    finds = f"Percent of captions that rank their own picture {place}, by"
    encoders = (
        (f"recall_{n}", f"Recall at {n}", "the separate encoder, which favours CAL"),
        (f"judge_recall_{n}", f"Judge's recall at {n}", "pretrained encoders that no model uses"),
        (
            f"recall_{n}_paper",
            f"Recall at {n} (own judge)",
            "the model's own discriminator, or G-GAN's",
        ),
    )
    return [Metric(key, label, HIGHER, f"{finds} {by}", digits=1) for key, label, by in encoders]


_TABLE = (
    Metric("oracle_nll", "Oracle NLL", LOWER, "How unlikely the oracle finds the samples"),
    Metric(
        "heldout_nll",
        "Held-out NLL",
        LOWER,
        "How unlikely the model finds real sentences; lost variety raises it",
    ),
    Metric("bits_per_byte", "Bits per byte", LOWER, "Held-out NLL, comparable across tokenizers"),
    Metric("entropy", "Entropy", NEITHER, "How unpredictable the samples are, in nats a token"),
    Metric("length", "Length", NEITHER, "Mean words; best near the human figure", digits=1),
    Metric("cut", "At the limit", LOWER, "The share that fills the length limit, and may be cut"),
    Metric("copied", "Copied", LOWER, "The share that equals a training sentence"),
    Metric("distinct_3", "Distinct phrases", HIGHER, "The share of three-word phrases that differ"),
    Metric(
        "distinct_3_within",
        "Distinct in a label",
        HIGHER,
        "Distinct phrases, among one label's texts",
    ),
    Metric(
        "right_label",
        "Right label",
        HIGHER,
        "The share that a classifier of real texts, which no model uses, gives the label asked for",
    ),
    Metric("cider", "CIDEr", HIGHER, "Agreement with the human captions; rare phrases count most"),
    Metric("meteor", "METEOR", HIGHER, "Words shared with a human caption, synonyms included"),
    Metric("rouge_l", "ROUGE-L", HIGHER, "The longest word sequence shared with a human caption"),
    Metric("spice", "SPICE", HIGHER, "Objects and relations shared with the human captions"),
    Metric(
        "diversity",
        "Diversity",
        HIGHER,
        "How far captions differ, by the separate encoder; about 1 if unrelated",
    ),
    Metric(
        "diversity_paper", "Diversity (by CAL)", HIGHER, "How far they differ, by CAL's encoder"
    ),
    Metric("unique", "Unique", HIGHER, "The share of the pictures' captions that differ"),
    Metric("novel", "Novel", HIGHER, "The share of captions that are not in the training set"),
    Metric("words_used", "Words used", HIGHER, "How many different words the captions hold", 0),
    Metric(
        "vendi",
        "Vendi score",
        HIGHER,
        "The effective number of different captions",
        digits=1,
        captions="rankgan.metrics.captions:vendi",
    ),
    Metric("div_1", "Div-1", HIGHER, "Different words over all words, in one picture's captions"),
    Metric(
        "div_2", "Div-2", HIGHER, "Different word pairs over all words, in one picture's captions"
    ),
    Metric("mbleu_4", "mBLEU-4", LOWER, "Overlap of each caption with the others of its picture"),
    Metric("self_cider", "Self-CIDEr", HIGHER, "How far one picture's captions differ in content"),
    Metric(
        "oracle_cider", "Oracle CIDEr", HIGHER, "The CIDEr of the best of one picture's captions"
    ),
    Metric(
        "lm_nll", "Judge's NLL", LOWER, "How unlikely a pretrained language model finds samples"
    ),
    Metric("mauve", "MAUVE", HIGHER, "How alike the samples and human text are as wholes, up to 1"),
    Metric(
        "adversary_auc",
        "Adversary's AUC",
        NEITHER,
        "How often it prefers the human sentence; 0.5 is chance",
    ),
    *(each for n in (2, 3, 4) for each in _overlaps(n)),
    *(each for n in (1, 3, 5, 10) for each in _recalls(n)),
)
METRICS: dict[str, Metric] = {each.key: each for each in _TABLE}


def metric(key: str) -> Metric:
    """Any key of a scores file. `names_GROUP` comes from the setting `keywords`."""
    if key.startswith("names_"):
        group = key.removeprefix("names_")
        meaning = f"The share of captions that name the right {group}"
        return Metric(key, f"Right {group}", HIGHER, meaning)
    if key.endswith("_lead") and (quality := METRICS.get(key.removesuffix("_lead"))):
        meaning = f"{quality.label}'s gain over MLE cooled to the same Self-BLEU-2"
        return Metric(key, f"Lead in {quality.label}", HIGHER, meaning)
    return METRICS.get(key, Metric(key, key, NEITHER, ""))


def worded(text: str, kind: ExperimentKind) -> str:
    """What is said of captions holds of responses, in their own words."""
    if not kind.has_prompts:
        return text
    return re.sub("image|picture", "prompt", text).replace("caption", "response")


def functions(kind: str) -> dict[str, str]:
    """The metrics that name a function for this kind of experiment, each with that name."""
    named = {key: getattr(each, kind, "") for key, each in METRICS.items()}
    return {key: name for key, name in named.items() if name}


def first_table(name: Kind) -> tuple[str, ...]:
    """The columns of a report's first table."""
    kind = KINDS[name]
    return tuple(dict.fromkeys((*kind.first_table, *functions(kind.metric_functions))))


def measure(kind: str, *words: Any) -> dict[str, float | None]:
    """Call each of this kind's functions. What is not a finite number is stored as null."""
    scores = {key: resolve_name(name)(*words) for key, name in functions(kind).items()}
    return {
        key: float(value) if value is not None and math.isfinite(value) else None
        for key, value in scores.items()
    }
