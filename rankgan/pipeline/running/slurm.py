"""A job on Slurm for each stage, through submitit. Nodes share the project's folder."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from rankgan.core.config.params import Params
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.files import digest
from rankgan.core.layout import WORK
from rankgan.pipeline.running.cluster_settings import resources
from rankgan.pipeline.running.worker import Task, signature

FOLDER = WORK / "slurm"
_POLL_SECONDS = 30  # every squeue loads the controller, which the whole cluster shares
_SOONEST_POLL = 2  # seconds, while a job is known to be ending
_NFS_LAG = 60  # seconds for which a node's new file may not be seen here
_AGAIN = ("PREEMPTED", "TIMEOUT")
_EXITED = ("COMPLETED", "FAILED")
_UNLISTED = "UNLISTED"  # not a state of Slurm's, which forgets a job some time after its end
_ENDED = (
    *_EXITED,
    *("CANCELLED", "NODE_FAIL", "OUT_OF_MEMORY", "BOOT_FAIL", "DEADLINE"),
    *_AGAIN,
    _UNLISTED,
)
_TOO_SHORT = "it reached its time limit with no new checkpoint; raise cluster.minutes"


class Slurm:
    """Jobs are named by their project, stage and key, so that a later run finds them again."""

    def __init__(self, params: Params) -> None:
        if not find_spec("submitit"):
            raise UserError("--cluster slurm needs submitit: pip install 'rankgan[slurm]'")
        if not shutil.which("sbatch"):
            raise UserError("--cluster slurm: sbatch is not on PATH; run this on a login node")
        for variable in ("SBATCH_JOB_NAME", "SBATCH_SIGNAL"):  # each would outrank our option
            os.environ.pop(variable, None)
        self.params = params
        self._queues: dict[str, _Queue] = {}
        self._queue(_clusters({}))

    def find(self, task: Task) -> "SlurmJob | None":
        """The job that an earlier run left. One for other settings or inputs is cancelled."""
        name, sent_to = _job_name(task), _folder(task) / "clusters"
        clusters = _clusters(resources(self.params, task.which).options)
        queue = self._queue(sent_to.read_text() if sent_to.exists() else clusters)
        for job in queue.unfinished():
            if job.name == name:
                return SlurmJob(self, task, queue, job)
            if job.name.rpartition(".")[0] == name.rpartition(".")[0]:
                why = "whose settings or inputs have changed"
                say(f"{task.name}: cancelling job {job.number}, {why}")
                queue.cancel(job)
                cancelled = time.monotonic()
                while queue.state(job, ending_since=cancelled) not in _ENDED:
                    time.sleep(0.1)
        return None

    def start(self, task: Task) -> "SlurmJob":
        return SlurmJob(self, task, *self.submit(task))

    def submit(self, task: Task) -> "tuple[_Queue, _Job]":
        import submitit

        wanted, name = resources(self.params, task.which), _job_name(task)
        queue = self._queue(_clusters(wanted.options))
        options = {key.replace("-", "_"): value for key, value in wanted.options.items()}
        options.setdefault("requeue", not options.get("no_requeue"))  # whatever JobRequeue says
        # The stage's processes get the warning too. Unlike submitit's USR2, URG ends none of them.
        options |= {"job_name": name, "signal": f"URG@{min(90, wanted.minutes * 15)}"}
        executor = submitit.SlurmExecutor(_folder(task))
        executor.update_parameters(
            partition=wanted.partition,
            time=wanted.minutes,
            ntasks_per_node=1,
            cpus_per_task=wanted.cpus,
            gres=f"gpu:{wanted.gpus}" if wanted.gpus else None,
            mem=f"{round(wanted.memory_gb * 1024)}M" if wanted.memory_gb else None,
            stderr_to_stdout=True,
            srun_args=[f"--cpus-per-task={wanted.cpus}"],  # which srun does not inherit
            additional_parameters={k: v for k, v in options.items() if v is not False},
        )
        _folder(task).mkdir(parents=True, exist_ok=True)
        _note_checkpoints(task)
        try:
            job = _Job(str(executor.submit(_attempt, task).job_id), name)
        except submitit.core.utils.FailedJobError as error:
            raise UserError(f"sbatch refused it: {str(error).strip()}") from None
        (_folder(task) / "clusters").write_text(queue.clusters)  # the settings may change
        queue.add(job)
        return queue, job

    def _queue(self, clusters: str) -> "_Queue":
        if clusters not in self._queues:
            self._queues[clusters] = _Queue(clusters)
        return self._queues[clusters]


class _Job(NamedTuple):
    number: str  # which a job on another cluster may have too
    name: str


class _Queue:
    """This user's jobs on some clusters, from squeue, since not all keep accounts for sacct."""

    def __init__(self, clusters: str) -> None:
        self.clusters = clusters
        self._states: dict[_Job, str] = {}
        self._asked = 0.0
        self._ask()

    def add(self, job: _Job) -> None:
        self._states[job] = "PENDING"

    def unfinished(self) -> list[_Job]:
        return [job for job in list(self._states) if self.state(job) not in _ENDED]

    def state(self, job: _Job, ending_since: float | None = None) -> str:
        """One squeue serves all jobs. It comes sooner for one that is ending, at doubling gaps."""
        gap: float = _POLL_SECONDS
        if ending_since is not None:
            gap = min(gap, max(_SOONEST_POLL, self._asked - ending_since))
        if time.monotonic() - self._asked > gap:
            with suppress(UserError):  # a controller that does not answer for a while ends no job
                self._ask()
        return self._states.get(job, _UNLISTED)

    def cancel(self, job: _Job) -> None:
        clusters = self.clusters.split(",")  # scancel takes one at a time
        if "all" in clusters:
            listed = _call("sinfo", "--noheader", "--format=%V", clusters="all").stdout
            clusters = sorted({line.split()[-1] for line in listed.splitlines() if line.strip()})
        for cluster in clusters:
            _call("scancel", f"--name={job.name}", job.number, clusters=cluster)

    def _ask(self) -> None:
        try:
            rows = _squeue("--me", clusters=self.clusters)
        finally:
            self._asked = time.monotonic()
        # A job that ends within its GraceTime has the state of its exit code.
        self._states = {
            row.job: "PREEMPTED" if row.preempted and row.state in _EXITED else row.state
            for row in rows
        }


