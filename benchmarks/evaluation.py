"""The `evaluate` stage, beside the same stage of an earlier commit."""

import subprocess
import zipfile
from functools import partial
from pathlib import Path

from benchmarks import projects, synthetic
from benchmarks.harness import Comparison, Unavailable
from rankgan.core.files import write_text
from rankgan.core.jobs.sources import PACKAGE
from rankgan.core.runtime import Runtime

EARLIER = "a74774b"  # it ran the network over the held-out text once for each temperature
_EXPERIMENT = {
    "kind": "text",
    "data": {"text": "t", "validation": 2700, "test": 2700},
    "vocabulary": {"max_length": 40},
    "pretrain": {"generator": {"embedding": 128, "hidden": 128}, "epochs": 1, "lr": 0.004},
    "evaluate": {"text": {"samples": 200, "sweep_samples": 200}},
}


def _checkout(commit: str, folder: Path) -> Path:
    archive = folder.with_suffix(".zip")
    command = ["git", "archive", f"--output={archive}", commit, "rankgan", "stages"]
    try:
        subprocess.run(command, cwd=PACKAGE.parent, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        raise Unavailable(f"its baseline is commit {commit}, which needs a whole clone") from None
    with zipfile.ZipFile(archive) as files:
        files.extractall(folder)
    return folder


def evaluate(runtime: Runtime, scratch: Path) -> Comparison:
    """27,000 lines of news length, 200 samples and 7 temperatures. Start-up is included."""
    earlier, project = _checkout(EARLIER, scratch / "earlier"), scratch / "project"
    raw = projects.create(project, runtime, _EXPERIMENT)
    write_text(raw / "t", "\n".join(map(" ".join, synthetic.sentences(27_000, 5000, 0, 17))))
    for stage in ("vocabulary", "pretrain"):
        projects.stage(project, stage, "x", source=earlier)
    run = partial(projects.stage, project, "evaluate", "x", "mle")
    ours: list[projects.Figures] = []
    theirs: list[projects.Figures] = []
    return Comparison(
        lambda: ours.append(run()),
        lambda: theirs.append(run(source=earlier)),
        f"commit {EARLIER}",
        warms_up=False,
        # The work is in other processes, which the harness does not watch.
        extra=lambda _: {
            "peak_mb": max(figures["peak_mb"] for figures in ours),
            "baseline_peak_mb": max(figures["peak_mb"] for figures in theirs),
        },
    )
