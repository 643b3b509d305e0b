"""`python -m benchmarks.record`: the GPU tests and every benchmark, into one file."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Annotated, Any
from xml.etree import ElementTree

import typer

from rankgan.cli.common import run
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.files import write_json
from rankgan.core.sources import PACKAGE

ROOT = PACKAGE.parent
_OUTPUT = Path("benchmarks.json")
_SECONDS = 1800  # for one part, so that a hang is a failure like any other


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Default: all timed jobs.")] = None,
    output: Annotated[Path, typer.Option(help="Rewritten after each part.")] = _OUTPUT,
    device: Annotated[str, typer.Option(help="cpu, cuda, cuda:N or mps.")] = "cuda",
    tests: Annotated[str, typer.Option(help="What pytest runs.")] = "tests/test_gpu.py",
    repeats: Annotated[int, typer.Option(min=1, help="Of each side of a benchmark.")] = 3,
) -> None:
    """Run each part in a process of its own, and carry on past those that fail."""
    from benchmarks.jobs import JOBS
    from rankgan.core.runtime import Runtime, pick_device

    record: dict[str, Any] = {"format": "benchmarks", "version": 1, "commit": _commit()}
    record |= {"hardware": Runtime(pick_device(device)).hardware(), "tests": {}, "benchmarks": {}}
    output.parent.mkdir(parents=True, exist_ok=True)
    write_json(output, record)
    record["tests"] = _tests(tests)
    write_json(output, record)
    for name in names or JOBS:
        options = f"--device={device}", f"--repeats={repeats}", "--json"
        printed, error = _python("benchmarks", name, *options)
        result = {"speedup": None, "failed": error} if error else json.loads(printed)[name]
        record["benchmarks"][name] = result
        say(f"{name}: {error or format(result['speedup'], '.3g')}")
        write_json(output, record)
    parts = record["tests"] | record["benchmarks"]
    if failed := [name for name, result in parts.items() if "failed" in result]:
        raise UserError(f"{output} is written; these failed: {', '.join(failed)}")
    say(f"{output} is written")


def _commit() -> str | None:
    try:
        command = ["git", "describe", "--always", "--dirty"]
        found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    except OSError:
        return None
    return found.stdout.strip() or None


def _python(module: str, *arguments: str) -> tuple[str, str | None]:
    """What it printed, and the cause if it failed."""
    command = [sys.executable, "-m", module, *arguments]
    try:
        done = subprocess.run(
            command, cwd=ROOT, capture_output=True, text=True, timeout=_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        return "", f"stopped after {_SECONDS} seconds"
    last = "\n".join((done.stderr.strip() or done.stdout.strip()).splitlines()[-5:])
    return done.stdout, f"exit {done.returncode}: {_shareable(last)}" if done.returncode else None


def _tests(selection: str) -> dict[str, dict[str, str]]:
    """Each test's outcome, with its reason."""
    outcomes = {"failure": "failed", "error": "failed", "skipped": "skipped"}
    results: dict[str, dict[str, str]] = {}
    with TemporaryDirectory() as scratch:
        report = Path(scratch, "tests.xml")
        _, error = _python("pytest", selection, f"--junitxml={report}")
        for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
            found = {
                outcomes[part.tag]: _shareable(part.get("message", ""))
                for part in case
                if part.tag in outcomes
            }
            results[case.get("name", "")] = found or {"passed": ""}
    if error and not any("failed" in result for result in results.values()):
        results["pytest"] = {"failed": error}
    return results


def _shareable(message: str) -> str:
    """Without the folders that would name the machine's user."""
    folders = {ROOT: ".", sys.prefix: "PYTHON", gettempdir(): "TEMP", Path.home(): "HOME"}
    for folder, name in folders.items():
        message = message.replace(f"{folder}{os.sep}", f"{name}{os.sep}")
    return message[:1000]


if __name__ == "__main__":
    run(main)
