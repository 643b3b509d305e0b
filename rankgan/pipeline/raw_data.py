"""An experiment's raw data: what it lacks, and where that is to be had."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from rankgan.core.config.params import Params
from rankgan.core.errors import UserError
from rankgan.core.jobs.sources import SHIPPED_PARAMS
from rankgan.core.kinds import KINDS
from rankgan.core.layout import Layout
from rankgan.core.settings import Settings
from rankgan.data.splits import DataSettings


class Source(Settings):
    """Of one file or folder in data/raw/EXPERIMENT."""

    url: str | None = None
    sha256: str | None = None
    unpack: Literal["zip", "coco_text"] | None = None
    instructions: str = ""  # for what has no address


def sources_of(params: Params, experiment: str) -> tuple[str, dict[str, Source]]:
    """An experiment's `download` block, and whose that is: it may name another's instead."""
    if not params.nearest(experiment, "download"):
        params = Params(SHIPPED_PARAMS)  # so the papers' data is known anywhere
    key = params.nearest(experiment, "download") or f"experiments.{experiment}.download"
    if isinstance(other := params.get(key), str):
        params.kind(other)
        key = params.nearest(other, "download") or f"experiments.{other}.download"
    owner, files = key.split(".")[1], params.block(key).values
    for name in map(str, files):
        if Path(name).name != name or name in ("", ".."):
            raise UserError(f"{params.where(key)}: '{name}' must be a name with no folder in it")
    return owner, {str(n): Source.parse(f"{params.where(key)}.{n}", files[n]) for n in files}


def data_owner(params: Params, experiment: str) -> str:
    """Whose raw folder it reads. One with no folder or download of its own takes its parent's."""
    for name in reversed(params.lineage(experiment)):
        if Layout(name).raw.exists():
            return name
        if params.has(f"experiments.{name}.download"):
            break
    return experiment


def share_data(experiment: str, owner: str) -> None:
    """Link its raw folder to the owner's, unless it has one."""
    if owner != experiment and not Layout(experiment).raw.exists():
        Layout(owner).raw.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # Windows lets few users link; it then needs a copy
            Layout(experiment).raw.symlink_to(owner, target_is_directory=True)


def _needed(params: Params, experiment: str) -> list[str]:
    """Two of the sections are read as they are written, since their classes import torch."""
    kind = KINDS[params.kind(experiment)]
    if "oracle" in kind.sections:
        names = [params.merged(experiment, "oracle").get("weights")]
    else:
        data = params.settings(DataSettings, params.blocks(experiment, "data"))
        names = [*data.files()]
    if kind.has_images:
        names.append(data.precomputed or data.images)
        if (judge := params.merged(experiment, "encoder.judge")).get("text"):
            names += [judge.get("precomputed") or data.images, judge.get("grades")]
    return [*dict.fromkeys(map(str, filter(None, names)))]


def missing_data(
    params: Params, experiment: str, is_made: Callable[[Path], bool] = lambda _: False
) -> str:
    """A message that names each absent file and where to get it; empty if there is none."""
    folder = Layout(data_owner(params, experiment)).raw
    paths = {name: folder / name for name in _needed(params, experiment)}
    absent = [name for name, path in paths.items() if not path.exists() and not is_made(path)]
    if not absent:
        return ""
    _, sources = sources_of(params, experiment)

    def remedy(name: str) -> str:
        if Path(f"{folder}.dvc").exists():
            return "run `dvc pull`"
        source = sources.get(name.partition("/")[0])
        if source and source.url:
            return f"run `rankgan download {experiment}`"
        return source.instructions if source else "put it there, or correct its name in params.yaml"

    lines = [f"  {folder / name}: {remedy(name)}" for name in absent if name != "."]
    return "\n".join([f"{experiment} lacks data:", *(lines or [f"  {folder}: put it there"])])
