"""Evaluating a text generator: quality and diversity together, at each temperature."""

from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from rankgan.core.config.runs import by_run
from rankgan.core.errors import UserError
from rankgan.core.files import write_json, write_text
from rankgan.core.jobs.job import Job
from rankgan.core.kinds import KINDS
from rankgan.core.layout import DECODED_FILE, SAMPLES_FILE
from rankgan.core.randomness import Key
from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus
from rankgan.evaluation.evaluator import Evaluator, fingerprint
from rankgan.evaluation.listed_runs import hub_sources, may_keep
from rankgan.evaluation.own_metrics import OwnMetrics
from rankgan.evaluation.text_parts import BLOCKS, Parts, TextParts
from rankgan.methods.registry import Methods
from rankgan.metrics import registry
from rankgan.metrics.monitored import text, undefined
from rankgan.metrics.monitored.collapse import collapse_check
from rankgan.metrics.monitored.language_model import LanguageModel, LanguageModelSettings, Reading
from rankgan.metrics.monitored.likelihood import (
    bits_per_byte,
    heldout_nlls,
    oracle_nll,
    unigram_nll,
)
from rankgan.models.decoding.text import TextDecoding, choose_sentences
from rankgan.models.generators.oracle import oracle_of
from rankgan.models.model_file import ModelParts
from rankgan.models.rankers.hub_encoder import HubEncoder

BySplit = dict[str, dict[str, float | None]]
_KEPT_SAMPLES = 50  # at each temperature, for the report to show
_STORED_SAMPLES = 12  # and as its file says
_FILTERED = "the adversary chose among the samples, so their probabilities are not known"


class TextEvaluation(Settings):
    samples: PositiveInt = 5000
    diversity_samples: int = Field(1000, ge=2, description="Self-BLEU depends on this count")
    temperatures: tuple[PositiveFloat, ...] = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1)
    sweep_samples: PositiveInt = 2000
    candidates: dict[str, PositiveInt] = Field(
        {}, description="METHOD: N scores its adversary's best of N, and not the model's own N"
    )
    judge: LanguageModelSettings = LanguageModelSettings()


class Measured(NamedTuple):
    """One set of samples, against each held-out split."""

    tokens: Tensor
    metrics: BySplit
    parts: dict[str, Parts]
    reasons: dict[str, undefined.Reasons]


