"""The commands that run a project's pipeline and keep it current."""

import re
import sys
from enum import StrEnum
from typing import Annotated

import typer

from rankgan.cli.common import Methods, Seeds, show
from rankgan.core.errors import UserError


class Cluster(StrEnum):
    slurm = "slurm"


def run(
    experiment: Annotated[
        str | None, typer.Argument(help="Default: all that `dvc repro` would run.")
    ] = None,
    method: Methods = None,
    seed: Seeds = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            min=1, help="Stages at once. Default: 1, or one a device, or all on a cluster."
        ),
    ] = None,
    devices: Annotated[
        list[str] | None,
        typer.Option(help="To share among the stages, as cuda:0,cuda:1 or 0,1; repeatable."),
    ] = None,
    cluster: Annotated[
        Cluster | None,
        typer.Option(help="Run each stage as a job, as `cluster` in params.yaml says."),
    ] = None,
    dry: Annotated[
        bool, typer.Option("--dry", help="Only list the stages that would run.")
    ] = False,
) -> None:
    """Run the stages that are out of date, side by side, and print the scores."""
    from rankgan.core.config.params import Params
    from rankgan.core.console import say

    if (method or seed) and not experiment:
        raise UserError("--method and --seed choose among one experiment's runs; name it")
    if devices and cluster:
        raise UserError("Slurm gives each job its devices; set cluster.gpus in place of --devices")
    named, params = _devices(devices or []), Params()

    from rankgan.pipeline.running.hardware import Workers, default_jobs
    from rankgan.pipeline.running.run import Request, dry_run, run_pipeline
    from rankgan.pipeline.running.slurm import Slurm
    from rankgan.publishing.agreement import changed_settings
    from rankgan.report import terminal

    request = Request(experiment, method or [], seed or [])
    if dry:
        return show(dry_run(request) or [f"{experiment or 'everything'} is up to date"])
    side_by_side = default_jobs(params, request.experiments(params), named)
    count = jobs or (sys.maxsize if cluster else side_by_side)
    workers = Workers(count, named, Slurm(params) if cluster else None)
    for place, name in enumerate(run_pipeline(request, workers)):
        scores, verdict = terminal.outcome(name, changed_settings(params, name))
        show(["", scores] if place else [scores])
        say(verdict)


def _devices(lists: list[str]) -> list[str]:
    names = [name.strip() for listed in lists for name in listed.split(",")]
    for name in names:
        if not re.fullmatch(r"cpu|mps|cuda|(cuda:)?[0-9]+", name):
            raise UserError(f"--devices: '{name}' is none of cpu, mps, cuda, cuda:N and N")
    return [f"cuda:{name}" if name.isdecimal() else name for name in names]


def pipeline(
    experiment: Annotated[
        str | None, typer.Argument(help="Also write the stages of this unlisted experiment.")
    ] = None,
    check: Annotated[
        bool,
        typer.Option("--check", help="Check every setting, and fail if a stage had to change."),
    ] = False,
    keep: Annotated[
        bool, typer.Option("--keep", help="Keep the results whose code alone has changed.")
    ] = False,
) -> None:
    """Write dvc.yaml from params.yaml, after an edit, a merge or an upgrade of rankgan."""
    if check and keep:
        raise UserError("--check records nothing, so it cannot --keep; give one of the two")
    if check:
        from rankgan.pipeline.checks import check_pipeline, require_this_release

        require_this_release()
        check_pipeline(experiment)
    else:
        from rankgan.pipeline.upgrade import upgrade

        upgrade(experiment, keep)


def version() -> None:
    """Print the package's version and a hash of its code."""
    from rankgan.core.jobs.sources import version_line

    typer.echo(version_line())
