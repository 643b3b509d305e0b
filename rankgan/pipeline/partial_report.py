"""A report that DVC does not record, since it is of some of the runs or of older ones."""

import subprocess
import sys
from collections.abc import Sequence

from rankgan.core.config.params import Params
from rankgan.core.config.runs import RunSettings
from rankgan.core.errors import UserError
from rankgan.core.jobs.job import Job
from rankgan.core.kinds import KINDS
from rankgan.report.writing import Run, make_report


def report_outside_dvc(
    params: Params, experiment: str, runs: RunSettings, finished: Sequence[Run] = ()
) -> None:
    compare_outside_dvc(params, experiment, runs)
    make_report(Job(experiment, "report", params=params), runs, finished)


def compare_outside_dvc(params: Params, experiment: str, runs: RunSettings) -> None:
    if "compare" in KINDS[kind := params.kind(experiment)].stages:
        command = [sys.executable, "-P", "-m", "rankgan.stages.compare", experiment]
        command += [f"--method={name}" for name in runs.rows(kind)]
        command += [f"--seed={seed}" for seed in runs.seeds]
        if subprocess.run(command, stdout=2, check=False).returncode:
            raise UserError("`rankgan compare` failed (see above)")
