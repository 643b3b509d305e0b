"""`rankgan run --cluster slurm`, on a real Slurm with this machine as its one node."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack

import pytest

from rankgan.core.params import Params
from rankgan.project import slurm as ours
from tests.helpers import contents, edit_params, needs, ran, refused
from tests.projects import add_stages, after, is_alive, run, running, stale, wait_for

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
        "NodeName": f"{node} NodeAddr=127.0.0.1 CPUs=8 RealMemory=8000",
        "PartitionName": "urgent Nodes=ALL PriorityTier=2\nPartitionName=all Nodes=ALL Default=YES",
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
        ask("scancel", "--signal=USR2", *jobs("mine_rankgan@0"))  # as Slurm warns of the limit
        said = process.stderr.read()
        assert process.wait() == 0, said
    assert "mine_rankgan@0: " in said and "resuming" in said
    assert jobs("mine_rankgan@0", fields="%C %l %m") == ["2 30:00 2G"]
    assert jobs("mine_report", fields="%C %l") == ["1 30:00"]
    assert contents(own / "runs") == contents(here / "runs")
    assert not stale(own)


def test_a_job_that_is_pre_empted_goes_on_in_another(own):
    starts = waiting_stage(own, "yields")
    with running(own, "--cluster", "slurm") as process:
        wait_for(starts, process)
        ask("sbatch", "--partition=urgent", "--cpus-per-task=8", "--output=/dev/null", "--wrap=:")
        wait_for(lambda: len(starts()) == 2, process)
        (own / "go").touch()
        assert process.wait(90) == 0
    assert not is_alive(starts()[0]) and not stale(own)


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
    assert [ours.resources(Params(), f"rankgan {cmd}").gpus for cmd in commands] == [0, 1, 4]
