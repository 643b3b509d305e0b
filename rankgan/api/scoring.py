"""Scoring any system's sentences, captions or responses."""

import os
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

import regex
import torch

from rankgan.api import PathLike
from rankgan.api.arguments import checked
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.runtime import pick_device
from rankgan.data.tokenizer import Tokenizer, is_uncut, tokenize
from rankgan.data.vocabulary import Vocabulary, VocabularySettings
from rankgan.metrics import registry
from rankgan.metrics.captions import WITHIN, across_images
from rankgan.metrics.coco import CaptionScorer
from rankgan.metrics.monitored import text, undefined
from rankgan.metrics.monitored.java import ScoringSettings
from rankgan.metrics.monitored.language_model import LanguageModel, LanguageModelSettings
from rankgan.metrics.monitored.likelihood import oracle_nll
from rankgan.models.generators.oracle import load_oracle
from rankgan.preparation.readers.columns import Wanted
from rankgan.preparation.readers.scored import Scored, Texts, by_image, by_prompt

_ACCURACY = ("bleu_1", "bleu_2", "bleu_3", "bleu_4", *undefined.CAPTION_SCORES)


@checked
def score(
    samples: Texts,
    references: Texts | Iterable[os.PathLike[str]] | None = None,
    *,
    column: str | list[str] | None = None,
    reference_column: str | list[str] | None = None,
    image_column: str | None = None,
    prompt_column: str | None = None,
    oracle: PathLike | None = None,
    tokenizer: Tokenizer | Literal["ptb"] | None = None,
    lowercase: bool = False,
    meteor: bool = False,
    language_model: str | None = None,
    mauve: bool = False,
    device: str = "auto",
) -> dict[str, Any]:
    """Score any system's sentences, or its captions or responses against people's.

    What was not asked for is None. An empty sample scores 0; an empty reference is ignored.
    """
    ours = Scored("samples", samples, Wanted(column, image_column, prompt=prompt_column))
    theirs = None
    if references is not None:
        wanted = Wanted(reference_column or column, image_column, prompt=prompt_column)
        theirs = Scored("references", references, wanted)
    judged_as_sentences = oracle or language_model or mauve
    if prompt_column and (judged_as_sentences or image_column):
        raise UserError("responses have no image column, oracle, language model or MAUVE")
    if prompt_column or (theirs and not (column or judged_as_sentences) and ours.answers(theirs)):
        return _score_groups(*by_prompt(ours, theirs), tokenizer or "words", meteor, "prompts")
    if image_column or ours.has_captions() or (theirs and theirs.has_captions()):
        if judged_as_sentences:
            raise UserError("an oracle, a language model and MAUVE judge sentences, not captions")
        results, truths = ours.captions(), theirs.captions() if theirs else None
        return _score_groups(*by_image(results, truths), tokenizer or "ptb", meteor, "images")
    if meteor or tokenizer == "ptb":
        raise UserError("meteor and the ptb tokenizer are for captions, and these are sentences")
    rules = VocabularySettings.parse("score", {"tokenizer": tokenizer or "whitespace"})
    lines, human = ours.sentences(theirs), theirs.sentences(ours) if theirs else None
    if tokenizer != "whitespace":  # named, it says that the words are cut already
        for side in (lines, human or []):
            _require_cut([tokenize(line, rules.tokenizer, False) for line in side[:1000]])
    if mauve and human is None:
        raise UserError("MAUVE compares the samples with references, and there are none")
    judge = LanguageModelSettings.parse("score", {"model": language_model, "mauve": mauve})
    result = _score_text(lines, human, oracle, rules.tokenizer, lowercase, device)
    signature, judged = result.pop("signature"), dict.fromkeys(("lm_nll", "mauve"))
    if judge.model:
        model = LanguageModel(judge, pick_device(device))
        real = [line.strip() for line in human or () if mauve and line.strip()][: len(lines)]
        read = model.read([line.strip() for line in lines])
        judged, reasons = model.scores(read, model.read(real) if real else None)
        undefined.note(judged, reasons)
        signature += f"; {model.signature(len(lines))}"
    return result | judged | {"signature": signature}


