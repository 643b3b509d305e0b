"""Using a trained model."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import torch

from rankgan.api import PathLike
from rankgan.api.arguments import checked
from rankgan.api.images import Captions, Encoded, UnreadableImages, backbone_for, captioned
from rankgan.api.writing import (
    condition_of,
    known_label,
    limited,
    listed_prompts,
    note_cuts,
    prompt_ids,
    responses,
    samples,
)
from rankgan.core.console import say
from rankgan.core.errors import UserError, some
from rankgan.core.files import atomic, require_empty
from rankgan.core.kinds import Kind
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU, Runtime
from rankgan.data.condition import NO_CONDITION, Condition
from rankgan.data.image_files import image_paths
from rankgan.data.model_header import model_path
from rankgan.data.prompts import Prompt
from rankgan.data.seen import Seen, seen_in_project, sentence_hash
from rankgan.data.subwords import Subwords
from rankgan.features.settings import Extractor
from rankgan.models.decoding.decoders import decode, repeated
from rankgan.models.decoding.distinct import still_alike
from rankgan.models.decoding.settings import Chooser, Decoding, Strategy, decoding_with
from rankgan.models.decoding.text import TextDecoding, as_typed, choose_sentences, spelled
from rankgan.models.generators.hub.captioner import HubCaptioner
from rankgan.models.generators.hub.export import require_exportable, write_export
from rankgan.models.model_file import ModelParts
from rankgan.preparation.readers.columns import Wanted
from rankgan.preparation.readers.pairs import read_prompts
from rankgan.preparation.readers.text_files import lines_of, read_corpus, without_markers

if TYPE_CHECKING:
    from rankgan.features.backbones import Backbone

MAX_SAMPLES = 1_000_000
_USES = {
    "text": "is a text model; use `rankgan sample`",
    "captions": "is a captioner; use `rankgan caption` with pictures",
    "responses": "responds to prompts; use `rankgan respond` with a file of them",
    "labels": "writes texts for labels; use `rankgan sample --label NAME`",
}


class Model:
    """A model in memory, as `load` and `train` return it."""

    def __init__(self, parts: ModelParts, name: str = "this model") -> None:
        self._parts, self._name = parts, name
        self._path = model_path(Path(name)).absolute()
        self._runtime = Runtime(parts.require_generator().device)
        self._backbones: dict[Path | None, Backbone] = {}

    @property
    def kind(self) -> Kind:
        """text, captions or responses. A model of `labels` has them for its prompts."""
        if self._parts.extractor:
            return "captions"
        return "responses" if self._parts.vocabulary.has_prompts else "text"

    @property
    def labels(self) -> list[str]:
        """Empty unless it was trained on labelled texts."""
        return list(self._parts.labels)

    @checked
    def sample(
        self,
        n: int = 10,
        *,
        label: str | None = None,
        seed: int = 0,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        max_length: int | None = None,
        prompt: str = "",
        unknown: bool = True,
        novel: bool = False,
        unique: bool = False,
        trained_on: PathLike | Iterable[str] | None = None,
        candidates: int | None = None,
        chosen_by: Chooser | None = None,
    ) -> list[str]:
        """`n` sentences that begin with `prompt`, each the adversary's best of `candidates`.

        A model of labels gives `n` for the `label`, or for each of its `labels` in turn. An option
        changes only its own part of any decoding that the model stores, except that for plain text
        a `temperature` sets all of that aside, so that 1 gives the model as it is.
        With `unknown=False`, none holds the unknown token; with `novel`, none is a training one.
        Those are found in the model's project, or are given as `trained_on`. With `unique`, no two
        are alike. One that reaches the length limit is drawn again, and at last is a `Cut`.
        """
        self._require("text", "labels")
        labels = self.labels if label is None else [known_label(label, self.labels)]
        options = {"temperature": temperature, "top_k": top_k, "top_p": top_p, "prompt": prompt}
        options |= {"candidates": candidates, "chosen_by": chosen_by}
        given = {name: value for name, value in options.items() if value is not None}
        avoided = frozenset() if trained_on is None else self._hashes(trained_on)
        if novel and not (avoided := avoided or self._seen().hashes):
            raise UserError(
                f"novel: this needs the training text, which {self._name} does not hold. Use the "
                "model in its project, with the data/prepared that it was trained on, or pass "
                "that text as --trained-on FILE"
            )
        if not labels:
            return self._sentences(
                n, given | {"unknown": unknown}, max_length, seed, avoided, unique
            )
        how = decoding_with(self._parts, 2, given | {"strategy": "sample"}, "sample")
        self._require_chooser(how, given)
        _check(n, seed, how.candidates * len(labels))
        model = limited(self._parts, max_length, how.prompt)
        rows = repeated(condition_of(model, prompt_ids(model, [*labels])), n)
        texts = samples(
            model, rows, lambda own, key: decode(model, own, how, key), Key(seed), avoided, unique
        )
        note_cuts(model, texts)
        return texts

    def _sentences(
        self,
        n: int,
        given: dict[str, Any],
        max_length: int | None,
        seed: int,
        avoided: frozenset[int],
        unique: bool,
    ) -> list[str]:
        stored = {} if "temperature" in given else (self._parts.decodings or {}).get("several", {})
        own = {name: value for name, value in stored.items() if name in TextDecoding.model_fields}
        how = TextDecoding.parse("sample", own | given)
        _check(n, seed, how.candidates)
        model = limited(self._parts, max_length, how.prompt)
        self._require_chooser(how, given, max_length)

        def draw(rows: Condition, key: Key) -> torch.Tensor:
            return choose_sentences(model, rows.rows, how, key, avoided)

        rows = Condition(groups=torch.arange(n, device=self._runtime.device))
        texts = samples(model, rows, draw, Key(seed), unique=unique)
        note_cuts(model, texts)
        return as_typed(how.prompt, texts, model.vocabulary)

    @checked
    def respond(
        self,
        prompts: Prompt | Iterable[Prompt] | os.PathLike[str],
        n: int = 1,
        *,
        max_length: int | None = None,
        prompt: str = "",
        strategy: Strategy | None = None,
        beam: int | None = None,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        candidates: int | None = None,
        chosen_by: Chooser | None = None,
        length_power: float | None = None,
        no_repeat: int | None = None,
        guidance: float | None = None,
        seed: int = 0,
        on_response: Callable[[Prompt, list[str]], object] | None = None,
    ) -> list[list[str]]:
        """`n` different responses for each prompt: a string, or a list of messages.

        A `Path` is a file of prompts. The decoding is the one that was best on validation; an
        option changes only its own part. A response that did not end within `max_length` tokens
        is a `Cut`. `on_response` gets each prompt and its responses as soon as they are there.
        """
        self._require("responses")
        options: dict[str, Any] = {"strategy": strategy, "beam": beam, "temperature": temperature}
        options |= {"top_k": top_k, "top_p": top_p, "prompt": prompt}
        options |= {"candidates": candidates, "chosen_by": chosen_by}
        options |= {"length_power": length_power, "no_repeat": no_repeat, "guidance": guidance}
        how = decoding_with(self._parts, n, options, "respond")
        self._require_chooser(how, options)
        _check(n, seed, how.candidates)
        model, found = limited(self._parts, max_length, how.prompt), []
        asked = (
            read_prompts(Path(prompts))
            if isinstance(prompts, os.PathLike)
            else listed_prompts(prompts)
        )
        for own, texts in zip(asked, responses(model, asked, n, how, Key(seed)), strict=True):
            found.append(texts)
            if on_response:
                on_response(own, texts)
        note_cuts(model, chain(*found))
        if fewer := sum(0 < len(texts) < n for texts in found):
            say(f"note: prompts for which this decoding finds under {n} responses: {fewer:,}")
        return found

    @checked
    def rank(
        self,
        sentences: PathLike | Iterable[str],
        *,
        prompts: Prompt | Iterable[Prompt] | None = None,
    ) -> list[float]:
        """The adversary's score for each line, from 0 to 1. Higher is more like the human text.

        A model of prompts or labels needs them as `prompts`, one for all or one for each line. Its
        scores compare the responses to one prompt.
        A line that is too long for the adversary to read to its end gets NaN.
        """
        self._require("text", "responses", "labels")
        model, vocabulary = self._parts, self._parts.vocabulary
        ranker = model.require_ranker()
        model.require_better_than_chance()
        if not (lines := lines_of(sentences)):
            return []
        condition = self._prompts_for(len(lines), prompts)
        limit = vocabulary.settings.max_length
        long = torch.tensor([len(vocabulary.spell(line)) > limit for line in lines])
        if long.any():
            say(f"lines with no score, being over the model's {limit} tokens: {int(long.sum()):,}")
        tokens = torch.from_numpy(vocabulary.encode_texts(lines)).long()
        scores = ranker(tokens.to(self._runtime.device), condition).cpu()
        return scores.masked_fill(long, torch.nan).tolist()  # type: ignore[no-any-return]

    def _prompts_for(self, lines: int, prompts: Prompt | Iterable[Prompt] | None) -> Condition:
        if self.kind == "text":
            if prompts is not None:
                raise UserError(f"{self._name} is a text model, which ranks with no prompts")
            return NO_CONDITION
        what = "label" if self.labels else "prompt"
        asked = [] if prompts is None else listed_prompts(prompts)
        if len(asked) not in (1, lines):
            raise UserError(
                f"{self._name} ranks a text for its {what}; as `prompts`, pass one {what} for all "
                f"or one for each of the {lines:,} texts (got {len(asked):,})"
            )
        if labels := self.labels:
            asked = [known_label(label, labels) for label in asked]
        condition = condition_of(self._parts, prompt_ids(self._parts, asked))
        return repeated(condition, lines // len(asked))

    @checked
    def caption(
        self,
        images: PathLike | Iterable[PathLike],
        n: int = 1,
        *,
        strategy: Strategy | None = None,
        beam: int | None = None,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        noise: bool | None = None,
        candidates: int | None = None,
        chosen_by: Chooser | None = None,
        length_power: float | None = None,
        no_repeat: int | None = None,
        guidance: float | None = None,
        distinct: bool = False,
        instruction: str | None = None,
        max_length: int | None = None,
        prompt: str = "",
        seed: int = 0,
        weights: PathLike | None = None,
        done: Mapping[str, list[str]] | None = None,
        on_caption: Callable[[str, list[str], list[float]], object] | None = None,
    ) -> Captions:
        """`n` different captions for each picture in the given files and folders.

        The decoding is the one that was best on validation; an option changes only its own part.
        Each begins with `prompt`, and a pretrained captioner is asked the `instruction`. With
        `distinct`, guidance tells the pictures apart, and no two share a caption.
        `weights` is a local copy of the backbone that the model was trained with.

        `on_caption` gets each path, its captions and their confidences as soon as they are there.
        The pictures in `done` have theirs already, and are left out.
        """
        self._require("captions")
        _check(n, seed)
        options: dict[str, Any] = {"strategy": strategy, "beam": beam, "temperature": temperature}
        options |= {"noise": noise, "candidates": candidates, "chosen_by": chosen_by}
        options |= {"length_power": length_power, "no_repeat": no_repeat, "guidance": guidance}
        options |= {"top_k": top_k, "top_p": top_p, "distinct": distinct, "prompt": prompt}
        how = decoding_with(self._parts, n, options)
        model, done = limited(self._parts, max_length, how.prompt), done or {}
        self._require_chooser(how, options, max_length)
        spelled(how.prompt, model.vocabulary)  # a mistake need not wait for the images
        paths = image_paths([images] if isinstance(images, str | os.PathLike) else images)
        encoded, captions = Encoded(self._backbone(weights)), Captions()
        if instruction is not None:
            model = self._asked(model, instruction, str(encoded.backbone.extractor.weights))
        for image, texts, sure in captioned(model, encoded, paths, done, n, how, Key(seed)):
            captions[image], captions.confidences[image] = texts, sure
            if on_caption:
                on_caption(image, texts, sure)
        captions.alike = still_alike({**done, **captions}) if distinct else []
        for group in captions.alike:
            say(f"note: these pictures still share a caption: {some(group, len(group))}")
        note_cuts(model, chain(*captions.values()))
        if fewer := sum(len(texts) < n for texts in captions.values()):
            say(f"note: pictures for which this decoding finds under {n} captions: {fewer:,}")
        if encoded.errors:
            raise UnreadableImages("\n".join(encoded.errors.values()), captions)
        return captions

    def _asked(self, model: ModelParts, instruction: str, base: str) -> ModelParts:
        if not isinstance(model.generator, HubCaptioner):
            raise UserError(f"instruction: only a pretrained captioner reads one, not {self._name}")
        vocabulary = cast(Subwords, model.vocabulary)
        return replace(model, generator=model.generator.asked(instruction, vocabulary, base))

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
            tower = str(self._backbone(weights).extractor.weights)
        with atomic(target.resolve()) as partial, CPU:
            vocabulary = cast(Subwords, self._parts.vocabulary)
            write_export(partial, generator, vocabulary, tower, self.labels)

    def _backbone(self, weights: PathLike | None) -> "Backbone":
        """From the local copy of its weights, if there is one."""
        extractor = Extractor(**self._parts.extractor or {})
        experiment = self._parts.provenance.get("experiment", "")
        copy = Path(weights) if weights else extractor.beside(Path(self._name), experiment)
        if copy not in self._backbones:
            self._backbones[copy] = backbone_for(extractor, copy, self._runtime)
        return self._backbones[copy]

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

    def _require_chooser(
        self, how: Decoding | TextDecoding, given: dict[str, Any], max_length: int | None = None
    ) -> None:
        if how.needs_ranker:
            self._parts.require_adversary()
            if (max_length or 0) > (trained := self._parts.vocabulary.settings.max_length):
                raise UserError(
                    f"max_length: this model's adversary reads at most {trained} tokens; "
                    "for more, pass --candidates 1"
                )
            # A stored decoding won on validation, whatever the adversary's AUC.
            if given.get("candidates") or given.get("chosen_by"):
                self._parts.require_better_than_chance()

    def _require(self, *uses: str) -> None:
        if (own := "labels" if self.labels else self.kind) not in uses:
            raise UserError(f"{self._name} {_USES[own]}")


def _check(n: int, seed: int, candidates: int = 1) -> None:
    if not 1 <= n <= MAX_SAMPLES:
        raise UserError(f"n must be from 1 to {MAX_SAMPLES:,} (got {n})")
    if n * candidates > MAX_SAMPLES:
        raise UserError(f"n times candidates must be at most {MAX_SAMPLES:,}")
    if seed < 0:
        raise UserError(f"the seed must not be negative (got {seed})")
