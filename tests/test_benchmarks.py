"""The command that records the GPU tests and the benchmarks."""

import json
import shutil
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from benchmarks import captioner, harness, projects, record, synthetic, training
from rankgan.core.errors import UserError
from rankgan.core.runtime import CPU, Runtime
from rankgan.data.sequences import Space
from rankgan.training.likelihood import LikelihoodStep, PretrainSettings
from tests.helpers import HUB_SIZES, ROOT, RUNTIME, finish, tiny_generator
from tests.taped import taped
from tests.tiny_captioner import VISION

PLANTED = """
import os, pytest

def test_bad(): raise ValueError(__file__)
def test_left_out(): pytest.skip("no card")
def test_crash(): os._exit(3)
def test_good(): pass
"""
HANGING = """
import pathlib, subprocess, sys

def test_quick():
    with pathlib.Path(__file__).with_name("runs").open("a") as file:
        file.write("x")

def test_hangs():
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
    pathlib.Path(__file__).with_name("child").write_text(str(child.pid))
    child.wait()

def test_after(): pass
"""


def outcomes(output):
    return {name: [*result] for name, result in json.loads(output.read_text())["tests"].items()}


def test_the_record_carries_on_past_failures(tmp_path):
    planted, output = tmp_path / "test_planted.py", tmp_path / "new/record.json"
    planted.write_text(PLANTED)
    with pytest.raises(UserError) as refusal:
        record.main(["nonesuch", "cider"], output, "cpu", str(planted), repeats=1, workers=2)
    failed = str(refusal.value).partition("these failed: ")[2].split(", ")
    assert sorted(failed) == ["nonesuch", "test_bad", "test_crash"]
    assert outcomes(output) == {
        "test_bad": ["failed"],
        "test_left_out": ["skipped"],
        "test_crash": ["failed"],
        "test_good": ["passed"],
    }
    stored = json.loads(output.read_text())
    assert "no benchmark is named" in stored["benchmarks"]["nonesuch"]["failed"]
    assert stored["benchmarks"]["cider"]["baseline"] == "pycocoevalcap"
    assert stored["benchmarks"]["cider"]["graphs"] is False
    assert stored["hardware"]["device"] == "cpu" and stored["left"] == []
    assert str(tmp_path) not in output.read_text()


@pytest.fixture
def timed(monkeypatch):
    """The benchmarks that were started. Each one passes, but for those in `broken`."""
    started = type("Started", (list,), {"broken": ()})()

    def time(results, name, *_):
        started.append(name)
        results[name] = {"failed": "?"} if name in started.broken else {"speedup": 2}
        return True

    monkeypatch.setattr(record, "_time", time)
    return started


def test_a_test_that_hangs_leaves_half_of_the_call_to_the_benchmarks(tmp_path, monkeypatch, timed):
    planted, output, child = (tmp_path / name for name in ("test_it.py", "record.json", "child"))
    planted.write_text(HANGING)
    wait, now = psutil.Process.wait, [0.0]

    def until_the_hang(process, timeout=None):
        """Time is up as soon as the hanging test has begun, whatever the machine's speed."""
        while timeout is not None and not (child.exists() and child.read_text()):
            with suppress(psutil.TimeoutExpired):
                return wait(process, 0.05)
        now[0] += timeout or 0
        return wait(process, timeout and 0.01)

    monkeypatch.setattr(psutil.Popen, "wait", until_the_hang)
    monkeypatch.setattr(record, "time", SimpleNamespace(monotonic=lambda: now[0]))
    call = partial(
        record.main, ["cider", "captioner_round"], output, "cpu", str(planted), workers=1
    )
    call()
    assert outcomes(output) == {"test_quick": ["passed"]} and timed == ["cider"]
    assert json.loads(output.read_text())["left"] == ["tests", "captioner_round"]
    with suppress(psutil.NoSuchProcess):
        assert psutil.Process(int(child.read_text())).status() == psutil.STATUS_ZOMBIE
    for _ in ("it hangs for all of its time", "the others run"):
        child.unlink()
        with pytest.raises(UserError, match=r"these failed: test_hangs$"):
            call()
    assert outcomes(output)["test_after"] == ["passed"] and timed == ["cider", "captioner_round"]
    assert (tmp_path / "runs").read_text() == "x"


