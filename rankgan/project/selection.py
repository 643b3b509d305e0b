"""Running one experiment through DVC, and leaving params.yaml and dvc.lock as they were.

DVC takes its stages from the lists under `run`, and from nowhere else. So those lists are changed
for the length of the run.
"""

import io
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.files import alone, atomic, read_json, write_json
from rankgan.core.layout import PIPELINE_FILE, WORK
from rankgan.core.params import PARAMS_FILE, Kind, Params
from rankgan.core.runs import RunSettings, baselines, listed_runs, own_runs
from rankgan.rewards.registry import Methods

LOCK_FILE = Path("dvc.lock")
RUN_LOCK = WORK / "run.lock"
SELECTED = WORK / "selected.json"  # how to undo the change, even after a `kill -9`


def choose_runs(
    params: Params, experiment: str, methods: list[str], seeds: list[int]
) -> RunSettings:
    """The experiment's own lists, or those given. The baselines always run."""
    chosen = own_runs(params, experiment).model_dump()
    if methods:
        known, always = Methods(params, experiment), baselines(params.kind(experiment))
        names = [known.require(name, always) for name in dict.fromkeys(methods)]
        chosen["methods"] = [name for name in names if name not in (*always, *known.variants)]
        chosen["variants"] = [name for name in names if name in known.variants]
    return RunSettings.parse(
        "options", chosen | {"seeds": [*dict.fromkeys(seeds or chosen["seeds"])]}
    )


@contextmanager
def sole_run() -> Iterator[None]:
    if not PIPELINE_FILE.exists():
        raise UserError(
            f"{PIPELINE_FILE}: no such file; run this in a project (see `rankgan init`)"
        )
    with alone(RUN_LOCK, "another `rankgan run` is at work in this project"):
        _deselect()
        yield


def warn_if_abandoned() -> None:
    """After a `kill -9`, params.yaml still has the lists of that `rankgan run`."""
    if SELECTED.exists():
        with suppress(UserError), alone(RUN_LOCK, "it is still at work", seconds=0):
            say("warning: a killed `rankgan run` left its lists in params.yaml; the next undoes it")


def reproduce(params: Params, experiment: str, runs: RunSettings) -> None:
    kind = params.kind(experiment)
    listed = listed_runs(params, kind)
    as_listed = runs.model_copy(update={"experiments": listed.experiments}) == listed
    for name in {"SIGTERM", "SIGHUP"} & set(signal.Signals.__members__):
        if signal.getsignal(signal.Signals[name]) != signal.SIG_IGN:  # as under nohup
            signal.signal(signal.Signals[name], signal.default_int_handler)  # to put the lists back
    try:
        if not (as_listed and experiment in listed.experiments):
            _select(kind, experiment, runs)
        failed = _dvc("repro", f"report_{kind}@{experiment}")
    finally:
        _deselect()
    if failed:
        raise UserError(f"DVC stopped (see above); `rankgan run {experiment}` resumes from there")


def _select(kind: Kind, experiment: str, runs: RunSettings) -> None:
    before, lock = PARAMS_FILE.read_bytes().decode(), _read_lock(LOCK_FILE)
    lists = runs.model_dump(mode="json")
    during = _with_lists(before, kind, lists)
    undo = {"kind": kind, "experiment": experiment, "before": before, "during": during}
    with atomic(SELECTED) as partial:
        write_json(partial, undo | {"locked": list(lock["stages"])})
    _replace(PARAMS_FILE, during)
    if earlier := _read_lock(_aside(experiment))["stages"]:
        lock["stages"].update({k: v for k, v in earlier.items() if k not in lock["stages"]})
        _replace(LOCK_FILE, _dump(lock))


def _deselect() -> None:
    """Put the lists back, and move the stages that they do not name out of dvc.lock.

    DVC rewrites that file whole after every stage, so its size slows every later run.
    """
    if not SELECTED.exists():
        return
    undo, now = read_json(SELECTED), PARAMS_FILE.read_bytes().decode()
    if now == undo["during"]:
        _replace(PARAMS_FILE, undo["before"])
    elif now != undo["before"]:  # edited meanwhile: keep the edits
        kind, first, ours = undo["kind"], YAML().load(undo["before"]), YAML().load(undo["during"])
        if Params().get(f"run.{kind}") == ours["run"][kind]:
            _replace(PARAMS_FILE, _with_lists(now, kind, first.get("run", {}).get(kind, {})))
    listing = subprocess.run(
        _command("stage", "list", "--name-only"), capture_output=True, text=True
    )
    if not listing.returncode:
        names, lock = listing.stdout.split(), _read_lock(LOCK_FILE)
        if extra := [name for name in lock["stages"] if name not in (*names, *undo["locked"])]:
            aside = _read_lock(_aside(undo["experiment"]))
            aside["stages"].update({name: lock["stages"].pop(name) for name in extra})
            _replace(_aside(undo["experiment"]), _dump(aside))
            _replace(LOCK_FILE, _dump(lock))
        if "plan" in names:  # for the lists of now, so that `dvc status` is right
            subprocess.run(_command("repro", "plan"), env=_environment(), capture_output=True)
    SELECTED.unlink()


def _with_lists(text: str, kind: Kind, lists: dict[str, Any]) -> str:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 10**6
    document = yaml.load(text)
    document.setdefault("run", {}).setdefault(kind, {}).update(lists)
    return _dump(document, yaml)


def _aside(experiment: str) -> Path:
    return WORK / "locks" / f"{experiment}.yaml"


def _read_lock(path: Path) -> Any:
    return YAML().load(path) if path.exists() else {"schema": "2.0", "stages": {}}


def _dump(document: Any, yaml: YAML | None = None) -> str:
    text = io.StringIO()
    (yaml or YAML()).dump(document, text)
    return text.getvalue()


def _replace(path: Path, text: str) -> None:
    with atomic(path.resolve()) as partial:
        partial.write_bytes(text.encode())


def _command(*arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", "dvc", *arguments]


def _environment() -> dict[str, str]:
    """The stages call `rankgan`, which must be this one even if its folder is not on PATH."""
    folders = [str(Path(sys.executable).parent), *os.get_exec_path()]
    return os.environ | {"PATH": os.pathsep.join(folders)}


def _dvc(*arguments: str) -> int:
    """All that it says goes to standard error, since standard output is for the result."""
    with subprocess.Popen(_command(*arguments), env=_environment(), stdout=2) as process:
        try:
            return process.wait()
        except KeyboardInterrupt:
            process.terminate()
            process.wait()
            raise
