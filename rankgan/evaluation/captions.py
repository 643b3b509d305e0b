"""Evaluating a captioner under every decoding: accuracy, diversity and retrieval."""

from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, PositiveInt, model_validator
from torch import Tensor

from rankgan.core.errors import UserError, suggest
from rankgan.core.files import read_json, write_json
from rankgan.core.layout import CAPTIONS_FILE, DECODED_FILE
from rankgan.core.randomness import Key
from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus
from rankgan.decoding.captions import Decoding, write_out
from rankgan.metrics import embedding, undefined
from rankgan.metrics.coco import CaptionScorer
from rankgan.metrics.collapse import collapse_check
from rankgan.metrics.java import ScoringSettings
from rankgan.metrics.likelihood import bits_per_byte, heldout_nll
from rankgan.metrics.text import empty_share, variety
from rankgan.metrics.word_use import naming_accuracy, word_use
from rankgan.models.joint_encoder import JointEncoder
from rankgan.models.model_file import Model

_DRAWS, _DRAWN_IMAGES = 3, 24


class CaptionEvaluation(Settings):
    scoring: ScoringSettings = ScoringSettings()
    decodings: dict[str, Decoding | None] = Field(
        {
            "greedy": Decoding(strategy="greedy"),
            "beam": Decoding(strategy="beam", beam=3),
            "sample": Decoding(strategy="sample", temperature=1.0, noise=True),
            "rerank": Decoding(strategy="sample", temperature=1.0, noise=True, candidates=16),
        },
        description="every model is scored under each; null turns one off",
    )
    headline: dict[str, str] = Field(
        {"default": "beam"}
        | dict.fromkeys(("ggan", "ggan_no_reg", "cal", "shuffled_reward"), "rerank"),
        description="the decoding that the metrics show, as in the CAL paper",
    )
    clusters: PositiveInt = 6
    keywords: dict[str, tuple[str, ...]] = Field(
        {}, description="NAME: [words] reports how often captions name the right one"
    )

    @model_validator(mode="after")
    def _headlines_exist(self) -> Self:
        active = [name for name, how in self.decodings.items() if how]
        for name in (self.headline.get("default"), *self.headline.values()):
            if name not in active:
                raise ValueError(
                    f"headline needs a decoding, not '{name}'; {suggest(name, active)}"
                )
        return self


class Scored(NamedTuple):
    """One caption for each image of a split."""

    captions: list[str]
    metrics: dict[str, float | None]
    items: dict[str, list[Any]]  # each image's part in a score, for the report's bootstrap
    reasons: undefined.Reasons


ByDecodingAndSplit = dict[tuple[str, str], Scored]


def embed_captions(encoder: JointEncoder, corpus: Corpus, captions: list[str]) -> Tensor:
    tokens = corpus.vocabulary.encode_texts(captions)
    return embedding.embed(encoder, torch.from_numpy(tokens).long().to(corpus.test.device))


