"""Stages side by side: order, devices, failures and signals."""

import json
import os
import shutil
import signal
import sys
from types import SimpleNamespace

import pytest
from dvc import rwlock

from rankgan.pipeline.running import scheduler
from tests.helpers import cli, contents, edit_params, finish, load_yaml, ran, refused
from tests.projects import add_stages, after, in_dvc, is_alive, run, running, stale, wait_for


def test_two_jobs_run_at_once_and_a_third_waits_for_what_it_needs(own):
    add_stages(
        own,
        a=[f"touch a.began && {after('b.began')} && echo a > a.out"],
        b=[f"touch b.began && {after('a.began')} && echo b > b.out && echo to the log"],
        both=["cat a.out b.out > both.out", "a", "b"],
    )
    assert ran(run(own, "--jobs", 2).stderr) == {"a", "b", "both"}
    assert (own / "both.out").read_text() == "a\nb\n"
    assert (own / ".rankgan/logs/b.log").read_text().endswith("to the log\n")
    assert not stale(own)


def test_no_more_run_than_jobs_allows(own):
    turn = "echo + >> turns && sleep 0.3 && echo - >> turns && touch {}.out"
    add_stages(own, **{name: [turn.format(name)] for name in "abcd"})
    run(own, "--jobs", 2)
    turns = (own / "turns").read_text().split()
    assert max(turns[:end].count("+") - turns[:end].count("-") for end in range(8)) <= 2


def test_after_a_failure_the_others_finish_and_are_recorded(own):
    add_stages(
        own,
        bad=["touch bad.began && cat needed > bad.out"],
        slow=[f"{after('bad.began')} && sleep 0.3 && touch slow.out"],
        later=["touch later.out", "slow"],
        blocked=["touch blocked.out", "bad"],
    )
    said = run(own, "--jobs", 2, ok=False).stderr
    assert "bad failed: cat: needed: No such file" in said and ".rankgan/logs/bad.log" in said
    assert stale(own) == {"bad", "blocked"}
    (own / "needed").touch()
    assert ran(run(own).stderr) == {"bad", "blocked"}


def test_a_stage_of_ours_fails_with_its_own_message(own):
    (own / "data/raw/mine/text.txt").write_bytes(b"caf\xe9\n")
    assert "mine_vocabulary failed: data/raw/mine/text.txt" in run(own, ok=False).stderr


def test_an_input_that_changes_under_a_stage_leaves_it_stale(own):
    add_stages(own, a=["echo 1 > a.out"], b=["cp a.out b.out && echo 2 > a.out", "a"])
    assert "b failed: its settings or inputs changed while it ran" in run(own, ok=False).stderr
    assert "b" in stale(own)


@pytest.mark.parametrize(
    ("stop", "send"),
    [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill), (signal.SIGKILL, os.kill)],
)
def test_any_signal_stops_every_child_and_the_next_run_goes_on(own, stop, send):
    waits = "sh -c 'echo $$ > {0}.new && mv {0}.new {0}.pid && test -e go || exec sleep 200'"
    stages = {name: [f"{waits.format(name)} && touch {name}.out", "first"] for name in "ab"}
    add_stages(own, first=["touch first.out"], **stages)
    with running(own, "--jobs", "2") as process:
        wait_for(lambda: len([*own.glob("?.pid")]) == 2, process)
        assert "another `rankgan run` is at work on mine" in refused(own, "run")
        send(process.pid, stop)
        assert process.wait(60) != 0
        assert stop == signal.SIGKILL or "run this again to resume" in process.stderr.read()
    wait_for(lambda: not any(is_alive(int(file.read_text())) for file in own.glob("?.pid")))
    (own / "go").touch()
    assert ran(run(own).stderr) == {"a", "b"}
    assert not stale(own)