class TextEvaluator(Evaluator):
    def __init__(
        self,
        corpus: Corpus,
        settings: TextEvaluation,
        device: torch.device,
        own: OwnMetrics | None = None,
    ) -> None:
        self.corpus, self.settings, self.device = corpus, settings, device
        self.own = own or OwnMetrics()
        self.oracle = oracle_of(corpus.folder, device)
        self.training = {row.tobytes() for row in corpus.train.tokens}
        sentences = {name: list(split.sentences()) for name, split in corpus.held_out.items()}
        self.references = {name: text.References(known) for name, known in sentences.items()}
        self.reasons = {name: undefined.for_references(known) for name, known in sentences.items()}
        self.varied = min(settings.diversity_samples, settings.sweep_samples)
        self.blocks = min(BLOCKS, settings.samples, self.varied)
        pooled = min(self.varied, settings.samples // 2, settings.sweep_samples // 2)
        self.parts = TextParts(corpus, self.blocks, min(settings.samples, self.varied), pooled)
        wanted = settings.judge.model and not self.oracle  # an oracle's numbers are no language
        self.language_model = LanguageModel(settings.judge, device) if wanted else None
        compared = corpus.held_out if settings.judge.mauve else {}
        self.human = {name: self._read(split.tokens.tolist()) for name, split in compared.items()}
        self._scored: dict[tuple[str, Key, str], tuple[Measured, dict[str, Any]]] = {}

    @staticmethod
    def checked_settings(job: Job) -> TextEvaluation:
        kind, methods = KINDS[job.kind], Methods(job.params, job.experiment)
        settings = job.settings(TextEvaluation, kind.evaluation)
        candidates = by_run(job.params, job.experiment, settings.candidates)
        for run, count in candidates.items():
            method = methods.name_of(run)  # a misspelt run would be scored unfiltered, in silence
            if count > 1 and not may_keep(methods, method, "ranker"):
                raise _nothing_to_choose_with(run)
        if kind.is_language and settings.judge.model:
            settings.judge.require_independent(hub_sources(job, methods))
        return settings.model_copy(update={"candidates": candidates})

    @classmethod
    def open(cls, job: Job, corpus: Corpus, settings: TextEvaluation, own: OwnMetrics) -> Self:
        return cls(corpus, settings, corpus.train.device, own)

    def __call__(
        self, model: ModelParts | None, method: str, key: Key, folder: Path
    ) -> dict[str, Any]:
        stored = model.decodings["one"] if model and model.decodings else {}
        candidates = self.settings.candidates.get(method, stored.get("candidates", 1))
        if model is None:
            measured, more = self._human(key)
        else:  # `mle` is `mle_best` whenever the last epoch was the best
            if self.language_model:
                self.settings.judge.require_independent(_networks_in(model))
            if candidates > 1 and not model.ranker:
                raise _nothing_to_choose_with(method)
            same = fingerprint(model.require_generator()), key, method if candidates > 1 else ""
            if same not in self._scored:
                self._scored[same] = self._generated(model, candidates, key)
            measured, more = self._scored[same]
        texts = self.corpus.vocabulary.texts(measured.tokens.tolist())
        write_text(folder / SAMPLES_FILE, "".join(f"{line}\n" for line in texts))
        signatures = self._signatures(len(texts)) | self.own.signatures
        if candidates > 1:
            signatures["candidates"] = f"the-adversarys-best|of:{candidates}"
        varied = min(len(texts), self.settings.diversity_samples)
        record = {
            "metrics": measured.metrics,
            "signatures": signatures,
            "test_items": len(self.corpus.test),
            "self_bleu_samples": varied,
            "distinct_samples": varied,
            "candidates": candidates if candidates > 1 else 0,
            **more,
        }
        decoded = record.pop("decoded", {})
        if model and "temperature" in stored and method != "mle":  # `mle` is never recommended
            how = TextDecoding(**{k: v for k, v in stored.items() if k != "strategy"})
            tokens = choose_sentences(model, min(_STORED_SAMPLES, len(texts)), how, key)
            decoded = decoded | {"stored": self.corpus.vocabulary.texts(tokens.tolist())}
            record["stored_decoding"] = stored
        write_json(folder / DECODED_FILE, decoded)
        return record | {"undefined": undefined.explain(method, measured.metrics, measured.reasons)}

    def _human(self, key: Key) -> tuple[Measured, dict[str, Any]]:
        """Held-out sentences, scored as samples are. Against themselves they would score 1."""
        corpus = self.corpus
        tokens = torch.from_numpy(corpus.validation.tokens).long().to(self.device)
        measured = self._measure(tokens, {}, {})
        validation = measured.metrics["validation"]
        validation |= {name: None for name in validation if name.startswith(("bleu", "mauve"))}
        pairs = zip(
            corpus.validation.sentences(), corpus.vocabulary.decode(tokens.tolist()), strict=True
        )
        yardstick: dict[str, float | None] = {
            "too_long": sum(len(whole) > len(kept) for whole, kept in pairs) / len(tokens),
            "self_bleu_2": None,
            "unigram_nll": unigram_nll(corpus.space, corpus.train, corpus.test),
        }
        # Self-BLEU grows with the count, and the validation split may be short of the sweep's.
        if len(corpus.train) >= self.varied:
            drawn = corpus.vocabulary.decode(corpus.train.draw(self.varied, key).tokens.tolist())
            yardstick["self_bleu_2"] = text.variety(drawn)["self_bleu_2"]
        return measured, {"sweep": [], "yardstick": yardstick}

    def _generated(
        self, model: ModelParts, candidates: int, key: Key
    ) -> tuple[Measured, dict[str, Any]]:
        settings, held_out = self.settings, self.corpus.held_out
        generator = model.require_generator()
        temperatures = sorted({1.0, *settings.temperatures})
        read = held_out if candidates == 1 else {}  # chosen samples have no likelihood
        nlls = {name: heldout_nlls(generator, split, temperatures) for name, split in read.items()}
        likelihoods = {
            temperature: {name: nlls[name][i] for name in nlls}
            for i, temperature in enumerate(temperatures)
        }
        drawn: dict[tuple[float, Key], Tensor] = {}

        def at(temperature: float, count: int, key: Key, orders: dict[str, int]) -> Measured:
            # Fewer samples from one key are the first of more.
            if len(drawn.get((temperature, key), ())) < count:
                how = TextDecoding(temperature=temperature, candidates=candidates)
                drawn[temperature, key] = choose_sentences(model, count, how, key)
            return self._measure(drawn[temperature, key][:count], likelihoods[temperature], orders)

        measured = at(1.0, settings.samples, key, {"test": max(text.ORDERS)})
        # Other samples, or a score that needs no references would be the same in both splits.
        others = at(1.0, settings.samples, key / "validation", {"validation": 2})
        measured.metrics["validation"] = others.metrics["validation"]
        measured.reasons["validation"] = others.reasons["validation"]
        collapse = collapse_check(generator, self.corpus, others.tokens if candidates > 1 else None)
        sweep, sweep_parts, decoded = [], [], {}
        # Only MLE's curve decides a lead, and a chooser's costs `candidates` times as much.
        is_costly = candidates > 1 and generator.is_heavy
        for temperature in (1.0,) if is_costly else settings.temperatures:
            point = at(temperature, settings.sweep_samples, key, dict.fromkeys(held_out, 2))
            shown = point.tokens[:_KEPT_SAMPLES].tolist()
            decoded[f"{temperature:g}"] = self.corpus.vocabulary.texts(shown)
            for name, values in point.metrics.items():
                sweep.append({"temperature": temperature, "split": name, **values})
                sweep_parts.append(point.parts[name])
        for name, split in held_out.items():
            measured.metrics[name] |= collapse
            if candidates > 1:  # these are the generator's, and say nothing of the chosen ones
                unknown = dict.fromkeys(("entropy", "heldout_nll", "bits_per_byte"), _FILTERED)
                measured.metrics[name] |= dict.fromkeys(unknown)
                measured.reasons[name] = measured.reasons[name] | unknown
            elif not self.oracle:
                measured.metrics[name]["bits_per_byte"] = bits_per_byte(
                    generator, split, likelihoods[1.0][name]
                )
        parts = others.parts | measured.parts | {"sweep": sweep_parts}
        return measured, {"sweep": sweep, "parts": parts, "decoded": decoded}

    def _measure(self, tokens: Tensor, nll: dict[str, float], orders: dict[str, int]) -> Measured:
        """`orders` names the splits whose parts are wanted, each with its highest order of BLEU."""
        words, space = self.corpus.vocabulary.decode(tokens.tolist()), self.corpus.space
        varied = words[: self.settings.diversity_samples]
        each = {
            "copied": np.array(
                [row.tobytes() in self.training for row in tokens.int().cpu().numpy()], float
            )
        }
        if self.oracle:
            each["oracle_nll"] = np.empty(len(words))
            for block in range(min(self.blocks, len(words))):  # every sample gets its block's mean
                rows = slice(block, None, self.blocks)
                each["oracle_nll"][rows] = oracle_nll(self.oracle, tokens[rows])
        texts = self.corpus.vocabulary.texts(tokens.tolist()) if self.own.functions else []
        own = self.own(texts, parts=[*orders] == ["test"])
        shared = {
            "oracle_nll": float(each["oracle_nll"].mean()) if self.oracle else None,
            "heldout_nll": None,
            **text.variety(varied),
            "copied": float(each["copied"].mean()),
            "empty": text.empty_share(words),
            "length": text.mean_length(words),
            "cut": int(space.words(tokens)[:, -1].sum()) / len(words) if space.has_end else None,
            **({} if self.oracle else registry.measure("text", words)),
            "lm_nll": None,
            "mauve": None,
            **own.values,
        }
        ours = undefined.for_samples(varied) | own.reasons
        reasons = {name: theirs | ours for name, theirs in self.reasons.items()}
        metrics = {
            name: undefined.withhold(
                {**known.score(words), **shared, "heldout_nll": nll.get(name)}, reasons[name]
            )
            for name, known in self.references.items()
        }
        read = self._read(tokens.tolist())
        if self.language_model and read:
            for name in metrics:
                scores, why = self.language_model.scores(read, self.human.get(name))
                metrics[name], reasons[name] = metrics[name] | scores, reasons[name] | why
        parts = self.parts(words, each, orders, read)
        return Measured(tokens, metrics, {name: parts[name] | own.parts for name in parts}, reasons)

    def _read(self, tokens: list[list[int]]) -> Reading | None:
        """People's sentences are read as the vocabulary prints them, just as samples are."""
        if self.language_model is None:
            return None
        texts = self.corpus.vocabulary.texts(tokens[: self.settings.judge.samples])
        return self.language_model.read(texts)

    def _signatures(self, samples: int) -> dict[str, str]:
        tokenizer = self.corpus.vocabulary.settings.tokenizer
        bleu = (
            text.bleu_signature(len(self.corpus.test), tokenizer)
            + f"|unk:no-match|samples:{samples}"
        )
        varied = min(samples, self.settings.diversity_samples)
        signatures = {
            "bleu_N": bleu,
            "bleu_N_nltk324": bleu.replace("nltk-method1", "nltk-3.2.4-skip-unmatched"),
            "self_bleu_N": text.variety_signature(varied),
            "distinct_N": f"distinct-over-all-ngrams|samples:{varied}",
            "copied": f"equals-a-training-sentence|as:ids|samples:{samples}",
            "cut": f"reaches-the-limit|tokens:{self.corpus.space.max_length}|samples:{samples}",
            "oracle_nll": f"nats-a-token|samples:{samples}",
            "heldout_nll": f"nats-a-token|end:counted|sentences:{len(self.corpus.test)}",
            "bits_per_byte": "utf-8|end:counted|unknown-and-cut:spelled-by-byte-frequency",
        }
        if self.language_model:
            read = min(samples, self.settings.judge.samples)
            signatures["lm_nll, mauve"] = self.language_model.signature(read)
        return signatures


def _nothing_to_choose_with(run: str) -> UserError:
    return UserError(
        f"evaluate.text.candidates.{run}: its model file keeps no adversary to choose with; "
        "take that entry out"
    )


def _networks_in(model: ModelParts) -> list[str | None]:
    sources: list[str | None] = [model.require_generator().settings.network]
    if model.ranker and isinstance(model.ranker.network, HubEncoder):
        sources.append(model.ranker.network.settings.pretrained)
    return sources
