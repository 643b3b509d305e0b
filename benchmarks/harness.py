"""Timing two versions of a job in turn, with the memory that each needs."""

import ctypes
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from unittest.mock import patch

import psutil
import torch

from rankgan.core import replay
from rankgan.core.devices import cpu_path
from rankgan.core.errors import UserError
from rankgan.core.files import MEGABYTE
from rankgan.core.products import linear

_ENOUGH_SECONDS = 60
_WARM_UP_CALLS = 4  # a shape's third call records its graph, and a first replay uploads it


class Unavailable(UserError):
    """This machine lacks something that the job needs."""


@dataclass(frozen=True)
class Comparison:
    fast: Callable[[], Any]
    baseline: Callable[[], Any]
    baseline_name: str = "textbook"
    baseline_share: float = 1.0  # of the job; a slow baseline does a part of equal pieces
    multiplications: float = 0  # in the matrix products that the fast side needs
    warms_up: bool = True  # false if none of its work is on this process's device
    extra: Callable[[dict[str, Any]], dict[str, Any]] = field(default=lambda _: {})


def measure(job: Callable[[], Any], device: torch.device) -> tuple[float, float]:
    """Seconds, and the peak of memory above what was in use before, in MB."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)
        torch.cuda.reset_peak_memory_stats(device)
        before, start = torch.cuda.memory_allocated(device), time.perf_counter()
        job()
        torch.cuda.synchronize(device)
        return time.perf_counter() - start, (
            torch.cuda.max_memory_allocated(device) - before
        ) / MEGABYTE
    # glibc would keep an earlier job's freed pages, and hide this job's need for them.
    getattr(ctypes.CDLL(None), "malloc_trim", lambda _: None)(0)
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    start = time.perf_counter()
    job()
    seconds = time.perf_counter() - start
    done.set()
    watcher.join()
    return seconds, (max(*sizes, process.memory_info().rss) - sizes[0]) / MEGABYTE


def best_rate(device: torch.device) -> float:
    """Multiplications a second in a large float32 product, by the faster of torch's libraries."""
    square = torch.ones(2048, 2048, device=device)
    products = (lambda: square @ square, lambda: linear(square, square))
    count = 1 if device.type == "cpu" else 20  # a GPU makes one in less time than it takes to ask

    def seconds(product: Callable[[], Any]) -> float:
        product()  # the first one waits for fresh pages
        start = time.perf_counter()
        float([product() for _ in range(count)][-1][0, 0])
        return (time.perf_counter() - start) / count

    return 2048**3 / min(map(seconds, products * 4))


def _warm_up(job: Comparison, device: torch.device) -> dict[str, float]:
    """An accelerator loads kernels and records graphs on first use. A graph keeps its memory."""
    if not job.warms_up or cpu_path(torch.empty(0, device=device)):
        return {}
    seconds, peak = measure(lambda: [job.fast() for _ in range(_WARM_UP_CALLS)], device)
    measure(job.baseline, device)
    return {"warm_up_seconds": seconds, "warm_up_peak_mb": peak}


@contextmanager
def _counted(name: str) -> Iterator[list[None]]:
    """An entry for each call of this method of a graph."""
    calls: list[None] = []
    method = getattr(replay.Graph, name)

    def counting(*arguments: Any) -> None:
        calls.append(None)
        method(*arguments)

    with patch.object(replay.Graph, name, counting):
        yield calls


def compare(job: Comparison, repeats: int, device: torch.device) -> dict[str, Any]:
    warm_up = _warm_up(job, device)
    runs, start = [], time.perf_counter()
    with _counted("__init__") as captures, _counted("replay") as replays:
        for _ in range(repeats):
            runs.append((measure(job.fast, device), measure(job.baseline, device)))
            if time.perf_counter() - start > _ENOUGH_SECONDS:
                break
    seconds = statistics.median(fast[0] for fast, _ in runs)
    baseline = statistics.median(slow[0] for _, slow in runs) / job.baseline_share
    result = {
        "speedup": baseline / seconds,
        "seconds": seconds,
        "baseline_seconds": baseline,
        "baseline": job.baseline_name,
        "baseline_share": job.baseline_share,
        "runs": len(runs),
        "peak_mb": max(fast[1] for fast, _ in runs),
        "baseline_peak_mb": max(slow[1] for _, slow in runs),
        "replays": len(replays) / len(runs),  # of graphs, in one run
        "captures": len(captures) / len(runs),  # none, if the warm-up was enough
        **warm_up,
    }
    if job.multiplications:
        rate = best_rate(device)
        result["gflops"] = 2 * rate / 1e9
        result["matmul_seconds"] = job.multiplications / rate
        result["matmul_share"] = job.multiplications / rate / seconds
    return result | job.extra(result)
