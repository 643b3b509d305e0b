"""The `report` stage."""

from rankgan.cli.common import Experiment, Methods, Seeds, run


def report(experiment: Experiment, method: Methods = None, seed: Seeds = None) -> None:
    """Gather the runs into reports/: a verdict, metrics, curves, samples and a page."""
    from rankgan.core.jobs.job import Job

    job = Job(experiment, "report")

    from rankgan.core.console import say
    from rankgan.core.layout import PAGE_FILE
    from rankgan.report.writing import make_report

    make_report(job, job.covers(method, seed))
    say(f"wrote {job.paths.report / PAGE_FILE} and {job.paths.metrics}")


if __name__ == "__main__":
    run(report)
