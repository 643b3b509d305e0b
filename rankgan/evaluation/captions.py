"""Evaluating a captioner under every decoding: accuracy, diversity and retrieval."""

from pathlib import Path
from typing import Any, Self

import torch
from pydantic import Field, PositiveInt, model_validator
from torch import Tensor

from rankgan.core.config.runs import by_run, expanded, runs_of
from rankgan.core.errors import UserError, suggest
from rankgan.core.files import read_json, write_json
from rankgan.core.hub import is_among
from rankgan.core.jobs.job import Job
from rankgan.core.kinds import KINDS
from rankgan.core.layout import CAPTIONS_FILE
from rankgan.core.randomness import Key
from rankgan.core.settings import Settings
from rankgan.data.condition import Condition
from rankgan.data.corpus import Corpus
from rankgan.data.feature_store import FeatureStore
from rankgan.evaluation.listed_runs import hub_sources, may_keep
from rankgan.evaluation.own_metrics import OwnMetrics
from rankgan.evaluation.references import (
    PEOPLE,
    ByDecodingAndSplit,
    Measured,
    ReferenceEvaluator,
    against_the_rest,
    decoding_name,
)
from rankgan.methods.registry import Methods
from rankgan.metrics import embedding
from rankgan.metrics.captions import (
    VENDI_CAPTIONS,
    WITHIN,
    naming_accuracy,
    word_use,
)
from rankgan.metrics.monitored import undefined
from rankgan.metrics.monitored.collapse import collapse_check
from rankgan.metrics.monitored.java import ScoringSettings
from rankgan.metrics.monitored.likelihood import bits_per_byte, heldout_nll
from rankgan.models.decoding.settings import (
    CANDIDATES,
    ONE_ANSWER,
    Decoding,
    decoding_with,
    options_for,
)
from rankgan.models.decoding.writing import write_out
from rankgan.models.model_file import ModelParts
from rankgan.models.rankers.joint_encoder import JointEncoder
from rankgan.models.rankers.judge import Judge
from rankgan.models.stage_inputs import open_encoder, open_judge

