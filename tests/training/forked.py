"""Real processes that start at once, since they fork from one that has imported torch."""

import atexit
import multiprocessing.forkserver
import os
import runpy
import signal
import socket
import sys

from rankgan.core import runtime
from tests.helpers import environment

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    ["rankgan.training.phases", "rankgan.features.backbones", "torch._dynamo", "tests.helpers"]
)
# Waiting for it leaves no process behind, and counts its children's time as the suite's.
atexit.register(multiprocessing.forkserver._forkserver._stop)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def started(folder, *command, **variables):
    """As `python -m COMMAND` in `folder`. What it says is added to the file `said` there."""
    process = _CONTEXT.Process(target=_run, args=(folder, command, environment(**variables)))
    atexit.register(process.kill)  # after a failed test
    process.start()
    return process


def exit_code(process):
    process.join(120)
    code = process.exitcode
    process.kill()
    assert code is not None, "it never ended"
    return code


def on_ranks(count, folder, *command):
    """Run it to success with the variables that torchrun would set, and return what it said."""
    shared = LOOPBACK | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    shared |= dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE"), str(count))
    (folder / "said").write_text("")
    ranks = [
        started(folder, *command, RANK=rank, LOCAL_RANK=rank, **shared)
        for rank in map(str, range(count))
    ]
    codes, said = list(map(exit_code, ranks)), (folder / "said").read_text()
    assert codes == [0] * count, said
    return said


def _run(folder, command, variables):
    runtime._PARENT = os.getppid()  # as an import here would set it
    os.chdir(folder)
    os.environ.update(variables)
    os.dup2(os.open("said", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    sys.argv = list(command)
    sys.modules.pop(command[0], None)
    runpy.run_module(command[0], run_name="__main__")