class SlurmJob:
    def __init__(self, slurm: Slurm, task: Task, queue: _Queue, job: _Job) -> None:
        self.task, self.state = task, ""
        self._slurm, self._queue, self._job = slurm, queue, job
        self._ending_since: float | None = None

    def poll(self) -> str | None:
        """None while it waits or runs; then empty, or what ended it if the log cannot say."""
        state = self._queue.state(self._job, self._ending_since)
        try:
            code = self.task.exit_code()
        except FileNotFoundError:  # the node has just withdrawn it
            code = None
        job = f"job {self._job.number}"
        self.state = f"{job} {state.lower()}"
        if code is None and state not in _ENDED:
            self._ending_since = None
            return None
        self._ending_since = self._ending_since or time.monotonic()
        if state not in _ENDED:
            return None
        (_folder(self.task) / "clusters").unlink(missing_ok=True)
        if code == 0:
            return ""
        if state in ("COMPLETED", _UNLISTED):
            if code is not None:
                return ""
            if time.monotonic() < self._ending_since + _NFS_LAG:
                return None
        if state not in _AGAIN:
            how = (
                "is gone from squeue, with no result" if state == _UNLISTED else f"ended as {state}"
            )
            return f"{job} {how}; see {_folder(self.task) / f'{self._job.number}_0_log.out'}"
        if state == "TIMEOUT" and not _has_new_checkpoint(self.task):
            return _TOO_SHORT
        say(f"{self.task.name}: {job} ended as {state}; another goes on with it")
        self.task.forget()
        self._queue, self._job = self._slurm.submit(self.task)
        self._ending_since = None
        return None

    def stop(self) -> None:
        self._queue.cancel(self._job)


