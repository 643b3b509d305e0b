"""`rankgan run --cluster slurm`, on a real Slurm with this machine as its one node."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from rankgan.core.config.params import Params
from rankgan.pipeline.running import slurm as ours
from rankgan.pipeline.running.worker import Process, Task, signature
from rankgan.pipeline.stage import StageId
from tests.helpers import contents, edit_params, needs, ran, refused
from tests.projects import add_stages, after, is_alive, run, running, stale, wait_for

POLL_SECONDS = ours._POLL_SECONDS
DAEMONS = f"{os.environ['PATH']}:/usr/sbin"
pytestmark = needs(
    shutil.which("slurmd", path=DAEMONS) and os.geteuid() == 0, "needs Slurm's daemons, and root"
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


@pytest.fixture(scope="module", autouse=True)
def cluster(tmp_path_factory):
    folder, node = tmp_path_factory.mktemp("slurm"), socket.gethostname().partition(".")[0]
    munge = {name: folder / name for name in ("key-file", "socket", "pid-file", "seed-file")}
    munge["key-file"].touch(0o600)
    munge["key-file"].write_bytes(secrets.token_bytes(64))
    partitions = ("urgent PriorityTier=2", "graceful GraceTime=600", "all Default=YES")
    partitions = [f"{partition} Nodes=ALL" for partition in partitions]
    settings = {
        "ClusterName": "tests",
        "SlurmctldHost": f"{node}(127.0.0.1)",
        "SlurmctldPort": free_port(),
        "SlurmdPort": free_port(),
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "AuthInfo": f"socket={munge['socket']},cred_expire=5",  # a requeued job waits this long
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
        "SlurmUser": "root",
        "StateSaveLocation": tmp_path_factory.mktemp("state"),
        "SlurmdSpoolDir": tmp_path_factory.mktemp("spool"),
        "SlurmctldPidFile": folder / "controller.pid",
        "SlurmdPidFile": folder / "node.pid",
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "MpiDefault": "none",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "SlurmdParameters": "config_overrides",
        "PreemptType": "preempt/partition_prio",
        "PreemptMode": "CANCEL",
        "JobRequeue": 0,
        "NodeName": f"{node} NodeAddr=127.0.0.1 CPUs=8 RealMemory=8000",
        "PartitionName": "\nPartitionName=".join(partitions),
    }
    (folder / "slurm.conf").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        patch.setattr(ours, "_POLL_SECONDS", 0.2)

        def start(program, *options):
            log = stack.enter_context((folder / f"{program}.log").open("w"))
            command = [shutil.which(program, path=DAEMONS), *options]
            stack.callback(stack.enter_context(subprocess.Popen(command, stderr=log)).terminate)

        start("munged", "--foreground", "--force", *(f"--{k}={v}" for k, v in munge.items()))
        wait_for(munge["socket"].exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: ask("sinfo", "--noheader", "--format=%T") == "idle")
        yield
        ask("scancel", "--me")


def jobs(stage, states="all", fields="%i"):
    rows = ask("squeue", "--noheader", f"--states={states}", f"--format=%j {fields}").splitlines()
    return [row.partition(" ")[2] for row in rows if row.startswith(f"{stage}.")]


def waiting_stage(project, name):
    """It notes each start, and ends once there is a file `go`."""
    add_stages(project, **{name: [f"echo $$ >> starts && {after('go')} && touch {name}.out"]})
    return lambda: [*map(int, (project / "starts").read_text().split())] if began(project) else []


def began(project):
    return (project / "starts").exists()


def test_a_job_near_its_time_limit_resumes_to_the_bytes_of_a_run_here(own, tmp_path):
    resources = {"minutes": 30, "cpus": 1, "stages": {"rankgan": {"cpus": 2, "memory_gb": 2}}}
    changes = {"adversarial": {"rounds": 60}, "runtime": {"checkpoint_seconds": 0}}
    edit_params(own, changes | {"cluster": resources})
    run(here := shutil.copytree(own, tmp_path / "here"))
    with running(own, "--cluster", "slurm") as process:
        wait_for(lambda: [*own.glob(".rankgan/runs/mine/models/rankgan/0/*.checkpoint")], process)
        ask("scancel", "--signal=URG", *jobs("mine_rankgan@0"))  # as Slurm warns of the limit
        said = process.stderr.read()
        assert process.wait() == 0, said
    assert "mine_rankgan@0: " in said and "resuming" in said
    assert jobs("mine_rankgan@0", fields="%C %l %m") == ["2 30:00 2G"]
    assert jobs("mine_report", fields="%C %l") == ["1 30:00"]
    assert contents(own / "runs") == contents(here / "runs")
    assert not stale(own)


@pytest.fixture
def submit(own, monkeypatch):
    """Submits `waiting_stage`'s command with no `rankgan run`, and returns its job."""
    monkeypatch.chdir(own)

    def submit(name, first=":", **cluster):
        edit_params(own, {"cluster": cluster})
        command = f"{first}; echo $$ >> starts; {after('go')}"
        task = Task(name, command, str(own), "key", [], signature([]), [str(own / "out")])
        task.start_afresh()
        return ours.Slurm(Params()).start(task)

    yield submit
    ask("scancel", "--me")


