"""The `report` stage."""

from typing import Annotated

import typer

from rankgan.commands.common import Experiment, run


def report(
    experiment: Experiment,
    method: Annotated[
        list[str] | None, typer.Option(help="Repeatable. Default: run.KIND.methods and variants.")
    ] = None,
    seed: Annotated[
        list[int] | None, typer.Option(help="Repeatable. Default: run.KIND.seeds.")
    ] = None,
) -> None:
    """Gather the runs into reports/: a verdict, metrics, curves, samples and a page."""
    from rankgan.core.job import Job

    job = Job(experiment, "report")

    from rankgan.core.console import say
    from rankgan.core.runs import RunSettings, gathered_runs
    from rankgan.reporting.examples import Examples
    from rankgan.reporting.index import write_index
    from rankgan.reporting.report import write_brief, write_metrics, write_report
    from rankgan.reporting.results import Results
    from rankgan.reporting.settings import ReportSettings
    from rankgan.reporting.verdict import Findings

    settings = job.settings(ReportSettings, "report")
    listed = gathered_runs(job.params, experiment)
    options = {"methods": method or listed.trained, "seeds": seed or listed.seeds}
    runs = job.covers(RunSettings.parse("options", options))
    for name in runs.rows(job.kind):
        for number in runs.seeds:
            job.read(
                job.paths.scores(name, number), f"evaluate {experiment} {name} --seed {number}"
            )
    if job.kind == "captions":
        job.read(job.paths.comparison, f"compare {experiment}")
    with job.publish(*job.paths.reported) as (folder, metrics, curves, brief):
        results = Results.load(job.paths, job.kind, runs)
        found = Findings(results, settings.paper)
        write_report(found, Examples.gather(results, settings, found.choice), settings, folder)
        write_metrics(results, metrics, curves)
        write_brief(results, brief)
    write_index()
    say(f"wrote {job.paths.report / 'report.html'} and {job.paths.metrics}")


if __name__ == "__main__":
    run(report)
