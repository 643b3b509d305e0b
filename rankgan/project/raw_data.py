"""What an experiment needs in data/raw, and how to get what is not there."""

from collections.abc import Callable
from pathlib import Path

from rankgan.core.kinds import KINDS
from rankgan.core.layout import Layout
from rankgan.core.params import Params
from rankgan.data.splits import DataSettings
from rankgan.project.downloads import sources_of


def _needed(params: Params, experiment: str) -> list[str]:
    """Two of the sections are read as they are written, since their classes import torch."""
    kind = KINDS[params.kind(experiment)]
    if "oracle" in kind.sections:
        names = [params.merged(experiment, "oracle").get("weights")]
    else:
        data = params.settings(DataSettings, params.blocks(experiment, "data"))
        names = [*data.files()]
    if kind.has_pictures:
        names.append(data.precomputed or data.images)
        if (judge := params.merged(experiment, "encoder.judge")).get("text"):
            names += [judge.get("precomputed") or data.images, judge.get("grades")]
    return [*dict.fromkeys(map(str, filter(None, names)))]


def missing_data(
    params: Params, experiment: str, is_made: Callable[[Path], bool] = lambda _: False
) -> str:
    """A message that names each absent file and where to get it; empty if there is none."""
    folder = Layout(experiment).raw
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
