"""What `rankgan run` gains by working side by side, and what it costs. All run as a user's do."""

import shutil
import statistics
import subprocess
import sys
import time
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from benchmarks.projects import Figures
from rankgan.core.config.params import Params
from rankgan.core.runtime import Runtime
from rankgan.pipeline.files.params_file import set_keys

_RANKGAN = (sys.executable, "-m", "rankgan.stages")
_DVC = (sys.executable, "-m", "dvc")


def _seconds(project: Path, *command: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=project, check=True, capture_output=True)
    return time.perf_counter() - start


def _demos(folder: Path, **lists: list[object]) -> Path:
    """A new project. Each keyword is a key under `run`, with _ for the dot."""
    _seconds(folder.parent, *_RANKGAN, "init", folder.name)
    changes = {f"run.{key.replace('_', '.')}": values for key, values in lists.items()}
    set_keys(Params(folder / "params.yaml"), changes)
    return folder


def two_jobs(runtime: Runtime, scratch: Path) -> Figures:
    """`demo_text` on three seeds, with one thread for each stage."""
    one = _demos(scratch / "one", text_seeds=[0, 1, 2])
    two = shutil.copytree(one, scratch / "two")
    baseline = _seconds(one, *_RANKGAN, "run", "demo_text")
    seconds = _seconds(two, *_RANKGAN, "run", "demo_text", "--jobs=2")
    return {"speedup": baseline / seconds, "seconds": seconds, "baseline_seconds": baseline}


def demos(runtime: Runtime, scratch: Path) -> Figures:
    """Two jobs beside `dvc repro`, and then the median of five runs with nothing to do."""
    baseline = _seconds(_demos(scratch / "dvc"), *_DVC, "repro")
    seconds = _seconds(project := _demos(scratch / "run"), *_RANKGAN, "run", "--jobs=2")
    idle = statistics.median(_seconds(project, *_RANKGAN, "run") for _ in range(5))
    figures = {"share": seconds / baseline, "seconds": seconds, "baseline_seconds": baseline}
    return figures | {"nothing_to_do_seconds": idle}


def orchestration(runtime: Runtime, scratch: Path) -> Figures:
    """The real graph of 34 seeds, one stage at a time. Each command only writes its outputs."""
    from rankgan.pipeline.running.hardware import Workers
    from rankgan.pipeline.running.run import Request, run_pipeline
    from rankgan.pipeline.running.worker import Task
    from rankgan.pipeline.tracker import DvcStage, Tracker

    task_of, stages = Tracker.task, []

    def stub(tracker: Tracker, stage: DvcStage) -> Task:
        task = task_of(tracker, stage)
        stages.append(task.name)
        outs = [Path(out).relative_to(Path.cwd()) for out in task.outputs]
        files = [out if out.suffix else out / "file" for out in outs if out.name[0] != "."]
        writes = (f"mkdir -p {file.parent} && echo {file} > {file}" for file in files)
        return replace(task, command=" && ".join([":", *writes]))

    project = _demos(scratch / "project", oracle_seeds=list(range(34)))
    with chdir(project), patch.object(Tracker, "task", stub):
        start = time.perf_counter()
        run_pipeline(Request("demo_oracle", [], []), Workers())
        seconds = time.perf_counter() - start
    return {"stages": len(stages), "seconds": seconds, "seconds_a_stage": seconds / len(stages)}
