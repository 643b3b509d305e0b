"""The `publish` command."""

from typing import Annotated

import typer

from rankgan.cli.common import Experiment


def publish(
    experiment: Experiment,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Write its page and sheets, from its own folder.")
    ] = False,
    add: Annotated[
        bool, typer.Option("--add", help="Add the last run's seeds to the published ones.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace it even if published runs are then lost.")
    ] = False,
) -> None:
    """Keep a finished experiment in reports/published, with its scores, settings and origin."""
    from rankgan.core.config.params import Params, check_name
    from rankgan.core.console import say
    from rankgan.core.errors import UserError
    from rankgan.core.files import exclusive_lock, restore
    from rankgan.core.layout import WORK, Layout
    from rankgan.report.pages.index import write_index

    check_name(experiment)
    flags = {"--rebuild": rebuild, "--add": add, "--force": force}
    if len(given := [flag for flag in flags if flags[flag]]) > 1:
        raise UserError(f"{given[0]} and {given[1]} do different things; give one of the two")
    folder = Layout(experiment).published
    with exclusive_lock(WORK / "publish.lock", "another `rankgan publish` is at work", seconds=600):
        restore(folder)
        if rebuild:
            from rankgan.publishing import publication

            publication.rebuild(folder)
        else:
            from rankgan.publishing.publish import publish_experiment

            publish_experiment(Params(), experiment, add, force)
    write_index()
    say(f"wrote {folder}")
