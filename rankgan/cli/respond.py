"""The `respond` command."""

import json
import re
import sys
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

import rankgan
from rankgan.cli.common import (
    AutoDevice,
    Beam,
    Candidates,
    ChosenBy,
    Guidance,
    LengthPower,
    MaxLength,
    ModelFile,
    NoRepeat,
    Seed,
    Strategy,
    Temperature,
    TopK,
    TopP,
    one_line,
    show,
)
from rankgan.core.errors import UserError

_FOR_FILES = ("file", "prompt_column", "as_json")
_UNSAFE = re.compile(r"[\x7f-\x9f\u2028\u2029]")  # JSON allows them, but terminals and readers act


def respond(
    model: ModelFile,
    file: Annotated[
        Path, typer.Argument(help="A prompt a line, a table or chats; - is standard input.")
    ],
    n: Annotated[int, typer.Option("-n", help="Different responses for each prompt.")] = 1,
    prompt_column: Annotated[
        str | None, typer.Option(help="The table's prompts, by name or from 1; none for lines.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help='Print a line of {"prompt", "response"} for each.')
    ] = False,
    max_length: MaxLength = None,
    prompt: Annotated[str, typer.Option(help="Every response begins with this.")] = "",
    strategy: Strategy = None,
    beam: Beam = None,
    temperature: Temperature = None,
    top_k: TopK = None,
    top_p: TopP = None,
    candidates: Candidates = None,
    chosen_by: ChosenBy = None,
    length_power: LengthPower = None,
    no_repeat: NoRepeat = None,
    guidance: Guidance = None,
    seed: Seed = 0,
    device: AutoDevice = "auto",
) -> None:
    r"""Print a response to each prompt, one a line.

    A line break is written \n, a tab \t and a backslash \\. With -n, each line begins with its
    prompt's number and a tab. A response that the limit cut ends with a tab and [cut].

    The decoding is the one that was best on the model's validation prompts. A flag changes only
    its own setting.
    """
    # Each option that shapes the responses is the keyword of the same name.
    options = {name: value for name, value in locals().items() if name not in _FOR_FILES}

    numbers = count(1)

    def print_out(prompt: Any, texts: list[str]) -> None:
        number = next(numbers)
        if as_json:
            show(_record(prompt, text) for text in texts)
        elif n == 1:
            show(map(one_line, texts or [""]))  # so that a line is its prompt's
        else:
            show(f"{number}\t{one_line(text)}" for text in texts)

    rankgan.respond(prompts=_read(file, prompt_column), on_response=print_out, **options)


def _read(file: Path, column: str | None) -> list[Any]:
    from rankgan.preparation.readers.pairs import read_prompts

    if str(file) != "-":
        return read_prompts(file, column)
    with TemporaryDirectory() as folder:
        (copy := Path(folder, "standard input")).write_bytes(sys.stdin.buffer.read())
        try:
            return read_prompts(copy, column)
        except UserError as error:
            raise UserError(str(error).replace(str(copy), copy.name)) from None


def _record(prompt: Any, text: str) -> str:
    record = {"prompt": prompt, "response": text}
    record |= {"cut": True} if isinstance(text, rankgan.Cut) else {}
    return _UNSAFE.sub(lambda c: f"\\u{ord(c[0]):04x}", json.dumps(record, ensure_ascii=False))
