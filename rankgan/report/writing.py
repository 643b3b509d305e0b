"""The `report` stage's work: from the runs' scores to the files in reports/."""

from collections.abc import Sequence

from rankgan.core.config.runs import RunSettings, is_compared, runs_of
from rankgan.core.files import read_json, remove
from rankgan.core.jobs.job import Job
from rankgan.core.layout import SCORES_FILE
from rankgan.metrics.own import own_metrics
from rankgan.report.contents import report_files, write_brief, write_metrics
from rankgan.report.outputs import cached_files
from rankgan.report.pages.examples import Examples
from rankgan.report.pages.index import write_index
from rankgan.report.pages.report import Rest
from rankgan.report.settings import ReportSettings, checked_objective
from rankgan.report.statistics.results import Results
from rankgan.report.stored import note_written, written_in
from rankgan.report.verdicts.findings import Findings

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
    own, objective = own_metrics(job.params, job.experiment), checked_objective(job)
    results = Results.load(paths, job.kind, runs).with_own(own, objective)
    found = Findings(results, settings.paper)
    shown = Examples.gather(results, settings, found.choice)
    cached = cached_files(job.params, job.experiment, runs)
    files = report_files(found, shown, settings, rest, cached)
    files[".gitignore"] = paths.ignored_in_report(job.kind).encode()
    outputs = (paths.report / name for name in files)
    obsolete = written_in(paths.report) - files.keys()
    with job.publish(paths.metrics, paths.curves, paths.brief, *outputs) as partials:
        metrics, curves, brief, *inside = partials
        write_metrics(results, metrics, curves)
        write_brief(results, brief)
        for partial, content in zip(inside, files.values(), strict=True):
            partial.write_bytes(content)
        note_written(paths.report, files)
        for name in obsolete:
            remove(paths.report / name)
    write_index()


def grid(job: Job, runs: RunSettings) -> list[Run]:
    return [(name, seed) for name in runs.rows(job.kind) for seed in runs.seeds]
