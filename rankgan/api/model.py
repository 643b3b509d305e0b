"""Using a trained model."""

import os
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import torch

from rankgan.api import PathLike
from rankgan.api.arguments import checked
from rankgan.api.pretrained import is_pretrained, pretrained_captioner
from rankgan.core.console import progress, say
from rankgan.core.errors import UserError, some
from rankgan.core.files import atomic, require_empty
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU, Runtime, pick_device
from rankgan.data.condition import Condition
from rankgan.data.image_files import find_images
from rankgan.data.model_header import model_path
from rankgan.data.seen import Seen, seen_in_project, sentence_hash
from rankgan.data.subwords import Subwords
from rankgan.features.settings import Extractor
from rankgan.models.decoding.distinct import still_alike
from rankgan.models.decoding.settings import Strategy, decoding_with
from rankgan.models.decoding.text import TextDecoding, as_typed, choose_sentences, spelled
from rankgan.models.decoding.writing import confidences, for_a_reader, several_texts
from rankgan.models.generators.hub.export import require_exportable, write_export
from rankgan.models.model_file import ModelParts, load_model
from rankgan.preparation.readers.columns import Wanted
from rankgan.preparation.readers.text_files import lines_of, read_corpus, without_markers

if TYPE_CHECKING:
    from rankgan.features.backbones import Backbone

MAX_SAMPLES = 1_000_000
_IMAGES_AT_ONCE = 16


class Captions(dict[str, list[str]]):
    """By the picture's path. `confidences` has a number from 0 to 1 in each caption's place.

    After `distinct`, `alike` has the groups of pictures that still share a caption.
    """

    def __init__(self) -> None:
        self.confidences: dict[str, list[float]] = {}
        self.alike: list[list[str]] = []


