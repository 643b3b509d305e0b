"""Walking DVC's graph with several stages at work at once. This process alone tells DVC of them."""

import os
import re
import signal
import sys
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, Never

from tqdm import tqdm

from rankgan.core.config.params import Params
from rankgan.core.console import LINE_SECONDS, printable, say
from rankgan.core.errors import Stopped, UserError, some
from rankgan.core.jobs.receipt import Receipt, receipt_file
from rankgan.pipeline.running.cluster_settings import resources
from rankgan.pipeline.running.hardware import Workers, device_variables, shared_cores
from rankgan.pipeline.running.slurm import SlurmJob
from rankgan.pipeline.running.worker import Process, Task
from rankgan.pipeline.stage import StageId
from rankgan.pipeline.tracker import DvcStage, Tracker

# Of a log, what its user should not have to look for.
_WORTH_SAYING = re.compile(r"(warning|note): |.*\bresuming\b")


@dataclass
class _Running:
    work: Process | SlurmJob
    devices: Sequence[str] = ()
    since: float = field(default_factory=time.monotonic)
    line: "tqdm[Never] | None" = None
    read: int = 0  # lines of its log

    @property
    def elapsed(self) -> str:
        return tqdm.format_interval(time.monotonic() - self.since)


class Scheduler:
    def __init__(self, tracker: Tracker, params: Params, workers: Workers) -> None:
        self.tracker, self.params, self.workers = tracker, params, workers
        self._running: dict[DvcStage, _Running] = {}
        self._failures: list[str] = []
        self._said: set[str] = set()
        self._shown = time.monotonic()

    def run(self, targets: Iterable[DvcStage], force: Collection[DvcStage] = ()) -> None:
        """Bring the targets up to date. After a failure, whatever does not need it goes on."""
        needs = self.tracker.needs(targets)
        self._order, ranks = TopologicalSorter(needs), _ranks(needs)
        ready: list[DvcStage] = []
        self._order.prepare()
        with self._stopping():
            while (ready := [*ready, *self._order.get_ready()]) or self._running:
                if self.tracker.stopping.is_set():
                    raise Stopped
                if ready and len(self._running) < self.workers.jobs:
                    ready.remove(stage := min(ready, key=ranks.__getitem__))
                    with self._failing(stage):
                        self._begin(stage, stage in force)
                elif not self._collect():
                    self._show()
                    time.sleep(0.03)
        if self._failures:
            rest = "All that did not need it has run and is recorded. Run this again to go on"
            raise UserError("\n".join([*self._failures, rest]))

    def _begin(self, stage: DvcStage, force: bool) -> None:
        if not (force or self.tracker.is_stale(stage)):
            return self._order.done(stage)
        if stage.frozen or not stage.cmd:
            self.tracker.verify(stage)
            return self._order.done(stage)
        which = self.tracker.id_of(stage)
        if which and which.stage == "report":
            self.tracker.require_unedited(self.tracker.before(stage))
        # The check writes DVC's files, which no node may do.
        cluster = None if self.tracker.is_check(stage) else self.workers.cluster
        devices = self._free_devices(which)
        variables = self._environment(stage, devices, bool(cluster))
        task = replace(self.tracker.task(stage), environment=variables)
        self.tracker.claim(stage)
        work: Process | SlurmJob | None = cluster.find(task) if cluster else None
        if work:
            say(f"{task.name}: following the job of an earlier run")
        elif not force and task.is_done() and not self._edited_since(stage):
            return self._record(stage, task, "finished after the last run had ended")
        elif self.tracker.restore(stage, force):
            return self._record(stage, task, "restored from DVC's cache")
        else:
            task.start_afresh()
            for out in self._outputs(stage):
                receipt_file(out).unlink(missing_ok=True)
            work = cluster.start(task) if cluster else Process(task)
        self._running[stage] = _Running(work, devices)
        if sys.stderr.isatty():
            self._running[stage].line = tqdm(bar_format="{desc}", leave=False, dynamic_ncols=True)
        else:
            say(f"{task.name}: started" + (f" on {', '.join(devices)}" if devices else ""))

    def _collect(self) -> bool:
        """Record the stages that have ended, and say whether any had."""
        before = len(self._running)
        for stage, running in list(self._running.items()):
            with self._failing(stage):
                if (ending := running.work.poll()) is None:
                    continue
                task, which = running.work.task, running.work.task.which
                lines = self._echo(running, whole=bool(which and which.stage == "vocabulary"))
                if ending or task.exit_code():
                    raise UserError(f"{ending or _cause(lines, task)}\n  Its log is {task.log}")
                if (edited := self._edited_since(stage)) or not task.is_done():
                    task.forget()  # or the next run would take its outputs
                    what = some(edited) or "its settings or inputs"
                    raise UserError(f"{what} changed while it ran; run it again")
                self._record(stage, task, f"done in {running.elapsed}")
        return len(self._running) < before

    def _outputs(self, stage: DvcStage) -> list[Path]:
        return [*self.tracker.ours[stage].outs] if stage in self.tracker.ours else []

    def _edited_since(self, stage: DvcStage) -> list[str]:
        """What the stage read in another state than it has now."""
        return [name for out in self._outputs(stage) for name in Receipt.of(out).changed()]

    def _record(self, stage: DvcStage, task: Task, how: str) -> None:
        try:
            self.tracker.record(stage, task.key)
        except UserError:
            task.forget()
            raise
        task.forget()
        self._leave(stage)
        self._order.done(stage)
        say(f"{task.name}: {how}")

    def _leave(self, stage: DvcStage) -> None:
        self.tracker.release(stage)
        if (running := self._running.pop(stage, None)) and running.line is not None:
            running.line.close()

    @contextmanager
    def _failing(self, stage: DvcStage) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self._leave(stage)
            self._failures.append(f"{getattr(stage, 'name', stage.relpath)} failed: {error}")
            if self._running:
                say(self._failures[-1])

    @contextmanager
    def _stopping(self) -> Iterator[None]:
        """A signal ends the run between two steps, so that no job is started and then forgotten.

        Only that cancels jobs on a cluster: they outlive a lost login and any error here.
        """

        def stop(*_: object) -> None:
            self.tracker.stopping.set()

        before = {each: signal.signal(each, stop) for each in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        except Stopped:
            raise UserError("stopped; run this again to resume") from None
        finally:
            for stage, running in list(self._running.items()):
                if self.tracker.stopping.is_set() or isinstance(running.work, Process):
                    running.work.stop()
                self._leave(stage)
            for each, handler in before.items():
                signal.signal(each, handler)

    def _runtime(self, which: StageId | None) -> dict[str, Any]:
        return self.params.merged(which.experiment, "runtime") if which and which.experiment else {}

    def _free_devices(self, which: StageId | None) -> list[str]:
        """The least busy ones, one for each of the stage's processes."""
        if not (which and which.uses_device):
            return []
        load = Counter(device for running in self._running.values() for device in running.devices)
        count = self._runtime(which).get("processes", 1) if which.is_distributed else 1
        return sorted(self.workers.devices, key=load.__getitem__)[:count]

    def _environment(
        self, stage: DvcStage, devices: Sequence[str], on_cluster: bool
    ) -> dict[str, str]:
        # The stages call `rankgan`, which must be this one even if its folder is not on PATH.
        path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
        variables = {"PATH": path, "DVC_STAGE": stage.addressing, "DVC_ROOT": str(Path.cwd())}
        variables |= device_variables(devices)
        runtime = self._runtime(which := self.tracker.id_of(stage))
        if not runtime.get("threads") and (on_cluster or self.workers.jobs > 1):
            cores = resources(self.params, which).cpus if on_cluster else shared_cores(self.workers)
            variables["OMP_NUM_THREADS"] = str(max(1, cores // runtime.get("processes", 1)))
        return variables

    def _show(self) -> None:
        now = time.monotonic()
        if now - self._shown < (0.25 if sys.stderr.isatty() else LINE_SECONDS):
            return
        self._shown = now
        for running in self._running.values():
            self._echo(running)
            task = running.work.task
            parts = (running.elapsed, *running.devices, running.work.state, *_lines(task.progress))
            text = printable(f"{task.name}: {', '.join(filter(None, parts))}")
            if running.line is None:
                say(text)
            else:
                running.line.set_description_str(text)

    def _echo(self, running: _Running, whole: bool = False) -> list[str]:
        """Repeat the news in a stage's log, each warning once, and return all of its lines."""
        task = running.work.task
        lines = _lines(task.log)[1:]
        for line in lines[0 if whole else running.read :]:
            text = line if whole or line.startswith("warning") else f"{task.name}: {line}"
            wanted = _WORTH_SAYING.match(line) or (whole and task.exit_code() == 0)
            if wanted and text not in self._said:
                self._said |= {text} if line.startswith("warning") else set()
                say(text)
        running.read = len(lines)
        return lines


def _ranks(needs: dict[DvcStage, list[DvcStage]]) -> dict[DvcStage, tuple[int, int]]:
    """The longest chains start first, so that no worker is left idle at the end."""
    heights = dict.fromkeys(needs, 0)
    for stage in reversed(needs):
        for earlier in needs[stage]:
            heights[earlier] = max(heights[earlier], heights[stage] + 1)
    return {stage: (-heights[stage], place) for place, stage in enumerate(needs)}


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text("utf-8", errors="replace").split("\n")[:-1]
    except FileNotFoundError:
        return []


def _cause(lines: list[str], task: Task) -> str:
    """Our own message if there is one, or else the end of a traceback."""
    for place, line in enumerate(lines):
        if line.startswith("error: "):
            return "\n".join(lines[place : place + 8]).removeprefix("error: ")
    code = task.exit_code() or 0
    if code in (-9, 128 + 9):
        return "it was killed, perhaps for want of memory"
    return f"{lines[-1] if lines else 'it said nothing'} (exit code {code})"
