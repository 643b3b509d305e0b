"""The `study` commands."""

import json
from itertools import takewhile
from pathlib import Path
from typing import Annotated

import typer

from rankgan.cli.common import Experiment, Seed, new_app, reported

study = new_app(
    help="Export blind rating sheets, and tally the returned ones.", no_args_is_help=True
)


@study.command()
@reported
def export(
    experiment: Experiment,
    methods: Annotated[list[str], typer.Argument(help="Evaluated methods, or `human`.")],
    output: Annotated[Path, typer.Option(help="A new folder for sheet.csv and key.json.")],
    pairs: Annotated[
        bool, typer.Option(help="Ask for a, b or tie, not a grade from 1 to 10.")
    ] = False,
    n: Annotated[int, typer.Option("-n", min=1, help="Sentences or images for each method.")] = 15,
    seed: Seed = 0,
) -> None:
    """Write a shuffled sheet that names no method, from the runs of one seed."""
    from rankgan.core.config.params import Params
    from rankgan.core.files import read_json
    from rankgan.core.jobs.job import require_output
    from rankgan.core.kinds import KINDS
    from rankgan.core.layout import Layout
    from rankgan.report import human_study
    from rankgan.report.pages.examples import read_prompts, read_texts

    kind, paths = KINDS[Params().kind(experiment)], Layout(experiment)
    texts = {}
    for method in methods:
        made_by = f"evaluate {experiment} {method} --seed {seed}"
        texts[method] = read_texts(require_output(paths.scores(method, seed), made_by))
    given = {}
    if kind.has_images:
        given["image"] = read_json(paths.prepared / "images.json")["names"]["test"]
    if kind.has_prompts:  # people may have written fewer texts of a label
        rows = zip(*(read_prompts(paths.scores(method, seed)) for method in methods), strict=False)
        given["prompt"] = [row[0] for row in takewhile(lambda row: len({*row}) == 1, rows)]
        texts = {method: own[: len(given["prompt"])] for method, own in texts.items()}
    human_study.export(output, texts, given, pairs, n, seed)
    typer.echo(
        f"give each rater a copy of {output / 'sheet.csv'}; keep key.json from them", err=True
    )


@study.command()
@reported
def tally(
    key: Annotated[Path, typer.Argument(help="The study's key.json.")],
    sheets: Annotated[list[Path], typer.Argument(help="Returned sheets, one a rater.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Print mean grades, or shares of wins, with 95% intervals."""
    import pandas as pd

    from rankgan.report import human_study

    rows = human_study.tally(key, sheets)
    typer.echo(json.dumps(rows) if as_json else pd.DataFrame(rows).round(3).to_string(index=False))
