"""The `run` command."""

from contextlib import nullcontext
from typing import Annotated

import typer

from rankgan.commands.common import Experiment


def run(
    experiment: Experiment,
    method: Annotated[
        list[str] | None, typer.Option(help="A method or variant; repeatable. Default: its own.")
    ] = None,
    seed: Annotated[list[int] | None, typer.Option(help="Repeatable. Default: its own.")] = None,
    dry: Annotated[
        bool, typer.Option("--dry", help="Only list the stages that would run.")
    ] = False,
) -> None:
    """Run one experiment through DVC, and print its scores beside any published ones."""
    from rankgan.core.params import Params

    kind = Params().kind(experiment)  # a mistyped name need not wait for torch

    from rankgan.core.console import say
    from rankgan.core.errors import UserError, some
    from rankgan.core.files import read_json
    from rankgan.core.layout import Layout
    from rankgan.project.plan import pending, steps, vouch_for
    from rankgan.project.publishing import changed_settings
    from rankgan.project.raw_data import missing_data, provide_data
    from rankgan.project.selection import choose_runs, reproduce, sole_run, warn_if_abandoned
    from rankgan.reporting import published, terminal
    from rankgan.reporting.verdict import read_verdict

    paths = Layout(experiment)
    with nullcontext() if dry else sole_run():
        params = Params()
        runs = choose_runs(params, experiment, method or [], seed or [])
        planned, missing = steps(params, experiment, runs), missing_data(params, experiment)
        if dry:
            warn_if_abandoned()
            lines = [f"rankgan {step.command}  # {why}" for step, why in pending(planned)]
            typer.echo("\n".join(lines) or f"{experiment} is up to date")
            if missing:
                say(missing)
            return
        if missing:
            raise UserError(missing)
        provide_data(params, experiment)
        reproduce(params, experiment, runs)
        vouch_for(planned)

    summary, verdict = read_json(paths.metrics), read_verdict(paths.report)
    seeds = ", ".join(map(str, runs.seeds))
    alike = f", every model with {verdict['decoding']}" if verdict["scores"] else ""
    typer.echo(
        f"{experiment} on the test split (seeds: {seeds}){alike}. See {paths.report}/report.html\n"
    )
    typer.echo(terminal.headline_table(verdict["scores"] or summary, kind))
    if paths.published.exists():
        record = published.read_record(paths.published)
        theirs = read_json(paths.published / published.METRICS_FILE)
        own = ", each model in its own decoding" if alike else ""
        typer.echo(f"\nBeside {paths.published}, of commit {str(record['commit'])[:7]}{own}:\n")
        if changed := changed_settings(planned, record):
            typer.echo(f"These settings are not the published ones: {some(changed)}\n")
        typer.echo(terminal.beside_published(summary, theirs, kind))
    say(terminal.verdict_lines(verdict))
