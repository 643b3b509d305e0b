"""The `score` command."""

import json
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from rankgan.cli.common import AutoDevice, Column, ImageColumn


def score(
    samples: Annotated[
        Path, typer.Argument(help="Sentences, captions or pairs, in any form that `init` reads.")
    ],
    references: Annotated[
        list[Path] | None, typer.Option(help="People's, in the same forms; repeatable.")
    ] = None,
    column: Column = None,
    reference_column: Annotated[
        list[str] | None, typer.Option(help="The references' text, if not --column; repeatable.")
    ] = None,
    image_column: ImageColumn = None,
    prompt_column: Annotated[
        str | None, typer.Option(help="The prompts or labels, to score responses by prompt.")
    ] = None,
    oracle: Annotated[
        Path | None, typer.Option(help="SeqGAN's .pkl, or an oracle.safetensors.")
    ] = None,
    tokenizer: Annotated[
        str | None,
        typer.Option(
            help="whitespace (the default), words, characters, letters or alphanumeric. "
            "For captions the default is ptb, with Java."
        ),
    ] = None,
    lowercase: Annotated[bool, typer.Option(help="Ignore case.")] = False,
    meteor: Annotated[bool, typer.Option("--meteor", help="For captions, with Java.")] = False,
    language_model: Annotated[
        str | None, typer.Option(help="A causal language model on the hub, for lm_nll.")
    ] = None,
    mauve: Annotated[bool, typer.Option("--mauve", help="On that model's features.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    device: AutoDevice = "auto",
) -> None:
    """Score any system's sentences (BLEU, Self-BLEU, oracle NLL), captions or responses (CIDEr)."""
    import rankgan

    scores = rankgan.score(
        samples,
        references or None,
        column=column,
        reference_column=reference_column,
        image_column=image_column,
        prompt_column=prompt_column,
        oracle=oracle,
        tokenizer=cast(Any, tokenizer),
        lowercase=lowercase,
        meteor=meteor,
        language_model=language_model,
        mauve=mauve,
        device=device,
    )
    if as_json:
        typer.echo(json.dumps(scores))
        return
    for name, value in scores.items():
        if value is not None:
            typer.echo(f"{name:<15} {value if isinstance(value, str) else format(value, '.4f')}")
