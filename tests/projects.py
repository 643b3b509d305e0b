"""Projects under DVC. Commands run in this process where they can, to save torch's import."""

import contextlib
import io
import json
import logging
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

import psutil
from dvc.cli import main
from dvc.logger import set_loggers_level
from dvc.repo import Repo
from dvc.stage import run as dvc_run
from dvc.stage.exceptions import StageCmdFailedError
from typer.testing import CliRunner

from rankgan.pipeline.running import scheduler
from rankgan.pipeline.running.worker import signature
from stages.__main__ import app
from tests.helpers import (
    cli,
    commit,
    edit_params,
    environment,
    load_yaml,
    save_yaml,
    sentences,
    tiny_params,
)

REWARD = """import rankgan
from weight import WEIGHT

class Brevity(rankgan.SentenceReward):
    def score(self, sentences):
        return [WEIGHT * len(sentence) % 7 for sentence in sentences]

def build(settings, corpus):
    return Brevity(corpus)
"""


def mine(**block):
    return {"experiments": {"mine": block}}


def _invoke(command, variables=None):
    words = shlex.split(command)
    with patch.object(sys, "argv", words):
        return CliRunner().invoke(app, words[1:], env=variables, catch_exceptions=False)


class _InThisProcess:
    state = ""

    def __init__(self, task, before, after):
        self.task = task
        before(task.name)
        done = _invoke(task.command)
        with task.log.open("a") as log:
            log.write(done.stderr)
        made = [task.key, signature(task.outputs)]
        task._ending.write_text(json.dumps({"code": done.exit_code, "made": made}))
        after(task.name)

    def poll(self):
        return ""


def stages_in_this_process(before=str, after=str):
    """It calls `before` and `after` with the name of each stage of ours."""
    process = scheduler.Process

    def start(task):
        return _InThisProcess(task, before, after) if task.which else process(task)

    return patch.object(scheduler, "Process", start)


def run(folder, *arguments, ok=True, **hooks):
    """`rankgan run`."""
    with stages_in_this_process(**hooks):
        return cli(folder, "run", *arguments, ok=ok)


def in_dvc(folder, *arguments):
    """A command of DVC's, which must succeed. Returns all that it and its stages said."""
    said, in_a_shell = io.StringIO(), dvc_run._run

    def run_stage(executable, command, **options):
        if not command.startswith("rankgan "):
            return in_a_shell(executable, command, **options)
        if Path("rankgan").exists():  # told of DVC, it would start this copy of the code
            del options["env"]["DVC_STAGE"]
        with contextlib.chdir(options["cwd"]):
            done = _invoke(command, options["env"])
        said.write(done.output)
        if done.exit_code:
            raise StageCmdFailedError(command, done.exit_code)

    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(said),
        set_loggers_level(logging.INFO),
        patch.object(logging.getLogger("dvc"), "handlers", [logging.StreamHandler(said)]),
        patch.object(dvc_run, "_run", run_stage),
        patch.dict(os.environ, environment(DVC_TEST="1")),  # or its JSON goes past `said`
    ):
        assert main([*map(str, arguments)]) == 0, said.getvalue()
    return said.getvalue()


def stale(folder):
    """The stages that `dvc status` names."""
    with contextlib.chdir(folder), Repo() as repo:
        return {name.rpartition(":")[2] for name in repo.status()}


def own_project(folder):
    (folder / "text.txt").write_text("\n".join(sentences(100)))
    cli(folder, "init", "a project", "--text", "text.txt")
    project, tiny = folder / "a project", tiny_params()["experiments"]["t"]
    changes = {key: tiny[key] for key in ("pretrain", "adversarial", "evaluate")}
    changes |= {"methods": {"rankgan": {"references": 1, "comparisons": 1}}}
    changes |= {"run": {"text": {"methods": ["rankgan"]}}, "runtime": {"threads": 1}}
    edit_params(project, changes)
    cli(project, "pipeline")
    commit(project)
    return project


def add_stages(folder, **stages):
    """Each is a shell command that writes NAME.out, then the stages that it needs."""
    document = load_yaml(folder / "dvc.yaml")
    for name, (command, *needs) in stages.items():
        deps = [f"{need}.out" for need in needs]
        document["stages"][name] = {"cmd": command, "deps": deps, "outs": [f"{name}.out"]}
    save_yaml(folder / "dvc.yaml", document)


def after(file):
    """A shell command that waits for a file, and fails if none comes."""
    return f"timeout 90 sh -c 'until [ -e {file} ]; do sleep 0.05; done'"


@contextlib.contextmanager
def running(folder, *arguments, **variables):
    """`rankgan run` in a process of its own."""
    with subprocess.Popen(
        ["rankgan", "run", *arguments],
        cwd=folder,
        env=environment(**variables),
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
        preexec_fn=_as_in_a_terminal,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def _as_in_a_terminal():
    for ignored_in_the_background in (signal.SIGINT, signal.SIGHUP):
        signal.signal(ignored_in_the_background, signal.SIG_DFL)


def wait_for(condition, process=None):
    deadline = time.monotonic() + 120
    while not condition():
        assert process is None or process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False