def _attempt(task: Task) -> None:
    """What runs on the node. It requeues its own job, so that it goes on after a lost login.

    Where a cluster refuses that, the job ends as TIMEOUT or PREEMPTED, and `poll` submits another.
    """
    number = os.environ["SLURM_JOB_ID"]

    def near_time_limit(*_: object) -> None:
        if _has_new_checkpoint(task):  # or it would start again for ever
            _call("scontrol", "requeue", number)

    def terminated(*_: object) -> None:
        # Slurm may signal the step again, and the clients below inherit this and so survive it.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        task.forget()  # its command got the signal too, so not even an exit code of 0 is a result
        with suppress(UserError):
            # Only a job in its GraceTime is still running. A cancelled one must stay so.
            if any(row.preempted and row.state == "RUNNING" for row in _squeue(f"--jobs={number}")):
                _call("scontrol", "requeue", number)
        sys.exit(128 + signal.SIGTERM)

    _note_checkpoints(task)
    signal.signal(signal.SIGURG, near_time_limit)
    signal.signal(signal.SIGTERM, terminated)
    task.execute()


class _Row(NamedTuple):
    job: _Job
    state: str
    preempted: bool


def _squeue(which: str, clusters: str = "") -> list[_Row]:
    columns = "--Format=JobID:|,State:|,PreemptTime:|,Name:"
    done = _call("squeue", which, "--all", "--noheader", "--states=all", columns, clusters=clusters)
    if done.returncode:
        raise UserError(f"squeue failed: {done.stderr.strip() or 'no answer'}")
    # With --clusters, each one's name comes on a line of its own.
    lines = (line.split("|", 3) for line in done.stdout.splitlines() if line.count("|") >= 3)
    return [
        _Row(_Job(number, name), state, preempted=when[:1].isdecimal())
        for number, state, when, name in lines
    ]


def _call(program: str, *arguments: str, clusters: str = "") -> subprocess.CompletedProcess[str]:
    """A client of Slurm's, without the user's variables that filter or format its jobs."""
    unwanted = ("SQUEUE_", "SCANCEL_", "SCONTROL_", "SINFO_", "SLURM_CLUSTERS", "SLURM_TIME_FORMAT")
    variables = {key: value for key, value in os.environ.items() if not key.startswith(unwanted)}
    command = [program, *([f"--clusters={clusters}"] if clusters else []), *arguments]
    return subprocess.run(
        command, env=variables, capture_output=True, text=True, errors="replace", check=False
    )


def _clusters(options: dict[str, str | int | bool]) -> str:
    """Where sbatch sends a job; empty for this cluster. Its variables outrank our options."""
    variables = os.environ.get("SLURM_CLUSTERS") or os.environ.get("SBATCH_CLUSTERS")
    return str(variables or options.get("clusters") or options.get("cluster") or "")


def _job_name(task: Task) -> str:
    return f"{task.name}.{digest(str(Path.cwd()))[:6]}.{task.key[:10]}"


def _folder(task: Task) -> Path:
    """One for each stage, since submitit names its files by a job's number alone."""
    return FOLDER / digest(task.name)[:10]


def _note_checkpoints(task: Task) -> None:
    (_folder(task) / "checkpoints").write_text(_checkpoints(task))


def _has_new_checkpoint(task: Task) -> bool:
    """Since its job last began."""
    noted = _folder(task) / "checkpoints"
    return not noted.exists() or noted.read_text() != _checkpoints(task)


def _checkpoints(task: Task) -> str:
    inside = [
        Path(out).relative_to(Path.cwd())
        for out in task.outputs
        if Path(out).is_relative_to(Path.cwd())
    ]
    return signature(sorted(file for out in inside for file in (WORK / out).glob("*.checkpoint")))
