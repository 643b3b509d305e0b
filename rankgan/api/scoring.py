"""Scoring any system's sentences."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch

from rankgan.api import PathLike
from rankgan.core.errors import UserError
from rankgan.core.runtime import pick_device
from rankgan.data.tokenizer import Tokenizer, tokenize
from rankgan.data.vocabulary import VocabularySettings
from rankgan.metrics import text
from rankgan.metrics.likelihood import oracle_nll
from rankgan.models.oracle import load_oracle
from rankgan.preparation.text_files import lines_of


def score(
    samples: PathLike | Iterable[str],
    references: PathLike | Iterable[str] | None = None,
    *,
    oracle: PathLike | None = None,
    tokenizer: Tokenizer = "whitespace",
    lowercase: bool = False,
    device: str = "auto",
) -> dict[str, Any]:
    """Score any system's sentences. Each of the two sets is a file's path or a list of lines.

    What was not asked for is None. An empty sample scores 0; an empty reference is ignored.
    """
    VocabularySettings.parse("score", {"tokenizer": tokenizer})

    def words(source: PathLike | Iterable[str]) -> list[list[str]]:
        return [tokenize(line, tokenizer, lowercase) for line in lines_of(source)]

    sentences = words(samples)
    if not sentences:
        raise UserError("there are no samples to score")
    result: dict[str, Any] = {
        f"bleu_{n}{old}": None for old in ("", "_nltk324") for n in text.ORDERS
    }
    convention = tokenizer + (",lowercase" if lowercase else "")
    signature = f"{text.variety_signature(len(sentences))}|tok:{convention}"
    if references is not None:
        known = [sentence for sentence in words(references) if sentence]
        if not known:
            raise UserError("the references hold no words")
        result |= text.References(known).score(sentences)
        signature = f"{text.bleu_signature(len(known), convention)}; {signature}"
    result |= text.variety(sentences)
    result["oracle_nll"] = _oracle_nll(Path(oracle), sentences, device) if oracle else None
    return result | {"empty": text.empty_share(sentences), "signature": signature}


def _oracle_nll(path: Path, sentences: list[list[str]], device: str) -> float:
    oracle = load_oracle(path, pick_device(device))
    size, length = oracle.space.size, oracle.space.max_length
    ids = {str(token): token for token in range(size)}
    for number, words in enumerate(sentences, 1):
        if words and (len(words) != length or not all(word in ids for word in words)):
            raise UserError(
                f"sample {number}: the oracle scores {length} numbers from 0 to {size - 1}"
            )
    tokens = [[ids[word] for word in words] for words in sentences if words]
    if not tokens:
        raise UserError("every sample is empty")
    return oracle_nll(oracle, torch.tensor(tokens, device=oracle.device))
