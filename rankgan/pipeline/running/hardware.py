"""Sharing this machine's cores and devices among the stages that run at once."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from rankgan.core.config.params import Params
from rankgan.core.errors import UserError
from rankgan.pipeline.running.slurm import Slurm


@dataclass(frozen=True)
class Workers:
    jobs: int = 1
    devices: Sequence[str] = ()
    cluster: Slurm | None = None


def default_jobs(params: Params, experiments: Sequence[str], devices: Sequence[str]) -> int:
    """As many as can each have GPUs of their own, one for each process."""
    counts = (params.merged(name, "runtime").get("processes", 1) for name in experiments)
    processes = max((count for count in counts if isinstance(count, int)), default=1)
    if not any(device.startswith("cuda:") for device in devices):
        return len(devices) or 1
    if len(set(devices)) < processes:
        raise UserError(f"runtime.processes is {processes}, so --devices must name as many GPUs")
    return len(devices) // max(1, processes)


def device_variables(devices: Sequence[str]) -> dict[str, str]:
    """Rank r takes the GPU r places after the one named, so a stage sees only its own GPUs."""
    if len(devices) < 2 or not all(device.startswith("cuda:") for device in devices):
        return {"RANKGAN_DEVICE": devices[0]} if devices else {}
    numbers = [device.removeprefix("cuda:") for device in devices]
    if visible := os.environ.get("CUDA_VISIBLE_DEVICES"):
        names = dict(enumerate(visible.split(",")))
        numbers = [names.get(int(number), "-1") for number in numbers]
    return {"RANKGAN_DEVICE": "cuda:0", "CUDA_VISIBLE_DEVICES": ",".join(numbers)}


def shared_cores(workers: Workers) -> int:
    """For each job."""
    if (given := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return int(given) // workers.jobs
    import psutil

    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, psutil.cpu_count(logical=False) or usable or 1) // workers.jobs
