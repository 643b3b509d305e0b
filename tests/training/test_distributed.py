"""torchrun and gloo on loopback."""

import shutil
import socket
import subprocess
import sys
import time

import psutil
import torch

from rankgan.core.runtime import CPU
from rankgan.models.model_file import load_model
from tests.gradients import gradients
from tests.helpers import RUNTIME, cli, contents, edit_params, environment, shell, use_pictures

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
TORCHRUN = [sys.executable, "-m", "torch.distributed.run"]


def test_two_ranks_give_one_ranks_rewards_and_gradients(project):
    launch = [*TORCHRUN, "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    shell(project, *launch, "-m", "tests.gradients", "out", "cpu", **LOOPBACK)
    alone = gradients(project, RUNTIME)
    assert alone["c", "cal", "lstm", "adversary"].norm() > 0.01
    for rank in (0, 1):
        torch.testing.assert_close(torch.load(project / f"out-{rank}"), alone, atol=2e-5, rtol=1e-4)


def test_a_two_node_launch_trains_the_one_process_model(project):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    changes = {"pretrain": {"epochs": 60, "patience": 1}}  # only the first rank sees when to stop
    edit_params(project, {"experiments": {"c": changes}})
    assert "stopped early" in cli(project, "pretrain", "c").stderr
    path = project / "runs/c/models/mle/0"
    alone = load_model(path, CPU).generator.state_dict()
    shutil.rmtree(path)
    launch = [*TORCHRUN, "--nnodes=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    nodes = [
        subprocess.Popen(
            [*launch, f"--node-rank={n}", "-m", "stages.pretrain", "c"],
            cwd=project,
            env=environment(**LOOPBACK),
        )
        for n in (0, 1)
    ]
    assert [node.wait(300) for node in nodes] == [0, 0]
    torch.testing.assert_close(
        load_model(path, CPU).generator.state_dict(), alone, atol=1e-3, rtol=0
    )


def test_sharded_extraction_writes_the_same_file(project):
    use_pictures(project, 14)
    cli(project, "vocabulary", "c")
    cli(project, "features", "c")
    alone = contents(project / "data/features")
    edit_params(project, {"runtime": {"processes": 2}})
    shutil.rmtree(project / "data/features")
    shell(project, sys.executable, "-m", "stages.features", "c", **LOOPBACK)
    assert contents(project / "data/features") == alone


def test_a_killed_rank_ends_the_job_and_it_resumes(project):
    """Three ranks, since only then does the order of a sum matter."""
    changes = {"adversarial": {"rounds": 25}}
    edit_params(
        project,
        {"runtime": {"processes": 3, "checkpoint_seconds": 0}, "experiments": {"t": changes}},
    )
    command, output = (
        [sys.executable, "-m", "stages.adversarial", "t", "rankgan"],
        project / "runs/t/models/rankgan",
    )
    shell(project, *command, **LOOPBACK)
    unbroken = contents(output)
    shutil.rmtree(output)
    shutil.rmtree(project / ".rankgan")

    job = subprocess.Popen(command, cwd=project, env=environment(**LOOPBACK))
    while not list(project.glob(".rankgan/runs/t/models/rankgan/0/*.checkpoint")):
        assert job.poll() is None
        time.sleep(0.005)
    (second,) = (p for p in psutil.Process(job.pid).children() if p.environ().get("RANK") == "1")
    second.kill()
    assert job.wait(120) != 0
    assert not contents(output)

    resumed = subprocess.run(
        command, cwd=project, env=environment(**LOOPBACK), capture_output=True, check=True
    )
    assert b"resuming" in resumed.stderr
    assert contents(output) == unbroken
