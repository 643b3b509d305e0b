"""Opening a model, and each of its uses as one call."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from rankgan.api import PathLike
from rankgan.api.arguments import checked
from rankgan.api.images import Captions
from rankgan.api.model import Model
from rankgan.api.pretrained import is_pretrained, pretrained_captioner
from rankgan.core.garbage import uncollected
from rankgan.core.runtime import pick_device
from rankgan.data.prompts import Prompt
from rankgan.models.decoding.settings import Chooser, Strategy
from rankgan.models.model_file import load_model


@checked
def load(model: PathLike, *, device: str = "auto") -> Model:
    """Read a model file, the one in a run's folder, or a pretrained captioner by its name, once."""
    name, place = os.fspath(model), pick_device(device)
    with uncollected():
        if is_pretrained(name):
            return Model(pretrained_captioner(name, place), name)
        return Model(load_model(Path(name), place), name)


def sample(
    model: PathLike,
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
    device: str = "auto",
) -> list[str]:
    """`Model.sample`, from a file."""
    options = _keywords(locals())
    return load(model, device=device).sample(**options)


def respond(
    model: PathLike,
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
    device: str = "auto",
) -> list[list[str]]:
    """`Model.respond`, from a file."""
    options = _keywords(locals())
    return load(model, device=device).respond(**options)


def rank(
    model: PathLike,
    sentences: PathLike | Iterable[str],
    *,
    prompts: Prompt | Iterable[Prompt] | None = None,
    device: str = "auto",
) -> list[float]:
    """`Model.rank`, from a file."""
    return load(model, device=device).rank(sentences, prompts=prompts)


def caption(
    model: PathLike,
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
    device: str = "auto",
) -> Captions:
    """`Model.caption`, from a file."""
    options = _keywords(locals())
    return load(model, device=device).caption(**options)


def _keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those that are not for `load`."""
    return {name: value for name, value in arguments.items() if name not in ("model", "device")}
