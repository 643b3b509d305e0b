"""A job on Slurm for each stage, through submitit. Nodes share the project's folder."""

import shutil
import subprocess
import time
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from rankgan.core.console import say
from rankgan.core.errors import UserError, suggest
from rankgan.core.files import digest
from rankgan.core.layout import WORK
from rankgan.core.overrides import Block
from rankgan.core.params import Params
from rankgan.core.settings import Settings
from rankgan.core.sources import LAYERS
from rankgan.methods.registry import Methods
from rankgan.project.graph import parts_of, uses_device
from rankgan.project.worker import Task, signature

FOLDER = WORK / "slurm"
_POLL_SECONDS = 2
_NFS_LAG = 60  # seconds for which a node's new file may not be seen here
_AGAIN = ("PREEMPTED", "TIMEOUT")
_ENDED = (
    *("COMPLETED", "FAILED", "CANCELLED", "NODE_FAIL", "OUT_OF_MEMORY", "BOOT_FAIL", "DEADLINE"),
    *_AGAIN,
)
_TOO_SHORT = "it reached its time limit with no new checkpoint; raise cluster.minutes"


class Resources(Settings):
    partition: str | None = None
    minutes: PositiveInt = Field(240, description="a job that needs more goes on in another")
    cpus: PositiveInt = 4
    gpus: NonNegativeInt = 0
    memory_gb: PositiveFloat | None = None
    options: dict[str, str | int | bool] = Field({}, description="for sbatch, as {account: ours}")


class ClusterSettings(Resources):
    stages: dict[str, dict[str, Any]] = Field(
        {}, description="the keys above for a stage or a method, as {pretrain: {gpus: 1}}"
    )


def resources(params: Params, command: str) -> Resources:
    """Later wins: the section, the stage's block, then the method's."""
    stage, experiment, run = parts_of(command)
    blocks = params.blocks(experiment, "cluster") if experiment else [params.block("cluster")]
    settings = params.settings(ClusterSettings, blocks)
    known = [*LAYERS]
    if experiment and settings.stages:
        known += (
            name for e in params.experiments for name in (*params.variants(e), *params.grids(e))
        )
        known += Methods(params, experiment).names
        for name in settings.stages.keys() - known:
            raise UserError(f"cluster.stages.{name}: no such stage; {suggest(name, known)}")
    shared = settings.model_dump(exclude={"stages"})
    if stage and not uses_device(command):
        shared["gpus"] = 0
    names = [stage, params.grid_of(experiment, run), run] if stage == "adversarial" else [stage]
    own = [Block(f"cluster.stages.{name}", settings.stages.get(name, {})) for name in names]
    return params.settings(Resources, [Block("cluster", shared), *own])


