"""Evaluating responses to prompts, and texts for labels, under each decoding of the verdict."""

import math
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any, Self

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from safetensors.torch import load_file, save
from torch import Tensor

from rankgan.core.files import digest, write_json
from rankgan.core.jobs.job import Job
from rankgan.core.kinds import KINDS
from rankgan.core.layout import ANSWERS_FILE
from rankgan.core.randomness import Key
from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus, Rows
from rankgan.evaluation.evaluator import fingerprint
from rankgan.evaluation.own_metrics import OwnMetrics
from rankgan.evaluation.references import (
    PEOPLE,
    ByDecodingAndSplit,
    Measured,
    ReferenceEvaluator,
    against_the_rest,
    decoding_name,
)
from rankgan.metrics.monitored.collapse import collapse_check
from rankgan.metrics.monitored.java import ScoringSettings
from rankgan.metrics.monitored.likelihood import nll
from rankgan.metrics.monitored.ngrams import Sentences
from rankgan.metrics.monitored.repetition import repeats_phrases
from rankgan.metrics.monitored.right_label import ClassifierSettings, LabelClassifier
from rankgan.metrics.monitored.text import distinct_share
from rankgan.models.decoding.decoders import choose, draw_candidates
from rankgan.models.decoding.settings import CANDIDATES, ONE_ANSWER, VARIED, Decoding, decoding_with
from rankgan.models.model_file import ModelParts

_DRAWS_FILE = "draws.safetensors"
_LABELLED_TEXTS, _LEAST_A_LABEL = 300, 4
_MOST_REFERENCES = 20  # a label may have thousands
_NLL_TEXTS = 200  # of a split
_COLLAPSE = ("entropy", "duplicates", "collapsed")


class ResponseEvaluation(Settings):
    scoring: ScoringSettings = ScoringSettings()
    candidates: int = Field(
        CANDIDATES, ge=2, description="for the likeliest, and the ranker's best"
    )
    choose_at: PositiveFloat | None = Field(
        None, description="their temperature; null is 0.4, and for labels 0.7"
    )
    temperatures: tuple[PositiveFloat, ...] | None = Field(
        None, description="more plain samples; null is none, and for labels 0.4, 0.85 and 1"
    )
    samples: PositiveInt | None = Field(
        None, description="for each label; null is about 300 in all, and at least 4"
    )
    validation_items: PositiveInt | None = Field(
        100, description="the most responses to write there; every label gets one"
    )
    test_items: PositiveInt | None = Field(None, description="the most test prompts")
    judge: ClassifierSettings = ClassifierSettings()


