"""Evaluating a text generator: quality and diversity together, at each temperature."""

from pathlib import Path
from typing import Any

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from rankgan.core.files import write_text
from rankgan.core.layout import SAMPLES_FILE
from rankgan.core.randomness import Key
from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus
from rankgan.decoding.sampling import sample
from rankgan.metrics import text
from rankgan.metrics.collapse import collapse_check
from rankgan.metrics.likelihood import bits_per_byte, heldout_nll, oracle_nll
from rankgan.models.model_file import Model
from rankgan.models.oracle import oracle_of
from rankgan.models.policy import Policy

BySplit = dict[str, dict[str, float | None]]


class TextEvaluation(Settings):
    samples: PositiveInt = 5000
    diversity_samples: int = Field(1000, ge=2, description="Self-BLEU depends on this count")
    temperatures: tuple[PositiveFloat, ...] = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1)
    sweep_samples: PositiveInt = 2000


class TextEvaluator:
    def __init__(self, corpus: Corpus, settings: TextEvaluation, device: torch.device) -> None:
        self.corpus, self.settings, self.device = corpus, settings, device
        self.oracle = oracle_of(corpus.folder, device)
        self.training = {row.tobytes() for row in corpus.train.tokens}
        self.references = {
            name: text.References(list(split.sentences()))
            for name, split in corpus.held_out.items()
        }

    def __call__(self, model: Model | None, method: str, key: Key, folder: Path) -> dict[str, Any]:
        """Write the samples and return the scores. No model means the row for human text."""
        sweep: list[dict[str, Any]] = []
        if model is None:
            # Held-out sentences, scored as samples are. Against themselves they would score 1.
            tokens = torch.from_numpy(self.corpus.validation.tokens).long().to(self.device)
            metrics = self._measure(tokens, {})
            metrics["validation"] |= {k: None for k in metrics["test"] if k.startswith("bleu")}
        else:
            tokens, metrics, sweep = self._generated(model.require_generator(), key)
        texts = self.corpus.vocabulary.texts(tokens.tolist())
        write_text(folder / SAMPLES_FILE, "".join(f"{line}\n" for line in texts))
        return {"metrics": metrics, "signatures": self._signatures(len(texts)), "sweep": sweep}

    def _generated(
        self, generator: Policy, key: Key
    ) -> tuple[Tensor, BySplit, list[dict[str, Any]]]:
        settings, held_out = self.settings, self.corpus.held_out
        likelihoods = {
            heat: {name: heldout_nll(generator, split, heat) for name, split in held_out.items()}
            for heat in {1.0, *settings.temperatures}
        }

        def at(temperature: float, count: int, key: Key) -> tuple[Tensor, BySplit]:
            tokens = sample(generator, count, key, temperature=temperature)
            return tokens, self._measure(tokens, likelihoods[temperature])

        tokens, metrics = at(1.0, settings.samples, key)
        # Other samples, or a score that needs no references would be the same in both splits.
        _, others = at(1.0, settings.samples, key / "validation")
        metrics["validation"] = others["validation"]
        collapse = collapse_check(generator, self.corpus)
        sweep = [
            {"temperature": temperature, "split": split, **values}
            for temperature in settings.temperatures
            for split, values in at(temperature, settings.sweep_samples, key)[1].items()
        ]
        for name, split in held_out.items():
            metrics[name] |= collapse
            if not self.oracle:
                metrics[name]["bits_per_byte"] = bits_per_byte(
                    generator, split, likelihoods[1.0][name]
                )
        return tokens, metrics, sweep

    def _measure(self, tokens: Tensor, nll: dict[str, float]) -> BySplit:
        words = self.corpus.vocabulary.decode(tokens.tolist())
        copies = sum(row.tobytes() in self.training for row in tokens.int().cpu().numpy())
        shared = {
            "oracle_nll": oracle_nll(self.oracle, tokens) if self.oracle else None,
            "heldout_nll": None,
            **text.variety(words[: self.settings.diversity_samples]),
            "copied": copies / len(words),
            "empty": text.empty_share(words),
        }
        return {
            name: {**known.score(words), **shared, "heldout_nll": nll.get(name)}
            for name, known in self.references.items()
        }

    def _signatures(self, samples: int) -> dict[str, str]:
        tokenizer = self.corpus.vocabulary.settings.tokenizer
        bleu = (
            text.bleu_signature(len(self.corpus.test), tokenizer)
            + f"|unk:no-match|samples:{samples}"
        )
        varied = min(samples, self.settings.diversity_samples)
        return {
            "bleu_N": bleu,
            "bleu_N_nltk324": bleu.replace("nltk-method1", "nltk-3.2.4-skip-unmatched"),
            "self_bleu_N": text.variety_signature(varied),
            "distinct_N": f"distinct-over-all-ngrams|samples:{varied}",
            "copied": f"equals-a-training-sentence|as:ids|samples:{samples}",
            "oracle_nll": f"nats-a-token|samples:{samples}",
            "heldout_nll": f"nats-a-token|end:counted|sentences:{len(self.corpus.test)}",
            "bits_per_byte": "utf-8|end:counted|unknown-and-cut:spelled-by-byte-frequency",
        }
