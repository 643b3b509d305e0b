"""A folder that is being replaced is whole, old or new, wherever the process is stopped."""

import itertools
import os
import signal
import sys

import pytest

from rankgan.core import files
from tests.helpers import contents

OLD, NEW = dict.fromkeys("abc", b"old"), dict.fromkeys("abc", b"new")


def replace(target, made):
    with files.atomic(target) as partial:
        partial.mkdir()
        for name, content in made.items():
            (partial / name).write_bytes(content)


def stopped(target, how, step):
    """Whether a child that replaces the folder got as far as the signal, before that step."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] != 0
    steps, code = itertools.count(), 1

    def stop(event, _):
        if event in ("os.rename", "os.remove", "os.rmdir") and next(steps) == step:
            signal.raise_signal(how)

    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(stop)
        replace(target, NEW)
        code = 0
    finally:
        os._exit(code)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("in_one_step", [True, False])
def test_old_or_new_is_whole_after_a_signal(tmp_path, monkeypatch, how, in_one_step):
    if not in_one_step:
        monkeypatch.setattr(files, "_RENAME_EXCHANGE", -1)  # refused, as by NFS
    target, seen = tmp_path / "folder", []
    replace(target, OLD)
    while stopped(target, how, len(seen)):
        if how == signal.SIGKILL and not (in_one_step and sys.platform == "linux"):
            files.restore(target)
        seen.append(contents(target))
        replace(target, OLD)
    assert OLD in seen and NEW in seen and all(found in (OLD, NEW) for found in seen)
    assert contents(target) == NEW
