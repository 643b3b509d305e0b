"""The `pipeline` command."""

from typing import Annotated

import typer

from rankgan.core.errors import UserError


def pipeline(
    experiment: Annotated[
        str | None, typer.Argument(help="Also write the stages of this unlisted experiment.")
    ] = None,
    check: Annotated[
        bool,
        typer.Option("--check", help="Check every setting, and fail if a stage had to change."),
    ] = False,
    keep: Annotated[
        bool, typer.Option("--keep", help="Take the outputs that are here as current.")
    ] = False,
) -> None:
    """Write dvc.yaml from params.yaml, and move the project to the installed rankgan."""
    from rankgan.project.upgrade import check_pipeline, require_this_release, upgrade

    if check and keep:
        raise UserError("--check records nothing, so it cannot --keep; give one of the two")
    if check:
        require_this_release()
        check_pipeline(experiment)
    else:
        upgrade(experiment, keep)


def plan() -> None:
    """What an earlier release's dvc.yaml runs first, and so the place to say how to upgrade it."""
    raise UserError("an earlier rankgan wrote this project's dvc.yaml; run `rankgan pipeline`")
