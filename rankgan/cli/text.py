"""The commands `sample` and `rank`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import rankgan
from rankgan.cli.common import (
    AutoDevice,
    Candidates,
    ChosenBy,
    Column,
    MaxLength,
    ModelFile,
    Seed,
    Temperature,
    TopK,
    TopP,
    cut_mark,
    one_line,
    require_free,
    save_sheet,
    show,
)

_NO_KEYWORDS = ("model", "device", "csv", "force")


def sample(
    model: ModelFile,
    n: Annotated[int, typer.Option("-n", help="How many sentences, or of each label.")] = 10,
    label: Annotated[str | None, typer.Option(help="Texts of this label. Default: each.")] = None,
    prompt: Annotated[str, typer.Option(help="Every sentence begins with this.")] = "",
    seed: Seed = 0,
    temperature: Temperature = None,
    top_k: TopK = None,
    top_p: TopP = None,
    max_length: MaxLength = None,
    unknown: Annotated[bool, typer.Option(help="Allow the unknown token, as in training.")] = True,
    novel: Annotated[bool, typer.Option("--novel", help="Print no training sentence.")] = False,
    unique: Annotated[bool, typer.Option("--unique", help="Print no text twice.")] = False,
    trained_on: Annotated[
        list[Path] | None,
        typer.Option(help="The text to avoid, for a model outside its project; repeatable."),
    ] = None,
    candidates: Candidates = None,
    chosen_by: ChosenBy = None,
    csv: Annotated[Path | None, typer.Option(help="Also write a sheet, with any labels.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file of --csv.")] = False,
    device: AutoDevice = "auto",
) -> None:
    """Print sentences from a model of text or of labels, one a line.

    A flag changes only its own part of any decoding that the model stores, but for plain text
    --temperature sets all of that aside. A label's texts are written as `respond` writes its
    lines; with no --label, each begins with its label and a tab.
    """
    # Each option that shapes the texts is the keyword of the same name.
    options = {name: value for name, value in locals().items() if name not in _NO_KEYWORDS}
    require_free(csv, force)
    if trained_on:
        from rankgan.preparation.readers.text_files import read_lines

        lines = (line for file in trained_on for line in read_lines(file))
        options["trained_on"] = list(filter(str.strip, lines))
    loaded = rankgan.load(model, device=device)
    texts = loaded.sample(**options)
    labels = [name for name in ([label] if label else loaded.labels) for _ in range(n)]
    if not labels:
        show(text + cut_mark(text) for text in texts)
    elif label:
        show(map(one_line, texts))
    else:
        show(f"{name}\t{one_line(text)}" for name, text in zip(labels, texts, strict=True))
    if csv:
        cuts = [isinstance(text, rankgan.Cut) for text in texts]
        columns: dict[str, list[Any]] = {"label": labels, "text": texts, "cut": cuts}
        save_sheet(
            csv, {name: own for name, own in columns.items() if name == "text" or any(own)}, force
        )


def rank(
    model: ModelFile,
    file: Annotated[Path, typer.Argument(help="One sentence a line, or a table.")],
    column: Column = None,
    prompt_column: Annotated[
        str | None,
        typer.Option("--prompt-column", "--label-column", help="Its prompts or labels, likewise."),
    ] = None,
    device: AutoDevice = "auto",
) -> None:
    """Print `score<TAB>sentence` for each line, by the model's own adversary.

    A model of prompts or labels reads pairs, as its training did, and prints
    `score<TAB>prompt<TAB>response`.
    """
    from rankgan.data.prompts import shown
    from rankgan.preparation.readers.columns import Wanted
    from rankgan.preparation.readers.pairs import read_pairs
    from rankgan.preparation.readers.text_files import read_lines

    loaded = rankgan.load(model, device=device)
    if loaded.kind == "responses" or prompt_column:
        entries = read_pairs(file, Wanted(column, prompt=prompt_column))
        scores = loaded.rank([e.text for e in entries], prompts=[e.prompt for e in entries])
        lines = [f"{one_line(shown(entry.prompt))}\t{one_line(entry.text)}" for entry in entries]
    else:
        scores = loaded.rank(lines := read_lines(file, column))
    # An empty field sorts below every number, where `nan` would sort above them.
    fields = (f"{score:.6f}".replace("nan", "") for score in scores)
    show(map("\t".join, zip(fields, lines, strict=True)))