class UnreadableImages(UserError):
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
        if how.candidates > 1:
            model.require_better_than_chance()
        avoided = frozenset() if trained_on is None else self._hashes(trained_on)
        if novel and not (avoided := avoided or self._seen().hashes):
            raise UserError(
                f"novel: this needs the training text, which {self._name} does not hold. Use the "
                "model in its project, with the data/prepared that it was trained on, or pass "
                "that text as --trained-on FILE"
            )
        texts = model.vocabulary.texts(choose_sentences(model, n, how, Key(seed), avoided).tolist())
        return as_typed(how.prompt, texts, model.vocabulary)

    @checked
    def rank(self, sentences: PathLike | Iterable[str]) -> list[float]:
        """The adversary's score for each line, from 0 to 1. Higher is more like the human text.

        A line that is too long for the adversary to read to its end gets NaN.
        """
        ranker, vocabulary = self._text_model().require_ranker(), self._parts.vocabulary
        self._parts.require_better_than_chance()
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
        distinct: bool = False,
        prompt: str = "",
        seed: int = 0,
        weights: PathLike | None = None,
    ) -> Captions:
        """`n` different captions for each picture in the given files and folders.

        The decoding is the one that was best on validation; an option changes only its own part.
        Each begins with `prompt`, and with `distinct` it tells its picture from the look-alikes.
        `weights` is a local copy of the backbone that the model was trained with.
        """
        _check(n, seed)
        options: dict[str, Any] = {"strategy": strategy, "beam": beam, "temperature": temperature}
        options |= {"noise": noise, "candidates": candidates}
        options |= {"length_power": length_power, "no_repeat": no_repeat}
        options |= {"distinct": distinct, "prompt": prompt}
        given = {name: value for name, value in options.items() if value is not None}
        how = decoding_with(self._parts, n, given)
        if self._parts.extractor is None:
            raise UserError(f"{self._name} is a text model; use `rankgan sample`")
        if how.needs_ranker:
            self._parts.require_adversary()
            self._parts.require_better_than_chance()
        spelled(how.prompt, self._parts.vocabulary)  # a mistake need not wait for the images
        paths = image_paths([images] if isinstance(images, str | os.PathLike) else images)
        extractor, copy = self._extractor(weights)
        if copy not in self._backbones:
            self._backbones[copy] = _backbone(extractor, copy, self._runtime)
        features, errors = _features(paths, self._backbones[copy])
        good = [index for index, error in enumerate(errors) if not error]
        drawn, captions = [], Captions()
        if good:
            drawn = several_texts(self._parts, Condition(features[good]), n, how, Key(seed))
        sure = confidences(self._parts, features[good], drawn)
        for index, texts, own in zip(good, drawn, sure, strict=True):
            captions[str(paths[index])] = for_a_reader(texts, how.prompt, self._parts.vocabulary)
            captions.confidences[str(paths[index])] = own
        captions.alike = still_alike(captions) if distinct else []
        for group in captions.alike:
            say(f"note: these pictures still share a caption: {some(group, len(group))}")
        if fewer := sum(len(texts) < n for texts in drawn):
            say(f"note: pictures for which this decoding finds under {n} captions: {fewer:,}")
        if len(good) < len(paths):
            raise UnreadableImages("\n".join(filter(None, errors)), captions)
        return captions

    @checked
    def save(self, path: PathLike) -> None:
        """One file. An adapter names its base, and any other works alone."""
        if file := next(filter(Path.is_file, Path(path).parents), None):
            raise UserError(f"cannot write {path}: {file} is a file, and not a folder")
        with atomic(model_path(Path(path))) as partial:
            self._parts.save(partial)

    @checked
    def export(self, folder: PathLike, *, weights: PathLike | None = None) -> None:
        """A new folder that plain transformers loads, if the model started from the hub."""
        generator, target, tower = require_exportable(self._parts, self._name), Path(folder), ""
        require_empty(target, "export")
        if self._parts.extractor:
            extractor, copy = self._extractor(weights)
            tower = str(_backbone(extractor, copy, self._runtime).extractor.weights)
        with atomic(target.resolve()) as partial, CPU:
            write_export(partial, generator, cast(Subwords, self._parts.vocabulary), tower)

    def _extractor(self, weights: PathLike | None) -> tuple[Extractor, Path | None]:
        """And the local copy of its weights, if there is one."""
        extractor = Extractor(**self._parts.extractor or {})
        experiment = self._parts.provenance.get("experiment", "")
        copy = Path(weights) if weights else extractor.beside(Path(self._name), experiment)
        return extractor, copy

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
    """Read a model file, the one in a run's folder, or a pretrained captioner by its name, once."""
    name, place = os.fspath(model), pick_device(device)
    parts = (
        pretrained_captioner(name, place) if is_pretrained(name) else load_model(Path(name), place)
    )
    return Model(parts, name)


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
    distinct: bool = False,
    prompt: str = "",
    seed: int = 0,
    weights: PathLike | None = None,
    device: str = "auto",
) -> Captions:
    """`Model.caption`, from a file."""
    options: dict[str, Any] = {"strategy": strategy, "beam": beam, "temperature": temperature}
    options |= {"noise": noise, "candidates": candidates, "seed": seed, "weights": weights}
    options |= {"length_power": length_power, "no_repeat": no_repeat}
    options |= {"distinct": distinct, "prompt": prompt}
    return load(model, device=device).caption(images, n, **options)


def _check(n: int, seed: int, candidates: int = 1) -> None:
    if not 1 <= n <= MAX_SAMPLES:
        raise UserError(f"n must be from 1 to {MAX_SAMPLES:,} (got {n})")
    if n * candidates > MAX_SAMPLES:
        raise UserError(f"n times candidates must be at most {MAX_SAMPLES:,}")
    if seed < 0:
        raise UserError(f"the seed must not be negative (got {seed})")


def image_paths(sources: Iterable[PathLike]) -> list[Path]:
    paths = []
    for source in map(Path, sources):
        if not source.exists():
            raise UserError(f"{source}: no such file or folder")
        paths += [source / name for name in find_images(source)] if source.is_dir() else [source]
    if not paths:
        raise UserError("no pictures were found")
    return paths


def _backbone(extractor: Extractor, copy: Path | None, runtime: Runtime) -> "Backbone":
    from rankgan.features.backbones import open_backbone  # torchvision is slow to import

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
    starts = range(0, len(paths), _IMAGES_AT_ONCE)
    batches = [list(range(len(paths))[at : at + _IMAGES_AT_ONCE]) for at in starts]
    results = []
    with progress("pictures", len(paths)) as advance:
        for block, its_errors in backbone(paths, batches):
            results.append((block, its_errors))
            advance(len(block))
    features, errors = zip(*results, strict=True)
    rounded = torch.cat(features).half().float()  # as in the feature file
    return rounded, [error for batch in errors for error in batch]
