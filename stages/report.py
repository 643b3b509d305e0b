"""The `report` stage."""

from typing import Annotated

import typer

from .common import Experiment, run


def report(
    experiment: Experiment,
    method: Annotated[
        list[str] | None, typer.Option(help="Repeatable. Default: run.KIND.methods and variants.")
    ] = None,
    seed: Annotated[
        list[int] | None, typer.Option(help="Repeatable. Default: run.KIND.seeds.")
    ] = None,
) -> None:
    """Gather the runs into reports/: metrics, tables, curves, claims, samples and a page."""
    from rankgan.core.job import Job

    job = Job(experiment, __file__)

    from rankgan.core.console import say, tracked
    from rankgan.core.runs import RunSettings
    from rankgan.reporting.report import ReportSettings, write_report
    from rankgan.reporting.results import Results

    settings = job.settings(ReportSettings, "report")
    listed = job.settings(RunSettings, f"run.{job.kind}")
    methods = method or (*listed.methods, *listed.variants)
    listed = RunSettings.parse("options", {"methods": methods, "seeds": seed or listed.seeds})
    for name in tracked("report", listed.rows(job.kind)):
        for number in listed.seeds:
            job.watch(
                job.paths.scores(name, number), f"evaluate {experiment} {name} --seed {number}"
            )
    if job.kind == "captions":
        job.watch(job.paths.comparison, f"compare {experiment}")
    with job.publish(job.paths.report, job.paths.metrics, job.paths.curves) as outputs:
        write_report(Results.load(job.paths, job.kind, listed), settings, *outputs)
    say(f"wrote {job.paths.report / 'report.html'} and {job.paths.metrics}")


if __name__ == "__main__":
    run(report)
