"""`python -m benchmarks.record`: the GPU tests and benchmarks, into one file, in short calls."""

import json
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile, gettempdir
from typing import Annotated, Any, NamedTuple

import psutil
import typer

from benchmarks.outcomes import UNFINISHED
from rankgan.cli.common import run
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.files import atomic, check_format, read_json, write_json
from rankgan.core.git import ask_git
from rankgan.core.jobs.sources import PACKAGE, code_digest, source_files

ROOT = PACKAGE.parent
TESTS, LONGEST = "tests", "captioner_round"
VERSION = 2  # in 1, a GPU was timed with no warm-up, and nothing was replayed
_OUTPUT = Path("benchmarks.json")
_CODE = ("rankgan", "stages", "benchmarks", "tests")
_WORTH_STARTING = 0.1  # the share of a call that must be left
_FOR_TESTS = 0.5  # the most of a call that they take
_WORKERS = min(8, os.cpu_count() or 1)
_NO_TESTS = 5  # pytest's status
Record = dict[str, Any]


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Default: all timed jobs.")] = None,
    output: Annotated[Path, typer.Option(help="A call goes on from this file.")] = _OUTPUT,
    device: Annotated[str, typer.Option(help="cpu, cuda, cuda:N or mps.")] = "cuda",
    tests: Annotated[str, typer.Option(help="What pytest runs. Default: the GPU tests.")] = "",
    repeats: Annotated[int, typer.Option(min=1, help="Of each side of a benchmark.")] = 3,
    seconds: Annotated[float, typer.Option(min=1, help="The most that a call takes.")] = 540,
    workers: Annotated[int, typer.Option(min=1, help="Tests at once.")] = _WORKERS,
) -> None:
    """Run each part in a process of its own, and carry on past those that fail.

    It needs pytest, pytest-xdist and hypothesis, but not DVC, and they may come from PYTHONPATH.
    The tests get at most half of a call. Each job is warmed up, and says how many replays it made.
    With no hub, the jobs use random weights of the same sizes and say so.

    What has passed is kept, even if you mend the code between calls. The record is begun afresh on
    other hardware, and when the code has changed since everything passed.
    """
    end = time.monotonic() + seconds

    from benchmarks.jobs import JOBS
    from rankgan.core.runtime import Runtime, pick_device

    parts = [TESTS, *(names or [*JOBS, LONGEST])]
    record = _continued(output, Runtime(pick_device(device)).hardware())
    _save(record, parts, output)
    for turn, name in enumerate(record["left"]):
        first, spare = turn == 0, end - time.monotonic()
        if not first and spare < _WORTH_STARTING * seconds:
            break
        if name == LONGEST and record["left"] != [name]:
            continue
        if name == TESTS:
            selection = [f"--numprocesses={workers}", *([tests] if tests else gpu_tests())]
            finished = _test(record[TESTS], selection, time.monotonic() + _FOR_TESTS * seconds)
        else:
            options = f"--device={device}", f"--repeats={repeats}"
            finished = _time(record["benchmarks"], name, options, end, first)
        if finished:
            record["finished"][name] = record["commit"]
            say(f"{name}: finished")
        _save(record, parts, output)
    if record["left"]:
        say(f"time is up; call again for {', '.join(record['left'])}")
    for name, result in record["benchmarks"].items():
        if "not_run" in result:
            say(f"{name} cannot run here: {result['not_run']}")
    if failed := [*_failures(record[TESTS]), *_failures(record["benchmarks"])]:
        raise UserError(f"{output} is written; these failed: {', '.join(failed)}")
    say(f"{output} is written" if record["left"] else f"{output} is whole")


def gpu_tests() -> list[str]:
    """pytest's arguments. The other files are left out, since they may import what is not here."""
    marked = re.compile(r"mark\.gpu|\bDEVICES\b")
    files = sorted((ROOT / "tests").rglob("test_*.py"))
    files.sort(key=lambda file: file.name == "test_replayed.py")  # last: it breaks captures
    return ["-m", "gpu", *(str(file) for file in files if marked.search(file.read_text("utf-8")))]


