"""The `version` command."""

from pathlib import Path
from typing import Annotated

import typer


def version(
    output: Annotated[Path | None, typer.Option(help="Write it to this file instead.")] = None,
) -> None:
    """Print the package's version and a hash of its code."""
    from rankgan.core.files import atomic, write_text
    from rankgan.core.sources import version_line

    line = version_line()
    if output is None:
        typer.echo(line)
        return
    with atomic(output) as partial:
        write_text(partial, line + "\n")
