"""What an experiment needs in data/raw, and how to get what is not there."""

from pathlib import Path

from rankgan.core.layout import Layout
from rankgan.core.params import Params
from rankgan.data.splits import DataSettings
from rankgan.models.oracle import OracleSettings
from rankgan.project.demos import generate_demos, is_demo
from rankgan.project.downloads import SHARED, SOURCES
from rankgan.training.encoder import EncoderSettings


def _needed(params: Params, experiment: str) -> list[str]:
    kind = params.kind(experiment)
    if kind == "oracle":
        weights = params.settings(OracleSettings, params.blocks(experiment, "oracle")).weights
        return [weights] if weights else []
    data = params.settings(DataSettings, params.blocks(experiment, "data"))
    if kind == "text":
        return [*data.files()]
    judge = params.settings(EncoderSettings, params.blocks(experiment, "encoder")).judge
    judged = [judge.precomputed or data.images, judge.grades] if judge.text else []
    names = [*data.files(), data.precomputed or data.images, *judged]
    return [*dict.fromkeys(filter(None, names))]


def missing_data(params: Params, experiment: str) -> str:
    """A message that names each absent file and where to get it; empty if there is none."""
    folder = Layout(experiment).raw
    absent = [name for name in _needed(params, experiment) if not (folder / name).exists()]
    if not absent or is_demo(params, experiment):
        return ""
    sources = SOURCES.get(SHARED.get(experiment, experiment), [])

    def remedy(name: str) -> str:
        if Path(f"{folder}.dvc").exists():
            return "run `dvc pull`"
        source = next((s for s in sources if s.name == name.partition("/")[0]), None)
        if source and source.url:
            return f"run `rankgan download {experiment}`"
        return source.instructions if source else "put it there, or correct its name in params.yaml"

    lines = [f"  {folder / name}: {remedy(name)}" for name in absent if name != "."]
    return "\n".join([f"{experiment} lacks data:", *(lines or [f"  {folder}: put it there"])])


def provide_data(params: Params, experiment: str) -> None:
    """What nobody has to fetch: a demo's files, or the empty folder of a random oracle."""
    if is_demo(params, experiment):
        generate_demos(params)
    elif not _needed(params, experiment):
        Layout(experiment).raw.mkdir(parents=True, exist_ok=True)
