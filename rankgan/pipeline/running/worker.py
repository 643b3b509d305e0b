"""Running one stage's command, here or on a node of a cluster. A worker knows nothing of DVC."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

if TYPE_CHECKING:
    from rankgan.pipeline.stage import StageId

# Not from `core`, whose imports would cost every stage a tenth of a second.
_LOGS = Path(".rankgan/logs")


@dataclass(frozen=True)
class Task:
    """Paths of its own are relative to the project's root."""

    name: str
    command: str
    folder: str
    key: str  # of the command, and of the contents of its inputs and settings
    inputs: list[str]  # those that it must watch
    as_given: str  # their signature when the key was taken
    outputs: list[str]
    which: "StageId | None" = None  # if the stage is ours
    environment: dict[str, str] = field(default_factory=dict)

    @property
    def log(self) -> Path:
        return _LOGS / f"{self.name.replace(os.sep, '_')}.log"

    @property
    def progress(self) -> Path:
        return self.log.with_name(f".{self.log.stem}.progress")

    @property
    def _ending(self) -> Path:
        return self.log.with_name(f".{self.log.stem}.ending")

    def start_afresh(self) -> None:
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.log.write_text(f"$ {self.command}\n", encoding="utf-8")
        self.forget()

    def forget(self) -> None:
        self.progress.unlink(missing_ok=True)
        self._ending.unlink(missing_ok=True)

    def execute(self) -> None:
        """Whatever ends this also ends every process that the command started."""
        self.forget()
        variables = (
            os.environ | self.environment | {"RANKGAN_PROGRESS": str(self.progress.absolute())}
        )
        try:
            with self.log.open("ab") as log:
                code = subprocess.Popen(
                    self.command,
                    shell=True,
                    cwd=self.folder,
                    env=variables,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                ).wait()
        finally:
            end_descendants()
        untouched = signature(self.inputs) == self.as_given  # by an edit that was undone, too
        made = [self.key, signature(self.outputs)] if untouched else None
        partial = self._ending.with_suffix(".partial")
        partial.write_text(json.dumps({"code": code, "made": made}))
        partial.replace(self._ending)

    def exit_code(self) -> int | None:
        """None unless the command ran to its end."""
        return json.loads(self._ending.read_text())["code"] if self._ending.exists() else None

    def is_done(self) -> bool:
        """Whether it succeeded on the inputs of its key, and its outputs are as it left them."""
        if self.exit_code() != 0:
            return False
        made: object = json.loads(self._ending.read_text())["made"]
        return made == [self.key, signature(self.outputs)]


class Process:
    """A task on this machine. Its worker stops when this process does, however that ends."""

    def __init__(self, task: Task) -> None:
        self.task, self.state = task, ""
        # In a group of its own, so that Ctrl-C reaches only the process that keeps the records.
        command = [sys.executable, "-P", __file__]
        self._worker = subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0)
        assert self._worker.stdin
        self._worker.stdin.write(json.dumps(asdict(task) | {"which": None}).encode() + b"\n")
        self._worker.stdin.flush()

    def poll(self) -> str | None:
        """None while it runs; then empty, or what ended it if the log cannot say."""
        if self._worker.poll() is None:
            return None
        self.stop()
        if (error := self._worker.returncode) > 0:
            return f"its worker could not go on: {os.strerror(error)}"
        return "" if self.task.exit_code() is not None else "its worker was killed"

    def stop(self) -> None:
        self._worker.communicate()  # which closes its input
        if self._worker.returncode < 0:  # it was killed, and left its command running
            with suppress(ProcessLookupError):
                os.killpg(self._worker.pid, signal.SIGKILL)


def signature(paths: Iterable[str | Path]) -> str:
    """Changes when any file at or under the paths does, and reads none."""
    files = []
    for path in map(str, paths):
        files.append(path)
        for folder, inside, names in os.walk(path):
            inside[:] = [name for name in inside if name != "__pycache__"]
            files += [f"{folder}{os.sep}{name}" for name in names]
    stats = ((file, os.stat(file)) for file in sorted(files) if os.path.isfile(file))  # noqa: PTH113, PTH116
    return sha256(
        repr([(f, s.st_size, s.st_mtime_ns, s.st_ino) for f, s in stats]).encode()
    ).hexdigest()


def end_descendants() -> None:
    """Stages keep checkpoints and write atomically, so they need no notice."""
    children = psutil.Process().children(recursive=True)
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()
    psutil.wait_procs(children, timeout=1)


def _main() -> None:
    if not (line := sys.stdin.readline()).endswith("\n"):
        return  # its parent was killed
    task = Task(**json.loads(line))

    def stop_with_parent() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    with suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        threading.Thread(target=stop_with_parent, daemon=True).start()
        try:
            task.execute()
        except OSError as error:  # a full disk, so only the exit code can tell
            sys.exit(error.errno)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)


if __name__ == "__main__":
    _main()
