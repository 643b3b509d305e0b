import errno
import json
import os
import random
import resource
import shutil
import signal
import time
from dataclasses import replace
from functools import partialmethod
from pathlib import Path

import numpy as np
import pytest
import torch
from filelock import FileLock

from rankgan.core import console
from rankgan.core.errors import UserError
from rankgan.core.files import atomic
from rankgan.core.jobs.job import Job
from rankgan.core.runtime import CPU
from rankgan.metrics.monitored import collapse
from rankgan.models.model_file import load_model
from rankgan.training import likelihood
from rankgan.training.loop import Loop
from tests.helpers import (
    cli,
    contents,
    edit_params,
    refused,
    tiny_generator,
    use_generator,
    use_pictures,
)
from tests.training.forked import exit_code, started

OUTPUTS = {
    "pretrain c": "runs/c/models",
    "adversarial t rankgan": "runs/t/models/rankgan",
    "adversarial c cal": "runs/c/models/cal",
    "encoder c": "runs/c/encoder",
}


def checkpoints(project):
    return sorted((project / ".rankgan").rglob("*.checkpoint"))


def after_saves(monkeypatch, count, action):
    """Do something right after the loop's `count`-th checkpoint."""
    save, calls = Loop._save, iter(range(1, 10**6))

    def hooked(loop):
        save(loop)
        if next(calls) == count:
            action()

    monkeypatch.setattr(Loop, "_save", hooked)


def _save_at(loop, save, step):
    assert loop.step == step
    save(loop)


def interrupt():
    raise KeyboardInterrupt


@pytest.fixture
def project(project):
    edit_params(project, {"runtime": {"checkpoint_seconds": 0}, "pretrain": {"dropout": 0.2}})
    return project


@pytest.mark.parametrize(
    ("command", "network"),
    [
        *((command, "lstm") for command in OUTPUTS),
        ("pretrain c", "transformer"),
        ("adversarial t rankgan", "transformer"),
        ("adversarial t rankgan", "./hub"),
    ],
)
def test_a_run_interrupted_after_every_step_ends_with_the_same_bytes(
    project, monkeypatch, command, network
):
    shorter = {"encoder": {"steps": 5, "monitor_every": 2}, "pretrain": {"epochs": 2}}
    shorter["pretrain"]["batch_size"] = 48  # an epoch still has a first, a middle and a last step
    edit_params(project, {"experiments": {"c": shorter}})
    if network != "lstm":
        use_generator(project, command.split()[1], network)
    with monkeypatch.context() as patch:
        saves = []
        patch.setattr(Loop, "_save", lambda loop: saves.append(loop.step))
        cli(project, *command.split())
    unbroken, steps = contents(project / OUTPUTS[command]), saves[-1]
    for folder in (OUTPUTS[command], ".rankgan"):
        shutil.rmtree(project / folder)
    for step in range(steps):
        with monkeypatch.context() as patch:
            after_saves(patch, 1, interrupt)
            patch.setattr(Loop, "_save", partialmethod(_save_at, Loop._save, step + 1))
            assert ("resuming after" in refused(project, *command.split())) == (step > 0)
        assert not contents(project / OUTPUTS[command])
    cli(project, *command.split())
    assert contents(project / OUTPUTS[command]) == unbroken