_DRAWS, _DRAWN_IMAGES = 3, 24
_RANKED = Decoding(strategy="sample", temperature=ONE_ANSWER, candidates=CANDIDATES)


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
    only: dict[str, tuple[str, ...]] = Field(
        {}, description="DECODING: [runs] keeps a costly one to those runs"
    )
    headline: dict[str, str] = Field(
        {"default": "beam"}
        | dict.fromkeys(("ggan", "ggan_no_reg", "cal", "shuffled_reward"), "rerank"),
        description="the decoding that the metrics show, as in the CAL paper",
    )
    several: int = Field(5, ge=2, description="captions drawn for one image, to compare them")
    several_by: Decoding = Decoding(strategy="sample", noise=True)
    few_images: PositiveInt | None = Field(
        None, description="those, and the held-out NLL, take only so many of a split"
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
        for name in self.only:
            if name not in self.decodings:
                raise ValueError(f"only needs a decoding, not '{name}'; {suggest(name, active)}")
            if name in self.headline.values():
                raise ValueError(f"only cannot limit '{name}', since it is a headline decoding")
        if self.several_by.needs_ranker:
            raise ValueError("several_by cannot re-rank, since not every model has a discriminator")
        return self

    def headline_of(self, *names: str) -> str:
        """Give a run's name, then its method's: a variant with no entry decodes as that does."""
        return next(self.headline[name] for name in (*names, "default") if name in self.headline)


def embed_captions(encoder: JointEncoder, corpus: Corpus, captions: list[str]) -> Tensor:
    tokens = corpus.vocabulary.encode_texts(captions)
    return embedding.embed(encoder, torch.from_numpy(tokens).long().to(corpus.test.device))


class CaptionEvaluator(ReferenceEvaluator):
    """`encoder` is the `encoder` stage's. The pretrained `judge` comes with its own features."""

    def __init__(
        self,
        corpus: Corpus,
        settings: CaptionEvaluation,
        encoder: JointEncoder,
        judge: tuple[Judge, FeatureStore] | None = None,
        own: OwnMetrics | None = None,
    ) -> None:
        super().__init__(corpus, settings.scoring, own)
        self.settings, self.encoder, self.judge = settings, encoder, judge
        self.references = read_json(corpus.folder / "references.json")
        self.features = {name: split.features() for name, split in corpus.held_out.items()}

    @staticmethod
    def checked_settings(job: Job) -> CaptionEvaluation:
        methods = Methods(job.params, job.experiment)
        settings = job.settings(CaptionEvaluation, KINDS[job.kind].evaluation)
        headline = by_run(job.params, job.experiment, settings.headline)
        only = {name: _known_runs(job, methods, runs) for name, runs in settings.only.items()}
        settings = settings.model_copy(update={"headline": headline, "only": only})
        _check_headlines(job, methods, settings)
        _require_independent_judge(job, methods)
        return settings

    @classmethod
    def open(cls, job: Job, corpus: Corpus, settings: CaptionEvaluation, own: OwnMetrics) -> Self:
        return cls(corpus, settings, open_encoder(job, corpus), open_judge(job, corpus), own)

    def __call__(
        self, model: ModelParts | None, method: str, key: Key, folder: Path
    ) -> dict[str, Any]:
        if model:
            decoding, decodings = self._decodings(method, model)
            results = self._decode_all(model, method, decoding, decodings, key)
        else:
            decoding, decodings, results = PEOPLE, {}, self._humans(key)
        captions = results[decoding, "test"].texts
        ids = [entry["image_id"] for entry in self.references["test"]]
        rows = [{"image_id": i, "caption": text} for i, text in zip(ids, captions, strict=True)]
        write_json(folder / CAPTIONS_FILE, rows)
        headline = {}
        for name in self.features:
            scores, why = self._several(model, name, key / "several" / name)
            headline[name] = results[decoding, name].plus(scores, {}, why)
        record = self._record(method, results, headline, decoding, decodings, folder)
        record |= {
            "signatures": self._signatures(decoding) | self.own.signatures,
            "clusters": embedding.diversity_by_cluster(
                embed_captions(self.encoder, self.corpus, captions),
                embedding.cluster(
                    self.features["test"][:, : self.corpus.feature_size], self.settings.clusters
                ),
            ),
            "word_use": word_use([self.corpus.vocabulary.tokenize(text) for text in captions]),
        }
        if model:
            record["options"] = {n: options_for(model, how) for n, how in decodings.items() if how}
            generator = model.require_generator()
            collapse, metrics = collapse_check(generator, self.corpus), record["metrics"]
            for name, split in self.corpus.held_out.items():
                nll = heldout_nll(generator, split := split.head(self.settings.few_images))
                metrics[name] |= {"heldout_nll": nll, **collapse}
                metrics[name]["bits_per_byte"] = bits_per_byte(generator, split, nll)
            noisy = Decoding(strategy="sample", noise=True)
            first = Condition(self.features["test"][:_DRAWN_IMAGES])
            record["draws"] = [
                write_out(model, first, noisy, key / "draw" / n) for n in range(_DRAWS)
            ]
        return record

    def _decodings(self, run: str, model: ModelParts) -> tuple[str, dict[str, Decoding | None]]:
        """The headline's name, and all by name. A `ranker` adds its choice, and its model's own."""
        sections, decodings = model.provenance["settings"], dict(self.settings.decodings)
        methods = [key.removeprefix("methods.") for key in sections if key.startswith("methods.")]
        if not model.ranker or self.settings.headline.keys() & {run, *methods}:
            return self.settings.headline_of(run, *methods), decodings
        stored = Decoding(**decoding_with(model, 1, {}).model_dump())
        name = next((n for n, how in decodings.items() if how == stored), decoding_name(stored))
        ranked = {} if stored.needs_ranker else {decoding_name(_RANKED): _RANKED}
        return name, decodings | {name: stored} | ranked

    def _decode_all(
        self,
        model: ModelParts,
        run: str,
        headline: str,
        decodings: dict[str, Decoding | None],
        key: Key,
    ) -> ByDecodingAndSplit:
        results = {}
        for name, how in decodings.items():
            wanted = name == headline or run in self.settings.only.get(name, [run])
            if not (how and wanted) or (how.needs_ranker and not (model.encoder or model.ranker)):
                if name == headline:
                    raise _nothing_to_rerank_with(run, name)
                continue
            for split, features in self.features.items():
                captions = write_out(model, Condition(features), how, key / name / split)
                references = [entry["captions"] for entry in self.references[split]]
                results[name, split] = self._measure(split, captions, references)
        return results

    def _humans(self, key: Key) -> ByDecodingAndSplit:
        results = {}
        for split, entries in self.references.items():
            groups = [entry["captions"] for entry in entries]
            _, captions, others = against_the_rest(groups, (key / split).rng())
            results[PEOPLE, split] = self._measure(split, captions, others)
        return results

    def _several(
        self, model: ModelParts | None, split: str, key: Key
    ) -> tuple[dict[str, float | None], undefined.Reasons]:
        """Under one decoding for every method. People's are each image's own references."""
        references, count = [e["captions"] for e in self.references[split]], self.settings.several
        references = references[: self.settings.few_images]
        if model is None:
            scores, reasons = self.scorer.several([own[:count] for own in references], references)
            return scores | {"oracle_cider": None}, reasons
        how, features = self.settings.several_by, self.features[split][: len(references)]
        draws = [write_out(model, Condition(features), how, key / n) for n in range(count)]
        return self.scorer.several([*map(list, zip(*draws, strict=True))], references)

    def _measure(self, split: str, captions: list[str], references: list[list[str]]) -> Measured:
        tokenize = self.corpus.vocabulary.tokenize
        words = [tokenize(text) for text in captions]
        truths = [[tokenize(text) for text in group] for group in references]
        embedded = embed_captions(self.encoder, self.corpus, captions)
        places = embedding.ranks(self.encoder, self.features[split], embedded)
        recalls, too_few, found = embedding.retrieval(places)
        judged, too_few_for_judge, judge_found = self._judged(split, words)
        named = {
            f"names_{name}": naming_accuracy(words, truths, terms)
            for name, terms in self.settings.keywords.items()
        }
        metrics = {"diversity": embedding.diversity(embedded), **recalls, **named, **judged}
        items = {**found, "diversity": embedding.deviations(embedded), **judge_found}
        reasons = too_few | too_few_for_judge
        if len(captions) < 2:
            reasons["diversity"] = "it needs two images"
        return self._against_references(split, captions, references, []).plus(
            metrics, items, reasons
        )

    def _judged(self, split: str, captions: list[list[str]]) -> embedding.Retrieval:
        if self.judge is None:
            return dict.fromkeys(f"judge_recall_{k}" for k in embedding.RECALL_AT), {}, {}
        judge, store = self.judge
        embedded = judge.captions(captions)
        features = torch.from_numpy(store.pooled(self.corpus.held_out[split].names))
        places = embedding.ranks(judge.heads, features.to(embedded.device), embedded)
        return embedding.retrieval(places, "judge_{}")

    def _signatures(self, decoding: str) -> dict[str, str]:
        images, how = self.corpus.test.items, self.settings.several_by
        drawn = f"captions:{self.settings.several}|{how.strategy}|temperature:{how.temperature:g}"
        signatures = {
            "decoding": decoding,
            "bleu_4, meteor, rouge_l, cider, spice": f"{self.scorer.signature}|images:{images}",
            "diversity": "covariance-trace|encoder:independent|l2-normalised",
            "recall_K": f"caption-to-image|encoder:independent|ties:against|images:{images}",
            "diversity_paper": "covariance-trace|encoder:cal|not-normalised",
            "recall_K_paper": f"caption-to-image|encoder:own-else-ggan|images:{images}",
            "vendi": f"n-gram-cosine:1-4|images:{min(images, VENDI_CAPTIONS)}",
            ", ".join(WITHIN): f"{drawn}|tok:{self.scorer.tokenizer}",
        }
        if (few := self.settings.few_images) and few < images:
            signatures[", ".join(WITHIN)] += f"|images:{few}"
            signatures["heldout_nll"] = f"nats-a-token|images:{few}"
        if self.judge:
            signatures["judge_recall_K"] = f"{self.judge[0].signature}|images:{images}"
        return signatures


def _known_runs(job: Job, methods: Methods, names: tuple[str, ...]) -> tuple[str, ...]:
    """With a grid's runs for its name. A misspelt one would be left out in silence."""
    runs = expanded(job.params, job.experiment, names)
    for run in runs:
        if run not in KINDS[job.kind].pretrained:
            methods.name_of(run)
    return runs


def _check_headlines(job: Job, methods: Methods, settings: CaptionEvaluation) -> None:
    trained = {run: methods.name_of(run) for run in runs_of(job.params, job.experiment).trained}
    for run in (*KINDS[job.kind].pretrained, *trained):
        name = settings.headline_of(run, trained.get(run, run))
        reranks = (how := settings.decodings[name]) and how.needs_ranker
        hooks = ("reranker", "ranker") if run in trained else ()
        if reranks and not any(may_keep(methods, trained[run], hook) for hook in hooks):
            raise _nothing_to_rerank_with(run, name)


def _require_independent_judge(job: Job, methods: Methods) -> None:
    reader = job.params.merged(job.experiment, "encoder.judge").get("text")
    if reader and is_among(reader, hub_sources(job, methods)):
        raise UserError(
            f"encoder.judge.text: a discriminator uses {reader} too, so the judge would not be "
            "independent; name another"
        )


def _nothing_to_rerank_with(run: str, decoding: str) -> UserError:
    return UserError(
        f"the headline decoding '{decoding}' needs a discriminator, and {run} keeps none; "
        f"set evaluate.captions.headline.{run} to another"
    )