def _continued(output: Path, hardware: dict[str, Any]) -> Record:
    """What passed is kept through a mending, since time on a GPU is short.

    Failures are tried again once the code changes or nothing else is left. A record of other
    hardware, or a whole and sound one of other code, is begun afresh.
    """
    commit = ask_git("describe", "--always", "--dirty", folder=ROOT).strip() or None
    code = code_digest(source_files(*(ROOT / folder for folder in _CODE)))[:12]
    now = {"format": "benchmarks", "version": VERSION, "commit": commit, "code": code}
    fresh = now | {"hardware": hardware, TESTS: {}, "benchmarks": {}, "finished": {}}
    if not output.exists():
        return fresh
    check_format(output, old := read_json(output), "benchmarks", VERSION)
    changed, failed = old.get("code") != code, _failures(old[TESTS] | old["benchmarks"])
    if (
        old["hardware"] != hardware
        or "left" not in old
        or (changed and not (old["left"] or failed))
    ):
        return fresh
    unrun = [name for name, result in old["benchmarks"].items() if "not_run" in result]
    for name in [*failed, *unrun] if changed or not old["left"] else ():
        section = "benchmarks" if name in old["benchmarks"] else TESTS
        del old[section][name]
        old["finished"].pop(TESTS if section == TESTS else name, None)
    return {**old, **now} if changed else old  # the file itself makes the commit look dirty


def _failures(results: Record) -> list[str]:
    return [name for name, result in results.items() if "failed" in result]


def _save(record: Record, parts: list[str], output: Path) -> None:
    wanted = dict.fromkeys([*parts, *record.get("left", ())])  # an earlier call may want more
    record["left"] = sorted((n for n in wanted if n not in record["finished"]), key=LONGEST.__eq__)
    with atomic(output) as partial:
        write_json(partial, record)


def _time(results: Record, name: str, options: tuple[str, ...], end: float, first: bool) -> bool:
    """Whether it is finished. Running out of time is a failure only if it had the whole call."""
    done = _python(end, "benchmarks", name, *options, "--json")
    if done.stopped and not first:
        return False
    failure = {"speedup": None, "failed": done.error}
    results[name] = failure if done.error else json.loads(done.printed)[name]
    if warnings := re.findall(r"(?m)^warning: (.*)", done.said):  # of a failed capture, say
        results[name]["warnings"] = list(map(_shareable, warnings))
    return True


def _test(results: Record, selection: list[str], end: float) -> bool:
    """Likewise. Tests that are cut short fail only if no other test ended in that time."""
    with TemporaryDirectory() as scratch:
        write_json(file := Path(scratch, "outcomes.json"), results)
        options = "--continue-on-collection-errors", "--maxschedchunk=1", f"--outcomes={file}"
        done = _python(end, "pytest", "-p", "benchmarks.outcomes", *options, *selection)
        new = {name: outcome for name, outcome in read_json(file).items() if name not in results}
    if done.stopped:
        new = {name: outcome for name, outcome in new.items() if outcome != UNFINISHED} or new
    # With none left to run, pytest's status is that of finding none.
    if not new and not (results and done.status == _NO_TESTS):
        results["pytest"] = {"failed": done.error}
        return True
    results |= {name: {k: _shareable(v) for k, v in own.items()} for name, own in new.items()}
    return not done.stopped


class _Done(NamedTuple):
    printed: str
    said: str
    status: int | None  # None if its time ran out

    @property
    def stopped(self) -> bool:
        return self.status is None

    @property
    def error(self) -> str:
        if self.stopped:
            return "it needs more time than a call gives it; raise --seconds"
        last = "\n".join((self.said or self.printed).splitlines()[-5:])
        return f"exit {self.status}: {_shareable(last)}" if self.status else ""


def _python(end: float, module: str, *arguments: str) -> _Done:
    command = [sys.executable, "-m", module, *arguments]
    with TemporaryFile() as out, TemporaryFile() as err:
        process = psutil.Popen(command, cwd=ROOT, stdout=out, stderr=err)
        try:
            status = process.wait(max(0, end - time.monotonic()))
        except psutil.TimeoutExpired:
            for member in (*process.children(recursive=True), process):  # a stage holds the GPU
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            process.wait()
            return _Done("", "", None)
        out.seek(0)
        err.seek(0)
        printed, said = (file.read().decode(errors="replace").strip() for file in (out, err))
    return _Done(printed, said, status)


def _shareable(message: str) -> str:
    """Without the folders that would name the machine's user."""
    folders = {ROOT: ".", sys.prefix: "PYTHON", gettempdir(): "TEMP", Path.home(): "HOME"}
    for folder, name in folders.items():
        message = message.replace(f"{folder}{os.sep}", f"{name}{os.sep}")
    return message[:1000]


if __name__ == "__main__":
    run(main)