def test_only_failures_run_again_until_the_record_is_whole(tmp_path, monkeypatch, timed):
    monkeypatch.setattr(record, "_test", lambda *_: True)
    call = partial(record.main, None, tmp_path / "record.json", "cpu")
    timed.broken = ["mle"]
    with pytest.raises(UserError, match=r"these failed: mle$"):
        call()
    every, timed.broken = timed[:], ()
    assert every[:2] == ["mle", "adversary"] and every[-1] == "captioner_round"
    monkeypatch.setattr(record, "code_digest", lambda _: "mended")
    call()
    call()
    assert timed == [*every, "mle"]
    monkeypatch.setattr(record, "code_digest", lambda _: "later")
    call()
    assert timed == [*every, "mle", *every]


def test_a_call_for_one_benchmark_keeps_the_records_commit_and_what_it_has_left(
    tmp_path, monkeypatch, timed
):
    monkeypatch.setattr(record, "_test", lambda *_: True)
    monkeypatch.setattr(record, "_WORTH_STARTING", 2)  # so that a call runs one part
    output = tmp_path / "record.json"
    for names, commit in ((["mle", "bleu"], "abc"), (["cider"], "abc-dirty")):
        monkeypatch.setattr(record, "ask_git", lambda *_, commit=commit, **__: commit)
        record.main(names, output, "cpu")
    stored = json.loads(output.read_text())
    assert stored["finished"] == {"tests": "abc", "cider": "abc"}
    assert stored["left"] == ["mle", "bleu"]


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_record_is_carried_on(tmp_path, monkeypatch, timed, version):
    output = Path(shutil.copy(ROOT / f"tests/stored/v{version}/benchmarks.json", tmp_path))
    old = json.loads(output.read_text())
    monkeypatch.setattr(Runtime, "hardware", lambda _: old["hardware"])
    record.main(["cider"], output, "cpu")
    new = json.loads(output.read_text())
    assert (new["version"], new["left"], timed) == (2, [], old["left"])
    assert new["tests"] == old["tests"] and old["benchmarks"].items() < new["benchmarks"].items()


def test_only_replays_of_trainings_own_step_are_timed():
    generator, runs = tiny_generator(space := Space(9, 4, False)), []
    step = LikelihoodStep(generator, synthetic.split(64, space, CPU), PretrainSettings(), RUNTIME)
    with taped() as replays:
        update = training.updates([step], RUNTIME)
        job = harness.Comparison(lambda: (update(), runs.append(replays.total())), list)
        result = harness.compare(job, 2, CPU)
    assert runs[0] == 0 and result["captures"] == 0
    assert result["replays"] == runs[-1] - runs[-2] > 0


def test_programs_find_the_packages_that_pythonpath_names(tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/brought.py").touch()
    (tmp_path / "stages.py").write_text("import brought")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "elsewhere"))
    assert projects.stage(tmp_path)["seconds"] > 0
    assert finish(tmp_path, sys.executable, "stages.py").returncode == 0


def test_with_no_hub_the_captioners_round_runs_on_random_weights(tmp_path, monkeypatch):
    tiny = {"TEXT": HUB_SIZES, "READER": HUB_SIZES, "VISION": VISION, "WORDS": 500}
    for name, value in (tiny | {"_on_hub": lambda: False}).items():
        monkeypatch.setattr(captioner, name, value)
    figures = captioner.captioner_round(RUNTIME, tmp_path)
    assert (figures["weights"], figures["rounds"]) == ("random", 2)
    assert 0 < figures["seconds"] < figures["stages"]["adversarial"]["seconds"]
