"""Using a trained model."""

import os
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from rankgan.api import PathLike
from rankgan.api.arguments import checked
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.files import atomic
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime, pick_device
from rankgan.data.images.pictures import find_pictures
from rankgan.data.images.settings import Extractor
from rankgan.data.model_header import model_path
from rankgan.data.readers.columns import Wanted
from rankgan.data.readers.text_files import lines_of, read_corpus, without_markers
from rankgan.data.seen import Seen, seen_in_project, sentence_hash
from rankgan.data.tokenizer import as_sentence
from rankgan.models.decoding.captions import Strategy, confidences, decoding_with, distinct_captions
from rankgan.models.decoding.text import TextDecoding, choose_sentences
from rankgan.models.model_file import ModelParts, load_model

if TYPE_CHECKING:
    from rankgan.data.images.backbones import Backbone

MAX_SAMPLES = 1_000_000
_PICTURES_AT_ONCE = 16


class Captions(dict[str, list[str]]):
    """By the picture's path. `confidences` has a number from 0 to 1 in each caption's place."""

    def __init__(self) -> None:
        self.confidences: dict[str, list[float]] = {}


class UnreadablePictures(UserError):
    """Names them, and holds the other pictures' `captions`."""

    def __init__(self, message: str, captions: Captions) -> None:
        super().__init__(message)
        self.captions = captions


class Model:
    """A model in memory, as `load` and `train` return it."""

    def __init__(self, parts: ModelParts, name: str = "this model") -> None:
        self._parts, self._name = parts, name
        self._path = model_path(Path(name)).absolute()
        self._runtime = Runtime(parts.require_generator().device)
        self._backbones: dict[Path | None, Backbone] = {}

    @checked
    def sample(
        self,
        n: int = 10,
        *,
        seed: int = 0,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float | None = None,
        prompt: str = "",
        unknown: bool = True,
        novel: bool = False,
        trained_on: PathLike | Iterable[str] | None = None,
        candidates: int = 1,
    ) -> list[str]:
        """`n` sentences that begin with `prompt`, each the adversary's best of `candidates`.

        With `unknown=False`, none holds the unknown token; with `novel`, none is a training one.
        Those are found in the model's project, or are given as `trained_on`.
        """
        options = {"temperature": temperature, "top_k": top_k, "top_p": top_p, "prompt": prompt}
        options |= {"unknown": unknown, "candidates": candidates}
        how, model = TextDecoding.parse("sample", options), self._text_model()
        _check(n, seed, how.candidates)
        avoided = frozenset() if trained_on is None else self._hashes(trained_on)
        if novel and not (avoided := avoided or self._seen().hashes):
            raise UserError(
                f"novel: this needs the training text, which {self._name} does not hold. Use the "
                "model in its project, with the data/prepared that it was trained on, or pass "
                "that text as --trained-on FILE"
            )
        return model.vocabulary.texts(choose_sentences(model, n, how, Key(seed), avoided).tolist())

    @checked
    def rank(self, sentences: PathLike | Iterable[str]) -> list[float]:
        """The adversary's score for each line, from 0 to 1. Higher is more like the human text.

        A line that is too long for the adversary to read to its end gets NaN.
        """
        ranker, vocabulary = self._text_model().require_ranker(), self._parts.vocabulary
        if not (lines := lines_of(sentences)):
            return []
        limit = vocabulary.settings.max_length
        long = torch.tensor([len(vocabulary.spell(line)) > limit for line in lines])
        if long.any():
            say(f"lines with no score, being over the model's {limit} tokens: {int(long.sum()):,}")
        tokens = torch.from_numpy(vocabulary.encode_texts(lines)).long()
        scores = ranker(tokens.to(self._runtime.device)).cpu()
        return scores.masked_fill(long, torch.nan).tolist()  # type: ignore[no-any-return]

    @checked
    def caption(
        self,
        images: PathLike | Iterable[PathLike],
        n: int = 1,
        *,
        strategy: Strategy | None = None,
        beam: int | None = None,
        temperature: float | None = None,
        noise: bool | None = None,
        candidates: int | None = None,
        length_power: float | None = None,
        no_repeat: int | None = None,
        seed: int = 0,
        weights: PathLike | None = None,
    ) -> Captions:
        """`n` distinct captions for each picture in the given files and folders.

        The decoding is the one that was best on validation; an option changes only its own part.
        `weights` is a local copy of the backbone that the model was trained with.
        """
        _check(n, seed)
        options = {"strategy": strategy, "beam": beam, "temperature": temperature}
        options |= {"noise": noise, "candidates": candidates}
        options |= {"length_power": length_power, "no_repeat": no_repeat}
        given = {name: value for name, value in options.items() if value is not None}
        how = decoding_with(self._parts, n, given)
        if self._parts.extractor is None:
            raise UserError(f"{self._name} is a text model; use `rankgan sample`")
        if how.candidates > 1:
            self._parts.require_encoder()
        paths = _pictures([images] if isinstance(images, str | os.PathLike) else images)
        extractor = Extractor(**self._parts.extractor)
        experiment = self._parts.provenance.get("experiment", "")
        copy = Path(weights) if weights else extractor.beside(Path(self._name), experiment)
        if copy not in self._backbones:
            self._backbones[copy] = _backbone(extractor, copy, self._runtime)
        features, errors = _features(paths, self._backbones[copy])
        good = [index for index, error in enumerate(errors) if not error]
        drawn, captions = [], Captions()
        if good:
            drawn = distinct_captions(self._parts, features[good], n, how, Key(seed))
        for index, texts in zip(good, drawn, strict=True):
            captions[str(paths[index])] = list(map(as_sentence, texts))
            captions.confidences[str(paths[index])] = confidences(
                self._parts, features[index], texts
            )
        if fewer := sum(len(texts) < n for texts in drawn):
            say(f"note: pictures for which this decoding finds under {n} captions: {fewer:,}")
        if len(good) < len(paths):
            raise UnreadablePictures("\n".join(filter(None, errors)), captions)
        return captions

    @checked
    def save(self, path: PathLike) -> None:
        """One file, which works alone."""
        if file := next(filter(Path.is_file, Path(path).parents), None):
            raise UserError(f"cannot write {path}: {file} is a file, and not a folder")
        with atomic(model_path(Path(path))) as partial:
            self._parts.save(partial)

    def _seen(self) -> Seen:
        parts = self._parts
        if not (parts.seen and parts.seen.hashes):
            parts.seen = seen_in_project(self._path, parts.provenance)
        return parts.seen

    def _hashes(self, text: PathLike | Iterable[str]) -> frozenset[int]:
        """Of each sentence as written, and as the model would see it."""
        if isinstance(text, str | os.PathLike):
            text = chain(*read_corpus(Path(text), Wanted()).values())
        vocabulary, (lines, _) = self._parts.vocabulary, without_markers(list(text))
        as_seen = vocabulary.decode(vocabulary.encode_texts(lines).tolist())
        return frozenset(map(sentence_hash, chain(map(vocabulary.tokenize, lines), as_seen)))

    def _text_model(self) -> ModelParts:
        if self._parts.extractor:
            raise UserError(f"{self._name} is a captioner; use `rankgan caption` with pictures")
        return self._parts


