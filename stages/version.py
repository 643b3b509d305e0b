"""The `version` command."""

from pathlib import Path
from typing import Annotated

import typer


def version(
    output: Annotated[Path | None, typer.Option(help="Write it to this file instead.")] = None,
) -> None:
    """Print the package's version and a hash of its code."""
    from rankgan import __version__
    from rankgan.core.files import atomic, digest, sha256, write_text
    from rankgan.core.sources import PACKAGE

    files = {*PACKAGE.rglob("*.py"), *Path(__file__).resolve().parent.glob("*.py")}
    line = f"rankgan {__version__} {digest(sorted(map(sha256, files)))[:12]}"
    if output is None:
        typer.echo(line)
        return
    with atomic(output) as partial:
        write_text(partial, line + "\n")
