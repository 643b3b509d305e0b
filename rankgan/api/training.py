"""`train`: what `init` and the stages do, in a scratch folder and with no DVC."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from rankgan.api import PathLike
from rankgan.api.arguments import checked
from rankgan.api.model import Model
from rankgan.api.own_reward import OwnMethod, reward_builder
from rankgan.api.training_data import Data, reader_of
from rankgan.core.config.overrides import leaves, merge
from rankgan.core.config.params import Params
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.jobs.job import Job
from rankgan.core.kinds import KINDS, Kind
from rankgan.core.runtime import Runtime, RuntimeSettings, start
from rankgan.core.settings import Settings
from rankgan.data.corpus import Corpus
from rankgan.data.feature_store import write_features
from rankgan.data.seen import seen_by, seen_in_prepared
from rankgan.data.splits import DataSettings
from rankgan.features.settings import FeatureSettings
from rankgan.methods.registry import Method, Methods
from rankgan.preparation.prepared import write_prepared
from rankgan.preparation.readers.columns import Wanted
from rankgan.preparation.splitting import Prepared
from rankgan.preparation.vocabularies import vocabulary_settings
from rankgan.project.choices import Choices
from rankgan.project.defaults import shared_values
from rankgan.project.sizing import Reader, sized_settings
from rankgan.training.likelihood import PretrainSettings
from rankgan.training.method_settings import (
    AdversarialSettings,
    MethodRun,
    method_run,
    require_workable,
)
from rankgan.training.phases import adversarial_model, build_reward, pretrained_models

_NAME = "mine"
_SECTIONS = ("data", "vocabulary", "features", "pretrain", "adversarial", "methods", "runtime")
# These decide how the other settings are sized.
_KEYWORDS = {
    "pretrain.generator.network": "generator",
    "pretrain.start_from": "start_from",
    "vocabulary.tokenizer": "tokenizer",
}


@checked
def train(
    data: Data,
    method: str | OwnMethod = "mle",
    *,
    generator: PathLike | None = None,
    start_from: PathLike | Model | None = None,
    tokenizer: str | None = None,
    keep_case: bool = False,
    backbone: PathLike | None = None,
    instruction: str | None = None,
    max_length: int | None = None,
    column: str | None = None,
    prompt_column: str | None = None,
    label_column: str | None = None,
    settings: dict[str, Any] | None = None,
    seed: int = 0,
    device: str | None = None,
) -> Model:
    """A model from a file, sentences, (image, caption) or (prompt, response) pairs, or chats.

    Dicts are read as a table's rows, so the three columns name their keys.
    `method` is a method's name, a function from a list of sentences to their scores, or a class
    of your own that makes a `Reward` from a `Corpus`.
    `settings` has the sections of params.yaml, and overrides what `init` would choose.
    """
    if not 0 <= seed < 2**32:
        raise UserError(f"the seed must be from 0 to {2**32 - 1} (got {seed})")
    if not isinstance(start_from, str | os.PathLike | Model | None):
        raise UserError(f"start_from: pass a path or a Model (got {start_from!r:.60})")
    kind, read = reader_of(data, Wanted(column, None, prompt_column, label_column))
    with TemporaryDirectory() as scratch, _leaving_torch_as_it_was():
        if isinstance(start_from, Model):
            earlier, start_from = start_from, Path(scratch, "start.safetensors")
            earlier.save(start_from)
            earlier._seen().keep_beside(start_from)
        choices = Choices.of(
            generator, start_from, tokenizer, keep_case, backbone, instruction, max_length
        )
        job = Job(_NAME, "pretrain", params=_params(kind, read, choices, settings or {}))
        pretrain, run = job.settings(PretrainSettings, "pretrain"), _run(job, method)
        machine = job.settings(RuntimeSettings, "runtime")
        if machine.processes > 1:
            raise UserError("settings: runtime.processes: several processes need a project")
        prepared = read(job.settings(DataSettings, "data"), vocabulary_settings(job))
        say("\n".join(prepared.summary()))
        with start(machine, device) as runtime:
            corpus = _corpus(job, prepared, Path(scratch), runtime)
            reward = run and build_reward(run, corpus, seed)  # its mistakes show before training
            models, _ = pretrained_models(corpus, pretrain, seed, runtime, Path())
            model = models[run.start(kind) if run else KINDS[kind].pretrained[-1]]
            if run and reward:
                adversarial_model(model, reward, corpus, run.loop, seed, runtime)
        model.seen = seen_in_prepared(corpus.folder, Path())
        if choices.start_from:
            model.seen |= seen_by(Path(choices.start_from))
    model.provenance = job.provenance(method=getattr(method, "__name__", str(method)), seed=seed)
    return Model(model)


@contextmanager
def _leaving_torch_as_it_was() -> Iterator[None]:
    threads, deterministic = torch.get_num_threads(), torch.are_deterministic_algorithms_enabled()
    try:
        with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
            yield
    finally:
        torch.set_num_threads(threads)
        if deterministic != torch.are_deterministic_algorithms_enabled():
            torch.use_deterministic_algorithms(deterministic)


def _params(kind: Kind, read: Reader, choices: Choices, settings: dict[str, Any]) -> Params:
    if unused := settings.keys() - _SECTIONS:
        raise UserError(f"settings: {min(unused)}: train reads only {', '.join(_SECTIONS)}")
    if flat := [name for name, block in settings.items() if not isinstance(block, dict)]:
        raise UserError(f"settings: {flat[0]}: pass a dict of its keys")
    if keys := leaves(settings).keys() & _KEYWORDS.keys():
        raise UserError(f"settings: {min(keys)}: pass it as the keyword {_KEYWORDS[min(keys)]}")
    sized = sized_settings(read, kind, choices, project=False, reading=settings.get("vocabulary"))
    values = shared_values(kind, sized)
    for block in values["methods"].values():  # the caller's loop wins over a method's own
        own, given = block.get("adversarial", {}), settings.get("adversarial", {})
        block["adversarial"] = own | {key: given[key] for key in given if key in own}
    return Params(
        Path("settings"), merge(values, settings) | {"experiments": {_NAME: {"kind": kind}}}
    )


def _run(job: Job, method: str | OwnMethod) -> MethodRun | None:
    Methods(job.params, _NAME)  # these two refuse a misspelt key, whichever method runs
    loop = job.settings(AdversarialSettings, "adversarial")
    if isinstance(method, str):
        return None if method in KINDS[job.kind].pretrained else method_run(job, method)
    run = MethodRun(Method("own", function=reward_builder(method)), Settings(), loop)
    require_workable(job, "your method", run)
    return run


def _corpus(job: Job, prepared: Prepared, scratch: Path, runtime: Runtime) -> Corpus:
    if not KINDS[job.kind].has_images:
        write_prepared(scratch / "prepared", prepared, {})
        return Corpus(scratch / "prepared", None, runtime.device)

    from rankgan.features.backbones import open_backbone  # torchvision is slow to import
    from rankgan.features.extraction import Extraction

    write_prepared(scratch / "prepared", prepared, {}, source={})
    names = [str(item.image) for items in prepared.splits.values() for item in items]
    settings = job.settings(FeatureSettings, "features")
    backbone = open_backbone(settings.extractor(), Path(), "Name it in features.weights", runtime)
    extraction = Extraction(Path(), names, scratch / "parts")
    extraction.run(backbone, settings)
    file = scratch / "features.h5"
    write_features(file, names, extraction.blocks(), backbone.extractor.model_dump(), {})
    return Corpus(scratch / "prepared", file, runtime.device)
