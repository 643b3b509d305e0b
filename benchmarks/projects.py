"""Scratch projects, whose stages run as a user's do."""

import os
import sys
import time
from pathlib import Path
from typing import Any

import psutil

from rankgan.core.files import MEGABYTE, write_json
from rankgan.core.jobs.sources import PACKAGE
from rankgan.core.runtime import Runtime

Figures = dict[str, Any]


def stage(project: Path, *arguments: str, source: Path = PACKAGE.parent) -> Figures:
    """A whole stage in a process of its own, with that process's peak memory."""
    start = time.perf_counter()
    path = os.pathsep.join(filter(None, [str(source), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path}
    process = psutil.Popen(
        [sys.executable, "-m", "stages", *arguments], cwd=project, env=environment
    )
    peak = 0  # sampled, because a child's ru_maxrss starts at its parent's
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise RuntimeError(f"rankgan {' '.join(arguments)} failed")
    return {"seconds": time.perf_counter() - start, "peak_mb": peak / MEGABYTE}


def create(folder: Path, runtime: Runtime, experiment: dict[str, Any]) -> Path:
    """A project whose one experiment is `x`. Returns the folder for its raw data."""
    (folder / "data/raw/x").mkdir(parents=True)
    params = {"runtime": {"device": str(runtime.device)}, "experiments": {"x": experiment}}
    write_json(folder / "params.yaml", params)
    return folder / "data/raw/x"