class CaptionEvaluator:
    def __init__(self, corpus: Corpus, settings: CaptionEvaluation, judge: JointEncoder) -> None:
        self.corpus, self.settings, self.judge = corpus, settings, judge
        self.scorer = CaptionScorer(settings.scoring, corpus.vocabulary)
        self.references = read_json(corpus.folder / "references.json")
        self.features = {name: split.features() for name, split in corpus.held_out.items()}

    def __call__(self, model: Model | None, method: str, key: Key, folder: Path) -> dict[str, Any]:
        """Write the test captions and return the scores. No model means the human row."""
        headline = self._headline(method, model) if model else "one-against-the-rest"
        results = self._decode_all(model, headline, key) if model else self._humans(headline, key)
        captions = results[headline, "test"].captions
        ids = [entry["image_id"] for entry in self.references["test"]]
        rows = [{"image_id": i, "caption": text} for i, text in zip(ids, captions, strict=True)]
        write_json(folder / CAPTIONS_FILE, rows)
        tested = {name: results[name, "test"] for name, _ in results}
        write_json(folder / DECODED_FILE, {name: own.captions for name, own in tested.items()})
        metrics = {split: dict(results[headline, split].metrics) for split in self.features}
        reasons = {split: results[headline, split].reasons for split in self.features}
        record = {
            "metrics": metrics,
            "signatures": self._signatures(headline),
            "undefined": undefined.explain(method, metrics, reasons),
            "items_by_decoding": {name: own.items for name, own in tested.items()},
            "clusters": embedding.diversity_by_cluster(
                embed_captions(self.judge, self.corpus, captions),
                embedding.cluster(
                    self.features["test"][:, : self.corpus.feature_size], self.settings.clusters
                ),
            ),
            "word_use": word_use([self.corpus.vocabulary.tokenize(text) for text in captions]),
        }
        if model:
            generator = model.require_generator()
            collapse = collapse_check(generator, self.corpus)
            for name, split in self.corpus.held_out.items():
                nll = heldout_nll(generator, split)
                metrics[name] |= {"heldout_nll": nll, **collapse}
                metrics[name]["bits_per_byte"] = bits_per_byte(generator, split, nll)
            record["decodings"] = [
                {"decoding": name, "split": split, **own.metrics}
                for (name, split), own in results.items()
            ]
            record["decoded_by"] = self.settings.model_dump()["decodings"]
            noisy = Decoding(strategy="sample", noise=True)
            first = self.features["test"][:_DRAWN_IMAGES]
            record["draws"] = [
                write_out(model, first, noisy, key / "draw" / n) for n in range(_DRAWS)
            ]
        return record

    def _headline(self, run: str, model: Model) -> str:
        """A variant with no entry of its own decodes as its method does."""
        sections = model.provenance["settings"]
        methods = [key.removeprefix("methods.") for key in sections if key.startswith("methods.")]
        chosen = self.settings.headline
        return next(chosen[name] for name in (run, *methods, "default") if name in chosen)

    def _decode_all(self, model: Model, headline: str, key: Key) -> ByDecodingAndSplit:
        results = {}
        for name, how in self.settings.decodings.items():
            if how is None or (how.candidates > 1 and model.encoder is None):
                if name == headline:
                    raise UserError(f"the headline decoding '{name}' needs a discriminator")
                continue
            for split, features in self.features.items():
                captions = write_out(model, features, how, key / name / split)
                references = [entry["captions"] for entry in self.references[split]]
                results[name, split] = self._measure(split, captions, references)
        return results

    def _humans(self, name: str, key: Key) -> ByDecodingAndSplit:
        """One random caption of each image against its others (CAL Table 1), but for its copies."""
        results = {}
        for split, entries in self.references.items():
            rng = (key / split).rng()
            shuffled = [
                [e["captions"][i] for i in rng.permutation(len(e["captions"]))] for e in entries
            ]
            others = [[t for t in rest if _letters(t) != _letters(own)] for own, *rest in shuffled]
            results[name, split] = self._measure(split, [group[0] for group in shuffled], others)
        return results

    def _measure(self, split: str, captions: list[str], references: list[list[str]]) -> Scored:
        scored = {image: group for image, group in enumerate(references) if group}
        accuracy, each = self.scorer([captions[image] for image in scored], [*scored.values()])
        cider = dict(zip(scored, each, strict=True))
        embedded = embed_captions(self.judge, self.corpus, captions)
        places = embedding.ranks(self.judge, self.features[split], embedded)
        tokenize = self.corpus.vocabulary.tokenize
        words = [tokenize(text) for text in captions]
        metrics = {
            **accuracy,
            "diversity": embedding.diversity(embedded),
            **embedding.recall(places),
        }
        metrics |= {"distinct_2": variety(words)["distinct_2"], "empty": empty_share(words)}
        metrics["length"] = float(np.mean([len(caption) for caption in words]))
        for name, terms in self.settings.keywords.items():
            truths = [[tokenize(text) for text in group] for group in references]
            metrics[f"names_{name}"] = naming_accuracy(words, truths, terms)
        items: dict[str, list[Any]] = {
            "cider": [cider.get(image) for image in range(len(captions))],
            "recall_1": (100.0 * (places == 1)).tolist(),
            "diversity": embedding.deviations(embedded),
        }
        reasons = self.scorer.reasons([*scored.values()]) | undefined.for_samples(words)
        reasons |= undefined.for_retrieval(len(captions), embedding.RECALL_AT)
        return Scored(captions, undefined.withhold(metrics, reasons), items, reasons)

    def _signatures(self, decoding: str) -> dict[str, str]:
        images = self.corpus.test.items
        return {
            "decoding": decoding,
            "bleu_4, meteor, rouge_l, cider, spice": f"{self.scorer.signature}|images:{images}",
            "diversity": "covariance-trace|encoder:independent|l2-normalised",
            "recall_K": f"caption-to-image|encoder:independent|ties:against|images:{images}",
            "diversity_paper": "covariance-trace|encoder:cal|not-normalised",
            "recall_K_paper": f"caption-to-image|encoder:own-else-ggan|images:{images}",
        }


def _letters(caption: str) -> str:
    """Captions that differ only in case, spacing or marks are copies."""
    return "".join(filter(str.isalnum, caption.casefold()))
