"""torchrun and gloo on loopback."""

import shutil
import time

import psutil
import torch

from rankgan.core.runtime import CPU
from rankgan.models.model_file import load_model
from tests.gradients import gradients
from tests.helpers import RUNTIME, cli, contents, edit_params, use_pictures
from tests.training.forked import LOOPBACK, exit_code, free_port, on_ranks, started

TORCHRUN = "torch.distributed.run"


def test_two_ranks_give_one_ranks_rewards_and_gradients(project):
    on_ranks(2, project, "tests.gradients", "out", "cpu")
    alone = gradients(project, RUNTIME)
    assert alone["c", "cal", "lstm", "adversary"].norm() > 0.01
    for rank in (0, 1):
        torch.testing.assert_close(torch.load(project / f"out-{rank}"), alone, atol=2e-5, rtol=1e-4)


def test_a_two_node_launch_trains_the_one_process_model(project):
    port = free_port()
    changes = {"pretrain": {"epochs": 60, "patience": 1}}  # only the first rank sees when to stop
    edit_params(project, {"experiments": {"c": changes}})
    assert "stopped early" in cli(project, "pretrain", "c").stderr
    path = project / "runs/c/models/mle/0"
    alone = load_model(path, CPU).generator.state_dict()
    shutil.rmtree(path)
    launch = [TORCHRUN, "--nnodes=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    nodes = [
        started(project, *launch, f"--node-rank={n}", "-m", "stages.pretrain", "c", **LOOPBACK)
        for n in (0, 1)
    ]
    assert list(map(exit_code, nodes)) == [0, 0]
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
    assert exit_code(started(project, "stages.features", "c", **LOOPBACK)) == 0
    assert contents(project / "data/features") == alone


def test_a_killed_rank_ends_the_job_and_it_resumes(project):
    """Three ranks, since only then does the order of a sum matter."""
    changes = {"adversarial": {"rounds": 25, "monitor_every": 10}}
    edit_params(
        project,
        {"runtime": {"processes": 3, "checkpoint_seconds": 0}, "experiments": {"t": changes}},
    )
    command, output = ["stages.adversarial", "t", "rankgan"], project / "runs/t/models/rankgan"
    on_ranks(3, project, *command)
    unbroken = contents(output)
    shutil.rmtree(output)
    shutil.rmtree(project / ".rankgan")

    job = started(project, *command, **LOOPBACK)  # it launches its own ranks
    while not list(project.glob(".rankgan/runs/t/models/rankgan/0/*.checkpoint")):
        assert job.is_alive()
        time.sleep(0.005)
    (second,) = (p for p in psutil.Process(job.pid).children() if p.environ().get("RANK") == "1")
    second.kill()
    assert exit_code(job) != 0
    assert not contents(output)

    assert "resuming" in on_ranks(3, project, *command)
    assert contents(output) == unbroken
