"""Where a vocabulary comes from: the training text, a hub model, or one of our own models."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokenizers import normalizers

from rankgan.core.config.overrides import Block, leaves
from rankgan.core.errors import UserError
from rankgan.core.hub import is_captioner, open_pretrained
from rankgan.core.jobs.job import Job
from rankgan.core.kinds import KINDS
from rankgan.core.settings import BUILT_IN_GENERATORS
from rankgan.data.chat import ChatSubwords
from rankgan.data.model_header import read_header
from rankgan.data.subwords import Subwords
from rankgan.data.vocabulary import Vocabulary, VocabularySettings
from rankgan.data.vocabulary_file import vocabulary_from

RESPONDER = "HuggingFaceTB/SmolLM2-135M-Instruct"
ONLY_HUB_MODELS = f"only a pretrained language model reads prompts or labels, such as {RESPONDER}"
_SPACE = normalizers.Prepend(" ")


def vocabulary_source(pretrain: dict[str, Any]) -> dict[str, Any]:
    """What a vocabulary takes from a `pretrain` block, whose own class would import torch."""
    start, network = pretrain.get("start_from"), leaves(pretrain).get("generator.network")
    return {
        "start_from": start,
        "source": None if start or network in BUILT_IN_GENERATORS else network,
    }


def vocabulary_settings(job: Job) -> VocabularySettings:
    """The `vocabulary` section, and from `pretrain` its source: no other key there matters."""
    source = Block("pretrain", vocabulary_source(job.params.merged(job.experiment, "pretrain")))
    settings = job.settings(VocabularySettings, "vocabulary", [*job.blocks("vocabulary"), source])
    if KINDS[job.kind].has_prompts and not (settings.source or settings.start_from):
        raise UserError(f"pretrain.generator.network: {ONLY_HUB_MODELS}")
    return settings


def chat_vocabulary(settings: VocabularySettings, folder: Path) -> ChatSubwords:
    """Of the hub model, or of the earlier model, that training starts from."""
    if settings.start_from:
        if not isinstance(theirs := _of_earlier_model(settings, folder), ChatSubwords):
            raise UserError(f"{settings.start_from} reads no prompts, and cannot go on with them")
        return theirs
    if not settings.source or is_captioner(settings.source, folder):
        raise UserError(ONLY_HUB_MODELS)
    config = open_pretrained("AutoConfig", settings.source, folder)
    positions = getattr(config, "max_position_embeddings", None)
    return ChatSubwords.of(_tokenizer(settings.source, folder), settings, positions)


def _of_earlier_model(settings: VocabularySettings, folder: Path) -> Vocabulary:
    theirs = vocabulary_from(read_header(folder / str(settings.start_from))["vocabulary"])
    kept = theirs.settings.model_dump(include={"tokenizer", "lowercase"})
    return replace(theirs, settings=settings.model_copy(update=kept))


def _tokenizer(name: str, folder: Path) -> Any:
    tokenizer = open_pretrained("AutoTokenizer", name, folder)
    if tokenizer.eos_token_id is None or not hasattr(tokenizer, "backend_tokenizer"):
        raise UserError(f"{name} is no causal language model with a tokenizer.json")
    return tokenizer


def inherited(settings: VocabularySettings, folder: Path) -> Vocabulary:
    """The vocabulary of the model that training starts from; an empty one if there is none.

    Its settings are those to read the text with, since words must be cut as that model cut them.
    """
    if settings.start_from:
        theirs = _of_earlier_model(settings, folder)
        if not theirs.has_end:
            raise UserError(f"{settings.start_from} models an oracle's numbers, and not words")
        if isinstance(theirs, ChatSubwords):
            raise UserError(f"{settings.start_from} reads prompts, and cannot go on without them")
        return theirs
    if settings.source is None:
        return Vocabulary((), settings)
    tokenizer = _tokenizer(settings.source, folder)
    inner, end = tokenizer.backend_tokenizer, tokenizer.eos_token_id
    if is_captioner(settings.source, folder):  # a caption is its turn: "Assistant: A dog."
        inner.normalizer = normalizers.Sequence([*filter(None, [inner.normalizer]), _SPACE])
        end = inner.token_to_id("<end_of_utterance>")
    return Subwords((), settings, definition=inner.to_str(), end=end)


def extended(base: Vocabulary, sentences: Sequence[list[str]], texts: Sequence[str]) -> Vocabulary:
    """`base` with what the training text adds to it. Its own ids stay as they are."""
    if isinstance(base, Subwords):
        return base
    if base.settings.tokenizer == "subwords":
        return Subwords.train(texts, base.settings)
    return Vocabulary.build(sentences, base.settings, base.words)