@pytest.mark.parametrize("threads", [None, 3])
def test_each_stage_gets_a_free_device_and_its_share_of_the_cores(own, monkeypatch, threads):
    at_work, given = set(), {}

    class Idle:
        """It holds its device for a while, and then fails."""

        state = ""

        def __init__(self, task):
            self.task, self.polls = task, iter(range(3))
            given[task.name] = task.environment
            assert task.environment["RANKGAN_DEVICE"] not in at_work
            at_work.add(task.environment["RANKGAN_DEVICE"])

        def poll(self):
            if next(self.polls) < 2:
                return None
            at_work.remove(self.task.environment["RANKGAN_DEVICE"])
            return "it is a stand-in"

    edit_params(own, {"run": {"text": {"seeds": [1, 2, 3]}}, "runtime": {"threads": threads}})
    cli(own, "pipeline")
    in_dvc(own, "commit", "--force", "pipeline")
    monkeypatch.setattr(scheduler, "Process", Idle)
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    refused(own, "run", "--devices", "0", "--devices", "cuda:1")
    assert given.keys() == {f"mine_pretrain@{seed}" for seed in (1, 2, 3)}
    assert {own["RANKGAN_DEVICE"] for own in given.values()} == {"cuda:0", "cuda:1"}
    assert {own.get("OMP_NUM_THREADS") for own in given.values()} == {None if threads else "4"}


@pytest.mark.parametrize(("visible", "pairs"), [("", ["0,1", "2,3"]), ("7,6,5,4", ["7,6", "5,4"])])
def test_stages_of_two_processes_get_two_gpus_each(own, monkeypatch, visible, pairs):
    given, polls = [], iter(range(100))

    class Idle:
        state = ""

        def __init__(self, task):
            self.task = task
            given.append(task.environment)

        def poll(self):
            return "it is a stand-in" if next(polls) > 3 else None

    edit_params(own, {"run": {"text": {"seeds": [1, 2, 3]}}, "runtime": {"processes": 2}})
    cli(own, "pipeline")
    in_dvc(own, "commit", "--force", "pipeline")
    monkeypatch.setattr(scheduler, "Process", Idle)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert "must name as many GPUs" in refused(own, "run", "--devices", "0")
    refused(own, "run", "--devices", "0,1,2,3")
    assert [own["CUDA_VISIBLE_DEVICES"] for own in given] == [*pairs, pairs[0]]
    assert {own["RANKGAN_DEVICE"] for own in given} == {"cuda:0"}


@pytest.mark.drawn
def test_side_by_side_gives_the_bytes_of_dvc_repro_which_then_has_nothing_to_do(own, tmp_path):
    edit_params(own, {"pretrain": {"lr": 0.02}})
    other = shutil.copytree(own, tmp_path / "other")
    by_us = ran(finish(own, "rankgan", "run", "--jobs", 2, "--devices", "cpu").stderr)
    assert by_us == ran(in_dvc(other, "repro")) and len(by_us) == 5
    for folder in ("runs", "reports"):
        assert contents(own / folder) == contents(other / folder)
    assert load_yaml(own / "dvc.lock") == load_yaml(other / "dvc.lock")
    assert not ran(in_dvc(own, "repro"))


def test_with_nothing_to_do_torch_is_not_imported(own):
    imports = finish(own, sys.executable, "-X", "importtime", "-m", "stages", "run").stderr
    assert " dvc.repo\n" in imports
    assert "torch" not in imports and not ran(imports)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--devices gpu0", "'gpu0' is none of"),
        ("--devices 0 --cluster slurm", "set cluster.gpus"),
        ("--seed 1", "name it"),
    ],
)
def test_options_that_cannot_work_are_refused(own_after_a_run, options, message):
    assert message in refused(own_after_a_run, "run", *options.split())


def test_a_users_commands_run_each_in_her_own_shell(own, monkeypatch):
    monkeypatch.setenv("SHELL", shutil.which("bash"))
    add_stages(own, a=[["cd data  # and no further", "[[ -d data ]] && echo b > a.out"]])
    run(own)
    assert (own / "a.out").read_text() == "b\n"


def test_a_killed_worker_takes_its_command_along(own):
    worker = "$(cut -d ' ' -f 5 /proc/$$/stat)"  # it leads its group
    add_stages(own, a=[f"echo $$ > pid && kill -9 {worker} && exec sleep 200"])
    assert "a failed: its worker was killed" in run(own, ok=False).stderr
    wait_for(lambda: not is_alive(int((own / "pid").read_text())))


def test_a_kill_while_dvcs_list_of_busy_files_is_written_blocks_nothing(own, monkeypatch):
    def half_written(_, file):
        file.write("{")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(rwlock, "json", SimpleNamespace(**vars(json) | {"dump": half_written}))
        run(own, ok=False)
    assert not stale(own)