@pytest.mark.parametrize(
    ("command", "output", "stop"),
    [
        ("features c", "data/features", signal.SIGKILL),
        ("pretrain c", "runs/c/models", signal.SIGINT),
        ("adversarial t rankgan", "runs/t/models/rankgan", signal.SIGTERM),
        ("adversarial c cal", "runs/c/models/cal", signal.SIGKILL),
    ],
)
def test_a_killed_process_resumes_to_the_same_bytes(project, command, output, stop):
    longer = {"adversarial": {"rounds": 25, "monitor_every": 10}, "pretrain": {"epochs": 12}}
    seldom = {"runtime": {"checkpoint_seconds": 60}}
    edit_params(project, seldom | {"experiments": {"t": longer, "c": longer}})
    if command == "features c":
        use_pictures(project, 20)
        cli(project, "vocabulary", "c")
    cli(project, *command.split())
    unbroken = contents(project / output)
    shutil.rmtree(project / ".rankgan")
    shutil.rmtree(project / output)

    edit_params(project, {"runtime": {"checkpoint_seconds": 0}})
    process = started(project, "stages.__main__", *command.split())
    while not any(path.is_file() or any(path.glob("*.npz")) for path in checkpoints(project)):
        assert process.is_alive()
        time.sleep(0.005)
    time.sleep(random.Random(command).uniform(0, 0.1))
    os.kill(process.pid, stop)
    assert exit_code(process) != 0
    edit_params(project, seldom)
    assert "resuming" in cli(project, *command.split()).stderr
    assert contents(project / output) == unbroken


def change_params(project):
    edit_params(project, {"pretrain": {"lr": 0.02}})


def change_data(project):
    with (project / "data/prepared/t/train.txt").open("a") as file:
        file.write("more\n")


def change_code(project):
    (project / "extra.py").write_text("changed = True\n")


@pytest.fixture
def with_own_code(project, monkeypatch):
    """Make the stage depend on a source file that the test may edit."""
    (project / "extra.py").write_text("changed = False\n")
    uses = Job.uses_code
    monkeypatch.setattr(
        Job, "uses_code", lambda job, files: uses(job, [*files, project / "extra.py"])
    )


@pytest.mark.usefixtures("with_own_code")
@pytest.mark.parametrize("change", [change_params, change_data, change_code])
def test_a_change_never_resumes_from_an_old_checkpoint(project, monkeypatch, change):
    after_saves(monkeypatch, 4, interrupt)
    refused(project, "pretrain", "t")
    change(project)
    assert "resuming" not in cli(project, "pretrain", "t").stderr
    assert not checkpoints(project)


def test_pretraining_stops_early_and_stays_stopped_when_resumed(project, monkeypatch):
    edit_params(project, {"experiments": {"o": {"pretrain": {"epochs": 90, "patience": 2}}}})
    assert "stopped early" in cli(project, "pretrain", "o").stderr
    whole = contents(project / "runs/o/models")
    curve = json.loads((project / "runs/o/models/mle/0/curve.json").read_text())
    assert min(curve, key=lambda point: point["heldout_nll"]) == curve[-3]
    after_saves(monkeypatch, 7 * len(curve), interrupt)  # 100 sentences in batches of 16
    cli(project, "pretrain", "o", ok=False)
    assert "resuming" in cli(project, "pretrain", "o").stderr
    assert contents(project / "runs/o/models") == whole


def test_captions_that_still_improve_are_not_stopped():
    points = [(3, 0.1), (2, 0.2), (2.5, 0.3), (2.6, 0.25)]
    curve = [{"heldout_nll": nll, "cider": cider} for nll, cider in points]
    assert likelihood.epochs_without_gain(curve) == 1
    assert likelihood.epochs_without_gain([{"heldout_nll": nll} for nll, _ in points]) == 2


def test_a_finished_stage_leaves_no_checkpoint_to_resume_from(project):
    assert "pretrain 1:" in cli(project, "pretrain", "t").stderr
    assert "pretrain 1:" in cli(project, "pretrain", "t").stderr
    assert not checkpoints(project)


@pytest.mark.parametrize("place", [0, 0.3, 0.5, 0.8, 0.99])
def test_a_damaged_checkpoint_is_noticed_and_its_work_done_again(project, monkeypatch, place):
    cli(project, "pretrain", "t")
    unbroken = contents(project / "runs/t")
    after_saves(monkeypatch, 4, interrupt)
    refused(project, "pretrain", "t")
    damage(*checkpoints(project), place)
    said = cli(project, "pretrain", "t").stderr
    assert "is damaged" in said and "resuming" not in said
    assert contents(project / "runs/t") == unbroken


