"""`python -m benchmarks [NAME...] [--json]`."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from rankgan.cli.common import AutoDevice, run


def main(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            help="Default: the timed jobs. The others are captioner_round, growth, coco_memory, "
            "two_jobs, demos and orchestration."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    repeats: Annotated[
        int, typer.Option(min=1, help="Of each side in turn; none starts after a minute.")
    ] = 3,
    device: AutoDevice = "auto",
    precision: Annotated[str, typer.Option(help="float32, tf32 or bf16.")] = "float32",
    graphs: Annotated[bool, typer.Option(help="On CUDA, replay each step.")] = True,
) -> None:
    """Time each job beside its baseline, and report medians and peak memory."""
    import torch

    from benchmarks import captioner, growth, pipeline
    from benchmarks.harness import Unavailable, compare
    from benchmarks.jobs import JOBS
    from rankgan.core.console import say
    from rankgan.core.errors import UserError, suggest
    from rankgan.core.replay import replays
    from rankgan.core.runtime import RuntimeSettings, start

    others = [captioner.captioner_round, growth.growth, growth.coco_memory]
    others += [pipeline.two_jobs, pipeline.demos, pipeline.orchestration]
    named = {job.__name__: job for job in others}
    for name in set(names or ()) - {*JOBS, *named}:
        raise UserError(f"no benchmark is named '{name}'; {suggest(name, [*JOBS, *named])}")
    results = {}
    settings = RuntimeSettings.parse("options", {"precision": precision, "graphs": graphs})
    with start(settings, device) as runtime:
        cuda = runtime.device.type == "cuda"
        hardware = (
            torch.cuda.get_device_name()
            if cuda
            else f"{runtime.device}, {torch.get_num_threads()} threads"
        )
        graphs = replays(torch.empty(0, device=runtime.device))
        for name in names or JOBS:
            with TemporaryDirectory() as scratch:
                try:
                    if name in named:
                        result = named[name](runtime, Path(scratch))
                    else:
                        result = compare(
                            JOBS[name](runtime, Path(scratch)), repeats, runtime.device
                        )
                except (Unavailable, ModuleNotFoundError) as error:
                    result = {"speedup": None, "not_run": str(error)}
            results[name] = result | {"hardware": hardware, "graphs": graphs}
            line = f"{name}: {json.dumps(json.loads(json.dumps(result), parse_float=_short))}"
            (say if as_json else typer.echo)(line)
    if as_json:
        typer.echo(json.dumps(results))


def _short(number: str) -> float:
    return float(f"{float(number):.3g}")


if __name__ == "__main__":
    run(main)