def _score_groups(
    several: list[list[str]], groups: list[list[str]], tokenizer: str, meteor: bool, items: str
) -> dict[str, Any]:
    """Each image's captions or each prompt's responses, and its references if there are any."""
    if not several:
        raise UserError(f"there are no {'captions' if items == 'images' else 'responses'} to score")
    if meteor and not groups:
        raise UserError("METEOR compares the captions with references, and there are none")
    ptb = tokenizer == "ptb"
    rules = VocabularySettings.parse("score", {} if ptb else {"tokenizer": tokenizer})
    captions = [own[0] for own in several]
    settings = ScoringSettings(tokenizer="ptb" if ptb else "vocabulary", meteor=meteor)
    scorer = CaptionScorer(settings, Vocabulary((), rules))
    (words,) = scorer.words([captions])
    truths = scorer.words(groups) or [[] for _ in words]
    if tokenizer != "whitespace":
        _require_cut(words)
        _require_cut([reference for group in truths for reference in group])
    scores: dict[str, Any] = dict.fromkeys((*_ACCURACY, *WITHIN))
    if groups:
        scores |= scorer(captions, groups, orders=(1, 2, 3, 4))[0]
        undefined.note(_ACCURACY, scorer.reasons(groups))
        scores |= scorer.several(several, groups)[0]
    scores |= across_images(words) | registry.measure("captions", words, truths)
    scores |= {"length": text.mean_length(words)}
    scores |= {"distinct_3": text.variety(words)["distinct_3"]} if items == "prompts" else {}
    counts = f"{items}:{len(captions)}|references:{sum(map(len, groups))}"
    return scores | {"signature": f"{scorer.signature},lowercase|{counts}"}


def _require_cut(sentences: list[list[str]]) -> None:
    if is_uncut(list(map(" ".join, sentences))):
        raise UserError(
            "this script has no spaces between its words, so whole phrases would count as one; "
            "pass --tokenizer characters, or --tokenizer whitespace if the words are already cut"
        )


def _note_other_conventions(
    samples: list[str], references: list[str], tokenizer: Tokenizer, lowercase: bool
) -> None:
    habits = [
        ("has capitals", r"\p{Lu}", "--lowercase", not lowercase),
        (
            "joins marks to words",
            r"\w[.,;!?](\s|$)",
            "--tokenizer words",
            tokenizer == "whitespace",
        ),
    ]
    for habit, pattern, flag, matters in habits:
        ours, theirs = (
            fmean([bool(regex.search(pattern, line)) for line in side[:1000] if line] or [0])
            for side in (samples, references)
        )
        if matters and abs(ours - theirs) > 0.5:
            say(f"note: only one of the two sets {habit}, which lowers BLEU; pass {flag}")


def _score_text(
    samples: list[str],
    references: list[str] | None,
    oracle: PathLike | None,
    tokenizer: Tokenizer,
    lowercase: bool,
    device: str,
) -> dict[str, Any]:
    def words(lines: list[str]) -> list[list[str]]:
        return [tokenize(line, tokenizer, lowercase) for line in lines]

    sentences = words(samples)
    if not sentences:
        raise UserError("there are no samples to score")
    result: dict[str, Any] = {
        f"bleu_{n}{old}": None for old in ("", "_nltk324") for n in text.ORDERS
    }
    convention = tokenizer + (",lowercase" if lowercase else "")
    signature = f"{text.variety_signature(len(sentences))}|tok:{convention}"
    reasons = undefined.for_samples(sentences)
    if references is not None:
        known = [sentence for sentence in words(references) if sentence]
        if not known:
            raise UserError("the references hold no words")
        _note_other_conventions(samples, references, tokenizer, lowercase)
        result |= text.References(known).score(sentences)
        reasons |= undefined.for_references(known)
        signature = f"{text.bleu_signature(len(known), convention)}; {signature}"
    result = undefined.withhold(result | text.variety(sentences), reasons)
    undefined.note(result, reasons)
    result["oracle_nll"] = _oracle_nll(Path(oracle), sentences, device) if oracle else None
    result |= {"empty": text.empty_share(sentences), "length": text.mean_length(sentences)}
    return result | registry.measure("text", sentences) | {"signature": signature}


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