def test_a_damaged_part_of_the_features_is_extracted_again(project):
    picture = use_pictures(project) / "0011.png"
    cli(project, "vocabulary", "c")
    cli(project, "features", "c")
    unbroken, whole = contents(project / "data/features"), picture.read_bytes()
    picture.write_bytes(b"")
    refused(project, "features", "c")
    picture.write_bytes(whole)
    damage(min(checkpoints(project)[0].glob("*.npz")), 0.5)
    assert "is damaged" in cli(project, "features", "c").stderr
    assert contents(project / "data/features") == unbroken


def damage(path, place):
    data = bytearray(path.read_bytes())
    start = int(place * len(data))
    data[start : start + 400] = bytes(len(data[start : start + 400]))
    path.write_bytes(data)


@pytest.mark.parametrize("name", [".DS_Store", "notes.swp", "old/train.txt", "a.log"])
def test_a_file_that_dvc_ignores_disturbs_nothing(project, monkeypatch, name):
    (project / ".dvcignore").write_text("*.swp\n/data/prepared/*/old/\n")
    (project / "data/.dvcignore").write_text("*.log\n")
    cli(project, "pretrain", "t")
    unbroken, stray = contents(project / "runs/t"), project / "data/prepared/t" / name
    stray.parent.mkdir(exist_ok=True)
    after_saves(monkeypatch, 4, interrupt)
    refused(project, "pretrain", "t")
    stray.write_text("before the second attempt")
    after_saves(monkeypatch, 2, lambda: stray.write_text("and during it"))
    assert "resuming after 0.67 of 3 epochs" in cli(project, "pretrain", "t").stderr
    assert contents(project / "runs/t") == unbroken


def test_a_log_gets_a_line_now_and_then_and_no_bar(project, monkeypatch):
    assert " to go" not in cli(project, "pretrain", "t").stderr
    monkeypatch.setattr(console, "LINE_SECONDS", 0)
    said = cli(project, "pretrain", "t").stderr_bytes
    assert b"pretrain: 9 of 18, " in said
    assert b"\r" not in said and b"%|" not in said


@pytest.mark.usefixtures("with_own_code")
@pytest.mark.parametrize(
    ("change", "named"),
    [(change_params, "pretrain"), (change_data, "data/prepared/t"), (change_code, "extra.py")],
)
def test_a_change_during_the_run_fails_the_stage(project, monkeypatch, change, named):
    after_saves(monkeypatch, 4, lambda: change(project))
    assert f"{named} changed while the stage ran" in refused(project, "pretrain", "t", "--seed", 1)
    assert not (project / "runs/t/models/mle/1").exists()


def test_an_unrelated_change_during_the_run_is_harmless(project, monkeypatch):
    after_saves(monkeypatch, 4, lambda: edit_params(project, {"methods": {"cal": {"gamma": 1}}}))
    cli(project, "pretrain", "t", "--seed", 1)
    assert (project / "runs/t/models/mle/1/model.safetensors").exists()


