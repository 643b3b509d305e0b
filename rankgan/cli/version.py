"""The `version` command."""

import typer


def version() -> None:
    """Print the package's version and a hash of its code."""
    from rankgan.core.sources import version_line

    typer.echo(version_line())
