"""What all commands share: their arguments, their errors and their launch."""

import atexit
import functools
import gc
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from tqdm import tqdm
from typer.core import TyperCommand

import rankgan
from rankgan.core.console import as_field, printable
from rankgan.core.errors import UserError

# As torch says it on CUDA and MPS, and on a CPU.
_OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory")
_ESCAPES = {"\\": r"\\", "\n": r"\n", "\t": r"\t"}

Experiment = Annotated[str, typer.Argument(help="In params.yaml, or in experiments/.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The seed of this run.")]
Methods = Annotated[
    list[str] | None,
    typer.Option(help="A method or variant; repeatable. Default: the listed ones."),
]
Seeds = Annotated[list[int] | None, typer.Option(help="Repeatable. Default: the listed ones.")]
Device = Annotated[
    str | None,
    typer.Option(
        envvar="RANKGAN_DEVICE", help="auto, cpu, cuda, cuda:N or mps. Overrides runtime.device."
    ),
]
ModelFile = Annotated[Path, typer.Argument(help="A model file, or a run's folder.")]
Text = Annotated[
    list[Path] | None, typer.Option(help="Your text: a sentence a line, or a table; repeatable.")
]
Images = Annotated[list[Path] | None, typer.Option(help="Your folder of pictures; repeatable.")]
CaptionFile = Annotated[
    list[Path] | None, typer.Option(help="Their captions: a table, or JSON; repeatable.")
]
Column = Annotated[
    list[str] | None, typer.Option(help="The table's text, by name or from 1; repeatable.")
]
ImageColumn = Annotated[str | None, typer.Option(help="Its pictures' names, likewise.")]
AutoDevice = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
# Of decoding. Where one is not given, the model's own holds.
Strategy = Annotated[str | None, typer.Option(help="greedy, sample or beam.")]
Beam = Annotated[int | None, typer.Option(help="The beam's width.")]
Temperature = Annotated[
    float | None, typer.Option(help="Below 1, samples are safer and less varied.")
]
TopK = Annotated[int | None, typer.Option(help="Draw from the K likeliest tokens.")]
TopP = Annotated[
    float | None, typer.Option(help="Draw from the fewest tokens that hold this probability.")
]
Candidates = Annotated[int | None, typer.Option(help="Keep the adversary's best of these.")]
ChosenBy = Annotated[str | None, typer.Option(help="Who picks a candidate: ranker or likelihood.")]
LengthPower = Annotated[
    float | None, typer.Option(help="1 ranks beams by their mean log-probability.")
]
NoRepeat = Annotated[
    int | None, typer.Option(help="A search never repeats a run of so many tokens.")
]
Guidance = Annotated[
    float | None, typer.Option(help="How far to prefer words that are particular to the input.")
]
MaxLength = Annotated[int | None, typer.Option(help="The most tokens. Default: as in training.")]


class _Command(TyperCommand):
    """Refuses a second value for an option that takes one, where the parser would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given: list[Any] = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            switch = getattr(option, "is_flag", False) and not option.secondary_opts
            if given.count(option) > 1 and not (option.multiple or switch):
                names = " or ".join([*option.opts, *option.secondary_opts])
                _fail(
                    f"{names} is given {given.count(option)} times, and takes one value; keep one"
                )
        return super().parse_args(ctx, args)


class _App(typer.Typer):
    def command(self, *args: Any, **options: Any) -> Any:
        return super().command(*args, cls=_Command, **options)


def new_app(**options: Any) -> typer.Typer:
    # Torch's import makes a million objects, and scanning them costs every stage a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    return _App(
        add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None, **options
    )


def reported(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a user's mistake, or the system's refusal, into one message and exit code 1."""

    @functools.wraps(command)
    def wrapper(*args: Any, **kwargs: Any) -> None:
        try:
            command(*args, **kwargs)
        except BrokenPipeError:
            raise  # `| head`; Typer ends quietly
        except (UserError, OSError) as error:
            named = isinstance(error, OSError) and error.filename
            message = f"{error.filename}: {error.strerror}" if named else error  # type: ignore[union-attr]
            _fail(str(message))
        except (MemoryError, RuntimeError) as error:
            if not (isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error))):
                raise
            _fail(
                "out of memory. Lower the batch size, vocabulary.max_length or "
                "runtime.rollout_memory_mb; when sampling, lower -n or --candidates"
            )

    return wrapper


def _fail(message: str) -> NoReturn:
    typer.echo(f"error: {printable(message)}", err=True)
    raise typer.Exit(1) from None


def show(lines: Iterable[str]) -> None:
    """Print results that hold a user's text."""
    with tqdm.external_write_mode():  # a progress bar makes way
        typer.echo("".join(f"{printable(line)}\n" for line in lines), nl=False)


def one_line(text: str) -> str:
    """A text that may hold line breaks and tabs, as a field that reads back one way."""
    return as_field(text.translate(str.maketrans(_ESCAPES))) + cut_mark(text)


def cut_mark(text: str) -> str:
    return "\t[cut]" if isinstance(text, rankgan.Cut) else ""


def require_free(path: Path | None, force: bool) -> None:
    if path and path.exists() and not path.is_file():
        raise UserError(f"{path} is not a file; name one to write")
    if path and path.exists() and not force:
        raise UserError(f"{path} exists; name another file, or pass --force to replace it")


def save_sheet(path: Path, columns: dict[str, Any], force: bool) -> None:
    import pandas as pd

    from rankgan.core.files import atomic
    from rankgan.report.pages.sheets import write_sheet

    require_free(path, force)  # it may have appeared during the work
    with atomic(path.resolve()) as partial:  # Excel needs the byte-order mark
        write_sheet(partial, pd.DataFrame(columns), "utf-8-sig")


def run(command: Callable[..., None]) -> None:
    """The entry point of `python -m stages.NAME`."""
    app = new_app()
    app.command()(reported(command))
    app()


def under_dvc() -> None:
    """Before a stage: make sure that it will run what DVC is going to record."""
    if "DVC_STAGE" not in os.environ:
        return
    # A copy of the repository runs its own code and not the installed one. A queued experiment
    # works in such a copy, and must not see later edits to the original.
    own, here = Path(__file__).resolve(), Path("rankgan/cli/common.py")
    if here.exists() and here.resolve() != own:
        path = os.pathsep.join(filter(None, [str(Path.cwd()), os.environ.get("PYTHONPATH")]))
        command = [sys.executable, "-m", "stages", *sys.argv[1:]]
        raise typer.Exit(subprocess.call(command, env=os.environ | {"PYTHONPATH": path}))

    from rankgan.pipeline.checks import require_recordable

    require_recordable(os.environ["DVC_STAGE"], " ".join(["rankgan", *sys.argv[1:]]))


def launch(processes: int, module: str, device: str | None, *arguments: str) -> None:
    """Run a stage under torchrun and exit, if params ask for that and this is not a rank."""
    if processes == 1 or "RANK" in os.environ:
        return
    from torch.distributed.elastic.multiprocessing.api import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.run import main as torchrun

    options = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={processes}"]
    flags = ["--device", device] if device else []
    try:
        torchrun([*options, "-m", module, *arguments, *flags])
    except (ChildFailedError, SignalException):
        raise UserError("a rank failed or was stopped (see above); run again to resume") from None
    raise typer.Exit
