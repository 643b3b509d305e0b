"""Writing an experiment's report, as its stage or for a part of its runs."""

import subprocess
import sys
from collections.abc import Sequence

from rankgan.core.errors import UserError
from rankgan.core.files import read_json, write_text
from rankgan.core.job import Job
from rankgan.core.layout import SCORES_FILE
from rankgan.core.params import Params
from rankgan.core.runs import RunSettings, runs_of
from rankgan.metrics.own import own_metrics
from rankgan.report.examples import Examples
from rankgan.report.files import Rest, write_brief, write_metrics, write_report
from rankgan.report.index import write_index
from rankgan.report.results import Results, is_compared
from rankgan.report.settings import ReportSettings
from rankgan.report.verdict import Findings

Run = tuple[str, int]  # a method and a seed


def make_report(job: Job, runs: RunSettings, finished: Sequence[Run] = ()) -> None:
    """Its comparisons need every method on every seed. Other `finished` runs stand beside them."""
    settings, paths = job.settings(ReportSettings, "report"), job.paths
    for name, seed in grid(job, runs):
        job.read(paths.scores(name, seed), f"evaluate {job.experiment} {name} --seed {seed}")
    if is_compared(job.kind, runs.rows(job.kind)):
        job.read(paths.comparison, f"compare {job.experiment}")
    rest, covered = Rest({}, {}), grid(job, runs)
    for name, seed in grid(job, runs_of(job.params, job.experiment)):
        if (name, seed) in covered:
            continue
        if (name, seed) in finished:
            scores = read_json(job.read(paths.scores(name, seed) / SCORES_FILE))
            rest.finished[name, seed] = scores["metrics"].get("test", {})
        else:
            rest.waiting.setdefault(name, []).append(seed)
    with job.publish(*paths.reported) as (folder, metrics, curves, brief):
        own = own_metrics(job.params, job.experiment)
        results = Results.load(paths, job.kind, runs).with_own(own)
        found = Findings(results, settings.paper)
        write_report(
            found, Examples.gather(results, settings, found.choice), settings, folder, rest
        )
        write_text(folder / ".gitignore", paths.ignored_in_report(job.kind))
        write_metrics(results, metrics, curves)
        write_brief(results, brief)
    write_index()


def grid(job: Job, runs: RunSettings) -> list[Run]:
    return [(name, seed) for name in runs.rows(job.kind) for seed in runs.seeds]


def report_outside_dvc(
    params: Params, experiment: str, runs: RunSettings, finished: Sequence[Run] = ()
) -> None:
    compare_outside_dvc(params, experiment, runs)
    make_report(Job(experiment, "report", params=params), runs, finished)


def compare_outside_dvc(params: Params, experiment: str, runs: RunSettings) -> None:
    if params.kind(experiment) == "captions":
        command = [sys.executable, "-P", "-m", "rankgan.stages.compare", experiment]
        command += [f"--method={name}" for name in runs.rows("captions")]
        command += [f"--seed={seed}" for seed in runs.seeds]
        if subprocess.run(command, stdout=2, check=False).returncode:
            raise UserError("`rankgan compare` failed (see above)")
