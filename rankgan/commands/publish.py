"""The `publish` command."""

from typing import Annotated

import typer

from rankgan.commands.common import Experiment


def publish(
    experiment: Experiment,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Only write its page again, from its own folder.")
    ] = False,
) -> None:
    """Keep a finished experiment in reports/published, with its scores, settings and origin."""
    from rankgan.core.console import say
    from rankgan.core.layout import Layout
    from rankgan.core.params import Params, check_name
    from rankgan.reporting.index import write_index

    check_name(experiment)
    folder = Layout(experiment).published
    if rebuild:
        from rankgan.reporting import published

        published.rebuild(folder)
    else:
        from rankgan.project.publishing import publish_experiment

        publish_experiment(Params(), experiment)
    write_index()
    say(f"wrote {folder}")