@checked
def load(model: PathLike, *, device: str = "auto") -> Model:
    """Read a model file, or the one in a run's folder, once."""
    return Model(load_model(Path(model), pick_device(device)), str(model))


def sample(
    model: PathLike,
    n: int = 10,
    *,
    seed: int = 0,
    temperature: float = 1.0,
    top_k: int | None = None,
    top_p: float | None = None,
    prompt: str = "",
    unknown: bool = True,
    novel: bool = False,
    trained_on: PathLike | Iterable[str] | None = None,
    candidates: int = 1,
    device: str = "auto",
) -> list[str]:
    """`Model.sample`, from a file."""
    options: dict[str, Any] = {"temperature": temperature, "top_k": top_k, "top_p": top_p}
    options |= {"prompt": prompt, "unknown": unknown, "novel": novel, "candidates": candidates}
    return load(model, device=device).sample(n, seed=seed, trained_on=trained_on, **options)


def rank(
    model: PathLike, sentences: PathLike | Iterable[str], *, device: str = "auto"
) -> list[float]:
    """`Model.rank`, from a file."""
    return load(model, device=device).rank(sentences)


def caption(
    model: PathLike,
    images: PathLike | Iterable[PathLike],
    n: int = 1,
    *,
    strategy: Strategy | None = None,
    beam: int | None = None,
    temperature: float | None = None,
    noise: bool | None = None,
    candidates: int | None = None,
    length_power: float | None = None,
    no_repeat: int | None = None,
    seed: int = 0,
    weights: PathLike | None = None,
    device: str = "auto",
) -> Captions:
    """`Model.caption`, from a file."""
    options: dict[str, Any] = {"strategy": strategy, "beam": beam, "temperature": temperature}
    options |= {"noise": noise, "candidates": candidates, "seed": seed, "weights": weights}
    options |= {"length_power": length_power, "no_repeat": no_repeat}
    return load(model, device=device).caption(images, n, **options)


def _check(n: int, seed: int, candidates: int = 1) -> None:
    if not 1 <= n <= MAX_SAMPLES:
        raise UserError(f"n must be from 1 to {MAX_SAMPLES:,} (got {n})")
    if n * candidates > MAX_SAMPLES:
        raise UserError(f"n times candidates must be at most {MAX_SAMPLES:,}")
    if seed < 0:
        raise UserError(f"the seed must not be negative (got {seed})")


def _pictures(sources: Iterable[PathLike]) -> list[Path]:
    paths = []
    for source in map(Path, sources):
        if not source.exists():
            raise UserError(f"{source}: no such file or folder")
        paths += [source / name for name in find_pictures(source)] if source.is_dir() else [source]
    if not paths:
        raise UserError("no pictures were found")
    return paths


def _backbone(extractor: Extractor, copy: Path | None, runtime: Runtime) -> "Backbone":
    from rankgan.data.images.backbones import open_backbone  # torchvision is slow to import

    if extractor.backbone == "other":
        raise UserError("this model was trained on features that rankgan cannot make from pictures")
    backbone = open_backbone(extractor, Path(), "Pass it as --weights", runtime, copy)
    if extractor.weights_sha256 not in (None, backbone.extractor.weights_sha256):
        raise UserError(
            f"the model was trained on {extractor.weights}, and "
            f"{copy or 'the copy here'} holds other weights"
        )
    return backbone


def _features(paths: list[Path], backbone: "Backbone") -> tuple[torch.Tensor, list[str]]:
    """And what is wrong with each file, or ''."""
    starts = range(0, len(paths), _PICTURES_AT_ONCE)
    batches = [list(range(len(paths))[at : at + _PICTURES_AT_ONCE]) for at in starts]
    features, errors = zip(*backbone(paths, batches), strict=True)
    rounded = torch.cat(features).half().float()  # as in the feature file
    return rounded, [error for batch in errors for error in batch]