class Slurm:
    """Jobs are named by their project, stage and key, so that a later run finds them again."""

    def __init__(self, params: Params) -> None:
        if not find_spec("submitit"):
            raise UserError("--cluster slurm needs submitit: pip install 'rankgan[slurm]'")
        if not shutil.which("sbatch"):
            raise UserError("--cluster slurm: sbatch is not on PATH; run this on a login node")
        self.params = params
        self._jobs: dict[str, tuple[str, str]] = {}  # each one's name and state, by its id
        self._asked = 0.0
        if problem := self._ask():
            raise UserError(f"squeue failed: {problem}")

    def find(self, task: Task) -> "SlurmJob | None":
        """The job that an earlier run left. One for other settings or inputs is cancelled."""
        name = _job_name(task)
        for number, (other, state) in list(self._jobs.items()):
            if state not in _ENDED and other == name:
                return SlurmJob(self, task, number, "unknown")
            if state not in _ENDED and other.rpartition(".")[0] == name.rpartition(".")[0]:
                say(f"{task.name}: cancelling job {number}, whose settings or inputs have changed")
                SlurmJob(self, task, number, "").stop()
                while self.state(number) not in _ENDED:
                    time.sleep(_POLL_SECONDS)
        return None

    def start(self, task: Task) -> "SlurmJob":
        return SlurmJob(self, task, self.submit(task), _checkpoints(task))

    def submit(self, task: Task) -> str:
        import submitit

        wanted = resources(self.params, task.command)
        executor = submitit.SlurmExecutor(FOLDER, max_num_timeout=10**6)
        executor.update_parameters(
            job_name=_job_name(task),
            partition=wanted.partition,
            time=wanted.minutes,
            ntasks_per_node=1,
            cpus_per_task=wanted.cpus,
            gres=f"gpu:{wanted.gpus}" if wanted.gpus else None,
            mem=f"{round(wanted.memory_gb * 1024)}M" if wanted.memory_gb else None,
            signal_delay_s=min(90, wanted.minutes * 15),
            stderr_to_stdout=True,
            srun_args=[f"--cpus-per-task={wanted.cpus}"],  # which srun does not inherit
            additional_parameters={k: v for k, v in wanted.options.items() if v is not False},
        )
        try:
            number = str(executor.submit(_Attempt(task, wanted.minutes)).job_id)
        except submitit.core.utils.FailedJobError as error:
            raise UserError(f"sbatch refused it: {str(error).strip()}") from None
        self._jobs[number] = _job_name(task), "PENDING"
        return number

    def state(self, number: str) -> str:
        """From squeue, since not every cluster keeps accounts for sacct."""
        if time.monotonic() - self._asked > _POLL_SECONDS:
            self._ask()  # a controller that does not answer for a while ends no job
        return self._jobs.get(number, ("", "COMPLETED"))[1]

    def _ask(self) -> str:
        command = ["squeue", "--me", "--all", "--noheader", "--states=all", "--format=%i %T %j"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self._asked = time.monotonic()
        if done.returncode:
            return done.stderr.strip() or "no answer"
        rows = ([*line.split(maxsplit=2), ""] for line in done.stdout.splitlines())
        self._jobs = {row[0]: (row[2], row[1]) for row in rows}
        return ""


class SlurmJob:
    def __init__(self, slurm: Slurm, task: Task, number: str, work: str) -> None:
        """`work` stands for its checkpoints when it began."""
        self.task, self.state = task, ""
        self._slurm, self._number, self._work = slurm, number, work
        self._last_seen = time.monotonic()

    def poll(self) -> str | None:
        """None while it waits or runs; then empty, or what ended it if the log cannot say."""
        state = self._slurm.state(self._number)
        self.state = f"job {self._number} {state.lower()}"
        if state not in _ENDED:
            self._last_seen = time.monotonic()
            return None
        code = self.task.exit_code()
        if (code, state) == (None, "COMPLETED") and time.monotonic() < self._last_seen + _NFS_LAG:
            return None
        if code == 0 or (code and state == "COMPLETED"):
            return ""
        if state not in _AGAIN:
            log = FOLDER / f"{self._number}_0_log.out"
            return (
                _TOO_SHORT
                if _gave_up(self.task)
                else f"job {self._number} ended as {state}; see {log}"
            )
        before, self._work = self._work, _checkpoints(self.task)
        if state == "TIMEOUT" and before == self._work:
            return _TOO_SHORT
        say(f"{self.task.name}: job {self._number} ended as {state}; another goes on with it")
        self._number = self._slurm.submit(self.task)
        return None

    def stop(self) -> None:
        subprocess.run(["scancel", self._number], capture_output=True, check=False)


@dataclass
class _Attempt:
    """What runs on the node. Before a time limit or pre-emption, submitit calls `checkpoint`."""

    task: Task
    minutes: int
    began: tuple[float, str] = (0, "")

    def __call__(self) -> None:
        self.began = time.monotonic(), _checkpoints(self.task)
        self.task.execute()

    def checkpoint(self) -> Any:
        from submitit.helpers import DelayedSubmission

        since, work = self.began
        if time.monotonic() - since > self.minutes * 30 and work == _checkpoints(self.task):
            with self.task.log.open("a", encoding="utf-8") as log:
                log.write(f"error: {_TOO_SHORT}\n")
            return None  # or it would start again for ever
        return DelayedSubmission(replace(self))


def _gave_up(task: Task) -> bool:
    return task.log.exists() and _TOO_SHORT.encode() in task.log.read_bytes()


def _job_name(task: Task) -> str:
    return f"{task.name}.{digest(str(Path.cwd()))[:6]}.{task.key[:10]}"


def _checkpoints(task: Task) -> str:
    inside = [
        Path(out).relative_to(Path.cwd())
        for out in task.outputs
        if Path(out).is_relative_to(Path.cwd())
    ]
    return signature(sorted(file for out in inside for file in (WORK / out).glob("*.checkpoint")))
