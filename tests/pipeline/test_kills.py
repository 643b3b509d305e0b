"""`dvc repro`, killed at random points. Slow, so it runs only if RANKGAN_KILLS says how many."""

import os
import random
import signal
import subprocess
import sys
import time

import pytest

from tests.helpers import cli, contents, dvc, edit_params, environment
from tests.pipeline.test_pipeline import tiny_repository

KILLS = int(os.environ.get("RANKGAN_KILLS", "0"))
STAGES = {
    "c_features": "data/features/c.h5",
    "c_pretrain@0": "runs/c/models/mle/0",
    "c_cal@0": "runs/c/models/cal/0",
}


def project_at(folder):
    tiny_repository(folder, pictures=15 * KILLS // 2)
    longer = {"pretrain": {"epochs": KILLS, "dropout": 0.2}, "adversarial": {"rounds": 10 * KILLS}}
    run = {"oracle": {"experiments": []}, "captions": {"experiments": ["c"]}}
    edit_params(
        folder, {"run": run, "runtime": {"checkpoint_seconds": 0}, "experiments": {"c": longer}}
    )
    cli(folder, "pipeline")
    return folder


def saved(work):
    """The newest checkpoint's time. It changes when the stage has got further."""
    files = [*work.glob("*.checkpoint"), *work.glob("*.checkpoint/*.npz")]
    return max((path.stat().st_mtime_ns for path in files if path.is_file()), default=0)


@pytest.mark.skipif(not KILLS, reason="set RANKGAN_KILLS=20")
def test_killed_runs_end_with_an_unbroken_runs_bytes(tmp_path):
    unbroken, broken, rng = project_at(tmp_path / "a"), project_at(tmp_path / "b"), random.Random(0)
    dvc(unbroken, "repro")
    for stage in sorted(rng.choices(list(STAGES), k=KILLS), key=list(STAGES).index):
        work = broken / ".rankgan" / STAGES[stage]
        before = saved(work)
        process = subprocess.Popen(
            [sys.executable, "-m", "dvc", "repro", stage],
            cwd=broken,
            env=environment(PYTHONPATH=""),
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        while saved(work) == before:
            assert process.poll() is None, f"{stage} ended before it could be killed"
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 0.4))
        os.killpg(process.pid, rng.choice([signal.SIGKILL, signal.SIGINT, signal.SIGTERM]))
        assert process.wait(60) != 0
    dvc(broken, "repro")
    for folder in ("data/features", "runs", "reports"):
        assert contents(broken / folder) == contents(unbroken / folder)