def wait_for_starts(project, count, job=None):
    """With no job to poll, it is as after a lost login."""

    def started():
        assert job is None or job.poll() is None
        return began(project) and len((project / "starts").read_text().split()) == count

    wait_for(started)


def ending(job):
    wait_for(lambda: job.poll() is not None)
    return job.poll(), job.task.exit_code()


def stand_in(folder, monkeypatch, **scripts):
    """Shell scripts in place of Slurm's clients. In each, $real is the client."""
    for program, script in scripts.items():
        (folder / program).write_text(f"#!/bin/bash\nreal={shutil.which(program)}\n{script}\n")
        (folder / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


def pre_empt():
    ask("sbatch", "--partition=urgent", "--cpus-per-task=8", "--output=/dev/null", "--wrap=:")


@pytest.mark.parametrize(
    ("partition", "options", "first"),
    [("all", {}, ":"), ("graceful", {"no-requeue": True}, "trap 'exit 0' TERM")],
    ids=["at once", "with a GraceTime, no requeue and a command that exits with 0"],
)
def test_a_job_that_is_pre_empted_goes_on_in_another(own, submit, partition, options, first):
    job = submit(f"yields_{partition}", first, partition=partition, options=options)
    wait_for_starts(own, 1, job)
    pre_empt()
    wait_for_starts(own, 2, job)
    assert not is_alive(int((own / "starts").read_text().split()[0]))
    (own / "go").touch()
    assert ending(job) == ("", 0)
    assert len(jobs(job.task.name)) == 2


def test_a_job_in_its_grace_time_requeues_itself_and_can_still_fail(own, submit):
    job = submit("requeues", "test -e starts && exit 3", partition="graceful")
    wait_for_starts(own, 1)
    pre_empt()
    wait_for(lambda: job.task.exit_code() == 3)
    assert ending(job) == ("", 3)
    assert len(jobs("requeues")) == 1


@pytest.mark.parametrize("progress", [False, True])
def test_a_job_that_times_out_goes_on_only_with_a_new_checkpoint(
    own, submit, progress, tmp_path, monkeypatch
):
    """The warning cannot requeue it: it has no checkpoint, or the cluster refuses."""
    # Slurm looks at time limits only twice a minute, so scancel plays the limit.
    stand_in(tmp_path, monkeypatch, squeue='$real "$@" | sed s/CANCELLED/TIMEOUT/')
    first = "mkdir -p .rankgan/out; touch .rankgan/out/$$.checkpoint" if progress else ":"
    job = submit(f"timeout_{progress}", first, options={"no-requeue": progress})
    wait_for_starts(own, 1, job)
    (number,) = jobs(job.task.name)
    ask("scancel", "--signal=URG", number)
    time.sleep(0.5)  # for the signal to do harm
    assert jobs(job.task.name, "RUNNING") and job.task.exit_code() is None
    ask("scancel", number)
    if progress:
        wait_for_starts(own, 2, job)
    else:
        assert "raise cluster.minutes" in ending(job)[0]


def test_variables_hide_no_job(own, submit, monkeypatch):
    for name in ("SQUEUE_PARTITION", "SQUEUE_NAMES", "SCANCEL_PARTITION", "SBATCH_JOB_NAME"):
        monkeypatch.setenv(name, "urgent")
    job = submit("hidden")
    found = ours.Slurm(Params()).find(job.task)
    wait_for_starts(own, 1, found)
    found.stop()
    assert "ended as CANCELLED" in ending(job)[0]


def test_a_job_on_another_cluster_is_followed_there(own, submit, tmp_path, monkeypatch):
    """Two real clusters need a database, so ours plays `far`, and the others are empty."""
    stand_in(
        tmp_path,
        monkeypatch,
        sbatch='grep -q -e --clusters=near,far "$1" && grep -v -e --clusters= "$1" | $real',
        squeue='[[ $1 = --clusters=*far ]] || exit 0; echo CLUSTER: far; exec $real "${@:2}"',
        scancel='[[ $1 = --clusters=far ]] && exec $real "${@:2}"',
    )
    job = submit("far", options={"clusters": "near,far"})
    edit_params(own, {"cluster": {"options": {"clusters": False}}})
    found = ours.Slurm(Params()).find(job.task)
    wait_for_starts(own, 1, found)
    found.stop()
    assert "ended as CANCELLED" in ending(job)[0]


def test_squeue_is_asked_seldom_and_a_job_that_it_drops_is_no_success(
    submit, tmp_path, monkeypatch
):
    calls, clock = tmp_path / "calls", SimpleNamespace(now=1.0)
    monkeypatch.setattr(ours, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(ours, "_POLL_SECONDS", POLL_SECONDS)
    squeue = f'echo >> {calls}; [ -e dropped ] || exec $real "$@"'
    stand_in(tmp_path, monkeypatch, squeue=squeue)
    held = [submit(name, options={"hold": True}) for name in ("dropped", "done")]
    calls.write_text("")

    def poll_for(seconds, job):
        for _ in range(seconds):
            clock.now += 1
            answer = job.poll()
        return answer

    assert poll_for(600, held[0]) is None
    assert 10 <= len(calls.read_text()) <= 20
    Path("dropped").touch()
    assert "is gone from squeue" in poll_for(100, held[0])
    Path("go").touch()
    here = Process(held[1].task)
    wait_for(lambda: here.poll() is not None)
    assert poll_for(1, held[1]) == ""


def test_a_job_that_dies_is_noticed_and_one_that_fails_gives_its_cause(own):
    add_stages(
        own,
        dies=["scancel --signal=KILL $SLURM_JOB_ID.0 && sleep 90"],
        fails=["cat absent > fails.out"],
        works=["touch works.out"],
    )
    said = run(own, "--cluster", "slurm", ok=False).stderr
    assert f"dies failed: job {jobs('dies')[0]} ended as " in said
    assert "fails failed: cat: absent: No such file" in said
    assert stale(own) == {"dies", "fails"}


def test_ctrl_c_cancels_the_jobs(own):
    starts = waiting_stage(own, "cancelled")
    with running(own, "--cluster", "slurm") as process:
        wait_for(starts, process)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) != 0
    wait_for(lambda: jobs("cancelled", "CANCELLED") and not is_alive(starts()[0]))
    assert len(starts()) == 1


@pytest.mark.parametrize("name", ["followed", "finished"])
def test_after_a_lost_login_nothing_is_submitted_twice(own, name):
    starts = waiting_stage(own, name)
    with running(own, "--cluster", "slurm") as process:
        wait_for(starts, process)
        os.killpg(process.pid, signal.SIGHUP)
        process.wait(60)
    if name == "finished":
        (own / "go").touch()
        wait_for(lambda: jobs(name, "COMPLETED"))
    with running(own, "--cluster", "slurm") as process:
        assert process.stderr.readline().startswith(f"{name}: {name[:6]}")
        (own / "go").touch()
        assert process.wait(90) == 0
    assert len(jobs(name)) == len(starts()) == 1 and not stale(own)


def test_a_refusal_is_passed_on_and_resources_stale_nothing(own):
    edit_params(own, {"cluster": {"partition": "nowhere"}})
    assert not ran(run(own, "--cluster", "slurm").stderr)
    add_stages(own, refused=["touch refused.out"])
    assert "nvalid partition" in refused(own, "run", "--cluster", "slurm")


def test_only_stages_that_compute_get_the_gpus(own, monkeypatch):
    edit_params(own, {"cluster": {"gpus": 1, "stages": {"adversarial": {"gpus": 4}}}})
    monkeypatch.chdir(own)
    commands = ("vocabulary mine", "pretrain mine --seed 0", "adversarial mine rankgan --seed 0")
    assert [ours.resources(Params(), StageId.read(f"rankgan {cmd}")).gpus for cmd in commands] == [
        0,
        1,
        4,
    ]