class ResponseEvaluator(ReferenceEvaluator):
    """Writing is nearly all of its time, so nothing is drawn twice from the same weights."""

    def __init__(
        self, corpus: Corpus, settings: ResponseEvaluation, own: OwnMetrics | None = None
    ) -> None:
        super().__init__(corpus, settings.scoring, own)
        self.settings = settings
        self.classifier = LabelClassifier(corpus, settings.judge) if corpus.labels else None
        self.rows = {name: self._rows(name) for name in corpus.held_out}
        self._computed: dict[str, Tensor] = {}  # by a hash of all that decides each

    @staticmethod
    def checked_settings(job: Job) -> ResponseEvaluation:
        return job.settings(ResponseEvaluation, KINDS[job.kind].evaluation)

    @classmethod
    def open(cls, job: Job, corpus: Corpus, settings: ResponseEvaluation, own: OwnMetrics) -> Self:
        return cls(corpus, settings, own)

    def reuse(self, job: Job, baseline: Path) -> None:
        if (path := baseline / _DRAWS_FILE).exists():
            self._computed |= load_file(job.read(path))

    def __call__(
        self, model: ModelParts | None, method: str, key: Key, folder: Path
    ) -> dict[str, Any]:
        if model is None:
            people = {name: self._people(name, key) for name in self.rows}
            results = {(PEOPLE, name): self._measure(name, *own) for name, own in people.items()}
            headline = {name: results[PEOPLE, name] for name in people}
            if self.classifier and self.classifier.learned_from_validation:
                headline["validation"].metrics["right_label"] = None
            record = self._record(method, results, headline, PEOPLE, {}, folder)
            items = people["test"][0]
        else:
            decoding, decodings = self._decodings(model)
            results, general = self._generated(model, decodings, key)
            headline = {
                name: results[decoding, name].plus(general[name], {}, {}) for name in general
            }
            record = self._record(method, results, headline, decoding, {**decodings}, folder)
            items = self.rows["test"]
            if method in self.corpus.kind.pretrained:
                (folder / _DRAWS_FILE).write_bytes(save(self._computed))
        pairs = zip(items, headline["test"].texts, strict=True)
        answers = [{"prompt": self.corpus.test.prompts[n], "response": text} for n, text in pairs]
        write_json(folder / ANSWERS_FILE, answers)
        signatures = self._signatures(record["decoding"], len(answers)) | self.own.signatures
        return record | {"labels": len(self.corpus.labels), "signatures": signatures}

    def _rows(self, split: str) -> Rows:
        """The item of each text that is written: a prompt once, and the labels in turn."""
        count, limit = self.corpus.held_out[split].items, getattr(self.settings, f"{split}_items")
        if not self.corpus.labels:
            return np.arange(min(count, limit or count))
        samples = self.settings.samples or max(_LEAST_A_LABEL, math.ceil(_LABELLED_TEXTS / count))
        return np.tile(np.arange(count), min(samples, max(1, limit // count)) if limit else samples)

    def _people(self, split: str, key: Key) -> tuple[Rows, list[str], list[list[str]]]:
        """As many as a model writes, if there are so many: variety depends on the count."""
        counts = np.bincount(self.rows[split])
        groups = self.corpus.held_out[split].references()[: len(counts)]
        items, texts, others = against_the_rest(groups, (key / split).rng(), int(counts[0]))
        return np.array(items), texts, others

    def _decodings(self, model: ModelParts) -> tuple[str, dict[str, Decoding]]:
        """The name of the one that a user gets, and all by name. Those that choose come first."""
        settings, labelled = self.settings, bool(self.corpus.labels)
        stored = _as_it_acts(decoding_with(model, 2 if labelled else 1, {}))
        temperature = settings.choose_at or (VARIED if labelled else ONE_ANSWER)
        usual = Decoding(strategy="sample", temperature=temperature, candidates=settings.candidates)
        found = []
        for how in (how for how in (usual, stored) if how.candidates > 1):
            found += [_ranked(how)] if model.ranker else []
            found += [how.model_copy(update={"chosen_by": "likelihood"}), _plain(how)]
        more = (0.4, 0.85, 1.0) if labelled else ()
        temperatures = more if settings.temperatures is None else settings.temperatures
        found += [Decoding(strategy="sample", temperature=t) for t in temperatures]
        every = (*found, Decoding(), stored)
        return decoding_name(stored), {decoding_name(how): how for how in every}

    def _generated(
        self, model: ModelParts, decodings: dict[str, Decoding], key: Key
    ) -> tuple[ByDecodingAndSplit, dict[str, dict[str, float]]]:
        """The scores of each decoding, and by split those of the generator itself."""
        generator, held_out = model.require_generator(), self.corpus.held_out
        weights = fingerprint(generator)

        def once(work: Callable[..., Tensor], arguments: tuple[Any, ...], *about: Any) -> Tensor:
            name = digest([weights, repr(key), *about])
            if name not in self._computed:
                self._computed[name] = work(*arguments).cpu().contiguous()
            return self._computed[name].to(generator.device)

        def heldout(split: str) -> Tensor:
            rows = np.arange(0, len(held_out[split]), math.ceil(len(held_out[split]) / _NLL_TEXTS))
            blocks = np.array_split(rows, math.ceil(len(rows) / generator.rows_at_once(_NLL_TEXTS)))
            return torch.tensor(nll(generator, map(held_out[split].batch, blocks)))

        def collapse() -> Tensor:
            checked = collapse_check(generator, self.corpus)
            return torch.tensor([checked[name] for name in _COLLAPSE])

        results = {}
        for split, rows in self.rows.items():
            references = [held_out[split].references()[item] for item in rows]
            drawn: dict[Decoding, Tensor] = {}  # the latest candidates, by their plain decoding
            for name, how in decodings.items():
                # A search gives one label the same text every time.
                items = rows if how.strategy == "sample" else np.unique(rows)
                condition = held_out[split].condition(items)
                about = split, len(items), _ranked(how).model_dump()
                if how.candidates > 1 or how not in drawn:
                    drawing = model, condition, how, key / split / f"{how.temperature:g}"
                    drawn[_plain(how)] = once(draw_candidates, drawing, *about)
                choosing = model, condition, drawn[_plain(how)][:, : how.candidates], how
                by_likelihood = how.chosen_by == "likelihood"
                tokens = (
                    once(choose, choosing, *about, name) if by_likelihood else choose(*choosing)
                )
                tokens = tokens.repeat(len(rows) // len(items), 1)
                texts = self.corpus.vocabulary.texts(tokens.tolist())
                results[name, split] = self._measure(split, rows, texts, references, tokens)
        general = dict(zip(_COLLAPSE, once(collapse, (), "collapse").tolist(), strict=True))
        if self.corpus.labels and self._repeats(results, key):
            general["collapsed"] = 1.0
        nlls = {split: float(once(heldout, (split,), split)) for split in held_out}
        return results, {split: general | {"heldout_nll": nlls[split]} for split in nlls}

    def _repeats(self, results: ByDecodingAndSplit, key: Key) -> bool:
        """Whether even its most varied texts are far less so than as many of people's."""
        people = self._people("validation", key)[1]
        own = (found.texts for (_, split), found in results.items() if split == "validation")
        most, human = (
            max(self._distinct(t[: len(people)]) or 0 for t in own),
            self._distinct(people),
        )
        return human is not None and repeats_phrases(most, human)

    def _distinct(self, texts: list[str]) -> float | None:
        words = map(self.corpus.vocabulary.tokenize, texts)
        return distinct_share(Sentences.from_words(words, {}), 3)

    def _measure(
        self,
        split: str,
        items: Rows,
        texts: list[str],
        references: list[list[str]],
        tokens: Tensor | None = None,
    ) -> Measured:
        if self.corpus.labels:
            references = [group[:_MOST_REFERENCES] for group in references]
        prompts = [self.corpus.held_out[split].prompts[item] for item in items]
        measured = self._against_references(split, texts, references, prompts)
        if tokens is None:
            tokens = torch.from_numpy(self.corpus.vocabulary.encode_texts(texts))
        cut = int(self.corpus.space.words(tokens)[:, -1].sum()) / len(texts)
        metrics = {"distinct_3": self._distinct(texts), "cut": cut}
        if not self.classifier:
            return measured.plus(metrics, {}, {})
        right = self.classifier(texts, items)
        groups = ([texts[row] for row in np.flatnonzero(items == n)] for n in np.unique(items))
        within = [share for own in groups if own[1:] and (share := self._distinct(own))]
        metrics["right_label"] = float(right.mean())
        metrics["distinct_3_within"] = fmean(within) if within else None
        metrics["copied"] = 1 - (measured.metrics["novel"] or 0)
        return measured.plus(metrics, {"right_label": right.tolist()}, {})

    def _signatures(self, decoding: str, count: int) -> dict[str, str]:
        most = f"|references:{_MOST_REFERENCES}" if self.corpus.labels else ""
        signatures = {
            "decoding": decoding,
            "bleu_4, meteor, rouge_l, cider, spice": f"{self.scorer.signature}|texts:{count}{most}",
            "distinct_N": f"distinct-over-all-ngrams|texts:{count}",
            "cut": f"reaches-the-limit|tokens:{self.corpus.space.max_length}",
            "heldout_nll": f"nats-a-token|end:counted|at-most:{_NLL_TEXTS}",
        }
        return signatures | ({"right_label": self.classifier.signature} if self.classifier else {})


def _as_it_acts(how: Decoding) -> Decoding:
    """Without the settings that its strategy does not read, so that equal ones have one name."""
    read = {
        "greedy": {"no_repeat"},
        "beam": {"beam", "length_power", "no_repeat"},
        "sample": {"temperature", "top_k", "top_p", "candidates"},
    }[how.strategy] | ({"chosen_by"} if how.candidates > 1 else set())
    return Decoding(**how.model_dump(include={"strategy", "guidance", *read}))


def _ranked(how: Decoding) -> Decoding:
    return how.model_copy(update={"chosen_by": "ranker"})


def _plain(how: Decoding) -> Decoding:
    return _ranked(how).model_copy(update={"candidates": 1})
