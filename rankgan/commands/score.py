"""The `score` command."""

import json
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from rankgan.commands.common import AutoDevice


def score(
    samples: Annotated[Path, typer.Argument(help="One sentence a line.")],
    references: Annotated[Path | None, typer.Option(help="Human sentences, for BLEU.")] = None,
    oracle: Annotated[
        Path | None, typer.Option(help="SeqGAN's .pkl, or an oracle.safetensors.")
    ] = None,
    tokenizer: Annotated[
        str, typer.Option(help="whitespace, words, characters, letters or alphanumeric.")
    ] = "whitespace",
    lowercase: Annotated[bool, typer.Option(help="Ignore case.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    device: AutoDevice = "auto",
) -> None:
    """Score any system's sentences: BLEU, Self-BLEU and oracle NLL."""
    import rankgan

    scores = rankgan.score(
        samples,
        references,
        oracle=oracle,
        tokenizer=cast(Any, tokenizer),
        lowercase=lowercase,
        device=device,
    )
    if as_json:
        typer.echo(json.dumps(scores))
        return
    for name, value in scores.items():
        if value is not None:
            typer.echo(f"{name:<15} {value if isinstance(value, str) else format(value, '.4f')}")
