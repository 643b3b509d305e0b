"""The three kinds of experiment, and all in which their pipelines differ."""

from typing import Literal

# As params.yaml and stored files name them.
Kind = Literal["oracle", "text", "captions"]
_TRAINING = ("pretrain", "adversarial", "evaluate")


class ExperimentKind:
    stages: tuple[str, ...]  # in order; the first prepares the data
    sections: tuple[str, ...]  # of params.yaml, besides those that every kind reads
    default_methods: tuple[str, ...]  # which `init` lists
    evaluation = "evaluate.text"  # the section that says how its models are scored
    pretrained: tuple[str, ...] = ("mle", "mle_best")  # the last is the best on validation
    key_figure = "quality_diversity.svg"
    has_images = False

    @property
    def unread_sections(self) -> set[str]:
        read = {kind: {*kind.sections, kind.evaluation} for kind in KINDS.values()}
        return set().union(*read.values()) - read[self]


class Oracle(ExperimentKind):
    """Sequences from a known LSTM, which gives any sample's true likelihood."""

    stages = ("oracle", *_TRAINING, "report")
    sections = ("oracle",)
    default_methods = ("rankgan",)


class Text(ExperimentKind):
    """Sentences."""

    stages = ("vocabulary", *_TRAINING, "report")
    sections = ("data", "vocabulary")
    default_methods = ("rankgan", "shuffled_reward")


class Captions(ExperimentKind):
    """Pictures, each with its captions."""

    stages = ("vocabulary", "features", "encoder", *_TRAINING, "compare", "report")
    sections = ("data", "vocabulary", "features", "encoder", "compare")
    default_methods = ("ggan", "cal")
    evaluation = "evaluate.captions"
    pretrained = ("mle",)
    key_figure = "accuracy_recall.svg"
    has_images = True


KINDS: dict[Kind, ExperimentKind] = {"oracle": Oracle(), "text": Text(), "captions": Captions()}