@pytest.fixture
def fill_disk():
    """The kernel then refuses to grow any file past 2,000 bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    yield lambda full=True: resource.setrlimit(
        resource.RLIMIT_FSIZE, (2000, limits[1]) if full else limits
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_keeps_the_last_checkpoint(project, monkeypatch, fill_disk):
    after_saves(monkeypatch, 4, fill_disk)
    message = refused(project, "pretrain", "t", "--seed", 1)
    fill_disk(False)
    assert "cannot write .rankgan/runs/t/models/mle/1" in message
    assert not list(project.rglob("*.partial"))
    assert "resuming after 0.67 of 3 epochs" in cli(project, "pretrain", "t", "--seed", 1).stderr


@pytest.mark.parametrize(
    ("command", "output"),
    [("features c", "data/features/c.h5"), ("vocabulary t", "data/prepared/t")],
)
def test_a_full_disk_leaves_the_old_output_whole(project, fill_disk, command, output):
    before = contents(project / "data")
    fill_disk()
    message = refused(project, *command.split())
    fill_disk(False)
    assert f"cannot write {output}" in message
    assert contents(project / "data") == before


def test_a_file_never_replaces_a_folder(project):
    before = contents(project / "data")
    with pytest.raises(UserError, match="Is a directory"), atomic(project / "data") as partial:
        partial.write_text("a file")
    assert contents(project / "data") == before


def test_a_smaller_memory_budget_keeps_the_checkpoint(project, monkeypatch):
    after_saves(monkeypatch, 4, interrupt)
    refused(project, "adversarial", "t", "rankgan")
    edit_params(project, {"runtime": {"rollout_memory_mb": 1, "checkpoint_seconds": 9}})
    assert "resuming after round 0 of 3" in cli(project, "adversarial", "t", "rankgan").stderr


def test_an_unwritable_folder_is_named(project, monkeypatch):
    def denied(path, *_, **__):  # permissions do not stop root, who may be running this
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))

    monkeypatch.setattr(Path, "mkdir", denied)
    assert "runs/t/models/mle/0: Permission denied" in refused(project, "pretrain", "t")


def test_a_loss_that_is_not_finite_stops_the_run(project, monkeypatch):
    loss = likelihood.likelihood_loss
    after_saves(
        monkeypatch,
        4,
        lambda: monkeypatch.setattr(likelihood, "likelihood_loss", lambda *a: loss(*a) * torch.nan),
    )
    message = refused(project, "pretrain", "t", "--seed", 1)
    assert "not finite after 0.67 of 3 epochs" in message
    assert f"3 epochs, is {checkpoints(project)[0].relative_to(project)}" in message


def test_collapse_is_warned_of_and_marked(project):
    path = project / "runs/t/models/mle/0/model.safetensors"
    model = load_model(path, CPU)
    model.generator.output.bias.data[5] = 50
    model.save(path)
    assert "has collapsed" in cli(project, "evaluate", "t", "human", "mle", "mle_best").stderr
    edit_params(project, {"run": {"text": {"methods": []}}})
    cli(project, "report", "t")
    metrics = json.loads((project / "reports/metrics/t.json").read_text())
    assert (metrics["mle"]["collapsed"], metrics["mle_best"]["collapsed"]) == (1, 0)


@pytest.mark.parametrize(("phrases", "collapsed"), [(4, 1), (200, 0)])
def test_repeated_phrases_are_collapse_though_no_sentence_repeats(
    corpora, monkeypatch, phrases, collapsed
):
    corpus, rng = corpora["t"], np.random.default_rng(0)
    varied = rng.integers(2, corpus.space.size, (256, 7)).astype(np.int32)
    stock = rng.integers(2, corpus.space.size, (phrases, 6))
    drawn = np.column_stack([stock[rng.integers(phrases, size=256)], varied[:, 0]])
    drawn[:, 0] = varied[:, 1]
    monkeypatch.setattr(collapse, "sample", lambda *_: torch.from_numpy(drawn))
    monkeypatch.setattr(
        corpus, "train", replace(corpus.train, tokens=varied, offsets=np.arange(257))
    )
    found = collapse.collapse_check(tiny_generator(corpus.space), corpus)
    assert found["duplicates"] < 0.5 and found["entropy"] > 1
    assert found["collapsed"] == collapsed


def test_a_second_run_at_one_output_is_turned_away(project):
    before = contents(project / "runs")
    with FileLock(project / ".rankgan/runs/t/models/mle/0/lock"):
        assert "another run is writing runs/t/models/mle/0" in refused(project, "pretrain", "t")
    assert contents(project / "runs") == before
