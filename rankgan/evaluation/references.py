"""What captions and responses share: each item has texts of its own to be scored against."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rankgan.core.files import digest, write_json
from rankgan.core.layout import DECODED_FILE
from rankgan.data.corpus import Corpus
from rankgan.data.prompts import Prompt
from rankgan.data.tokenizer import letters_of
from rankgan.evaluation.evaluator import Evaluator
from rankgan.evaluation.own_metrics import OwnMetrics
from rankgan.metrics import registry
from rankgan.metrics.captions import across_images, novel_share
from rankgan.metrics.coco import CaptionScorer
from rankgan.metrics.monitored import undefined
from rankgan.metrics.monitored.java import ScoringSettings
from rankgan.metrics.monitored.ngrams import Sentences
from rankgan.metrics.monitored.text import distinct_share, empty_share, mean_length
from rankgan.models.decoding.settings import Decoding

PEOPLE = "one-against-the-rest"  # the human row's decoding


class Measured(NamedTuple):
    """The texts of one decoding on one split."""

    texts: list[str]
    metrics: dict[str, float | None]
    items: dict[str, list[Any]]  # each text's part in a score, for the report's bootstrap
    reasons: undefined.Reasons

    def plus(
        self, metrics: dict[str, Any], items: dict[str, list[Any]], reasons: undefined.Reasons
    ) -> "Measured":
        reasons = self.reasons | reasons
        metrics = undefined.withhold(self.metrics | metrics, reasons)
        return Measured(self.texts, metrics, self.items | items, reasons)


ByDecodingAndSplit = dict[tuple[str, str], Measured]


class ReferenceEvaluator(Evaluator):
    def __init__(self, corpus: Corpus, scoring: ScoringSettings, own: OwnMetrics | None) -> None:
        self.corpus, self.own = corpus, own or OwnMetrics()
        self.training = set(map(tuple, corpus.train.sentences()))
        self.scorer = CaptionScorer(scoring, corpus.vocabulary)

    def _against_references(
        self, split: str, texts: list[str], references: list[list[str]], prompts: list[Prompt]
    ) -> Measured:
        """A text with no references is left out of the scores that need them."""
        scored = {row: group for row, group in enumerate(references) if group}
        accuracy, each = self.scorer([texts[row] for row in scored], [*scored.values()])
        cider = dict(zip(scored, each, strict=True))
        tokenize = self.corpus.vocabulary.tokenize
        words = [tokenize(text) for text in texts]
        truths = [[tokenize(text) for text in group] for group in references]
        own = self.own(texts, references, prompts, parts=split == "test")
        metrics = {
            **accuracy,
            "distinct_2": distinct_share(Sentences.from_words(words, {}), 2),
            "empty": empty_share(words),
            "length": mean_length(words),
            **across_images(words),
            **registry.measure("captions", words, truths),
            "novel": novel_share(words, self.training),
            **own.values,
        }
        items = {"cider": [cider.get(row) for row in range(len(texts))], **own.parts}
        reasons = self.scorer.reasons([*scored.values()]) | undefined.for_samples(words)
        reasons |= undefined.for_images(len(texts))
        reasons = {name: registry.worded(why, self.corpus.kind) for name, why in reasons.items()}
        return Measured(texts, {}, {}, {}).plus(metrics, items, reasons | own.reasons)

    def _record(
        self,
        run: str,
        results: ByDecodingAndSplit,
        headline: dict[str, Measured],
        decoding: str,
        decodings: dict[str, Decoding | None],
        folder: Path,
    ) -> dict[str, Any]:
        """`headline` is by split, and under `decoding`. People have no `decodings`."""
        tested = {name: results[name, "test"] for name, _ in results}
        write_json(folder / DECODED_FILE, {name: own.texts for name, own in tested.items()})
        metrics = {split: dict(own.metrics) for split, own in headline.items()}
        reasons = {split: own.reasons for split, own in headline.items()}
        record: dict[str, Any] = {
            "metrics": metrics,
            "test_items": len(tested[decoding].texts),
            "decoding": decoding,
            "undefined": undefined.explain(run, metrics, reasons),
            "items_by_decoding": {name: own.items for name, own in tested.items()},
        }
        if decodings:
            record["decodings"] = [
                {"decoding": name, "split": split, **own.metrics}
                for (name, split), own in results.items()
            ]
            record["decoded_by"] = {n: how and how.model_dump() for n, how in decodings.items()}
        return record


def against_the_rest(
    groups: list[list[str]], rng: np.random.Generator, count: int = 1
) -> tuple[list[int], list[str], list[list[str]]]:
    """People's rows: up to `count` random texts of each item, each against its item's others.

    As in CAL's Table 1, but a text's copies are no references. The items come in turn.
    """
    shuffled = [[group[i] for i in rng.permutation(len(group))] for group in groups]
    letters = {text: letters_of(text) for group in groups for text in group}
    rows = [(item, own[n]) for n in range(count) for item, own in enumerate(shuffled) if own[n:]]
    others = [[t for t in shuffled[item] if letters[t] != letters[own]] for item, own in rows]
    return [item for item, _ in rows], [own for _, own in rows], others


def decoding_name(how: Decoding) -> str:
    """The same for every run that decodes so, and for no other."""
    name: str = how.strategy
    if how.strategy == "sample":
        chooser = "ranked" if how.needs_ranker else "likeliest"
        name = f"{chooser}_of_{how.candidates}" if how.candidates > 1 else name
        name += f"_at_{how.temperature:g}"
    told = {"temperature", "candidates", "chosen_by"} if how.strategy == "sample" else set()
    rest = how.model_dump(exclude_defaults=True, exclude={"strategy", *told})
    return f"{name}_{digest(rest)[:4]}" if rest else name
