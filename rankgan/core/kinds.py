"""The kinds of experiment, and all in which they differ.

Other code asks a kind for a part or a property, and never which kind it is. Parts belong to higher
layers, so they are named as `module:name`, and `pkgutil.resolve_name` loads them when needed.
"""

from typing import Literal

# As params.yaml and stored files name them.
Kind = Literal["oracle", "text", "captions", "responses"]
_TRAINING = ("pretrain", "adversarial", "evaluate")


class ExperimentKind:
    name: Kind
    label: str  # under a report's title
    items = "sentences"  # what its splits are counted in
    usage: tuple[str, ...] = ("sample",)  # the command that uses a model, and its other arguments
    stages: tuple[str, ...]  # in order; the first prepares the data
    sections: tuple[str, ...]  # of params.yaml, besides those that every kind reads
    default_methods: tuple[str, ...]  # which `init` lists
    pretrained: tuple[str, ...] = ("mle", "mle_best")  # the last is the best on validation

    is_language = True
    has_references = False  # each item has texts of its own, which its output is scored against
    has_images = False
    has_prompts = False

    reader: str  # the `vocabulary` stage's function from raw files to splits
    monitor: str  # what measures its curves during training
    evaluator = "rankgan.evaluation.text:TextEvaluator"
    evaluation = "evaluate.text"  # the evaluator's section of params.yaml

    headline: tuple[str, ...]  # metrics: quality first, then what a model could give up to get it
    first_table: tuple[str, ...]  # of a report
    more_tables: tuple[tuple[str, ...], ...] = ()
    metric_functions = ""  # the field of a `Metric` that names its function for this kind
    key_figure = "quality_diversity.svg"

    @property
    def is_free_text(self) -> bool:
        """Whether its samples are scored against the held-out text as a whole."""
        return self.is_language and not self.has_references

    @property
    def unread_sections(self) -> set[str]:
        read = {kind: {*kind.sections, kind.evaluation} for kind in KINDS.values()}
        return set().union(*read.values()) - read[self]


class Oracle(ExperimentKind):
    """Sequences from a known LSTM, which gives any sample's true likelihood."""

    name, label = "oracle", "Synthetic sequences"
    stages = ("oracle", *_TRAINING, "report")
    sections = ("oracle",)
    default_methods = ("rankgan",)
    is_language = False
    monitor = "rankgan.training.monitor:OracleMonitor"
    headline = ("oracle_nll", "heldout_nll")
    first_table = (*headline, "self_bleu_2", "distinct_3", "entropy")


class Text(ExperimentKind):
    """Sentences."""

    name, label = "text", "Text"
    stages = ("vocabulary", *_TRAINING, "report")
    sections = ("data", "vocabulary")
    default_methods = ("rankgan", "shuffled_reward")
    reader = "rankgan.preparation.splitting:prepare_text"
    monitor = "rankgan.training.monitor:TextMonitor"
    headline = ("bleu_2", "self_bleu_2", "heldout_nll")
    first_table = (*headline, "lm_nll", "mauve", "length", "cut", "copied")
    more_tables = (
        ("bleu_3", "bleu_4", *(f"bleu_{n}_nltk324" for n in (2, 3, 4))),
        ("self_bleu_4", "distinct_3", "entropy", "bits_per_byte"),
    )
    metric_functions = "text"


class Captions(ExperimentKind):
    """Images, each with its captions."""

    name, label, items = "captions", "Captions", "images"
    usage = ("caption", "PICTURES")
    stages = ("vocabulary", "features", "encoder", *_TRAINING, "compare", "report")
    sections = ("data", "vocabulary", "features", "encoder", "compare")
    default_methods = ("ggan", "cal")
    pretrained = ("mle",)
    has_references = True
    has_images = True
    reader = "rankgan.preparation.splitting:prepare_captions"
    monitor = "rankgan.training.monitor:CiderMonitor"
    evaluator = "rankgan.evaluation.captions:CaptionEvaluator"
    evaluation = "evaluate.captions"
    headline = ("cider", "recall_1", "heldout_nll")
    first_table = ("cider", "bleu_4", "judge_recall_1", "recall_1", "unique", "vendi", "length")
    more_tables = (
        ("meteor", "rouge_l", "spice", "heldout_nll", "diversity", "novel", "words_used"),
        tuple(f"{by}recall_{n}" for by in ("", "judge_") for n in (3, 5, 10)),
    )
    metric_functions = "captions"
    key_figure = "accuracy_recall.svg"


class Responses(ExperimentKind):
    """Prompts, each with its responses. A label is a short prompt that many texts share."""

    name, label, items = "responses", "Responses", "prompts"
    usage = ("respond", "PROMPTS")
    stages = ("vocabulary", *_TRAINING, "report")
    sections = ("data", "vocabulary")
    default_methods = ("rankgan_self", "rankgan_self_shuffled")
    pretrained = ("mle",)
    has_references = True
    has_prompts = True
    reader = "rankgan.preparation.responses:prepare_responses"
    monitor = "rankgan.training.monitor:ReferenceMonitor"
    evaluator = "rankgan.evaluation.responses:ResponseEvaluator"
    evaluation = "evaluate.responses"
    headline = ("cider", "distinct_3", "heldout_nll")
    first_table = ("right_label", "cider", "bleu_4", "distinct_3", "length", "cut", "copied")
    more_tables = (
        ("rouge_l", "meteor", "spice", "heldout_nll"),
        ("distinct_3_within", "unique", "novel", "words_used"),
    )
    metric_functions = "captions"
    key_figure = "quality_variety.svg"


KINDS: dict[Kind, ExperimentKind] = {
    kind.name: kind for kind in (Oracle(), Text(), Captions(), Responses())
}
