"""`rankgan pipeline --keep`: taking a result as current when only the code has changed since."""

import subprocess
import sys
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rankgan.core.config.overrides import leaves, merge, nested
from rankgan.core.config.params import PARAMS_FILE, RETIRED, Params, value_at
from rankgan.core.config.runs import RunSettings
from rankgan.core.console import say
from rankgan.core.errors import some
from rankgan.core.files import read_json
from rankgan.core.jobs.sources import SHIPPED_PARAMS
from rankgan.core.layout import EXPERIMENTS, MODEL_FILE, Layout
from rankgan.data.splits import SPLITS
from rankgan.pipeline.files.dvc_files import Entry
from rankgan.pipeline.files.plan import Plan
from rankgan.pipeline.files.records import recorded_params
from rankgan.pipeline.stage import Stage, StageId
from rankgan.pipeline.tracker import DvcStage, Tracker


def keep_results(tracker: Tracker, plan: Plan, experiments: list[str]) -> list[DvcStage]:
    """Record those that can be kept, and return the stages that must still run."""
    entries = {name: entry for pipeline in plan.pipelines for name, entry in pipeline.lock.items()}
    to_run: list[DvcStage] = []
    reports = [tracker[StageId("report", name)] for name in experiments]
    for stage, earlier in tracker.needs(reports).items():
        if stage not in tracker.ours or tracker.is_check(stage):
            continue
        ours, entry = tracker.ours[stage], entries.get(stage.name)
        whole = all(item.exists for item in (*stage.deps, *stage.outs))
        if not (entry and whole) or stage in reports or any(other in to_run for other in earlier):
            to_run.append(stage)
        elif not tracker.is_stale(stage):
            continue
        elif changed := _changed_data(stage) + _changed_settings(plan.params, ours, entry):
            say(f"{stage.addressing} is not kept, since {some(changed, 3)} changed")
            to_run.append(stage)
        elif ours.id.stage == "vocabulary" and _is_read_differently(ours.id.experiment):
            say(f"{stage.addressing} is not kept, since its data is now read or split differently")
            to_run.append(stage)
        else:
            tracker.record(stage)
    return to_run


def _changed_data(stage: DvcStage) -> list[str]:
    """Its recorded inputs and outputs that are not as they were, but for code and settings."""
    ours = ("rankgan/", "stages/", "rankgan-version.txt")
    items = (item for item in (*stage.deps, *stage.outs) if item.hash_info)
    files = (item for item in items if item.hash_name != "params")
    data = (f for f in files if not (f.def_path.startswith(ours) or f.def_path.endswith(".py")))
    return [str(item) for item in data if item.workspace_status()]


def _changed_settings(params: Params, stage: Stage, entry: Entry) -> list[str]:
    experiment = stage.id.experiment
    recorded = recorded_params(entry)
    if not any(recorded.values()):  # one release's locks held no settings
        scores = stage.id.stage in ("evaluate", "compare")  # they do not say, and are quick to make
        return ["perhaps its settings"] if scores else _departures_of_outputs(params, stage)
    blocks = [params.place(key) for key in stage.keys]
    for (file, key), value in recorded.items():
        read = any(file == f and f"{key}.".startswith(f"{block}.") for f, block in blocks)
        if value and not read and not key.startswith("run."):
            return [key]  # such as a block of an experiment that it no longer extends
    documents: dict[Path, Any] = {}
    for (file, key), value in recorded.items():
        documents[file] = merge(documents.get(file, {}), nested(key, value))

    def as_recorded(key: str) -> Any:
        file, inner = params.place(key)
        return value_at(documents.get(file), inner)

    def settings(read: Any) -> dict[str, Any]:
        found, defaults = dict[str, Any](), Params(SHIPPED_PARAMS)
        for section in stage.sections:
            keys = [section, *(params.overrides(experiment, section) if experiment else ())]
            written = [defaults.get(section), *map(read, keys)]
            found |= leaves(reduce(merge, ({section: v} for v in written if v is not None), {}))
        return {key: v for key, v in found.items() if key not in RETIRED and ".grid." not in key}

    then, now = settings(as_recorded), settings(params.get)
    changed = [key for key in then | now if then.get(key) != now.get(key)]
    # `dvc commit`, or an earlier release's `--keep`, may have put other settings in the lock.
    return changed or _departures_of_outputs(params, stage)


def _departures_of_outputs(params: Params, stage: Stage) -> list[str]:
    """Prepared data, features and models say what settings made them."""
    from rankgan.data.feature_store import FeatureFile
    from rankgan.data.model_header import read_header
    from rankgan.pipeline.departures import departures
    from rankgan.pipeline.validation import settings_of  # it imports torch

    which, out = stage.id, next(iter(stage.outs))
    if which.stage in ("demo", "evaluate", "compare"):
        return []
    if which.stage == "features":
        stored = FeatureFile(out).header()
    elif (out / "vocabulary.json").exists():
        stored = read_json(out / "vocabulary.json")
    else:
        stored = read_header(out / MODEL_FILE)
    methods = (which.method,) if which.method else ()
    now = settings_of(params, which.experiment, RunSettings(methods=methods))
    own = now[f"{which.stage} {which.method}".strip()]
    return [*departures(params, which.experiment, own, stored["provenance"]["settings"])]


def _is_read_differently(experiment: str) -> bool:
    """Whether today's code gives other splits. A model of misread data is no result to keep."""
    prepared = Layout(experiment).prepared
    with TemporaryDirectory() as scratch:
        Path(scratch, "data").mkdir()
        for path in (PARAMS_FILE, EXPERIMENTS, Layout("").raw):
            Path(scratch, path).symlink_to(path.absolute())
        command = [sys.executable, "-m", "rankgan.stages.vocabulary", experiment]
        failed = subprocess.run(command, cwd=scratch, capture_output=True, check=False).returncode
        return bool(failed) or _content(scratch / prepared) != _content(prepared)


def _content(prepared: Path) -> list[Any]:
    """What any release's prepared data says of its splits and its vocabulary's size."""
    images = read_json(file)["names"] if (file := prepared / "images.json").exists() else None
    size = read_json(prepared / "vocabulary.json")["settings"].get("size")
    return [images, size, *((prepared / f"{split}.txt").read_bytes() for split in SPLITS)]
